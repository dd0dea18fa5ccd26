//! One permitted request, and what every kind of request does with an upstream.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use futures_util::future::join_all;
use http::{HeaderName, StatusCode};

use super::{Relay, bridge, route::Routed, sessions::Session, tickets::Tickets};
use crate::{
    gate::{Docket, Outcome},
    identity::Caller,
    json::Fields,
    mcp::{Code, Frame, Reply, Request, Response, Version, meta},
    policy::{Area, Operation, Permit, Standing},
    refusal::Refusal,
    services::upstream::{
        Upstream,
        link::{Exchange, Failure, Line, Outgoing},
    },
};

pub struct Turn {
    pub relay: Arc<Relay>,
    pub docket: Arc<Docket>,
    pub caller: Arc<Caller>,
    pub permit: Permit<Routed>,
}

/// An upstream, with its place among the relay's.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub place: usize,
    pub upstream: &'a Upstream,
}

impl Turn {
    pub fn request(&self) -> &Request {
        &self.docket.request
    }

    pub fn standing(&self) -> &Standing {
        self.permit.standing()
    }

    pub fn session(&self) -> Option<&Arc<Session>> {
        self.permit.call().session.as_ref()
    }

    pub fn tickets(&self) -> Tickets<'_> {
        self.relay.tickets(&self.caller)
    }

    pub fn target(&self, place: usize) -> Result<Target<'_>, Refusal> {
        self.relay.upstream(place).map(|upstream| Target { place, upstream })
    }

    /// The upstreams in which the caller could use something of `area`. No other is contacted.
    pub fn targets(&self, area: Area) -> Vec<Target<'_>> {
        let standing = self.caller.principal().map(|_| self.standing());
        let is_open = |target: &Target| {
            (standing.is_some() || self.relay.front.open_listing)
                && target.upstream.policy().opens(area, standing)
        };
        let all =
            self.relay.upstreams().enumerate().map(|(place, upstream)| Target { place, upstream });
        all.filter(is_open).collect()
    }

    /// Whether the caller could use it. A listing with no credential shows what anyone could.
    pub fn may_see(&self, target: Target, area: Area, name: &str) -> bool {
        let (policy, item) = (target.upstream.policy(), Operation::any(area, name));
        match self.caller.principal() {
            Some(_) => policy.could_allow(&item, self.standing()),
            None => policy.could_allow_anyone(&item),
        }
    }

    /// Does `work` with each at once. A bundle goes on without those that fail or are slow, unless
    /// all do.
    pub async fn with_each<'a, T, F>(
        &'a self,
        targets: Vec<Target<'a>>,
        work: impl Fn(Target<'a>) -> F,
    ) -> Result<Vec<(Target<'a>, T)>, Refusal>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let attempt = |target: Target<'a>| {
            let work = work(target);
            async move {
                let done = match self.relay.is_bundle() {
                    true => target.upstream.promptly(work).await,
                    false => work.await.map_err(|failure| target.upstream.failed(&failure)),
                };
                done.map(|value| (target, value))
            }
        };
        let attempts = join_all(Vec::from_iter(targets.into_iter().map(attempt))).await;
        match attempts.iter().any(Result::is_ok) {
            true => Ok(attempts.into_iter().flatten().collect()),
            false => attempts.into_iter().collect(),
        }
    }

    /// The session's own line if the upstream has the session's era, and otherwise a bridge.
    pub async fn line(
        &self,
        target: Target<'_>,
        session: Option<&Arc<Session>>,
    ) -> Result<Arc<Line>, Failure> {
        let own = session.and_then(|session| session.lines.get(target.place));
        if let Some(line) = own.filter(|_| !target.upstream.lacks_legacy.load(Relaxed)) {
            match line.open().await {
                Err(refused @ Failure::NoLegacy(_)) => {
                    target.upstream.version().await?.is_modern().ok_or(refused)?;
                    target.upstream.lacks_legacy.store(true, Relaxed);
                }
                opened => return opened.map(|_| line.clone()),
            }
        }
        target.upstream.line_for(self.standing()).await
    }

    /// The caller's request with `params`, and none of its headers but the trace's.
    pub fn outgoing(&self, target: Target, params: Fields) -> Outgoing<'_> {
        let request = self.request();
        let headers = target.upstream.access.behalf.headers(self.standing());
        let mut outgoing = Outgoing {
            meta: request.meta.clone(),
            capabilities: request.capabilities.as_deref(),
            deadline: Some(self.docket.deadline(target.upstream.settings().timeout())),
            ..Outgoing::new(request.method, params, headers)
        };
        for (key, value) in self.docket.trace().iter() {
            outgoing.meta.set(key, value);
            outgoing
                .headers
                .extend(value.parse().ok().map(|it| (HeaderName::from_static(key), it)));
        }
        outgoing
    }

    pub async fn send(
        &self,
        target: Target<'_>,
        outgoing: &Outgoing<'_>,
    ) -> Result<Exchange, Failure> {
        let line = self.line(target, self.session()).await?;
        match line.open().await?.send(outgoing).await {
            // The server says that it did not look at the request, so it can go to a new session.
            Err(Failure::SessionEnded) => Box::pin(line.open().await?.send(outgoing)).await,
            sent => sent,
        }
    }

    /// Relays what comes before the response, and returns that in the caller's era.
    pub async fn ask(
        &self,
        target: Target<'_>,
        outgoing: &Outgoing<'_>,
    ) -> Result<Response, Failure> {
        let mut exchange = self.send(target, outgoing).await?;
        loop {
            let frame = exchange.next().await?;
            if frame.is_response() {
                target.upstream.note_success();
                return Ok(bridge::response(
                    frame.into_response(),
                    self.request(),
                    exchange.link.version(),
                ));
            }
            Box::pin(self.pass_on(target, &exchange, frame)).await;
        }
    }

    async fn pass_on(&self, target: Target<'_>, exchange: &Exchange, mut frame: Frame) {
        let Request { meta: asked, version, .. } = self.request();
        match (frame.method(), asked.get(meta::PROGRESS)) {
            ("notifications/progress", Some(token)) => {
                frame.params_mut().set(meta::PROGRESS, token)
            }
            ("notifications/progress", None) => return,
            ("notifications/message", _) if version.is_modern() && !asked.has(meta::LOG_LEVEL) => {
                return;
            }
            (method, _) if bridge::is_news(method) && self.session().is_none() => {
                return exchange.link.publish(frame);
            }
            _ => {}
        }
        let Some(shown) = self.shown(target, frame.clone()) else { return };
        if !self.docket.say(shown.to_bytes()).await && self.session().is_some() {
            exchange.link.publish(frame);
        }
    }

    /// An upstream's request or notification as the caller gets it, if the caller may.
    pub fn shown(&self, target: Target, mut frame: Frame) -> Option<Frame> {
        match frame.method() {
            bridge::UPDATED => {
                let uri = frame.params_mut().text("uri")?;
                self.may_see(target, Area::Resource, &uri).then_some(())?;
            }
            "notifications/cancelled" => {
                let id = bridge::outward_id(target.place, frame.param("requestId")?);
                frame.params_mut().set("requestId", id);
            }
            _ => frame.id = frame.id.map(|id| bridge::outward_id(target.place, &id)),
        }
        Some(frame)
    }

    pub fn reply(&self, response: Response) -> Outcome {
        Outcome::Relayed(reply_to(self.request(), response))
    }

    /// For a result that the gateway makes itself.
    pub fn own_reply(&self, result: Fields) -> Outcome {
        self.reply(bridge::response(Ok(result), self.request(), Version::November2025))
    }
}

pub fn reply_to(request: &Request, response: Response) -> Reply {
    let code = response.as_ref().err().and_then(|error| error.read::<Code>("code"));
    let status = code.map_or(StatusCode::OK, |code| code.status_in(request.version));
    Reply { status, json: Frame::response(request.id.clone(), response).to_bytes() }
}
