//! The caller, and the others who are in its world.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{members_only, values::List, view, viewer};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{Need, keys::Scope},
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        body::Named,
        lens::{Choices, Start},
        members::{self, Casting, Member, MemberKind, Role},
        roster::{self, RosterRow},
        view::Viewer,
        welcome::Welcome,
    },
};

/// Every key without a membership is the owner's, whatever it is allowed to see.
fn stated_role(viewer: &Viewer) -> Role {
    viewer.member.as_ref().map_or(Role::Owner, |member| member.role)
}

/// Lists the worlds that you can read: with a key, its one world.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListWorlds {}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    id: Uuid,
    /// The address of the world's public page, if it has one.
    slug: Option<String>,
    name: String,
    role: Role,
}

impl Tool for ListWorlds {
    type Domain = Worlds;
    type Output = List<Listed>;

    const NAME: &str = "list_worlds";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let id = viewer.world.id;
        let name = viewer.world.name.clone();
        let role = stated_role(&viewer);
        Ok(List { data: vec![Listed { id, slug: None, name, role }] })
    }
}

/// Says whose key this is, who answers for it, and which Charter to read first. It checks any PIN
/// that is sent, so it serves as a connection test.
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
    /// Of an agent or a player.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(flatten)]
    start: Start,
    #[serde(flatten)]
    welcome: Welcome,
}

impl Me {
    pub(super) fn new(context: &mut Context<Worlds>, viewer: &Viewer) -> Result<Self, Refusal> {
        let (view, db) = (viewer.view(context.db)?, &mut *context.db);
        let welcome = Welcome::new(db, viewer, &view)?;
        let member = viewer.member.as_ref();
        Ok(Self {
            world: (&viewer.world).into(),
            scope: context.caller.key().map_or(Scope::Read, |key| key.grant.scope),
            kind: member.map_or(MemberKind::Owner, |member| member.kind),
            role: stated_role(viewer),
            membership: viewer.member_id(),
            character: welcome.front_door.my_character,
            name: member.and_then(|member| member.name.clone()),
            start: Choices::load(db, &view, view.character.as_slice())?
                .start(view.member, view.character),
            welcome,
        })
    }
}

impl Tool for GetMe {
    type Domain = Worlds;
    type Output = Me;

    const NAME: &str = "get_me";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Confirm;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        Me::new(context, &*viewer(context)?)
    }
}

/// Picks the Character that a person plays, or none. A guest can pick only one that it made.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PickCharacter {
    character: Option<Uuid>,
}

impl Tool for PickCharacter {
    type Domain = Worlds;
    type Output = Me;

    const NAME: &str = "pick_character";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let view = view(context)?;
        let db = &mut *context.db;
        let person = viewer.member.clone().filter(|member| member.kind == MemberKind::Person);
        let message = "Only a person who is a member picks a Character here. \
            The owner sets `owner_character`.";
        let person = person.ok_or_else(|| Kind::Forbidden.because(message).by("people only"))?;
        if let Some(id) = self.character.filter(|id| person.plays != Some(*id)) {
            let author = view.playable(db, id, "character")?.stamp.created_by;
            if person.role == Role::Guest && author != Some(person.id) {
                return Err(Refusal::invalid(
                    "character",
                    "A guest can pick only a Character that it made.",
                ));
            }
            members::check_is_free(db, &viewer.world, id, "character")?;
        }
        members::set_character(db, view.world, &person, self.character, Casting::Own)?;
        Me::new(
            context,
            &Viewer::of(viewer.world.clone(), Some(Member { plays: self.character, ..person })),
        )
    }
}

/// Lists the owner and the members, with no account's name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListMembers {}

impl Tool for ListMembers {
    type Domain = Worlds;
    type Output = List<RosterRow>;

    const NAME: &str = "list_members";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Belong;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (viewer, view) = (viewer(context)?, view(context)?);
        if viewer.role == Role::Public {
            return Err(members_only());
        }
        Ok(List { data: roster::rows(context.db, &viewer.world, &view)? })
    }
}
