//! An account's worlds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, List, keys::KeyRow, owner, place, place_of};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{
        keys::Scope,
        pins::{self, Pin},
    },
    json::{Fields, Text},
    refusal::{Kind, Refusal},
    services::worlds::{
        edit::{Items, Slot},
        members::Role,
        profile::{self, Profile},
        registry::{self, Switches},
        tools::edit_as,
        view::Viewer,
    },
    store::Db,
};

#[derive(Serialize, JsonSchema)]
pub struct WorldRow {
    id: Uuid,
    name: String,
    /// `owner` or `collaborator`.
    role: &'static str,
    member_role: Role,
    public_read: bool,
    keys: Vec<KeyRow>,
}

impl WorldRow {
    fn new(db: &mut Db, place: Viewer) -> Result<Self, Refusal> {
        Ok(Self {
            role: if place.member.is_none() { "owner" } else { "collaborator" },
            member_role: place.role,
            keys: KeyRow::all_of(db, &place)?,
            id: place.world.id,
            name: place.world.name,
            public_read: place.world.switches.public_read,
        })
    }
}

/// Lists the worlds that the account owns or is a member of.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListWorlds {}

impl Tool for ListWorlds {
    type Domain = Accounts;
    type Output = List<WorldRow>;

    const NAME: &str = "list_worlds";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let (db, account) = (&mut *context.db, context.scope.account);
        let worlds = registry::of_account(db, &context.caller.tenant, account)?;
        let row = |world| place_of(db, world, account).and_then(|place| WorldRow::new(db, place));
        Ok(List { data: worlds.into_iter().map(row).collect::<Result<_, _>>()? })
    }
}

/// Says what the account is in one world.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetPlace {
    world_id: Uuid,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub id: Uuid,
    pub name: String,
    pub role: Role,
    /// `None` for the owner.
    pub member: Option<Uuid>,
    pub switches: Switches,
}

impl Tool for GetPlace {
    type Domain = Accounts;
    type Output = Place;

    const NAME: &str = "get_place";
    const HINTS: Hints = Hints::READS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Place, Refusal> {
        let viewer = place(context)?;
        let (member, Viewer { world, role, .. }) = (viewer.member_id(), viewer);
        Ok(Place { id: world.id, name: world.name, role, member, switches: world.switches })
    }
}

/// Makes a world, with a first write key.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateWorld {
    name: Text<1, 255>,
    /// A label for the key.
    #[serde(default)]
    key_name: Text<0, 80>,
    /// Becomes the account's PIN, if it has none yet.
    pin: Option<Pin>,
    /// Where the world came from, and which tool made it.
    source: Option<Fields>,
    producer: Option<Fields>,
}

#[derive(Serialize, JsonSchema)]
pub struct NewWorld {
    #[serde(flatten)]
    world: WorldRow,
    key: String,
}

impl Tool for CreateWorld {
    type Domain = Accounts;
    type Output = NewWorld;

    const NAME: &str = "create_world";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Accounts>) -> Result<NewWorld, Refusal> {
        match pins::is_set(context.db, context.scope.account)? {
            true => context.require_pin()?,
            false => context.require_presence()?,
        }
        let origin =
            Fields::default().with("source", &self.source).with("producer", &self.producer);
        let owner = found(context, &self.name, self.pin, &origin)?;
        let (world, ring) = (&owner.world, &context.docket.gate.ring);
        let key =
            world.mint_key(context.db, ring, &world.grant(None, Scope::Write), &self.key_name)?;
        Ok(NewWorld { world: WorldRow::new(context.db, owner)?, key: key.secret })
    }
}

/// Deletes a world, with its elements, members and keys.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveWorld {
    world_id: Uuid,
}

impl Tool for RemoveWorld {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "remove_world";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Done, Refusal> {
        let world = owner(context)?.world;
        context.require_presence()?;
        world.remove(context.db)?;
        Ok(Done {})
    }
}

/// Turns the owner's switches on or off. A world that is made private loses its demo keys.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetSwitches {
    world_id: Uuid,
    /// Anyone may read it, with no key.
    public_read: Option<bool>,
    /// A seat narrates only as its own Character.
    agent_narrator_rule: Option<bool>,
    /// A seat's writes wait for a keeper.
    agent_writes_proposed: Option<bool>,
}

impl Tool for SetSwitches {
    type Domain = Accounts;
    type Output = Switches;

    const NAME: &str = "set_switches";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let Self { public_read, agent_narrator_rule, agent_writes_proposed, .. } = *self;
        let world = owner(context)?.world;
        context.require_presence()?;
        Ok(world
            .switch(context.db, public_read, agent_narrator_rule, agent_writes_proposed)?
            .switches)
    }
}

/// Makes a world with its first elements, all or nothing. It has no key yet.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HandOver {
    /// `name`, a `pin` if the account has none, and any fields that `PATCH /world` takes.
    world: Fields,
    items: Items,
}

#[derive(Serialize, JsonSchema)]
pub struct HandedOver {
    world: WorldRow,
    items: Vec<Slot>,
}

impl Tool for HandOver {
    type Domain = Accounts;
    type Output = HandedOver;

    const NAME: &str = "hand_over_world";
    const HINTS: Hints = Hints::ADDS;
    const COMMON_ON_REST: &[&str] = &["idempotency_key"];

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let mut fields = self.world.clone();
        let name: Option<Text<1, 255>> = profile::take(&mut fields, "name")?;
        let name = name.ok_or_else(|| Refusal::invalid("name", "A world needs a `name`."))?;
        let owner = found(context, &name, profile::take(&mut fields, "pin")?, &fields)?;
        let items = edit_as(context, &owner, |editor| editor.bulk(&self.items, true, true))?;
        if items.iter().any(|slot| slot.error().is_some()) {
            let message =
                "Some items are refused, so no world was made. `items` says which, and why.";
            return Err(Kind::HandoverRefused
                .because(message)
                .about("items")
                .showing("items", items));
        }
        Ok(HandedOver { world: WorldRow::new(context.db, owner)?, items })
    }
}

/// An account's first world sets its PIN.
fn found(
    context: &mut Context<Accounts>,
    name: &str,
    pin: Option<Pin>,
    fields: &Fields,
) -> Result<Viewer, Refusal> {
    let db = &mut *context.db;
    let account = context.scope.account;
    let tenant = &context.caller.tenant;
    if !pins::is_set(db, account)? {
        let message = "This account has no PIN yet. Send one as `pin`: 1000 to 9999.";
        let pin = pin.ok_or_else(|| Refusal::invalid("pin", message))?;
        pins::set(db, &context.docket.gate.ring, tenant, account, &pin.to_string())?;
    }
    let world = registry::create(db, tenant, account, name.trim())?;
    let mut profile = Profile::default();
    for (key, value) in fields.iter() {
        profile.write(key, value)?;
    }
    profile.save(db, world.key)?;
    Ok(Viewer::of(world, None))
}
