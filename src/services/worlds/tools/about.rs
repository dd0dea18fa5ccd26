//! The world itself, the caller, and the others who are in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{members_only, values::List, view, viewer};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{Need, keys::Scope},
    json::Text,
    keyring::sha256_hex,
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        body::Named,
        lens::{Choices, Start},
        members::{self, Casting, Member, MemberKind, Role},
        patch::Sent,
        profile::{self, Profile, WorldBody},
        roster::{self, RosterRow, Welcome},
        view::Viewer,
        world::World,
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

/// Gets the world's own fields, and counts what you see in it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetWorld {}

impl Tool for GetWorld {
    type Domain = Worlds;
    type Output = WorldBody;

    const NAME: &str = "get_world";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        world_body(context, &viewer(context)?.world)
    }
}

fn world_body(context: &mut Context<Worlds>, world: &World) -> Result<WorldBody, Refusal> {
    let view = view(context)?;
    let body = WorldBody::new(context.db, world, &view)?;
    context.delivery.etag = Some(sha256_hex(serde_json::to_vec(&body)?));
    Ok(body)
}

/// Changes some of the world's own fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateWorld {
    /// Null clears a field, or removes an extension.
    fields: Sent,
}

impl Tool for UpdateWorld {
    type Domain = Worlds;
    type Output = WorldBody;

    const NAME: &str = "update_world";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let view = view(context)?;
        let db = &mut *context.db;
        viewer.require_keeper(Kind::OwnerOnly, "change the world's own fields")?;
        viewer.require_not_held("change the world's own fields")?;
        let mut world = viewer.world.clone();
        let mut profile = Profile::load(db, view.world)?;
        for (key, value) in &self.fields {
            match key.as_str() {
                "name" => {
                    let name = profile::read::<Option<Text<1, 255>>>(key, value)?;
                    world.name = name
                        .ok_or_else(|| Refusal::invalid(key, "A world needs a name."))?
                        .to_string();
                }
                "owner_character" => world.owner_character = profile::read(key, value)?,
                _ => profile.write(key, value)?,
            }
        }
        if world.owner_character != viewer.world.owner_character {
            if viewer.role != Role::Owner {
                let message = "Only the owner can change `owner_character`.";
                return Err(Kind::OwnerOnly
                    .because(message)
                    .about("owner_character")
                    .by("owner only"));
            }
            if let Some(id) = world.owner_character {
                view.playable(db, id, "owner_character")?;
                members::check_is_free(db, &viewer.world, id, "owner_character")?;
            }
        }
        profile.updated_at = Some(context.now);
        profile.save(db, world.key)?;
        world.replace(db, &viewer.world)?;
        world_body(context, &world)
    }
}
