//! A request that goes to one upstream, and the messages that a legacy caller sends about one.

use std::{sync::Arc, time::Duration};

use super::{
    bridge,
    route::{Routed, state_scope},
    sessions::{CallId, Owner},
    tickets::{Task, Use},
    turn::{Target, Turn},
};
use crate::{
    gate::Outcome,
    json::{Fields, RawValue},
    mcp::{Code, Frame, Method, Response, RpcError, meta},
    policy::Area,
    refusal::{Kind, Refusal},
    services::upstream::{Definition, Shelf, link::Outgoing, params::Params, server::FRESH},
};

impl Turn {
    pub async fn forward(&self) -> Result<Outcome, Refusal> {
        let response =
            match self.request().id.as_deref().filter(|_| !self.request().version.is_modern()) {
                // A modern caller cancels by hanging up.
                None => self.call().await?,
                Some(id) => {
                    Box::pin(self.relay.sessions.cancellable(self.call_id(id), self.call()))
                        .await??
                }
            };
        Ok(self.reply(response.map(|result| self.wrap_handles(result))))
    }

    async fn call(&self) -> Result<Response, Refusal> {
        let (routed, method) = (self.permit.call(), self.request().method);
        let target = self.target(routed.member)?;
        if matches!(method, Method::Subscribe | Method::Unsubscribe) {
            return Box::pin(self.subscribe(target)).await;
        }
        let outgoing = self.prepare(target, routed.definition.clone()).await?;
        self.docket.record_before_sending();
        let response =
            self.ask(target, &outgoing).await.map_err(|it| target.upstream.failed(&it))?;
        let code = response.as_ref().err().and_then(|error| error.read("code"));
        match code == Some(Code::HEADER_MISMATCH) && method == Method::CallTool {
            true => Ok(Box::pin(self.call_with_new_headers(target, &outgoing))
                .await?
                .unwrap_or(response)),
            false => Ok(response),
        }
    }

    /// An upstream that refuses the headers has not run the call. Its schema may have changed.
    async fn call_with_new_headers(
        &self,
        target: Target<'_>,
        sent: &Outgoing<'_>,
    ) -> Result<Option<Response>, Refusal> {
        target.upstream.refresh(Shelf::Tools, Duration::ZERO).await.ok();
        let definition = target.upstream.catalog(Shelf::Tools).get(&self.permit.call().subject);
        let outgoing = self.prepare(target, definition).await?;
        if outgoing.headers == sent.headers {
            return Ok(None);
        }
        self.ask(target, &outgoing).await.map(Some).map_err(|it| target.upstream.failed(&it))
    }

