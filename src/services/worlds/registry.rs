//! Worlds themselves, and the keys that open them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    API, SERVICE, invitations,
    members::{self, Member, MemberKind, Role},
};
use crate::{
    clock::Time,
    identity::{
        Tenant, accounts,
        keys::{self, Grant, Key, KeyKind, Minted, Scope},
        pins,
    },
    keyring::{KeyRing, new_secret},
    refusal::{Kind, Refusal},
    store::{Cell, Db, FromCell, FromRow, Param, Row, StoreError, ToParam},
};

/// A world in the database. Its id will not do, since two tenants can import the same world.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorldKey(pub(super) i64);

impl ToParam for WorldKey {
    fn to_param(&self) -> Result<Param<'_>, StoreError> {
        self.0.to_param()
    }
}

impl FromCell for WorldKey {
    fn from_cell(cell: Cell) -> Result<Self, StoreError> {
        i64::from_cell(cell).map(Self)
    }
}

#[derive(Clone, Serialize)]
pub struct World {
    #[serde(skip)]
    pub key: WorldKey,
    pub id: Uuid,
    #[serde(skip)]
    pub tenant: Tenant,
    pub owner: Uuid,
    pub name: String,
    #[serde(flatten)]
    pub switches: Switches,
    #[serde(skip)]
    pub owner_character: Option<Uuid>,
}

/// What only the owner can turn on.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Switches {
    /// Anyone may read it, with no key.
    pub public_read: bool,
    /// A seat narrates only as its own Character.
    pub agent_narrator_rule: bool,
    /// A seat's writes wait for a keeper.
    pub agent_writes_proposed: bool,
}

/// A demo key is common knowledge, so a world is public for as long as it has one.
const SELECT: &str = "SELECT key, id, tenant, owner, name, public_read + (SELECT COUNT(*) FROM keys
        WHERE world = worlds.id AND tenant = worlds.tenant AND kind = 'demo'),
    narrator_rule, holds_seats, owner_character FROM worlds WHERE state = 'ready' AND tenant = ?1";

impl FromRow for World {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (key, id, tenant, owner, name) = row.get()?;
        let (public_read, agent_narrator_rule, agent_writes_proposed, owner_character) =
            row.get()?;
        let switches = Switches { public_read, agent_narrator_rule, agent_writes_proposed };
        Ok(Self { key, id, tenant, owner, name, switches, owner_character })
    }
}

pub fn create(db: &mut Db, tenant: &Tenant, owner: Uuid, name: &str) -> Result<World, Refusal> {
    let id = Uuid::now_v7();
    let key = reserve(db, tenant, owner, name)?;
    open(db, key, id)?;
    find(db, tenant, id)
}

/// Makes a world that nobody can find until it is opened.
pub(super) fn reserve(
    db: &mut Db,
    tenant: &Tenant,
    owner: Uuid,
    name: &str,
) -> Result<WorldKey, StoreError> {
    // Never one that a deleted world had, which a read that is under way may still hold.
    let key = WorldKey(rand::random_range(0..1 << 47));
    db.insert_all(
        "worlds (key, id, tenant, owner, state, name, created_at)",
        &[[&key, &Uuid::new_v4(), tenant, &owner, &"importing", &name, &Time::now()]],
    )?;
    Ok(key)
}

pub(super) fn open(db: &mut Db, world: WorldKey, id: Uuid) -> Result<(), StoreError> {
    db.execute("UPDATE worlds SET state = 'ready', id = ?2 WHERE key = ?1", &[&world, &id])
        .map(drop)
}

pub fn find(db: &mut Db, tenant: &Tenant, id: Uuid) -> Result<World, Refusal> {
    db.row(&format!("{SELECT} AND id = ?2"), &[tenant, &id])?.ok_or_else(not_found)
}

pub fn by_key(db: &mut Db, tenant: &Tenant, key: WorldKey) -> Result<World, Refusal> {
    db.row(&format!("{SELECT} AND key = ?2"), &[tenant, &key])?.ok_or_else(not_found)
}

