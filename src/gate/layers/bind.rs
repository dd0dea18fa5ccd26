//! Reading the arguments, tying the envelope to them, and spending its nonce.

use std::sync::Arc;

use super::{Admitted, Bound};
use crate::{
    cohort,
    gate::{Backend, Next, Outcome, Step},
    mcp::Method,
    policy::Call,
    refusal::Refusal,
};

pub struct Describe;

impl Step<Admitted> for Describe {
    type Out = Admitted;

    async fn run(
        &self,
        admitted: Admitted,
        next: &impl Next<Admitted>,
    ) -> Result<Outcome, Refusal> {
        let docket = &admitted.0.docket;
        let method = docket.request.method;
        let is_call = matches!(method, Method::CallTool | Method::ReadResource);
        if is_call || method.is_about_a_task() || docket.profile.fixed.is_none() {
            return next.run(admitted).await;
        }
        docket.notes().rule = Some("open to all".into());
        Ok(Outcome::Done)
    }
}

pub struct Bind<B>(pub Arc<B>);

impl<B: Backend> Step<Admitted> for Bind<B> {
    type Out = Bound<B::Call>;

    async fn run(
        &self,
        Admitted(verified): Admitted,
        next: &impl Next<Self::Out>,
    ) -> Result<Outcome, Refusal> {
        let (docket, caller) = (&verified.docket, &verified.caller);
        let call = self.0.read(docket, caller).await;
        docket.notes().action = call.as_ref().ok().and_then(Call::action).map(str::to_owned);
        if let Some(delegation) = caller.delegation() {
            call.iter().try_for_each(|call| self.0.check_bindings(call, &delegation.envelope))?;
            // Bad arguments spend it too: the signature does not cover them, so whoever saw
            // this envelope could send it again with their own.
            let quota = docket.rates.limits.of(&caller.tenant).nonces.get() as usize;
            docket.gate.nonces.spend(&caller.tenant, delegation, quota).await?;
            cohort::join().await;
        }
        next.run(Bound { call: call?, verified }).await
    }
}
