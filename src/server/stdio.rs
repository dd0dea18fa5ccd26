//! One service on standard input and output: a message a line, answered as each is ready.

use std::{collections::HashMap, sync::Arc};

use futures_util::FutureExt;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, stdin, stdout},
    sync::{Semaphore, mpsc},
    task::AbortHandle,
};
use tokio_util::task::TaskTracker;

use super::{Gateway, stop_signal};
use crate::{
    gate::{Arrival, Endpoint, dialect},
    mcp::{self, Body, Method, Reply, Trace},
};

/// Beyond this many open requests, the next line waits to be read.
const AT_ONCE: usize = 64;

type Output = mpsc::Sender<Vec<u8>>;

/// Returns at the end of input, once every request is answered.
pub async fn serve(gateway: &Gateway, endpoint: &Endpoint, arrival: Arrival) -> anyhow::Result<()> {
    let (output, waiting) = mpsc::channel(AT_ONCE);
    let arrival = Arc::new(Arrival { outlet: Some(output.clone()), ..arrival });
    let reading = async { read(endpoint, arrival, output).await.map(|()| gateway.end_streams()) };
    tokio::select! {
        served = async { tokio::try_join!(reading, write(waiting)) } => Ok(served.map(drop)?),
        stopped = stop_signal() => Ok(stopped?),
    }
}

/// Returns when only streams are left, which would go on for ever.
async fn read(endpoint: &Endpoint, arrival: Arc<Arrival>, output: Output) -> anyhow::Result<()> {
    let (mut input, limits) = (BufReader::new(stdin()), endpoint.gate.rates().limits.clone());
    let (room, mut open) = (Arc::new(Semaphore::new(AT_ONCE)), HashMap::<_, AbortHandle>::new());
    let unanswered = TaskTracker::new();
    while let Some(line) = next_line(&mut input, limits.body_bytes()).await? {
        let body = match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => continue,
            Line::Whole(line) => mcp::parse(&line, None, limits.batch_length()),
            Line::TooLong => {
                output.send(Reply::error(None, &dialect::rpc(&limits.too_large())).json).await.ok();
                continue;
            }
        };
        if let Some(cancel) = body.request().filter(|request| request.method == Method::Cancel) {
            let task = cancel.params.get("requestId").and_then(|id| open.remove(id.get()));
            task.iter().for_each(AbortHandle::abort);
            continue;
        }
        if body.opens_a_session() {
            // The lines that follow belong to its session, so they wait for that.
            answer(endpoint.clone(), arrival.clone(), body).await;
            tokio::spawn(follow_the_session(endpoint.clone(), arrival.clone()));
            continue;
        }
        let id = body.request().and_then(|request| Some(request.id.as_ref()?.get().to_owned()));
        let is_endless = body.request().is_some_and(|request| request.method == Method::Listen);
        let turn = room.clone().acquire_owned().await?;
        let awaited = (!is_endless).then(|| unanswered.token());
        let answered = answer(endpoint.clone(), arrival.clone(), body);
        let task = tokio::spawn(answered.map(|()| drop((turn, awaited))));
        open.retain(|_, task| !task.is_finished());
        open.extend(id.map(|id| (id, task.abort_handle())));
    }
    unanswered.close();
    unanswered.wait().await;
    Ok(())
}

async fn answer(endpoint: Endpoint, arrival: Arc<Arrival>, body: Body) {
    let reply = endpoint.answer(&arrival, body, &Trace::default()).await.body;
    if let (Some(reply), Some(output)) = (reply, &arrival.outlet) {
        output.send(reply.json).await.ok();
    }
}

/// Writes what the session's upstreams say unasked.
async fn follow_the_session(endpoint: Endpoint, arrival: Arc<Arrival>) {
    if arrival.session.lock().is_some() {
        let stream = Body::about_the_session(Method::OpenStream);
        endpoint.answer(&arrival, stream, &Trace::default()).await;
    }
}

async fn write(mut messages: mpsc::Receiver<Vec<u8>>) -> anyhow::Result<()> {
    let mut output = stdout();
    while let Some(message) = messages.recv().await {
        // An empty one only keeps an HTTP stream open.
        if !message.is_empty() {
            output.write_all(&mcp::line(message)).await?;
            output.flush().await?;
        }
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
