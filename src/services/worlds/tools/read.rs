//! MCP's reads of elements.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    WORLD,
    values::{Id, check_ids, number, settle_limit},
    view, viewer,
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::Text,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        body::{Body, Named},
        members::Who,
        types::Type,
        view::{Filter, Order, Presence},
    },
};

const IN_THE_INDEX: usize = 100;

/// Lists the elements of one type, newest first, each with all its fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListElements {
    r#type: Type,
    /// Part of the name, in any case.
    name_contains: Option<Text<0, 1000>>,
    /// The whole supertype, in any case. "" selects the elements that have none.
    supertype: Option<String>,
    /// As for `supertype`.
    subtype: Option<String>,
    /// Only these: 1 to 200.
    ids: Option<Vec<Uuid>>,
    created_by: Option<Who>,
    /// At most 1000 are returned.
    #[serde(default = "number::<100>")]
    limit: i64,
    /// How many to skip.
    #[serde(default)]
    offset: i64,
    /// Include the elements of chat rooms.
    #[serde(default)]
    include_room: bool,
    /// Include the elements that wait for a keeper's review.
    #[serde(default)]
    include_proposed: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    data: Vec<Body>,
    limit: i64,
    offset: i64,
    has_more: bool,
    proposed_left_out: i64,
}

impl Tool for ListElements {
    type Domain = Worlds;
    type Output = Page;

    const NAME: &str = "list_elements";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = WORLD;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn normalise(&mut self) -> Result<(), Refusal> {
        settle_limit(&mut self.limit)?;
        if self.offset < 0 {
            return Err(Refusal::invalid("offset", "offset must be zero or a positive integer."));
        }
        check_ids(self.ids.as_deref())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let Self { limit, offset, include_room, include_proposed, .. } = *self;
        let filter = Filter {
            of: Some(self.r#type),
            name_contains: self.name_contains.as_deref(),
            supertype: self.supertype.as_deref(),
            subtype: self.subtype.as_deref(),
            ids: self.ids.as_deref(),
            created_by: self.created_by,
            ..Filter::lore(include_room, include_proposed)
        };
        let view = view(context)?;
        let end = offset.saturating_add(limit) as usize;
        let ids = view.ids(context.db, &filter, Order::Newest, end + 1)?;
        let data = view.get_all(
            context.db,
            ids.get(offset as usize..end.min(ids.len())).unwrap_or_default(),
        )?;
        let proposed_left_out = view.proposed_left_out(context.db, &filter)?;
        Ok(Page { data, limit, offset, has_more: ids.len() > end, proposed_left_out })
    }
}

/// Counts the elements that you see, by type. It takes the filters of `list_elements`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CountElements {
    /// The default is every type.
    r#type: Option<Type>,
    /// Part of the name, in any case.
    name_contains: Option<Text<0, 1000>>,
    /// The whole supertype, in any case. "" selects the elements that have none.
    supertype: Option<String>,
    /// As for `supertype`.
    subtype: Option<String>,
    /// Only these: 1 to 200.
    ids: Option<Vec<Uuid>>,
    created_by: Option<Who>,
    /// Count the elements of chat rooms.
    #[serde(default)]
    include_room: bool,
    /// Count the elements that wait for a keeper's review.
    #[serde(default)]
    include_proposed: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Counts {
    counts: BTreeMap<Type, i64>,
    total: i64,
    proposed_left_out: i64,
    room_left_out: i64,
}

impl Tool for CountElements {
    type Domain = Worlds;
    type Output = Counts;

    const NAME: &str = "count_elements";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = WORLD;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn normalise(&mut self) -> Result<(), Refusal> {
        check_ids(self.ids.as_deref())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let filter = Filter {
            of: self.r#type,
            name_contains: self.name_contains.as_deref(),
            supertype: self.supertype.as_deref(),
            subtype: self.subtype.as_deref(),
            ids: self.ids.as_deref(),
            created_by: self.created_by,
            ..Filter::lore(self.include_room, self.include_proposed)
        };
        let (view, db) = (view(context)?, &mut *context.db);
        let mut counts = view.count(db, &filter)?;
        self.r#type.iter().for_each(|of| _ = counts.entry(*of).or_default());
        let rooms = Filter { room: Presence::Only, proposed: Presence::Included, ..filter };
        Ok(Counts {
            total: counts.values().sum(),
            counts,
            proposed_left_out: view.proposed_left_out(db, &filter)?,
            room_left_out: if self.include_room { 0 } else { view.total(db, &rooms)? },
        })
    }
}

/// Gets one element, with all its fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetElement {
    r#type: Type,
    id: Id,
}

impl Tool for GetElement {
    type Domain = Worlds;
    type Output = Body;

    const NAME: &str = "get_element";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = WORLD;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        view(context)?.get(context.db, self.r#type, self.id.0)
    }
}

/// The first elements of each type by name, without rooms or what is proposed.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetWorldIndex {}

#[derive(Serialize, JsonSchema)]
pub struct Index {
    world: Named,
    types: BTreeMap<Type, Indexed>,
    limit_per_type: usize,
    proposed_left_out: i64,
}

#[derive(Serialize, JsonSchema)]
struct Indexed {
    elements: Vec<Named>,
    has_more: bool,
}

impl Tool for GetWorldIndex {
    type Domain = Worlds;
    type Output = Index;

    const NAME: &str = "get_world_index";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let view = view(context)?;
        let db = &mut *context.db;
        let (mut types, mut proposed_left_out) = (BTreeMap::new(), 0);
        for &of in Type::ALL {
            let filter = Filter { of: Some(of), ..Filter::lore(false, false) };
            let ids = view.ids(db, &filter, Order::Name, IN_THE_INDEX + 1)?;
            let mut cards = view.cards_of(db, &ids)?;
            cards.sort_by_cached_key(|card| ids.iter().position(|id| *id == card.id));
            let named =
                cards.into_iter().take(IN_THE_INDEX).map(|it| Named { id: it.id, name: it.name });
            let indexed = Indexed { elements: named.collect(), has_more: ids.len() > IN_THE_INDEX };
            types.extend((!ids.is_empty()).then_some((of, indexed)));
            proposed_left_out += view.proposed_left_out(db, &filter)?;
        }
        Ok(Index {
            world: (&viewer.world).into(),
            types,
            limit_per_type: IN_THE_INDEX,
            proposed_left_out,
        })
    }
}
