//! HTTP to one address that the operator configured, over kept-alive connections.
//!
//! There is no proxy, no redirect and no retry. A connection has no task of its own: whoever waits
//! for the answer drives it, which saves two wake-ups a call.

use std::{
    collections::{HashMap, hash_map::Entry},
    path::{Path, PathBuf},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker, ready},
    time::{Duration, Instant},
};

use anyhow::anyhow;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Uri, header::HOST};
use http_body_util::Full;
use hyper::{
    body::{Frame, Incoming},
    client::conn::http1,
};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tower::ServiceExt;

use crate::{cohort, sliced::Sliced, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Less than the 5 s after which Node and uvicorn close one, so that no request meets that close.
const IDLE: Duration = Duration::from_secs(4);

/// An `http` or `https` URL with a host, and no password in it.
#[derive(Clone, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Url(Uri);

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        let uri = text.trim().parse().ok().filter(is_web);
        let uri = uri.ok_or("expected a URL that starts with http:// or https://")?;
        match uri.authority().is_some_and(|authority| !authority.as_str().contains('@')) {
            true => Ok(Self(uri)),
            false => Err("a URL cannot hold a user name or password"),
        }
    }
}

impl std::str::FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.to_owned().try_into()
    }
}

impl Url {
    pub fn is_secure(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    pub fn is_loopback(&self) -> bool {
        tls::is_loopback(self.0.host().unwrap_or_default())
    }

    pub fn authority(&self) -> &str {
        self.0.authority().map_or("", |authority| authority.as_str())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    #[error("the connection was lost: {0}")]
    Lost(#[from] hyper::Error),
    #[error("its answer is over the limit of {0} bytes")]
    TooLarge(usize),
}

pub struct Pool {
    url: Url,
    host: HeaderValue,
    path: Uri,
    connector: HttpsConnector<HttpConnector>,
    body_bytes: usize,
    /// Oldest first.
    idle: Mutex<Vec<(Instant, Connection)>>,
}

/// Gives those who would make the same pool one between them.
#[derive(Default)]
pub struct Pools(HashMap<(Url, Option<PathBuf>, usize), Arc<Pool>>);

impl Pools {
    pub fn get(
        &mut self,
        url: &Url,
        ca_file: Option<&Path>,
        body_bytes: usize,
    ) -> anyhow::Result<Arc<Pool>> {
        Ok(match self.0.entry((url.clone(), ca_file.map(PathBuf::from), body_bytes)) {
            Entry::Occupied(pool) => pool.get().clone(),
            Entry::Vacant(place) => place.insert(Pool::new(url, ca_file, body_bytes)?).clone(),
        })
    }
}

type Sent = Sliced<Full<Bytes>>;
type Socket = MaybeHttpsStream<TokioIo<TcpStream>>;

struct Connection {
    sender: http1::SendRequest<Sent>,
    /// `None` once it has closed.
    driver: Option<Box<http1::Connection<Socket, Sent>>>,
}

/// A response's body. Read to its end, it gives its connection back.
pub struct Body {
    incoming: Incoming,
    connection: Option<Connection>,
    pool: Arc<Pool>,
    read: usize,
}

impl Pool {
    /// Trusts the certificates in `ca_file`, or else the system's.
    pub fn new(url: &Url, ca_file: Option<&Path>, body_bytes: usize) -> anyhow::Result<Arc<Self>> {
        let tls = tls::client(ca_file, url.is_secure())?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        Ok(Arc::new(Self {
            url: url.clone(),
            host: url.authority().parse()?,
            path: url.0.path_and_query().cloned().map(Uri::from).unwrap_or_default(),
            connector: (tcp, tls).into(),
            body_bytes,
            idle: Mutex::default(),
        }))
    }

    pub async fn send(
        self: &Arc<Self>,
        method: Method,
        mut headers: HeaderMap,
        body: Vec<u8>,
    ) -> Result<http::Response<Body>, Error> {
        cohort::keep_step().await;
        let mut connection = match self.reuse() {
            Some(connection) => connection,
            None => Box::pin(self.connect()).await?,
        };
        headers.insert(HOST, self.host.clone());
        let mut request = http::Request::new(Sliced::new(body.into()));
        *request.method_mut() = method;
        *request.uri_mut() = self.path.clone();
        *request.headers_mut() = headers;
        let mut response = std::pin::pin!(connection.sender.send_request(request));
        let response = std::future::poll_fn(|context| {
            connection.drive(context);
            response.as_mut().poll(context)
        });
        let response = response.await?;
        let (connection, pool) = (Some(connection), self.clone());
        Ok(response.map(|incoming| Body { incoming, connection, pool, read: 0 }))
    }

    /// Closes the connections that have been idle for too long.
    pub fn tidy(&self) {
        let now = Instant::now();
        self.idle.lock().retain(|(since, _)| now - *since < IDLE);
    }

    fn reuse(&self) -> Option<Connection> {
        loop {
            let (since, mut connection) = self.idle.lock().pop()?;
            // Notices a close that came while it was idle.
            connection.drive(&mut Context::from_waker(Waker::noop()));
            if since.elapsed() < IDLE && connection.sender.is_ready() {
                return Some(connection);
            }
        }
    }

    async fn connect(&self) -> Result<Connection, Error> {
        let connecting = async {
            let socket = self.connector.clone().oneshot(self.url.0.clone()).await;
            let socket = socket.map_err(|error| anyhow!(error))?;
            let (sender, driver) = http1::Builder::new().writev(false).handshake(socket).await?;
            anyhow::Ok(Connection { sender, driver: Some(Box::new(driver)) })
        };
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
        connected.unwrap_or_else(|_| Err(anyhow!("no answer in {CONNECT_TIMEOUT:?}"))).map_err(
            |cause| {
                let (address, cause) = (self.url.authority(), cause.root_cause());
                Error::Unreachable(format!("cannot connect to {address}: {cause}"))
            },
        )
    }
}

impl Connection {
    fn drive(&mut self, context: &mut Context<'_>) {
        // A failure also reaches whoever waits for the response or its body.
        if self.driver.as_mut().is_some_and(|driver| Pin::new(driver).poll(context).is_ready()) {
            self.driver = None;
        }
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let Self { incoming, connection, pool, read } = self.get_mut();
        let mut polled = Pin::new(&mut *incoming).poll_frame(context);
        if polled.is_pending() {
            connection.iter_mut().for_each(|connection| connection.drive(context));
            polled = Pin::new(&mut *incoming).poll_frame(context);
        }
        let frame = ready!(polled).transpose()?;
        *read += frame.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len);
        if *read > pool.body_bytes {
            return Poll::Ready(Some(Err(Error::TooLarge(pool.body_bytes))));
        }
        if frame.is_none() {
            pool.idle.lock().extend(connection.take().map(|it| (Instant::now(), it)));
        }
        Poll::Ready(frame.map(Ok))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_is_shared_only_with_the_same_address_and_limit() {
        let mut pools = Pools::default();
        let mut get = |url: &str, most| pools.get(&url.parse().unwrap(), None, most).unwrap();
        let first = get("http://notes/mcp", 10);
        let others = [("http://notes/mcp", 10), ("http://notes/mcp", 11), ("http://notes/x", 10)];
        let are_shared = others.map(|(url, most)| Arc::ptr_eq(&first, &get(url, most)));
        assert_eq!(are_shared, [true, false, false]);
    }
}
