//! Handshakes. One upstream describes itself, and a bundle is described as the sum of its own.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{bridge, sessions::Session, turn::Turn};
use crate::{
    gate::Outcome,
    json::Fields,
    mcp::{Method, Version, meta},
    policy::Area,
    refusal::{Kind, Refusal},
    services::upstream::{
        Upstream,
        link::{Greeting, Lease, Line, Link},
    },
};

/// A session keeps its greeting, to open its lines again. It may hold an icon.
const GREETING_BYTES: usize = 64 * 1024;

impl Turn {
    pub async fn greet(&self) -> Result<Outcome, Refusal> {
        let (request, targets) = (self.request(), self.targets(Area::Service));
        if request.method == Method::Ping {
            return Ok(self.own_reply(Fields::default()));
        }
        let opens_a_session = request.method == Method::Initialize && !targets.is_empty();
        let session = opens_a_session.then(|| self.new_session()).transpose()?;
        let open = |target| {
            let session = session.as_ref();
            async move { self.line(target, session).await?.open().await }
        };
        let links = self.with_each(targets, open).await;
        if let Some(session) = &session {
            match links {
                Ok(_) => *self.docket.arrival.session.lock() = Some(session.id.clone()),
                Err(_) => self.relay.sessions.end(session),
            }
        }
        let links = Vec::from_iter(links?.into_iter().map(|(_, link)| link));
        Ok(self.own_reply(self.describe(&links)))
    }

    fn new_session(&self) -> Result<Arc<Session>, Refusal> {
        let (relay, request) = (&self.relay, self.request());
        if request.params.iter().map(|(_, value)| value.get().len()).sum::<usize>() > GREETING_BYTES
        {
            let message = format!("`initialize` is over the limit of {GREETING_BYTES} bytes.");
            return Err(Kind::TooLarge.because(message));
        }
        let lease = Lease { room: Some(relay.room.clone()), ..Lease::default() };
        let line = |upstream: &Arc<Upstream>| {
            Line::new(&upstream.access, self.standing(), Some(Greeting::of(request)), lease.clone())
        };
        let lines = relay.upstreams().map(line).collect();
        let session = Session::new(&self.caller, lines, lease, relay.closing.child_token());
        relay.sessions.add(&session, relay.most_sessions).map(|()| session)
    }

    fn describe(&self, links: &[Arc<Link>]) -> Fields {
        let (mut version, mut capabilities, mut instructions) =
            (self.request().version, Map::new(), Vec::new());
        for link in links {
            let description = link.description();
            merge(&mut capabilities, bridge::capabilities(&description, link.version(), version));
            instructions.extend(description.text("instructions"));
        }
        if capabilities.is_empty() {
            capabilities.insert("tools".into(), json!({}));
        }
        let mut server = json!(self.relay.profile.server);
        if let ([only], false) = (links, self.relay.is_bundle()) {
            let description = only.description();
            let in_meta = || description.read::<Fields>("_meta")?.read(meta::SERVER_INFO);
            server = description.read("serverInfo").or_else(in_meta).unwrap_or(server);
            if !version.is_modern() && !only.version().is_modern() {
                version = only.version();
            }
        }
        let mut result = match version.is_modern() {
            true => Fields::default()
                .with("supportedVersions", Version::ALL)
                .with("_meta", json!({ meta::SERVER_INFO: server })),
            false => Fields::default().with("protocolVersion", version).with("serverInfo", server),
        };
        if !instructions.is_empty() {
            result.set("instructions", instructions.join("\n\n"));
        }
        result.with("capabilities", capabilities)
    }
}

/// A feature is there if any upstream has it.
fn merge(sum: &mut Map<String, Value>, more: Map<String, Value>) {
    for (name, value) in more {
        match (sum.entry(name).or_insert(Value::Null), value) {
            (Value::Object(sum), Value::Object(more)) => merge(sum, more),
            (Value::Bool(true), _) => {}
            (place, value) => *place = value,
        }
    }
}