pub fn not_found() -> Refusal {
    Kind::NotFound.because("World not found.")
}

pub fn list(db: &mut Db, tenant: &Tenant) -> Result<Vec<World>, StoreError> {
    db.rows(&format!("{SELECT} ORDER BY created_at, id"), &[tenant])
}

/// The worlds that an account owns or is a member of.
pub fn of_account(db: &mut Db, tenant: &Tenant, account: Uuid) -> Result<Vec<World>, StoreError> {
    let sql = format!(
        "{SELECT} AND key IN (SELECT key FROM worlds WHERE owner = ?2
             UNION SELECT world FROM members WHERE account = ?2 AND removed_at IS NULL)
         ORDER BY created_at, id"
    );
    db.rows(&sql, &[tenant, &account])
}

impl World {
    /// Removes the world, with all that is in it.
    pub fn remove(&self, db: &mut Db) -> Result<(), StoreError> {
        members::list(db, self.key)?.iter().try_for_each(|seat| pins::forget(db, seat.id))?;
        db.execute("DELETE FROM worlds WHERE key = ?1", &[&self.key])?;
        keys::forget(db, &self.tenant, self.id, None)
    }

    /// Stores its name and the owner's Character, if they differ from `before`'s.
    pub fn replace(&self, db: &mut Db, before: &Self) -> Result<(), StoreError> {
        if (&self.name, self.owner_character) == (&before.name, before.owner_character) {
            return Ok(());
        }
        let sql = "UPDATE worlds SET name = ?2, owner_character = ?3 WHERE key = ?1";
        db.execute(sql, &[&self.key, &self.name, &self.owner_character])?;
        db.change_rights()
    }

    pub fn keys(&self, db: &mut Db) -> Result<Vec<Key>, StoreError> {
        keys::of_world(db, &self.tenant, self.id)
    }

    /// `None` leaves a switch as it is. A world that is made private loses its demo keys.
    pub fn switch(
        &self,
        db: &mut Db,
        public_read: Option<bool>,
        narrator_rule: Option<bool>,
        holds_seats: Option<bool>,
    ) -> Result<Self, Refusal> {
        db.execute(
            "UPDATE worlds SET public_read = COALESCE(?2, public_read),
                 narrator_rule = COALESCE(?3, narrator_rule),
                 holds_seats = COALESCE(?4, holds_seats)
             WHERE key = ?1",
            &[&self.key, &public_read, &narrator_rule, &holds_seats],
        )?;
        for key in self.keys(db)? {
            if key.grant.kind == KeyKind::Demo && public_read == Some(false) {
                keys::revoke(db, &key)?;
            }
        }
        db.change_rights()?;
        by_key(db, &self.tenant, self.key)
    }

    /// What a key of `member` stands for, or one of the owner's own if that is `None`.
    pub fn grant(&self, member: Option<&Member>, scope: Scope) -> Grant {
        let (kind, holder) = match member {
            None => (KeyKind::Owner, Some(self.owner)),
            Some(seat) if seat.kind == MemberKind::Agent => (KeyKind::Seat, Some(seat.id)),
            Some(player) if player.kind == MemberKind::Player => (KeyKind::Player, None),
            Some(person) => (KeyKind::Person, person.account),
        };
        let principal = member.map_or_else(|| accounts::principal(self.owner), Member::principal);
        let world = Some(self.id);
        let member = member.map(|member| member.id);
        Grant { scope, world, member, holder, ..Grant::new(kind, SERVICE, principal) }
    }

    pub fn mint_key(
        &self,
        db: &mut Db,
        ring: &KeyRing,
        grant: &Grant,
        name: &str,
    ) -> Result<Minted, Refusal> {
        require_pin(db, grant)?;
        keys::mint(db, ring, &self.tenant, grant, name)
    }

