//! Accepting connections, within limits of number and time.

use std::{convert::Infallible, io::Write, net::IpAddr, sync::Arc, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tokio_io_timeout::TimeoutWriter;

use super::{Shared, Site};
use crate::{gate::dialect, refusal::Kind, server::stop_signal};

const HEADER_BYTES: usize = 64 * 1024;
/// How long calls in flight may take to finish once the gateway is told to stop.
const DRAIN: Duration = Duration::from_secs(10);

/// Serves until the process is told to stop.
pub async fn serve(gateway: Shared, listener: TcpListener) -> anyhow::Result<()> {
    let (site, limits) = (Site::new(&gateway), gateway.gate.rates().limits.clone());
    let (room, open) = (Arc::new(Semaphore::new(limits.connections())), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits.read_timeout());
    http.max_buf_size(HEADER_BYTES);

    let mut stop = std::pin::pin!(stop_signal());
    loop {
        let (stream, address) = tokio::select! {
            stopped = &mut stop => break stopped?,
            accepted = accept(&listener) => accepted,
        };
        let Ok(turn) = room.clone().try_acquire_owned() else {
            turn_away(stream, limits.connections()).ok();
            continue;
        };
        let site = site.clone();
        let service = service_fn(move |request| {
            let site = site.clone();
            async move { Ok::<_, Infallible>(site.answer(request, address).await) }
        });
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(limits.read_timeout()));
        let connection = open.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service));
        tokio::spawn(async move {
            connection.await.ok();
            drop(turn);
        });
    }
    drop(listener);
    gateway.end_streams();
    tokio::time::timeout(DRAIN, open.shutdown()).await.ok();
    Ok(())
}

async fn accept(listener: &TcpListener) -> (TcpStream, IpAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                stream.set_nodelay(true).ok();
                return (stream, peer.ip().to_canonical());
            }
            Err(error) => {
                // Out of file descriptors, most likely. Trying again at once would spin.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// Says why without reading or waiting, so a connection past the limit holds nothing.
fn turn_away(stream: TcpStream, limit: usize) -> std::io::Result<()> {
    let message = format!("The gateway is at its limit of {limit} connections (`connections`).");
    let (status, body) = dialect::rest(&Kind::Busy.because(message));
    let answer = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\nretry-after: 5\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.into_std()?.write_all(answer.as_bytes())
}
