//! Account PINs and seat secrets, stored as keyed digests and guarded by a [`Lockout`].

use std::{borrow::Cow, convert::Infallible, fmt, str::FromStr, sync::Arc};

use quick_cache::sync::Cache;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use subtle::ConstantTimeEq;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::{
    Tenant,
    keys::{self, Key, Scope},
    lockout::{Attempt, Lockout, Verdict},
    ring::stored,
};
use crate::{
    clock::Time,
    json::Raw,
    keyring::{Digest, KeyRing},
    refusal::{Kind, Refusal},
    store::{Db, Epoch, Json, Store, StoreError},
};

pub const HEADER: &str = "API-Pin";

/// An account's PIN: 1000 to 9999.
#[derive(Clone, Copy, Serialize)]
#[serde(into = "String")]
pub struct Pin(u16);

impl Pin {
    pub fn random() -> Self {
        Self(rand::random_range(1000..=9999))
    }
}

impl FromStr for Pin {
    type Err = &'static str;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        let number = digits.parse().ok().filter(|number| digits.len() == 4 && *number >= 1000);
        number.map(Self).ok_or("A PIN is four digits, from 1000 to 9999.")
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Pin> for String {
    fn from(pin: Pin) -> Self {
        pin.to_string()
    }
}

/// From a string or a number.
impl<'de> Deserialize<'de> for Pin {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Raw::deserialize(deserializer)?.get().trim_matches('"').parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Pin {
    fn schema_name() -> Cow<'static, str> {
        "Pin".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": "^[1-9][0-9]{3}$" })
    }
}

fn digest(ring: &KeyRing, holder: Uuid, pin: &str) -> Digest {
    ring.credential("pin", &[holder.as_bytes(), pin.as_bytes()])
}

/// A new PIN starts with a clean count. Suspended keys stay suspended.
pub fn set(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    holder: Uuid,
    pin: &str,
) -> Result<(), StoreError> {
    let digest = stored(db, ring, digest(ring, holder, pin))?;
    db.execute(
        "INSERT INTO pins (holder, tenant, digest, lockout) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (holder) DO UPDATE SET digest = ?3, lockout = ?4 WHERE pins.digest <> ?3",
        &[&holder, tenant, &digest, &Json(Lockout::default())],
    )?;
    db.change_rights()
}

pub fn is_set(db: &mut Db, holder: Uuid) -> Result<bool, StoreError> {
    Ok(load(db, holder)?.is_some())
}

pub fn locked_until(db: &mut Db, holder: Uuid, now: Time) -> Result<Option<Time>, StoreError> {
    Ok(load(db, holder)?.and_then(|(_, Json(lockout))| lockout.locked_until(now)))
}

pub fn forget(db: &mut Db, holder: Uuid) -> Result<(), StoreError> {
    db.execute("DELETE FROM pins WHERE holder = ?1", &[&holder])?;
    db.change_rights()
}

/// Lifts the holder's lock, and returns the suspended keys that now work again.
pub fn unlock(db: &mut Db, holder: Uuid) -> Result<Vec<Uuid>, StoreError> {
    if let Some((_, Json(mut lockout))) = load(db, holder)? {
        lockout.lift();
        save(db, holder, &lockout)?;
    }
    keys::reinstate(db, holder)
}

fn load(db: &mut Db, holder: Uuid) -> Result<Option<(Digest, Json<Lockout>)>, StoreError> {
    db.row("SELECT digest, lockout FROM pins WHERE holder = ?1", &[&holder])
}

fn save(db: &mut Db, holder: Uuid, lockout: &Lockout) -> Result<(), StoreError> {
    db.execute("UPDATE pins SET lockout = ?2 WHERE holder = ?1", &[&holder, &Json(lockout)])
        .map(drop)
}

/// Checks PINs. Guesses at one PIN take turns, and each is judged in a transaction, except for a
/// repeat of the right PIN with no other guess in between.
pub(super) struct Pins {
    store: Store,
    ring: Arc<KeyRing>,
    /// By holder, and by whether the key is read-only.
    turns: Cache<(Uuid, bool), Arc<Mutex<Option<Passed>>>>,
}

/// The last judgement, if it let the caller in.
struct Passed {
    epoch: Epoch,
    /// `None` when PINs are ignored.
    pin: Option<Digest>,
}

impl Pins {
    pub fn new(store: &Store, ring: &Arc<KeyRing>) -> Self {
        Self { store: store.clone(), ring: ring.clone(), turns: Cache::new(200_000) }
    }

