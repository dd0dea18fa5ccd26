//! Streamable HTTP, as a client.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::StreamExt;
use http::{
    HeaderMap, HeaderName, HeaderValue, Method as Verb, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use http_body_util::BodyExt;
use sse_stream::SseStream;
use tokio_util::task::AbortOnDropHandle;

use super::{Access, Ears, Failure, Outgoing, Source, in_background};
use crate::{
    cohort,
    mcp::{Code, Format, Frame, Method, Mirrors, Version},
    outbound::{Body, Pool},
    policy::Standing,
};

const VERSION: HeaderName = HeaderName::from_static(Mirrors::VERSION);
const METHOD: HeaderName = HeaderName::from_static(Mirrors::METHOD);
const NAME: HeaderName = HeaderName::from_static(Mirrors::NAME);
const SESSION: HeaderName = HeaderName::from_static(Mirrors::SESSION);

/// A legacy session, or what little stands for one with a modern server.
pub struct Session {
    pool: Arc<Pool>,
    access: Arc<Access>,
    /// Whose it is, for the messages that no caller's request carries.
    standing: Standing,
    id: OnceLock<HeaderValue>,
    pub version: OnceLock<Version>,
    is_broken: AtomicBool,
    /// The task that reads the `GET` stream.
    listener: tokio::sync::Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Session {
    pub fn new(pool: Arc<Pool>, access: &Arc<Access>, standing: &Standing) -> Arc<Self> {
        Arc::new(Self {
            pool,
            access: access.clone(),
            standing: standing.clone(),
            id: OnceLock::new(),
            version: OnceLock::new(),
            is_broken: false.into(),
            listener: <_>::default(),
        })
    }

    pub fn is_sound(&self) -> bool {
        !self.is_broken.load(Relaxed)
    }

    pub async fn send(
        self: &Arc<Self>,
        id: u64,
        version: Version,
        outgoing: &Outgoing<'_>,
    ) -> Result<Source, Failure> {
        let mut headers = self.dress(outgoing.headers.clone());
        if version.is_modern() {
            headers.insert(VERSION, HeaderValue::from_static(version.as_str()));
            headers.insert(METHOD, HeaderValue::from_static(outgoing.method.as_str()));
            let name = outgoing.method.name_key().map(|_| Mirrors::encode(outgoing.name));
            headers.extend(name.and_then(|name| Some((NAME, name.parse().ok()?))));
        }
        let response = self.pool.send(Verb::POST, headers, outgoing.body(id, version)).await?;
        let status = response.status();
        if let (Method::Initialize, true, Some(id)) =
            (outgoing.method, status.is_success(), response.headers().get(SESSION))
        {
            self.id.get_or_init(|| id.clone());
        }
        if status.is_success() && Format::EventStream.is_content_of(response.headers()) {
            return Ok(Source::Events(Box::new(Events::new(self, response))));
        }
        let body = response.into_body().collect().await?.to_bytes();
        cohort::join().await;
        let frame = str::from_utf8(&body).ok().and_then(|text| serde_json::from_str(text).ok());
        match frame.filter(|frame| self.is_an_answer(frame, status)) {
            Some(frame) => Ok(Source::Whole(Box::new(frame))),
            None if status.is_success() => Err(Failure::Lost("its answer is not JSON-RPC".into())),
            None => Err(self.refused(status)),
        }
    }

    /// Modern servers send errors with many statuses. In a legacy session, any but 200 is about
    /// the transport. A refused credential is the gateway's trouble, and a redirect is no answer.
    fn is_an_answer(&self, frame: &Frame, status: StatusCode) -> bool {
        let Some(error) = frame.error.as_ref().filter(|_| !status.is_success()) else {
            return status.is_success() && frame.is_response();
        };
        let is_about_the_request =
            frame.id.is_some() || error.read("code").is_some_and(Code::is_modern);
        is_about_the_request && self.id.get().is_none() && matches!(status.as_u16(), 400 | 404..)
    }

    fn refused(&self, status: StatusCode) -> Failure {
        // It may have been restarted, or replaced by one of another era.
        if matches!(status.as_u16(), 400 | 404 | 405) && self.version.get().is_some() {
            self.is_broken.store(true, Relaxed);
        }
        match (status, self.id.get()) {
            (StatusCode::NOT_FOUND, Some(_)) => Failure::SessionEnded,
            _ => Failure::Status(status),
        }
    }

    pub async fn tell(&self, frame: Frame) -> Result<(), Failure> {
        let response = self.pool.send(Verb::POST, self.own_headers(), frame.to_bytes()).await?;
        let status = response.status();
        response.into_body().collect().await?;
        if status.is_success() { Ok(()) } else { Err(Failure::Status(status)) }
    }

    /// Makes sure that the `GET` stream is being read, if the server has one.
    pub async fn listen(self: &Arc<Self>, ears: &Ears) -> Result<(), Failure> {
        let mut listener = self.listener.lock().await;
        if listener.as_ref().is_some_and(|task| !task.is_finished()) {
            return Ok(());
        }
        let response = self.pool.send(Verb::GET, self.own_headers(), Vec::new()).await?;
        let task = match response.status() {
            StatusCode::METHOD_NOT_ALLOWED => tokio::spawn(std::future::pending()),
            StatusCode::OK => {
                // The task must not keep alive the session whose end is to stop it.
                let (mut events, session, ears) =
                    (SseStream::new(response.into_body()), Arc::downgrade(self), ears.clone());
                tokio::spawn(async move {
                    while let Some(Ok(event)) = events.next().await {
                        let Some(frame) = frame_in(&event) else { continue };
                        match (ears.answer(&frame), session.upgrade()) {
                            (Some(answer), Some(session)) => drop(session.tell(answer).await),
                            _ => drop(ears.news.send(Arc::new(frame))),
                        }
                    }
                })
            }
            status if self.id.get().is_some() => return Err(self.refused(status)),
            status => return Err(Failure::Status(status)),
        };
        *listener = Some(AbortOnDropHandle::new(task));
        Ok(())
    }

    fn own_headers(&self) -> HeaderMap {
        self.dress(self.access.behalf.headers(&self.standing))
    }

    fn dress(&self, mut headers: HeaderMap) -> HeaderMap {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(version) = self.version.get().filter(|version| !version.is_modern()) {
            headers.insert(VERSION, HeaderValue::from_static(version.as_str()));
        }
        headers.extend(self.id.get().map(|id| (SESSION, id.clone())));
        headers
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.id.get().is_some() && self.is_sound() {
            let (pool, headers) = (self.pool.clone(), self.own_headers());
            in_background(async move { pool.send(Verb::DELETE, headers, Vec::new()).await });
        }
    }
}

/// The stream that answers one request.
pub struct Events {
    session: Arc<Session>,
    stream: SseStream<Body>,
    /// The id of the last event, by which a legacy server lets a stream be taken up again.
    last: Option<HeaderValue>,
    pause: Duration,
}

impl Events {
    fn new(session: &Arc<Session>, response: http::Response<Body>) -> Self {
        let (session, stream) = (session.clone(), SseStream::new(response.into_body()));
        Self { session, stream, last: None, pause: Duration::from_secs(1) }
    }

    /// Taking a stream up again does not send its request again.
    pub async fn next_or_resumed(&mut self) -> Result<Frame, Failure> {
        loop {
            let Some(event) = self.stream.next().await else {
                self.resume().await?;
                continue;
            };
            let event =
                event.map_err(|error| Failure::Lost(format!("its stream broke: {error}")))?;
            self.last = event.id.as_deref().and_then(|id| id.parse().ok()).or(self.last.take());
            self.pause =
                event.retry.map_or(self.pause, |it| Duration::from_millis(it.clamp(50, 10_000)));
            if let Some(frame) = frame_in(&event) {
                return Ok(frame);
            }
        }
    }

    async fn resume(&mut self) -> Result<(), Failure> {
        let cut_short = || Failure::Lost("its stream ended with no answer".into());
        let last =
            self.last.clone().filter(|_| self.session.id.get().is_some()).ok_or_else(cut_short)?;
        tokio::time::sleep(self.pause).await;
        let mut headers = self.session.own_headers();
        headers.insert("last-event-id", last);
        let response = self.session.pool.send(Verb::GET, headers, Vec::new()).await.ok();
        let response = response.filter(|it| it.status().is_success()).ok_or_else(cut_short)?;
        self.stream = SseStream::new(response.into_body());
        Ok(())
    }

    /// Reads on to the end, so that the connection can be used again.
    pub fn finish(self) {
        in_background(self.stream.count());
    }
}

fn frame_in(event: &sse_stream::Sse) -> Option<Frame> {
    serde_json::from_str(event.data.as_deref()?).ok()
}
