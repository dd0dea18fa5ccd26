//! Caches of rights that never outlive a revocation.
//!
//! Every change of rights raises one counter. A process trusts its reading of that counter for a
//! short lease, and a change is acknowledged only after a whole lease has passed.

use std::{
    borrow::Borrow,
    hash::Hash,
    time::{Duration, Instant},
};

use parking_lot::RwLock;

use super::{Db, Migrations, Store, StoreError, Work};

pub(super) const LEASE: Duration = Duration::from_millis(50);

pub(super) const MIGRATIONS: Migrations = Migrations {
    part: "store",
    steps: &["CREATE TABLE rights (epoch INTEGER NOT NULL); INSERT INTO rights VALUES (0);"],
};

/// A reading of the counter. Whatever was read under one epoch holds until the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Epoch(i64);

pub(super) type Lease = RwLock<Option<(Epoch, Instant)>>;

impl Db {
    /// Call in any write that changes what a [`Cached`] may hold.
    pub fn change_rights(&mut self) -> Result<(), StoreError> {
        self.rights_changed = true;
        self.execute("UPDATE rights SET epoch = epoch + 1", &[]).map(drop)
    }
}

impl Store {
    pub async fn epoch(&self) -> Result<Epoch, StoreError> {
        // The lease starts before the read, so it ends within one lease of any change it missed.
        let now = Instant::now();
        if let Some((epoch, _)) = self.0.lease.read().filter(|(_, ends)| now < *ends) {
            return Ok(epoch);
        }
        let epoch =
            Epoch(self.read(|db: &mut Db| db.number("SELECT epoch FROM rights", &[])).await?);
        *self.0.lease.write() = Some((epoch, now + LEASE));
        Ok(epoch)
    }
}

pub struct Cached<K, V> {
    store: Store,
    entries: moka::sync::Cache<K, (Epoch, V)>,
}

impl<K, V> Cached<K, V>
where
    K: Hash + Eq + Clone + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    pub fn new(store: &Store) -> Self {
        let entries = moka::sync::Cache::builder().max_capacity(200_000);
        Self {
            store: store.clone(),
            entries: entries.time_to_live(Duration::from_secs(300)).build(),
        }
    }

    /// The value as it is now, loaded by the transaction that `load` makes if need be. Absence is
    /// not cached, so made-up keys cannot push real ones out.
    pub async fn get<E, W>(
        &self,
        key: impl Borrow<K>,
        load: impl FnOnce() -> W,
    ) -> Result<Option<V>, E>
    where
        E: From<StoreError> + Send + 'static,
        W: Work<Option<V>, E>,
    {
        let (key, epoch) = (key.borrow(), self.store.epoch().await?);
        if let Some((_, value)) = self.entries.get(key).filter(|(read_in, _)| *read_in == epoch) {
            return Ok(Some(value));
        }
        let value = self.store.read(load()).await?;
        if let Some(value) = &value {
            self.entries.insert(key.clone(), (epoch, value.clone()));
        }
        Ok(value)
    }
}
