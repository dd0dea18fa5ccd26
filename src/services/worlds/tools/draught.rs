//! The draught, for MCP and for REST.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    WORLD,
    values::{Commas, Id},
    viewer,
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::Need,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        draught::{Budget, Component, Depth, Mode, Packet, Wishes, draw},
        lens::Undated,
    },
};

/// Gets one Character's context in one read: itself, its roles, work and style, the Events that it
/// took part in, what it knows, and what links to it. By default that is only what a guest who
/// plays it would see: for all that you see, such as Titles and work items that do not list it
/// under `characters`, set `policy.mode` to `act`. A guest can read only its own.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetDraught {
    /// A Character.
    id: Id,
    /// What to serve, and how much.
    policy: Option<Wishes>,
    /// Leave out whatever is empty.
    #[serde(default = "yes")]
    compact: bool,
    /// A lens to read too, in place of those that you chose.
    lens: Option<Uuid>,
}

fn yes() -> bool {
    true
}

impl Tool for GetDraught {
    type Domain = Worlds;
    type Output = Packet;

    const NAME: &str = "get_draught";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = WORLD;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let mut wishes = self.policy.clone().unwrap_or_default();
        wishes.compact.get_or_insert(self.compact);
        draw(context.db, &context.domain.ring, &viewer, self.id.0, &wishes, self.lens)
    }
}

/// Gets one Character's context in one read: the draught.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CharacterContext {
    id: Id,
    /// With commas between. The default is all but `messages`, `room` and `proposed`.
    components: Option<Commas<Component>>,
    mode: Option<Mode>,
    /// In the world's own time. The default is its present.
    as_of: Option<i64>,
    undated: Option<Undated>,
    /// A cursor of the feed, or an ISO time, for `recent`.
    since: Option<String>,
    budget: Option<Budget>,
    depth: Option<Depth>,
    /// Leave out whatever is empty.
    #[serde(default)]
    compact: bool,
    lens: Option<Uuid>,
}

impl CharacterContext {
    fn as_tool(&self) -> GetDraught {
        let Self { id, mode, as_of, undated, budget, depth, compact, lens, .. } = *self;
        let components = self.components.as_ref().map(|named| named.iter().copied().collect());
        let since = self.since.clone();
        let policy =
            Wishes { components, mode, as_of, undated, since, budget, depth, compact: None };
        GetDraught { id, policy: Some(policy), compact, lens }
    }
}

/// A policy sees the same arguments through either door.
impl Serialize for CharacterContext {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_tool().serialize(serializer)
    }
}

impl Tool for CharacterContext {
    type Domain = Worlds;
    type Output = Packet;

    const NAME: &str = "get_draught";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        context.delivery.is_private = true;
        self.as_tool().run(context)
    }
}
