//! One service on standard input and output: a message a line, answered as each is ready.

use std::{collections::HashMap, sync::Arc};

use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, stdin, stdout},
    sync::{Semaphore, mpsc},
    task::AbortHandle,
};

use super::stop_signal;
use crate::{
    gate::{Arrival, Endpoint, dialect},
    mcp::{self, Body, Message, Reply, Trace},
};

/// Beyond this many open requests, the next line waits to be read.
const AT_ONCE: usize = 64;

/// Returns at the end of input, once every request is answered.
pub async fn serve(endpoint: &Endpoint, arrival: Arrival) -> anyhow::Result<()> {
    let (replies, waiting) = mpsc::channel(AT_ONCE);
    let serving =
        async { tokio::try_join!(read(endpoint, Arc::new(arrival), replies), write(waiting)) };
    tokio::select! {
        served = serving => Ok(served.map(drop)?),
        stopped = stop_signal() => Ok(stopped?),
    }
}

async fn read(
    endpoint: &Endpoint,
    arrival: Arc<Arrival>,
    replies: mpsc::Sender<Reply>,
) -> anyhow::Result<()> {
    let (mut input, limits) = (BufReader::new(stdin()), &endpoint.gate.limits);
    let (room, mut open) = (Arc::new(Semaphore::new(AT_ONCE)), HashMap::<_, AbortHandle>::new());
    while let Some(line) = next_line(&mut input, limits.body_bytes()).await? {
        let body = match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => continue,
            Line::Whole(line) => mcp::parse(&line, None, limits.batch_length()),
            Line::TooLong => {
                replies.send(Reply::error(None, &dialect::rpc(&limits.too_large()))).await.ok();
                continue;
            }
        };
        let id = match &body {
            Body::One(Ok(Message::Request(id, _))) => Some(id.get().to_owned()),
            Body::One(Ok(Message::Cancel(id))) => {
                open.remove(id.get()).iter().for_each(AbortHandle::abort);
                continue;
            }
            _ => None,
        };
        let (endpoint, arrival, replies) = (endpoint.clone(), arrival.clone(), replies.clone());
        let turn = room.clone().acquire_owned().await?;
        let task = tokio::spawn(async move {
            if let Some(reply) = endpoint.answer(&arrival, body, &Trace::default()).await.body {
                replies.send(reply).await.ok();
            }
            drop(turn);
        });
        open.retain(|_, task| !task.is_finished());
        open.extend(id.map(|id| (id, task.abort_handle())));
    }
    Ok(())
}

async fn write(mut replies: mpsc::Receiver<Reply>) -> anyhow::Result<()> {
    let mut output = stdout();
    while let Some(Reply { mut json, .. }) = replies.recv().await {
        json.push(b'\n');
        output.write_all(&json).await?;
        output.flush().await?;
    }
    Ok(())
}

enum Line {
    Whole(Vec<u8>),
    TooLong,
}

/// A line over `most` bytes is read to its end, and not kept.
async fn next_line(
    input: &mut (impl AsyncBufRead + Unpin),
    most: usize,
) -> std::io::Result<Option<Line>> {
    let mut too_long = false;
    loop {
        let mut line = Vec::new();
        let read = input.take(most as u64 + 1).read_until(b'\n', &mut line).await?;
        match (read <= most || line.ends_with(b"\n"), too_long) {
            (false, _) => too_long = true,
            (true, true) => return Ok(Some(Line::TooLong)),
            (true, false) => return Ok((read > 0).then_some(Line::Whole(line))),
        }
    }
}