    /// Registers a key of ten digits: the owner's legacy key, or one of the ten demo keys.
    pub fn adopt_key(&self, db: &mut Db, ring: &KeyRing, digits: &str) -> Result<Minted, Refusal> {
        if digits.len() != 10 || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return Err(Refusal::invalid("key", "A legacy or demo key is exactly 10 digits."));
        }
        let grant = if is_demo_key(digits) {
            let (kind, principal) = (KeyKind::Demo, "public".into());
            Grant { kind, principal, holder: None, ..self.grant(None, Scope::Read) }
        } else {
            Grant { kind: KeyKind::Legacy, ..self.grant(None, Scope::Write) }
        };
        require_pin(db, &grant)?;
        db.change_rights()?;
        keys::register(db, ring, &self.tenant, &grant, grant.kind.as_ref(), digits.into())
    }

    /// Gives a seat a new key and secret, which replace any that it had.
    pub fn issue_seat_key(
        &self,
        db: &mut Db,
        ring: &KeyRing,
        seat: &Member,
        site: &str,
    ) -> Result<SeatKey, Refusal> {
        for key in self.keys(db)? {
            if key.grant.member == Some(seat.id) && !key.revoked {
                keys::revoke(db, &key)?;
            }
        }
        // Whoever had the old key may have made links with it.
        invitations::revoke_all_of(db, self.key, seat.id)?;
        let secret = new_secret("ow_s_");
        let name = seat.name.as_deref().unwrap_or_default();
        pins::set(db, ring, &self.tenant, seat.id, &secret)?;
        let key = self.mint_key(db, ring, &self.grant(Some(seat), Scope::Write), name)?.secret;
        let character = seat.plays.map(|id| format!("OW_CHARACTER={id}\n")).unwrap_or_default();
        let env = format!(
            "OW_API_KEY={key}\nOW_API_PIN={secret}\nOW_WORLD={}\n{character}\
             OW_API_BASE={site}{API}\n",
            self.id
        );
        Ok(SeatKey { key, pin: secret, env })
    }

    /// Adds a guest with a read key and no account. It gets a fresh Character if it `plays` none.
    pub fn add_player(
        &self,
        db: &mut Db,
        ring: &KeyRing,
        name: &str,
        plays: Option<Uuid>,
    ) -> Result<(Member, String), Refusal> {
        let mut player = Member {
            name: Some(name.into()),
            plays,
            ..Member::new(MemberKind::Player, Role::Guest)
        };
        if plays.is_none() {
            members::give_character(db, self.key, &mut player, name)?;
        }
        members::add(db, self.key, &player)?;
        let key = self.mint_key(db, ring, &self.grant(Some(&player), Scope::Read), name)?;
        Ok((player, key.secret))
    }
}

/// A seat's credentials, which are shown once.
#[derive(Serialize, JsonSchema)]
pub struct SeatKey {
    key: String,
    /// The seat's secret, to send as `API-Pin`.
    pin: String,
    /// The same, as the lines of a `.env` file.
    env: String,
}

pub fn is_demo_key(digits: &str) -> bool {
    digits.starts_with("000000000")
}

/// Lifts the PIN lock of an account and of the seats that it answers for. Returns the keys that
/// were suspended, and now work again.
pub fn unlock(db: &mut Db, tenant: &Tenant, account: Uuid) -> Result<Vec<Uuid>, StoreError> {
    let mut reinstated = pins::unlock(db, account)?;
    for world in of_account(db, tenant, account)? {
        let sponsor = members::of_account(db, world.key, account)?.map(|member| member.id);
        for seat in members::list(db, world.key)? {
            if seat.answers_to(sponsor) {
                reinstated.extend(pins::unlock(db, seat.id)?);
            }
        }
    }
    Ok(reinstated)
}

fn require_pin(db: &mut Db, grant: &Grant) -> Result<(), Refusal> {
    match grant.holder.filter(|_| grant.scope == Scope::Write) {
        Some(holder) if !pins::is_set(db, holder)? => Err(Kind::PinRequired.because(
            "A write key needs a PIN on its account. Set one with `PUT /api/v2/account/pin` or \
             `loregate pin set`.",
        )),
        _ => Ok(()),
    }
}
