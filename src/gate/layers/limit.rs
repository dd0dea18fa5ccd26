//! Rate limits.

use super::{Admitted, Verified};
use crate::{
    gate::{Next, Outcome, Step},
    identity::Need,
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
        let rates = &docket.gate.rates;
        // What needs no credential costs a credential nothing, until its address runs dry.
        match (*need == Need::Nothing).then(|| rates.charge_address(docket)) {
            Some(Ok(())) => {}
            Some(Err(refusal)) if caller.principal().is_none() => return Err(refusal),
            Some(Err(_)) | None => rates.charge_caller(docket, caller)?,
        }
        next.run(Admitted(verified)).await
    }
}
