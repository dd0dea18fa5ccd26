//! Search, for MCP and for REST.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{WORLD, values::number, view, view_as};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::Need,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        types::Type,
        view::{Filter, Found, Query},
    },
};

const MOST_RESULTS: i64 = 200;

/// Finds the elements whose name or text holds every word of a query. It returns a snippet of
/// each: `get_element` has the rest.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchElements {
    query: Query,
    /// The default is every type.
    r#type: Option<Type>,
    /// At most 200 are returned.
    #[serde(default = "number::<50>")]
    limit: i64,
    /// Include the elements of chat rooms.
    #[serde(default)]
    include_room: bool,
    /// Include the elements that wait for a keeper's review.
    #[serde(default)]
    include_proposed: bool,
}

impl Tool for SearchElements {
    type Domain = Worlds;
    type Output = Found;

    const NAME: &str = "search_elements";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = WORLD;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.limit = self.limit.clamp(1, MOST_RESULTS);
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let filter =
            Filter { of: self.r#type, ..Filter::lore(self.include_room, self.include_proposed) };
        Ok(view(context)?.search(context.db, &self.query, &filter, self.limit as usize)?)
    }
}

/// Finds the elements whose name or text holds every word of a query.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    #[serde(rename(deserialize = "q"))]
    query: Query,
    r#type: Option<Type>,
    /// 1 to 200.
    #[serde(default = "number::<50>")]
    limit: i64,
    /// Read as a membership, a Character's guest, or `public`. For the owner.
    r#as: Option<String>,
}

impl Tool for Search {
    type Domain = Worlds;
    type Output = Found;

    const NAME: &str = "search_elements";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.limit = self.limit.clamp(1, MOST_RESULTS);
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let view = view_as(context, self.r#as.as_deref())?;
        let filter = Filter { of: self.r#type, ..Filter::default() };
        let mut found = view.search(context.db, &self.query, &filter, self.limit as usize)?;
        found.proposed_left_out = None;
        Ok(found)
    }
}
