//! The chronicle's tools.

mod conversations;
mod events;
mod snapshots;

use crate::{
    gate::builtin::{Spec, Tool, ToolCall},
    services::dnd::Dnd,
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
