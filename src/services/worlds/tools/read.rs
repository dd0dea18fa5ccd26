//! The tools that read a world.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Id, viewer};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{Need, keys::Scope},
    json::Text,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        element::Body,
        members::{MemberKind, Role},
        registry,
        types::Type,
        view::{Filter, Viewer},
    },
};

const MOST_IN_A_PAGE: i64 = 1000;

/// Every key without a membership is the owner's, whatever it is allowed to see.
fn stated_role(viewer: &Viewer) -> Role {
    viewer.member.as_ref().map_or(Role::Owner, |member| member.role)
}

/// Lists the worlds that you can read: with a key, its one world.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListWorlds {}

#[derive(Serialize, JsonSchema)]
pub struct WorldList {
    data: [Listed; 1],
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    id: Uuid,
    /// The address of the world's public page, if it has one.
    slug: Option<String>,
    name: String,
    role: Role,
}

impl Tool for ListWorlds {
    type Domain = Worlds;
    type Output = WorldList;

    const NAME: &str = "list_worlds";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Worlds>) -> Result<WorldList, Refusal> {
        let viewer = viewer(context, None)?;
        let world = registry::find(context.db, &context.caller.tenant, viewer.world)?;
        let role = stated_role(&viewer);
        Ok(WorldList { data: [Listed { id: world.id, slug: None, name: world.name, role }] })
    }
}

/// Says whose key this is. It checks any PIN that is sent, so it serves as a connection test.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetMe {}

#[derive(Serialize, JsonSchema)]
pub struct Me {
    world: Named,
    scope: Scope,
    kind: MemberKind,
    role: Role,
    membership: Option<Uuid>,
    character: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Named {
    id: Uuid,
    name: String,
}

impl Tool for GetMe {
    type Domain = Worlds;
    type Output = Me;

    const NAME: &str = "get_me";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Confirm;
    const OVER_MCP: bool = false;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Me, Refusal> {
        let viewer = viewer(context, None)?;
        let world = registry::find(context.db, &context.caller.tenant, viewer.world)?;
        let character = match viewer.character() {
            Some(id) => viewer.type_of(context.db, id)?.and(Some(id)),
            None => None,
        };
        Ok(Me {
            world: Named { id: world.id, name: world.name },
            scope: context.caller.key().map_or(Scope::Read, |key| key.grant.scope),
            kind: viewer.member.as_ref().map_or(MemberKind::Owner, |member| member.kind),
            role: stated_role(&viewer),
            membership: viewer.member_id(),
            character,
            name: viewer.member.as_ref().and_then(|member| member.name.clone()),
        })
    }
}

/// Lists the elements of one type, newest first, each with all its fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListElements {
    r#type: Type,
    /// Part of the name, in any case.
    name_contains: Option<Text<0, 1000>>,
    /// The whole supertype, in any case. "" selects the elements that have none.
    supertype: Option<String>,
    /// At most 1000 are returned.
    #[serde(default = "usual_limit")]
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
    /// The id of the key's own world, which is the default.
    world: Option<String>,
}

fn usual_limit() -> i64 {
    100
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

    fn normalise(&mut self) -> Result<(), Refusal> {
        if self.limit < 1 {
            return Err(Refusal::invalid("limit", "limit must be a positive integer."));
        }
        if self.offset < 0 {
            return Err(Refusal::invalid("offset", "offset must be zero or a positive integer."));
        }
        self.limit = self.limit.min(MOST_IN_A_PAGE);
        Ok(())
    }

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Page, Refusal> {
        let Self { limit, offset, include_room, include_proposed, .. } = *self;
        let (viewer, db) = (viewer(context, self.world.as_deref())?, &mut *context.db);
        let (name_contains, supertype) = (self.name_contains.as_deref(), self.supertype.as_deref());
        let filter = Filter { of: self.r#type, name_contains, supertype, include_room };
        let mut data = viewer.list(db, &filter, include_proposed, (offset, limit + 1))?;
        let has_more = data.len() > limit as usize;
        data.truncate(limit as usize);
        let proposed_left_out =
            if include_proposed { 0 } else { viewer.count_proposed(db, &filter)? };
        Ok(Page { data, limit, offset, has_more, proposed_left_out })
    }
}

/// Gets one element, with all its fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetElement {
    r#type: Type,
    id: Id,
    /// The id of the key's own world, which is the default.
    world: Option<String>,
}

impl Tool for GetElement {
    type Domain = Worlds;
    type Output = Body;

    const NAME: &str = "get_element";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Body, Refusal> {
        viewer(context, self.world.as_deref())?.get(context.db, self.r#type, self.id.0)
    }
}
