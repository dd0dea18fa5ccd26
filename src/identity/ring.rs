//! The database's side of the key ring: which generation is in force, and what is stored under it.

use uuid::Uuid;

use crate::{
    keyring::{Digest, Generation, KeyRing, Stage},
    store::{Db, FromRow, Outage, StoreError, ToParam},
};

/// A column whose values a rotation renews.
#[derive(Clone, Copy)]
pub struct Column {
    pub table: &'static str,
    pub name: &'static str,
    /// An indexed id. For a sealed value, the one that it was sealed for.
    pub owner: &'static str,
}

pub const DIGESTS: [Column; 3] = [
    Column { table: "keys", name: "digest", owner: "id" },
    Column { table: "pins", name: "digest", owner: "holder" },
    Column { table: "host_keys", name: "fingerprint", owner: "host" },
];
/// Digests too, in a table that has no id.
const REMOVED: Column =
    Column { table: "removed_host_keys", name: "fingerprint", owner: "fingerprint" };
pub const SEALED: Column = Column { table: "host_keys", name: "sealed", owner: "host" };

/// The stage and its fingerprint. `None` in a database that is tied to no ring yet.
pub fn load(db: &mut Db) -> Result<Option<(Stage, String)>, StoreError> {
    let row = db.row::<(i64, i64, _)>("SELECT in_force, oldest, fingerprint FROM key_ring", &[])?;
    Ok(row.map(|(in_force, oldest, fingerprint)| {
        (Stage { in_force: in_force as usize, oldest: oldest as usize }, fingerprint)
    }))
}

pub fn save(db: &mut Db, stage: Stage, in_force: &Generation) -> Result<(), StoreError> {
    db.execute("DELETE FROM key_ring", &[])?;
    db.insert_all(
        "key_ring (in_force, oldest, fingerprint)",
        &[[&(stage.in_force as i64), &(stage.oldest as i64), &in_force.fingerprint]],
    )?;
    db.change_rights()
}

/// Brings `ring` to the database's stage. Fails if they do not belong together.
pub fn follow(db: &mut Db, ring: &KeyRing) -> Result<(), StoreError> {
    let fits = load(db)?.is_some_and(|(stage, fingerprint)| ring.advance(stage, &fingerprint));
    fits.ok_or_else(|| Outage::KeyRing.into())
}

/// A [`KeyRing::credential`] as this very transaction stores it.
pub fn stored(db: &mut Db, ring: &KeyRing, credential: Digest) -> Result<Digest, StoreError> {
    let in_force = db.number("SELECT in_force FROM key_ring", &[])? as usize;
    if in_force > ring.stage().in_force {
        follow(db, ring)?;
    }
    Ok(ring.wrap(credential, 1, in_force).ok_or(Outage::KeyRing)?)
}

/// Renews every credential's digest and every sealed secret, from generation `from` to `to`.
pub fn renew(
    db: &mut Db,
    ring: &KeyRing,
    (from, to): (usize, usize),
    digests: &[Column],
    sealed: &[Column],
) -> Result<(), StoreError> {
    let wrap = |digest: &Digest| Ok(ring.wrap(*digest, from, to).ok_or(Outage::KeyRing)?);
    for column in digests {
        column.change(db, |_: &Uuid, digest| wrap(digest))?;
    }
    REMOVED.change(db, |_: &Digest, digest| wrap(digest))?;
    let keys = ring.generation(to).ok_or(Outage::KeyRing)?;
    for column in sealed {
        column.change(db, |owner: &Uuid, sealed: &Vec<u8>| {
            let secret = ring.unseal(owner.as_bytes(), sealed);
            let again = secret.and_then(|secret| keys.seal(owner.as_bytes(), &secret));
            // One that is damaged must not stand in the way of replacing keys that have leaked.
            Ok(again.unwrap_or_else(|| sealed.clone()))
        })?;
    }
    Ok(())
}

impl Column {
    fn change<O: FromRow + ToParam, V: FromRow + ToParam>(
        self,
        db: &mut Db,
        renewed: impl Fn(&O, &V) -> Result<V, StoreError>,
    ) -> Result<(), StoreError> {
        let Self { table, name, owner } = self;
        let select = format!("SELECT {owner}, {name} FROM {table} WHERE {name} IS NOT NULL");
        let update = format!("UPDATE {table} SET {name} = ?3 WHERE {owner} = ?1 AND {name} = ?2");
        for (owner, value) in db.rows::<(O, V)>(&select, &[])? {
            db.execute(&update, &[&owner, &value, &renewed(&owner, &value)?])?;
        }
        Ok(())
    }
}
