//! What a legacy caller sends about its session, or about a call that is under way in it.

use futures_util::TryFutureExt;

use super::{
    bridge,
    sessions::{CallId, Owner},
    turn::Turn,
};
use crate::{
    gate::Outcome,
    json::RawValue,
    mcp::{Frame, Method, Response, RpcError},
    policy::Area,
    refusal::Refusal,
};

impl Turn {
    /// This changes a session, so it goes only to one that is the caller's own.
    pub async fn subscribe(&self) -> Result<Outcome, Refusal> {
        let (request, target) = (self.request(), self.target(self.permit.call().member)?);
        let failed = |failure| target.upstream.failed(&failure);
        let Some(line) = self.own_line(target).await.map_err(failed)? else {
            return Ok(self.reply(self.unserved()));
        };
        let outgoing = self.prepare(target, None).await?;
        let response = self.in_time(target, self.ask(target, &outgoing).map_err(failed)).await?;
        let is_subscribed = request.method == Method::Subscribe && response.is_ok();
        line.note_subscription(&request.name, is_subscribed);
        Ok(self.reply(response))
    }

    pub async fn set_level(&self) -> Result<Outcome, Refusal> {
        let set = |target| async move {
            let outgoing = self.outgoing(target, self.request().params.clone());
            match self.own_line(target).await? {
                Some(_) => self.ask(target, &outgoing).await,
                None => Ok(self.unserved()),
            }
        };
        let responses = self.with_each(self.targets(Area::Service), set).await?;
        let best = responses.into_iter().map(|(_, response)| response).max_by_key(Result::is_ok);
        Ok(self.reply(best.unwrap_or_else(|| self.unserved())))
    }

    /// Hands a client's answer to the upstream that asked, in the caller's own session.
    pub async fn respond(&self) -> Result<Outcome, Refusal> {
        let sent = &self.request().params;
        let asked = sent.text("id").and_then(|id| bridge::inward_id(&id));
        if let (Some((member, id)), Some(session)) = (asked, self.session())
            && let Some(link) = session.lines.get(member).and_then(|line| line.current())
        {
            let response =
                sent.read("result").ok_or_else(|| sent.read("error").unwrap_or_default());
            if let Err(failure) = link.tell(Frame::response(Some(id), response)).await {
                return Err(self.relay.upstream(member)?.failed(&failure));
            }
        }
        Ok(Outcome::Done)
    }

    pub fn cancel(&self) -> Outcome {
        if let Some(id) = self.request().params.get("requestId") {
            self.relay.sessions.cancel(&self.call_id(id));
        }
        Outcome::Done
    }

    pub fn end_session(&self) -> Outcome {
        if let Some(session) = self.session() {
            self.relay.sessions.end(session);
        }
        Outcome::Done
    }

    pub fn call_id(&self, id: &RawValue) -> CallId {
        match self.session() {
            Some(session) => CallId::InSession(session.id.clone(), id.get().into()),
            None => CallId::OfCaller(Owner::of(&self.caller), id.get().into()),
        }
    }

    fn unserved(&self) -> Response {
        Err(RpcError::unknown_method(self.request().method.as_str(), self.request().version).into())
    }
}
