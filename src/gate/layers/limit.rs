//! Rate limits, and each tenant's share of the gateway.

use super::{Admitted, Permitted, Verified};
use crate::{
    gate::{Next, Outcome, Step},
    identity::Need,
    mcp::Method,
    policy::Call,
    refusal::Refusal,
    store::Lane,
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
        let is_known = caller.principal().is_some();
        // What needs no credential costs a credential nothing, until its address runs dry.
        let is_paid = (*need == Need::Nothing || !is_known)
            && match rates.charge_address(docket).await {
                Err(refusal) if !is_known => return Err(refusal),
                charged => charged.is_ok(),
            };
        if !is_paid {
            rates.charge_caller(docket, caller).await?;
        }
        let lane = if is_known { caller.tenant.lane() } else { Lane::Strangers };
        let place = docket.gate.crowd.enter(lane.clone(), rates.limits.connections())?;
        docket.notes().place = Some(place);
        lane.enter();
        next.run(Admitted(verified)).await
    }
}

/// The limits that a policy sets on single tools.
pub struct Throttle;

impl<C: Call + Send + Sync, S: Send> Step<Permitted<C, S>> for Throttle {
    type Out = Permitted<C, S>;

    async fn run(&self, job: Self::Out, next: &impl Next<Self::Out>) -> Result<Outcome, Refusal> {
        // A task's poll or a completion is judged as its tool or prompt, and is no call of it.
        let Permitted { docket, caller, permit, .. } = &job;
        let (request, is_built_in) = (&docket.request, docket.profile.fixed.is_some());
        let is_call = matches!(request.method, Method::CallTool | Method::GetPrompt)
            || (is_built_in && !request.method.is_about_a_task());
        let name = if is_built_in { permit.call().name() } else { &request.name };
        if let Some((rate, rule)) = permit.rate().filter(|_| is_call) {
            let charged = docket.rates.charge_tool(docket, caller, name, rate).await;
            charged.map_err(|refusal| refusal.by(rule.to_string()))?;
        }
        next.run(job).await
    }
}
