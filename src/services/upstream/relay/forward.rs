//! A request that goes to one upstream.

use std::{sync::Arc, time::Duration};

use super::{
    route::Routed,
    tickets::{Purpose, Task},
    turn::{Target, Turn},
};
use crate::{
    gate::Outcome,
    json::{Fields, RawValue},
    mcp::{Code, Method, Response, meta},
    refusal::{Kind, Refusal},
    services::upstream::{Definition, Shelf, link::Outgoing, params::Params},
};

impl Turn {
    pub async fn forward(&self) -> Result<Outcome, Refusal> {
        let (request, target) = (self.request(), self.target(self.permit.call().member)?);
        let response = match request.id.as_deref().filter(|_| !request.version.is_modern()) {
            // A modern caller cancels by hanging up.
            None if !self.relay.is_bundle() => self.call(target).await?,
            None => Box::pin(self.in_time(target, self.call(target))).await?,
            Some(id) => {
                let call = Box::pin(self.in_time(target, self.call(target)));
                self.relay.sessions.cancellable(self.call_id(id), call).await??
            }
        };
        Ok(self.reply(response.map(|result| self.wrap_handles(target, result))))
    }

    async fn call(&self, target: Target<'_>) -> Result<Response, Refusal> {
        let routed = self.permit.call();
        if let Some(failure) = &routed.unread {
            return Err(target.upstream.failed(failure));
        }
        let outgoing = self.prepare(target, routed.definition.clone()).await?;
        self.docket.record_before_sending();
        let response =
            self.ask(target, &outgoing).await.map_err(|it| target.upstream.failed(&it))?;
        let code = response.as_ref().err().and_then(|error| error.read("code"));
        if code == Some(Code::HEADER_MISMATCH) && outgoing.method == Method::CallTool {
            return Box::pin(self.call_with_new_headers(target, &outgoing, response)).await;
        }
        Ok(response)
    }

    /// A bundle's deadline is that of its most patient upstream, so each keeps its own here.
    pub async fn in_time<T>(
        &self,
        target: Target<'_>,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        self.docket.within(target.upstream.settings().timeout(), work).await?
    }

    /// An upstream that refuses the headers has not run the call. Its schema may have changed.
    async fn call_with_new_headers(
        &self,
        target: Target<'_>,
        sent: &Outgoing<'_>,
        refusal: Response,
    ) -> Result<Response, Refusal> {
        target.upstream.refresh(Shelf::Tools, Duration::ZERO).await.ok();
        let definition = target.upstream.catalog(Shelf::Tools).get(&self.permit.call().subject);
        let outgoing = self.prepare(target, definition).await?;
        if outgoing.headers == sent.headers {
            return Ok(refusal);
        }
        self.ask(target, &outgoing).await.map_err(|failure| target.upstream.failed(&failure))
    }

    pub async fn prepare(
        &self,
        target: Target<'_>,
        definition: Option<Arc<Definition>>,
    ) -> Result<Outgoing<'_>, Refusal> {
        let (routed, request) = (self.permit.call(), self.request());
        let Routed { subject, task, params, .. } = routed;
        let mut outgoing = Outgoing {
            name: task.as_ref().unwrap_or(subject),
            arguments: routed.raw_arguments(),
            ..self.outgoing(target, params.clone())
        };
        let operation = match request.method {
            Method::CallTool => {
                let (definition, none) = (self.vet(target, definition).await?, Params::default());
                let params = definition.as_ref().and_then(|it| it.params.as_ref().ok());
                let sent =
                    self.docket.arrival.mirrored.as_ref().filter(|_| request.version.is_modern());
                params.unwrap_or(&none).mirror(outgoing.arguments, sent, &mut outgoing.headers)?;
                subject
            }
            method if method.is_about_a_task() => method.as_str(),
            _ => return Ok(outgoing),
        };
        let behalf = &target.upstream.access.behalf;
        if let Some(envelope) = behalf.envelope(&self.caller, operation, outgoing.arguments)? {
            outgoing.meta.set(meta::ENVELOPE, envelope);
        }
        Ok(outgoing)
    }

    /// Under pins, a tool is called only if it was seen a moment ago, as it was approved.
    async fn vet(
        &self,
        target: Target<'_>,
        mut definition: Option<Arc<Definition>>,
    ) -> Result<Option<Arc<Definition>>, Refusal> {
        let (upstream, tool) = (target.upstream, &self.permit.call().subject);
        let approved = upstream.approved().await?;
        if approved.is_some() {
            let deadline = self.docket.deadline(upstream.settings().timeout()).into_std();
            let sight = async {
                upstream.sight(&self.line(target, self.session()).await?, tool, deadline).await
            };
            definition = Box::pin(sight).await.map_err(|failure| upstream.failed(&failure))?;
        }
        match &definition {
            Some(tool) if upstream.admits(tool, &approved).await => Ok(definition),
            None if approved.is_none() => Ok(None),
            _ => {
                let why = "the operator has not approved its definition";
                let message = format!("`{:.128}` is withheld: {why}.", self.request().name);
                Err(Kind::Forbidden.because(message).by("pinned definitions"))
            }
        }
    }

    fn wrap_handles(&self, target: Target, mut result: Fields) -> Fields {
        let (request, routed, tickets) = (self.request(), self.permit.call(), self.tickets());
        match result.get("resultType").map(RawValue::get) {
            Some(r#""input_required""#) => {
                if let Some(state) = result.take("requestState") {
                    result.set("requestState", tickets.wrap(Purpose::State(request), &state));
                }
            }
            Some(r#""task""#) => {
                if let Some(id) = result.text("taskId") {
                    let (upstream, tool) =
                        (target.upstream.settings().name.clone(), routed.subject.clone());
                    result.set("taskId", tickets.wrap(Purpose::Task, &Task { upstream, tool, id }));
                }
            }
            _ if routed.task.is_some() && result.has("taskId") => {
                result.set("taskId", &request.name)
            }
            _ => {}
        }
        result
    }
}
