//! Rate limits.

use super::{Admitted, Permitted, Verified};
use crate::{
    gate::{Next, Outcome, Step},
    identity::Need,
    mcp::Method,
    policy::Call,
    refusal::Refusal,
};

pub struct Limit;

impl Step<Verified> for Limit {
    type Out = Admitted;

    async fn run(
        &self,
        verified: Verified,
        next: &impl Next<Admitted>,
    ) -> Result<Outcome, Refusal> {
        let Verified { docket, caller, need } = &verified;
        let rates = &docket.rates;
        // What needs no credential costs a credential nothing, until its address runs dry.
        match (*need == Need::Nothing || caller.principal().is_none())
            .then(|| rates.charge_address(docket))
        {
            Some(Ok(())) => {}
            Some(Err(refusal)) if caller.principal().is_none() => return Err(refusal),
            Some(Err(_)) | None => rates.charge_caller(docket, caller)?,
        }
        next.run(Admitted(verified)).await
    }
}

/// The limits that a policy sets on single tools.
pub struct Throttle;

impl<C: Call + Send, S: Send> Step<Permitted<C, S>> for Throttle {
    type Out = Permitted<C, S>;

    async fn run(&self, job: Self::Out, next: &impl Next<Self::Out>) -> Result<Outcome, Refusal> {
        // A task's poll or a completion is judged as its tool or prompt, and is no call of it.
        let (request, is_built_in) = (&job.docket.request, job.docket.profile.fixed.is_some());
        let is_call = matches!(request.method, Method::CallTool | Method::GetPrompt)
            || (is_built_in && !request.method.is_about_a_task());
        let name = if is_built_in { job.permit.call().name() } else { &request.name };
        if let Some((rate, rule)) = job.permit.rate().filter(|_| is_call) {
            let charged = job.docket.rates.charge_tool(&job.docket, &job.caller, name, rate);
            charged.map_err(|refusal| refusal.by(rule.to_string()))?;
        }
        next.run(job).await
    }
}
