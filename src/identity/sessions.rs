//! The console's credentials: links that sign a person in once, and the sessions that follow.
//!
//! Both are keys of a service that no endpoint has, so neither opens anything as a header.

use uuid::Uuid;

use super::{
    Caller, Presented, Tenant, accounts,
    keys::{self, Grant, Key, KeyKind},
    pins,
};
use crate::{
    clock::{SignedDuration, Time},
    keyring::KeyRing,
    refusal::{Kind, Refusal},
    store::{Db, StoreError},
};

const SERVICE: &str = "console";
pub const LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);
/// How long a sign-in vouches that its person is still there.
const FRESH: SignedDuration = SignedDuration::from_mins(15);
/// For one account. The oldest makes room.
const MOST_SESSIONS: usize = 50;

/// Returns the link's code.
pub fn mint_link(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    account: Uuid,
    life: SignedDuration,
) -> Result<String, Refusal> {
    mint(db, ring, tenant, &grant(KeyKind::Link, account), life, None)
}

/// Returns the session's secret. `proof` is the link, which this spends, or the token.
pub fn begin(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    account: Uuid,
    proof: &Key,
) -> Result<String, Refusal> {
    if proof.grant.kind == KeyKind::Link {
        keys::revoke(db, proof)?;
    }
    let older = live(db, account, KeyKind::Session)?.into_iter().rev().skip(MOST_SESSIONS - 1);
    Vec::from_iter(older).iter().try_for_each(|session| keys::revoke(db, session))?;
    mint(db, ring, tenant, &grant(KeyKind::Session, account), LIFE, Some(proof.id))
}

/// Ends the account's sessions, and the links that would begin more.
pub fn end_all(db: &mut Db, account: Uuid) -> Result<(), StoreError> {
    let all = [live(db, account, KeyKind::Session)?, live(db, account, KeyKind::Link)?];
    all.iter().flatten().try_for_each(|key| keys::revoke(db, key))
}

/// Oldest first.
fn live(db: &mut Db, account: Uuid, kind: KeyKind) -> Result<Vec<Key>, StoreError> {
    let mut all = keys::held_by(db, account, kind)?;
    all.retain(|key| !key.revoked);
    Ok(all)
}

fn grant(kind: KeyKind, account: Uuid) -> Grant {
    Grant { holder: Some(account), ..Grant::new(kind, SERVICE, accounts::principal(account)) }
}

fn mint(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    grant: &Grant,
    life: SignedDuration,
    parent: Option<Uuid>,
) -> Result<String, Refusal> {
    let minted = keys::mint(db, ring, tenant, grant, "")?;
    db.execute(
        "UPDATE keys SET expires_at = ?2, parent = ?3 WHERE id = ?1",
        &[&minted.key.id, &Time::now().plus(life), &parent],
    )?;
    Ok(minted.secret)
}

/// The same session, standing for the principal that its account is linked to, if there is one.
pub(super) fn at_campaigns(db: &mut Db, mut session: Key) -> Result<Key, StoreError> {
    let sql = "SELECT campaign_principal FROM accounts WHERE id = ?1";
    if let Some(linked) = db.row::<Option<String>>(sql, &[&session.grant.holder])?.flatten() {
        session.grant.principal = linked.into();
    }
    Ok(session)
}

pub fn prune(db: &mut Db, now: Time) -> Result<(), StoreError> {
    db.execute("DELETE FROM keys WHERE expires_at IS NOT NULL AND expires_at <= ?1", &[&now])
        .map(drop)
}

pub fn is_fresh(session: &Key, now: Time) -> bool {
    now.since(session.created_at) < FRESH
}

/// A session needs its PIN to make anything that can write. One that was sent has been checked.
pub fn require_pin(caller: &Caller, presented: &Presented) -> Result<(), Refusal> {
    match caller.session().is_some() && presented.pin.is_none() {
        true => Err(pin_wanted("Enter your PIN to do this.")),
        false => Ok(()),
    }
}

/// For what would give whoever finds a browser open lasting access, or a way round the PIN.
pub fn require_presence(caller: &Caller, presented: &Presented, now: Time) -> Result<(), Refusal> {
    let is_stale = caller.session().is_some_and(|session| !is_fresh(session, now));
    match is_stale && presented.pin.is_none() {
        true => Err(pin_wanted(
            "Enter your PIN to do this. If you have none, or it is forgotten or locked, sign in \
             again and come straight back.",
        )),
        false => Ok(()),
    }
}

fn pin_wanted(message: &'static str) -> Refusal {
    Kind::PinRequired.because(message).about(pins::HEADER).by("missing PIN")
}