    pub async fn check(&self, key: &Key, pin: &str) -> Result<(), Refusal> {
        let holder = key.grant.holder.unwrap_or_default();
        let (guess, read_only) = (digest(&self.ring, holder, pin), key.grant.scope == Scope::Read);
        let first = || Ok::<_, Infallible>(Arc::default());
        let Ok(turn) = self.turns.get_or_insert_with(&(holder, read_only), first);
        let mut last = turn.lock().await;
        let epoch = self.store.epoch().await?;
        let repeats =
            |last: &Passed| last.epoch == epoch && last.pin.is_none_or(|pin| same(&pin, &guess));
        if last.as_ref().is_some_and(repeats) {
            return Ok(());
        }
        // Cleared first: if this guess is abandoned or cannot be stored, the next gets no shortcut.
        *last = None;
        let tried =
            Guess { ring: self.ring.clone(), holder, key: key.id, read_only, digest: guess };
        let looked_up = tried.clone();
        let verdict = match self.store.read(move |db| looked_up.known_to_fail(db)).await? {
            Some(verdict) => verdict,
            None => self.store.write(move |db| tried.judge(db)).await?,
        };
        let pin = match verdict {
            Verdict::Right => Some(guess),
            Verdict::Ignored => None,
            Verdict::Wrong | Verdict::Locking { .. } => {
                return Err(Kind::Unauthenticated
                    .because("Incorrect PIN.")
                    .about(HEADER)
                    .by("wrong PIN"));
            }
            Verdict::Locked { until } => {
                let wait = until.since(Time::now()).as_secs_f64().ceil() as u64;
                let refusal =
                    Kind::Locked.because("Too many failed PIN attempts. Try again later.");
                return Err(refusal.retry_in(wait).by("PIN lock"));
            }
        };
        *last = Some(Passed { epoch, pin });
        Ok(())
    }
}

#[derive(Clone)]
struct Guess {
    ring: Arc<KeyRing>,
    holder: Uuid,
    key: Uuid,
    read_only: bool,
    digest: Digest,
}

impl Guess {
    /// A guess that fails and changes nothing does not wait for the tenants' shared writer.
    fn known_to_fail(self, db: &mut Db) -> Result<Option<Verdict>, StoreError> {
        let (verdict, changed) = self.weigh(db)?;
        let fails = matches!(verdict, Verdict::Wrong | Verdict::Locked { .. });
        Ok((fails && changed.is_none()).then_some(verdict))
    }

    fn judge(self, db: &mut Db) -> Result<Verdict, StoreError> {
        let (verdict, changed) = self.weigh(db)?;
        changed.iter().try_for_each(|lockout| save(db, self.holder, lockout))?;
        if let Verdict::Locking { blame } = verdict {
            keys::blame_for_lock(db, blame)?;
        }
        Ok(verdict)
    }

    /// The verdict, and the lockout if this guess changes it.
    fn weigh(&self, db: &mut Db) -> Result<(Verdict, Option<Lockout>), StoreError> {
        let Self { holder, key, read_only, digest, .. } = *self;
        let Some((right, Json(before))) = load(db, holder)? else {
            return Ok((Verdict::Wrong, None));
        };
        let guess = digest.first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes));
        let right = same(&right, &stored(db, &self.ring, digest)?);
        let (attempt, mut after) = (Attempt { guess, right, key, read_only }, before.clone());
        let verdict = after.judge(&attempt, Time::now());
        Ok((verdict, (after != before).then_some(after)))
    }
}

fn same(a: &Digest, b: &Digest) -> bool {
    a.ct_eq(b).into()
}
