//! The chronicle's tools.

mod conversations;
mod events;
mod snapshots;

use uuid::Uuid;

use crate::{
    gate::builtin::{Spec, Tool, ToolCall},
    refusal::{Kind, Refusal},
    services::dnd::{Dnd, access::Seat, resolve::Scope, shapes::QueryPayload},
};

pub fn all() -> Vec<Spec<Dnd>> {
    vec![
        Spec::of::<events::CampaignEvent>(),
        Spec::of::<conversations::NpcConversation>(),
        Spec::of::<snapshots::SnapshotCreate>(),
        Spec::of::<snapshots::SnapshotQuery>(),
        Spec::of::<snapshots::SnapshotRestore>(),
    ]
}

/// A conversation's idempotency key is inside its payload. This puts it where every tool's is.
pub fn lift_key(call: &mut ToolCall<Dnd>) {
    if call.spec.name == conversations::NpcConversation::NAME {
        let arguments = call.own_arguments().unwrap_or_default();
        let key = arguments.pointer("/payload/idempotency_key");
        call.common.idempotency_key = key.and_then(|key| key.as_str()?.parse().ok());
    }
}

/// These calls show or change what is hidden, so they do not rest on the policy alone.
fn dm(scope: &Scope) -> Result<&Seat, Refusal> {
    let seat = scope.seat()?;
    let refusal = || Kind::Forbidden.because("Only a DM may do that. Ask one to.").by("DM only");
    seat.sees_all.then_some(seat).ok_or_else(refusal)
}

fn check_campaign(payload: &QueryPayload, campaign: Uuid) -> Result<(), Refusal> {
    if payload.campaign_id.is_some_and(|named| named != campaign) {
        let message = "`payload.campaign_id` differs from `campaign_id`. Leave it out.";
        return Err(Refusal::invalid("payload.campaign_id", message));
    }
    Ok(())
}

fn check_branch(seat: &Seat, name: &str, named: Option<Uuid>) -> Result<(), Refusal> {
    let branch = seat.campaign.branch;
    if named.is_some_and(|named| named != branch) {
        return Err(Refusal::invalid(name, format!("`{name}` must be the current one, {branch}.")));
    }
    Ok(())
}
