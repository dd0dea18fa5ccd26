//! One conversation with an upstream: a child process, a legacy session, or modern HTTP.

mod child;
mod handshake;
mod http;
mod line;
mod outgoing;

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use ::http::{HeaderMap, StatusCode};
pub use handshake::Greeting;
pub use line::{Lease, Line, News};
pub use outgoing::Outgoing;
use tokio::{
    sync::{OwnedSemaphorePermit, broadcast, mpsc},
    time::Instant,
};

use super::{Commons, Settings, behalf::Behalf};
use crate::{
    json::Fields,
    mcp::{Frame, Method, Response, RpcError, Version},
    outbound::{self, Pool},
    policy::Standing,
};

/// What a legacy caller's own client is asked. Roots are not among them: some servers let a
/// client's roots replace the folders that the operator allowed.
const RELAYED_REQUESTS: [&str; 2] = ["sampling/createMessage", "elicitation/create"];

/// How to reach an upstream.
pub struct Access {
    pub settings: Settings,
    pub commons: Arc<Commons>,
    pub behalf: Behalf,
    /// `None` for a child, and an error for settings that cannot be used.
    pub pool: Result<Option<Arc<Pool>>, String>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    /// The request was not sent.
    #[error("{0}")]
    Unreachable(String),
    /// The request may have run.
    #[error("{0}")]
    Lost(String),
    #[error("it answers HTTP {0}")]
    Status(StatusCode),
    #[error("all its sessions are in use (`max_sessions`)")]
    Full,
    /// The request did not run.
    #[error("it has ended its session")]
    SessionEnded,
    #[error("it refuses `initialize`: {0}")]
    NoLegacy(String),
}

impl From<outbound::Error> for Failure {
    fn from(error: outbound::Error) -> Self {
        match error {
            outbound::Error::Unreachable(cause) => Self::Unreachable(cause),
            lost => Self::Lost(lost.to_string()),
        }
    }
}

pub struct Link {
    wire: Wire,
    ears: Ears,
    ids: AtomicU64,
    /// What the handshake settled: the version, and the upstream's description of itself.
    agreed: OnceLock<(Version, Fields)>,
}

enum Wire {
    Http(Arc<http::Session>),
    Child(child::Child),
}

/// Where an upstream's messages go that belong to no request.
#[derive(Clone)]
struct Ears {
    news: broadcast::Sender<Arc<Frame>>,
    /// Whether there is one client, who can be asked things.
    has_a_client: bool,
}

impl Ears {
    /// The gateway's own answer to a request that goes to no client.
    fn answer(&self, frame: &Frame) -> Option<Frame> {
        if !frame.is_request() || (self.has_a_client && RELAYED_REQUESTS.contains(&frame.method()))
        {
            return None;
        }
        let response = match frame.method() {
            "ping" => Ok(Fields::default()),
            other => Err(RpcError::unknown_method(other, Version::November2025).into()),
        };
        Some(Frame::response(frame.id.clone(), response))
    }
}

impl Link {
    fn start(
        access: &Arc<Access>,
        standing: &Standing,
        ears: Ears,
        turn: Option<OwnedSemaphorePermit>,
    ) -> Result<Arc<Self>, Failure> {
        let wire = match access.pool.clone().map_err(Failure::Unreachable)? {
            Some(pool) => Wire::Http(http::Session::new(pool, access, standing)),
            None => Wire::Child(child::Child::spawn(access, ears.clone(), turn)?),
        };
        Ok(Arc::new(Self { wire, ears, ids: AtomicU64::new(1), agreed: OnceLock::new() }))
    }

    pub fn version(&self) -> Version {
        self.agreed.get().map_or(Version::November2025, |(version, _)| *version)
    }

    /// The result of `server/discover` or `initialize`.
    pub fn description(&self) -> Fields {
        self.agreed.get().map(|(_, description)| description.clone()).unwrap_or_default()
    }

    pub fn offers(&self, capability: &str) -> bool {
        let declared = self.agreed.get().and_then(|(_, it)| it.read::<Fields>("capabilities"));
        declared.is_some_and(|declared| declared.has(capability))
    }

    pub async fn send(self: &Arc<Self>, outgoing: &Outgoing<'_>) -> Result<Exchange, Failure> {
        let id = self.ids.fetch_add(1, Relaxed);
        let version =
            if outgoing.method == Method::Discover { Version::Modern } else { self.version() };
        // It exists before anything is sent, so that giving up at any point cancels the request.
        let mut exchange = Exchange {
            link: self.clone(),
            id,
            deadline: outgoing.deadline,
            source: Source::Over,
            must_cancel: !outgoing.method.is_handshake(),
        };
        let sent = match &self.wire {
            Wire::Http(session) => session.send(id, version, outgoing).await,
            Wire::Child(child) => child.send(id, outgoing.body_for_a_child(id, version)).await,
        };
        exchange.source = sent.inspect_err(|_| exchange.must_cancel = false)?;
        Ok(exchange)
    }