    async fn prepare(
        &self,
        target: Target<'_>,
        definition: Option<Arc<Definition>>,
    ) -> Result<Outgoing<'_>, Refusal> {
        let (routed @ Routed { subject, task, params, .. }, request) =
            (self.permit.call(), self.request());
        let mut outgoing = Outgoing {
            name: task.as_ref().unwrap_or(subject),
            arguments: routed.raw_arguments(),
            ..self.outgoing(target, params.clone())
        };
        let operation = match request.method {
            Method::CallTool => {
                let definition = self.vet(target, definition).await?;
                let (none, sent) = (Params::default(), self.docket.arrival.mirrored.as_ref());
                let params =
                    definition.as_ref().and_then(|it| it.params.as_ref().ok()).unwrap_or(&none);
                let sent = sent.filter(|_| request.version.is_modern());
                params.mirror(outgoing.arguments, sent, &mut outgoing.headers)?;
                subject
            }
            method if method.is_about_a_task() => method.as_str(),
            _ => return Ok(outgoing),
        };
        let envelope =
            target.upstream.access.behalf.envelope(&self.caller, operation, outgoing.arguments)?;
        envelope.into_iter().for_each(|envelope| outgoing.meta.set(meta::ENVELOPE, envelope));
        Ok(outgoing)
    }

    /// Under pins, a tool is called only if it was seen a moment ago, as it was approved.
    async fn vet(
        &self,
        Target { upstream, .. }: Target<'_>,
        mut definition: Option<Arc<Definition>>,
    ) -> Result<Option<Arc<Definition>>, Refusal> {
        let approved = upstream.approved().await?;
        if approved.is_some() {
            upstream.refresh(Shelf::Tools, FRESH).await.map_err(|it| upstream.failed(&it))?;
            definition = upstream.catalog(Shelf::Tools).get(&self.permit.call().subject);
        }
        match &definition {
            Some(tool) if upstream.admits(tool, &approved).await => Ok(definition),
            None if approved.is_none() => Ok(None),
            _ => {
                let name = &self.request().name;
                let message = format!(
                    "`{name:.128}` is withheld: the operator has not approved its definition."
                );
                Err(Kind::Forbidden.because(message).by("pinned definitions"))
            }
        }
    }

    fn wrap_handles(&self, mut result: Fields) -> Fields {
        let (request, routed) = (self.request(), self.permit.call());
        match result.get("resultType").map(RawValue::get) {
            Some(r#""input_required""#) => {
                if let Some(state) = result.take("requestState") {
                    let scope = state_scope(request);
                    result.set(
                        "requestState",
                        self.tickets().wrap(Use("requestState", &scope), &state),
                    );
                }
            }
            Some(r#""task""#) => {
                let upstream =
                    self.relay.upstream(routed.member).map(|it| it.settings().name.clone());
                if let (Ok(upstream), Some(id)) = (upstream, result.text("taskId")) {
                    let task = Task(upstream, routed.subject.clone(), id);
                    result.set("taskId", self.tickets().wrap(Task::USE, &task));
                }
            }
            _ if routed.task.is_some() && result.has("taskId") => {
                result.set("taskId", &request.name)
            }
            _ => {}
        }
        result
    }

    /// These change a session, so they go only to one that is the caller's own.
    async fn subscribe(&self, target: Target<'_>) -> Result<Response, Refusal> {
        let request = self.request();
        let Some(line) = self.own_line(target).await.map_err(|it| target.upstream.failed(&it))?
        else {
            return Ok(Err(
                RpcError::unknown_method(request.method.as_str(), request.version).into()
            ));
        };
        let response = self.ask(target, &self.prepare(target, None).await?).await;
        let response = response.map_err(|it| target.upstream.failed(&it))?;
        line.note_subscription(
            &request.name,
            request.method == Method::Subscribe && response.is_ok(),
        );
        Ok(response)
    }

    pub async fn set_level(&self) -> Result<Outcome, Refusal> {
        let request = self.request();
        let set = |target| async move {
            match self.own_line(target).await? {
                Some(_) => {
                    self.ask(target, &self.outgoing(target, request.params.clone())).await.map(Some)
                }
                None => Ok(None),
            }
        };
        let responses = self.with_each(self.targets(Area::Service), set).await?;
        let best =
            responses.into_iter().filter_map(|(_, response)| response).max_by_key(Result::is_ok);
        let unknown =
            || Err(RpcError::unknown_method(request.method.as_str(), request.version).into());
        Ok(self.reply(best.unwrap_or_else(unknown)))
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
            let upstream = self.relay.upstream(member)?;
            link.tell(Frame::response(Some(id), response))
                .await
                .map_err(|it| upstream.failed(&it))?;
        }
        Ok(Outcome::Done)
    }

    pub fn cancel(&self) -> Outcome {
        let id = self.request().params.get("requestId");
        id.into_iter().for_each(|id| self.relay.sessions.cancel(&self.call_id(id)));
        Outcome::Done
    }

    pub fn end_session(&self) -> Outcome {
        self.session().into_iter().for_each(|session| self.relay.sessions.end(session));
        Outcome::Done
    }

    fn call_id(&self, id: &RawValue) -> CallId {
        let session = self.session().map(|session| session.id.clone());
        (session.ok_or_else(|| Owner::of(&self.caller)), id.get().into())
    }
}
