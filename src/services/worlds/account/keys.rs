//! An account's keys to one world.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, List, owner, place};
use crate::{
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    identity::keys::{self, Grant, Key, Scope},
    json::Text,
    refusal::{Kind, Refusal},
    services::worlds::{credentials, view::Viewer},
    store::Db,
};

#[derive(Serialize, JsonSchema)]
pub struct KeyRow {
    id: Uuid,
    name: String,
    last4: String,
    /// `READ` or `WRITE`.
    scope: String,
    see_hidden: bool,
    last_used_at: Option<Time>,
    revoked: bool,
    suspended: bool,
}

impl From<Key> for KeyRow {
    fn from(key: Key) -> Self {
        let Key { id, name, last4, last_used_at, revoked, suspended, grant, .. } = key;
        let scope = grant.scope.as_ref().to_owned();
        let see_hidden = grant.see_hidden;
        Self { id, name, last4, scope, see_hidden, last_used_at, revoked, suspended }
    }
}

impl KeyRow {
    pub(super) fn all_of(db: &mut Db, place: &Viewer) -> Result<Vec<Self>, Refusal> {
        let keys = place.world.keys(db)?.into_iter();
        Ok(keys.filter(|key| key.grant.member == place.member_id()).map(Self::from).collect())
    }
}

/// Lists the account's own keys to a world, without their secrets.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListKeys {
    world_id: Uuid,
}

impl Tool for ListKeys {
    type Domain = Accounts;
    type Output = List<KeyRow>;

    const NAME: &str = "list_keys";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let place = place(context)?;
        Ok(List { data: KeyRow::all_of(context.db, &place)? })
    }
}

/// Mints a key, which is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateKey {
    world_id: Uuid,
    #[serde(default)]
    scope: Scope,
    /// A label.
    #[serde(default)]
    name: Text<0, 80>,
    /// Lets the owner's read key see hidden elements.
    #[serde(default)]
    see_hidden: bool,
    /// Taken for the sake of OnlyWorlds clients. Every key is kept until it is revoked.
    keep: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct NewKey {
    #[serde(flatten)]
    row: KeyRow,
    key: String,
}

impl Tool for CreateKey {
    type Domain = Accounts;
    type Output = NewKey;

    const NAME: &str = "create_key";
    const HINTS: Hints = Hints::ADDS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<NewKey, Refusal> {
        let Viewer { world, member, .. } = place(context)?;
        if self.see_hidden && member.is_some() {
            let message = "`see_hidden` is for the owner's keys. A member's role decides its view.";
            return Err(Refusal::invalid("see_hidden", message));
        }
        match self.scope {
            Scope::Write => context.require_pin()?,
            Scope::Read => context.require_presence()?,
        }
        let grant =
            Grant { see_hidden: self.see_hidden, ..world.grant(member.as_ref(), self.scope) };
        let minted = world.mint_key(context.db, &context.docket.gate.ring, &grant, &self.name)?;
        Ok(NewKey { row: minted.key.into(), key: minted.secret })
    }
}

/// Revokes a key: one's own or, for the owner, any of the world's.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RevokeKey {
    world_id: Uuid,
    key_id: Uuid,
}

impl Tool for RevokeKey {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "revoke_key";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Done, Refusal> {
        let place = place(context)?;
        let in_reach = |Key { grant, .. }: &Key| {
            grant.world == Some(place.world.id)
                && (place.member.is_none() || grant.member == place.member_id())
        };
        let key = keys::find(context.db, &context.caller.tenant, self.key_id)?.filter(in_reach);
        keys::revoke(context.db, &key.ok_or_else(|| Kind::NotFound.because("Key not found."))?)?;
        Ok(Done {})
    }
}

/// Takes on the owner's legacy key of ten digits, so that old clients go on working.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdoptLegacyKey {
    world_id: Uuid,
    key: String,
}

impl Tool for AdoptLegacyKey {
    type Domain = Accounts;
    type Output = KeyRow;

    const NAME: &str = "adopt_legacy_key";
    const HINTS: Hints = Hints::ADDS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        if credentials::is_demo_key(&self.key) {
            return Err(Refusal::invalid(
                "key",
                "That is a demo key, which only the operator assigns.",
            ));
        }
        let world = owner(context)?.world;
        Ok(world.adopt_key(context.db, &context.docket.gate.ring, &self.key)?.key.into())
    }
}
