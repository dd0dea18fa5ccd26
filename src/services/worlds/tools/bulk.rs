//! Changing many elements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{REPEATABLE, edit};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    refusal::Refusal,
    services::worlds::{
        Worlds,
        edit::{Items, Slot},
    },
};

/// Creates or REPLACES up to 1000 elements. An element whose `id` exists is replaced whole: every
/// field and extension that you leave out is cleared. To change only some fields, use
/// `update_element`. Items may link to one another, in any order. Nothing is ever deleted.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkApply {
    items: Items,
    /// Write nothing unless every item can be written.
    #[serde(default)]
    atomic: bool,
    /// Fail an item whose `id` exists, and do not replace it.
    #[serde(default)]
    create_only: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Outcomes {
    /// Whether any item failed. If so, and `atomic` was set, nothing was written.
    errors: bool,
    items: Vec<Slot>,
}

impl Tool for BulkApply {
    type Domain = Worlds;
    type Output = Outcomes;

    const NAME: &str = "bulk_apply";
    const HINTS: Hints = Hints { idempotent_hint: false, ..Hints::OVERWRITES };
    const COMMON_ON_REST: &[&str] = REPEATABLE;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let items =
            edit(context, |editor| editor.bulk(&self.items, self.atomic, self.create_only))?;
        Ok(Outcomes { errors: items.iter().any(|slot| slot.error().is_some()), items })
    }
}
