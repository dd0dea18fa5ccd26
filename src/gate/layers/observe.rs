//! Metrics and traces, if the operator asked for any.

use std::{sync::Arc, time::Instant};

use crate::{
    gate::{Backend, Docket, Next, Outcome, Step},
    refusal::Refusal,
    telemetry::{Call, Span, Telemetry},
};

pub struct Observe<B>(pub Arc<B>);

impl<B: Backend> Step<Arc<Docket>> for Observe<B> {
    type Out = Arc<Docket>;

    async fn run(
        &self,
        docket: Arc<Docket>,
        next: &impl Next<Arc<Docket>>,
    ) -> Result<Outcome, Refusal> {
        let start = |telemetry| Box::new(Watch::start(telemetry, &docket, self.0.tool(&docket)));
        let mut watch = docket.gate.telemetry.get().map(start);
        let result = next.run(docket.clone()).await;
        if let Some(watch) = &mut watch {
            watch.outcome = result.as_ref().map_or_else(|refusal| refusal.kind().into(), |_| "ok");
        }
        result
    }
}

/// Reports when it is dropped, so that a call whose caller hangs up is seen too.
struct Watch<'a> {
    telemetry: &'a Telemetry,
    docket: &'a Docket,
    tool: Option<&'static str>,
    started: Instant,
    span: Option<Span>,
    outcome: &'static str,
}

impl<'a> Watch<'a> {
    fn start(telemetry: &'a Telemetry, docket: &'a Docket, tool: Option<&'static str>) -> Self {
        let span = telemetry.traces.as_ref().map(|traces| traces.start(&docket.request.trace));
        if let Some(span) = &span {
            docket.own_trace.get_or_init(|| Box::new(span.onward(&docket.request.trace)));
        }
        Self { telemetry, docket, tool, started: Instant::now(), span, outcome: "abandoned" }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let (Docket { request, profile, .. }, notes) = (self.docket, self.docket.notes());
        let known = notes.caller.as_ref().filter(|caller| caller.principal().is_some());
        let call = Call {
            tenant: known.map_or("", |caller| caller.tenant.as_str()),
            service: &profile.audience.service,
            method: request.method.as_str(),
            tool: self.tool.unwrap_or_default(),
            outcome: self.outcome,
        };
        self.telemetry.metrics.iter().for_each(|it| it.count(&call, self.started.elapsed()));
        self.span.take().into_iter().for_each(|span| span.end(&call));
    }
}
