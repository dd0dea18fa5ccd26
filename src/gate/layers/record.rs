//! The deadline, the receipt and the audit record.

use std::sync::Arc;

use crate::{
    audit,
    gate::{Docket, Next, Outcome, Step, receipt},
    refusal::{Kind, Refusal},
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
    docket.gate.trail.check_room()?;
    let served = tokio::time::timeout_at(docket.deadline, next.run(docket.clone())).await;
    let mut outcome = served.map_err(|_| overdue(docket))??;
    let caller = docket.notes().caller.clone();
    if let (Outcome::Data(data), Some(delegation)) =
        (&mut outcome, caller.as_ref().and_then(|c| c.delegation()))
    {
        data.receipt = Some(receipt::issue(docket, delegation, data)?);
    }
    Ok(outcome)
}

fn overdue(docket: &Docket) -> Refusal {
    let (time, setting) = match docket.profile.timeout {
        Some(own) => (own, "timeout_seconds"),
        None => (docket.rates.limits.call_timeout(), "call_timeout_seconds"),
    };
    let message = format!(
        "No answer within {time:?} (`{setting}`). A write may still be applied: repeat it with the \
         same idempotency key, or read before you write again."
    );
    Kind::TimedOut.because(message).by(setting)
}
