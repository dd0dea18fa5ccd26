//! The keys that open a world.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    API, SERVICE, invitations,
    members::{self, Member, MemberKind, Role},
    world::World,
};
use crate::{
    identity::{
        accounts,
        keys::{self, Grant, KeyKind, Minted, Scope},
        pins,
    },
    keyring::{KeyRing, new_secret},
    refusal::{Kind, Refusal},
    store::Db,
};

impl World {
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

fn require_pin(db: &mut Db, grant: &Grant) -> Result<(), Refusal> {
    match grant.holder.filter(|_| grant.scope == Scope::Write) {
        Some(holder) if !pins::is_set(db, holder)? => Err(Kind::PinRequired.because(
            "A write key needs a PIN on its account. Set one with `PUT /api/v2/account/pin` or \
             `loregate pin set`.",
        )),
        _ => Ok(()),
    }
}
