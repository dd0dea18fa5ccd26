//! Accepting connections, within limits of number and time.

use std::{
    convert::Infallible,
    io::{self, Write},
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use axum::response::Response;
use futures_util::FutureExt;
use http::{HeaderValue, Request, header::CONNECTION};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;

use super::certificate::Certificate;
use crate::{
    gate::{Limits, dialect},
    refusal::Kind,
    server::config::TlsFiles,
    sliced::Sliced,
};

const HEADER_BYTES: usize = 64 * 1024;
const OPEN_FILES: u64 = 65_536;

pub struct Listener {
    socket: TcpListener,
    certificate: Option<Certificate>,
    room: Arc<Room>,
}

/// What all of a listener's connections share.
struct Room {
    size: usize,
    free: Arc<Semaphore>,
    read_timeout: Duration,
}

/// Among a request's extensions if it came over this gateway's own TLS.
#[derive(Clone)]
pub struct OverTls;

/// What answers a request from a peer.
pub trait Answerer:
    Fn(Request<Incoming>, IpAddr) -> Self::Answer + Clone + Send + Sync + 'static
{
    type Answer: Future<Output = Response> + Send;
}

impl<F, A> Answerer for F
where
    F: Fn(Request<Incoming>, IpAddr) -> A + Clone + Send + Sync + 'static,
    A: Future<Output = Response> + Send,
{
    type Answer = A;
}

impl Listener {
    pub async fn bind(
        address: SocketAddr,
        tls: Option<&TlsFiles>,
        limits: &Limits,
    ) -> anyhow::Result<Self> {
        let certificate = tls.map(Certificate::load).transpose().context("`[server.tls]`")?;
        allow_more_sockets();
        let socket = TcpListener::bind(address).await;
        let socket = socket.with_context(|| format!("cannot listen on {address}. See --listen"))?;
        let (size, read_timeout) = (limits.connections(), limits.read_timeout());
        let room = Arc::new(Room { size, free: Arc::new(Semaphore::new(size)), read_timeout });
        Ok(Self { socket, certificate, room })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Accepts until `stop`, and returns the connections that are open then.
    pub(super) async fn serve(
        mut self,
        answer: impl Answerer,
        stop: impl Future<Output = io::Result<()>>,
    ) -> io::Result<GracefulShutdown> {
        let (open, mut stop) = (GracefulShutdown::new(), std::pin::pin!(stop));
        loop {
            let (stream, peer) = tokio::select! {
                stopped = &mut stop => return stopped.map(|()| open),
                accepted = accept(&self.socket) => accepted,
            };
            let Ok(turn) = self.room.free.clone().try_acquire_owned() else {
                if self.certificate.is_none() {
                    turn_away(stream, self.room.size).ok();
                }
                continue;
            };
            let tls = self.certificate.as_mut().map(Certificate::acceptor);
            let served = self.room.clone().serve(stream, peer, tls, answer.clone(), open.watcher());
            tokio::spawn(async move {
                served.await.ok();
                drop(turn);
            });
        }
    }
}

impl Room {
    async fn serve(
        self: Arc<Self>,
        stream: TcpStream,
        peer: IpAddr,
        tls: Option<TlsAcceptor>,
        answer: impl Answerer,
        shutdown: Watcher,
    ) -> anyhow::Result<()> {
        let (is_secure, patience) = (tls.is_some(), self.read_timeout);
        let mut stream = TimeoutWriter::new(match tls {
            None => Either::Left(stream),
            Some(tls) => {
                let handshake = Box::pin(tokio::time::timeout(patience, tls.accept(stream)));
                Either::Right(Box::new(handshake.await??))
            }
        });
        stream.set_timeout(Some(patience));
        let service = service_fn(|mut request: Request<Incoming>| {
            if is_secure {
                request.extensions_mut().insert(OverTls);
            }
            answer(request, peer)
                .map(|response| Ok::<_, Infallible>(self.sharing(response).map(Sliced::new)))
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(HEADER_BYTES);
        // See `Sliced`.
        http.writev(false);
        Ok(shutdown.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service)).await?)
    }

    /// The last eighth of the connections are not kept alive, so that nobody can sit on them all.
    fn sharing(&self, mut response: Response) -> Response {
        if self.free.available_permits() < self.size / 8 {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

/// A shell allows 1,024 open files, and each proxied call takes two.
fn allow_more_sockets() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(OPEN_FILES).min(OPEN_FILES);
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!(%error, "the limit on open files cannot be raised to {wanted}");
    }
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
