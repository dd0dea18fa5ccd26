//! An account's worlds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, List, Place, keys::KeyRow, place};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{
        keys::Scope,
        pins::{self, Pin},
    },
    json::Text,
    refusal::Refusal,
    services::worlds::{members::Role, registry},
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
    fn new(db: &mut Db, place: Place) -> Result<Self, Refusal> {
        Ok(Self {
            role: if place.member.is_none() { "owner" } else { "collaborator" },
            member_role: place.role(),
            keys: KeyRow::all_of(db, &place)?,
            id: place.world.id,
            name: place.world.name,
            public_read: place.world.public_read,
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
        let row = |world| Place::of(db, world, account).and_then(|place| WorldRow::new(db, place));
        Ok(List { data: worlds.into_iter().map(row).collect::<Result<_, _>>()? })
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
        let (db, account) = (&mut *context.db, context.scope.account);
        let (ring, tenant) = (&context.docket.gate.ring, &context.caller.tenant);
        if !pins::is_set(db, account)? {
            let message = "This account has no PIN yet. Send one as `pin`: 1000 to 9999.";
            let pin = self.pin.ok_or_else(|| Refusal::invalid("pin", message))?;
            pins::set(db, ring, tenant, account, &pin.to_string())?;
        }
        let world = registry::create(db, tenant, account, &self.name)?;
        let key = world.mint_key(db, ring, &world.grant(None, Scope::Write), &self.key_name)?;
        Ok(NewWorld { world: WorldRow::new(db, Place { world, member: None })?, key: key.secret })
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
        let Place { world, member: None } = place(context)? else {
            return Err(registry::not_found());
        };
        world.remove(context.db)?;
        Ok(Done {})
    }
}
