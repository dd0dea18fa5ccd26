//! The deadline, the receipt and the audit record.

use std::sync::Arc;

use crate::{
    audit, cohort,
    gate::{Docket, Next, Outcome, Step, receipt},
    refusal::Refusal,
};

pub struct Record;

impl Step<Arc<Docket>> for Record {
    type Out = Arc<Docket>;

    async fn run(
        &self,
        docket: Arc<Docket>,
        next: &impl Next<Arc<Docket>>,
    ) -> Result<Outcome, Refusal> {
        let result = serve(&docket, next).await;
        match &result {
            Ok(_) => docket.record(audit::Outcome::Allowed, None),
            Err(refusal) => docket.record(audit::Outcome::Refused, Some(refusal)),
        }
        result
    }
}

async fn serve(docket: &Arc<Docket>, next: &impl Next<Arc<Docket>>) -> Result<Outcome, Refusal> {
    docket.gate.store.check()?;
    docket.gate.trail.check_room()?;
    let longest = docket.profile.timeouts.iter().copied().max_by_key(|own| docket.deadline(*own));
    let mut outcome = docket.within(longest.flatten(), next.run(docket.clone())).await??;
    let caller = docket.notes().caller.clone();
    if let (Outcome::Data(data), Some(delegation)) =
        (&mut outcome, caller.as_ref().and_then(|c| c.delegation()))
    {
        cohort::keep_step().await;
        data.receipt = Some(receipt::issue(docket, delegation, data)?);
    }
    Ok(outcome)
}