    /// For a request whose interim messages are of no use.
    pub async fn ask(self: &Arc<Self>, outgoing: &Outgoing<'_>) -> Result<Response, Failure> {
        let mut exchange = self.send(outgoing).await?;
        loop {
            let frame = exchange.next().await?;
            if frame.is_response() {
                return Ok(frame.into_response());
            }
        }
    }

    /// Sends a notification or a response.
    pub async fn tell(&self, frame: Frame) -> Result<(), Failure> {
        match &self.wire {
            Wire::Http(session) => session.tell(frame).await,
            Wire::Child(child) => child.tell(frame.to_bytes()).await,
        }
    }

    /// Hands on a message that came with a request, and is not about it.
    pub fn publish(&self, frame: Frame) {
        self.ears.news.send(Arc::new(frame)).ok();
    }

    fn is_sound(&self) -> bool {
        match &self.wire {
            Wire::Http(session) => session.is_sound(),
            Wire::Child(child) => child.is_running() && !child.is_suspect(),
        }
    }

    /// Whether a child that let a deadline pass still answers at all.
    async fn recovers(self: &Arc<Self>) -> bool {
        let Wire::Child(child) = &self.wire else { return false };
        let method = if self.version().is_modern() { Method::Discover } else { Method::Ping };
        let probe = Outgoing::new(method, Fields::default(), HeaderMap::new());
        let answer = tokio::time::timeout(child::PATIENCE, self.ask(&probe)).await;
        child.set_suspect(!matches!(answer, Ok(Ok(_))));
        self.is_sound()
    }

    /// Whether it is a child with a request under way, which others may have to wait for.
    pub fn is_busy(&self) -> bool {
        matches!(&self.wire, Wire::Child(child) if child.is_busy())
    }

    /// Returns once a child has been reaped.
    async fn close(&self) {
        if let Wire::Child(child) = &self.wire {
            child.stop().await;
        }
    }
}

/// One request under way. Dropped before its response, it is cancelled.
pub struct Exchange {
    pub link: Arc<Link>,
    id: u64,
    deadline: Option<Instant>,
    source: Source,
    must_cancel: bool,
}

enum Source {
    Whole(Box<Frame>),
    Events(Box<http::Events>),
    Routed(mpsc::Receiver<Box<Frame>>),
    Over,
}

impl Exchange {
    /// The next message about the request. The response is the last.
    pub async fn next(&mut self) -> Result<Frame, Failure> {
        loop {
            let frame = match (&mut self.source, &self.link.wire) {
                (Source::Events(events), _) => Box::pin(events.next_or_resumed()).await?,
                (Source::Routed(frames), Wire::Child(child)) => {
                    *frames.recv().await.ok_or_else(|| Failure::Lost(child.fate()))?
                }
                (source, _) => match std::mem::replace(source, Source::Over) {
                    Source::Whole(frame) => *frame,
                    _ => return Err(Failure::Lost("it has answered already".into())),
                },
            };
            if frame.is_response() {
                self.must_cancel = false;
                if let Source::Events(events) = std::mem::replace(&mut self.source, Source::Over) {
                    events.finish();
                }
            }
            match self.link.ears.answer(&frame) {
                Some(answer) => Box::pin(self.link.tell(answer)).await?,
                None => return Ok(frame),
            }
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Wire::Child(child) = &self.link.wire {
            child.forget(self.id);
            if self.must_cancel && self.deadline.is_some_and(|end| end <= Instant::now()) {
                child.set_suspect(true);
            }
        }
        // Over modern HTTP, closing the connection says it.
        let is_said = self.link.version().is_modern() && matches!(self.link.wire, Wire::Http(_));
        if self.must_cancel && !is_said {
            let (link, which) = (self.link.clone(), Fields::default().with("requestId", self.id));
            in_background(async move {
                link.tell(Frame::notification(Method::Cancel.as_str(), which)).await
            });
        }
    }
}

/// For a courtesy that nobody waits for.
fn in_background<T>(work: impl Future<Output = T> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        let patience = std::time::Duration::from_secs(5);
        runtime.spawn(async move { drop(tokio::time::timeout(patience, work).await) });
    }
}
