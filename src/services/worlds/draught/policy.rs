//! What a caller asks of a draught.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use strum::VariantArray;

use crate::{json::Int, services::worlds::lens::Undated};

pub type Budget = Int<1, 1000, 50>;
pub type Depth = Int<0, 1, 1>;

#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, VariantArray,
)]
#[serde(rename_all = "lowercase")]
pub enum Component {
    #[serde(rename = "self")]
    Own,
    Role,
    Work,
    Style,
    Events,
    Knowledge,
    Names,
    Sheet,
    Recent,
    Messages,
    Room,
    Proposed,
    Roster,
}

/// `voice` reads as the Character would, and `act` with your own view.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Voice,
    Act,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wishes {
    /// The default is all but `messages`, `room` and `proposed`.
    pub components: Option<BTreeSet<Component>>,
    pub mode: Option<Mode>,
    /// In the world's own time. The default is its present.
    pub as_of: Option<i64>,
    /// Of Events.
    pub undated: Option<Undated>,
    /// A cursor of the feed, or an ISO time, for `recent`.
    #[serde(default, deserialize_with = "text_or_number")]
    pub since: Option<String>,
    /// Items in each section. The default is 50.
    pub budget: Option<Budget>,
    /// 0 leaves out the sheet.
    pub depth: Option<Depth>,
    /// Leave out whatever is empty.
    pub compact: Option<bool>,
}

/// A keeper's cursor at the feed's tip is a bare number.
fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let value = Option::<serde_json::Value>::deserialize(deserializer)?;
    Ok(value.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from)))
}

/// The wishes, with every default filled in.
#[derive(Serialize, JsonSchema)]
pub struct Policy {
    components: BTreeSet<Component>,
    pub mode: Mode,
    pub as_of: Option<i64>,
    pub undated: Undated,
    pub since: Option<String>,
    budget: Budget,
    depth: Depth,
    pub compact: bool,
}

impl Wishes {
    /// Whether there is none but for the form of the answer.
    pub fn is_plain(&self) -> bool {
        let Self { components, mode, as_of, undated, since, budget, depth, compact: _ } = self;
        matches!(
            (components, mode, as_of, undated, since, budget, depth),
            (None, None, None, None, None, None, None)
        )
    }

    pub fn resolve(&self, now: Option<i64>, is_public: bool) -> Policy {
        use Component::*;
        let usual = Component::VARIANTS
            .iter()
            .copied()
            .filter(|it| !matches!(it, Messages | Room | Proposed));
        let mut components = self.components.clone().unwrap_or_else(|| usual.collect());
        components.retain(|it| !(is_public && matches!(it, Messages | Roster)));
        Policy {
            components,
            mode: self.mode.unwrap_or_default(),
            as_of: self.as_of.or(now),
            undated: self.undated.unwrap_or_default(),
            since: self.since.clone(),
            budget: self.budget.unwrap_or_default(),
            depth: self.depth.unwrap_or_default(),
            compact: self.compact.unwrap_or_default(),
        }
    }
}

impl Policy {
    pub fn wants(&self, component: Component) -> bool {
        self.components.contains(&component)
            && (component != Component::Sheet || self.depth.get() > 0)
    }

    pub fn budget(&self) -> usize {
        self.budget.get() as usize
    }
}
