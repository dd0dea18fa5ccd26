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
use quick_cache::sync::Cache;

use super::{Db, Lane, Store, StoreError, Work};
use crate::clock::Time;

pub(super) const LEASE: Duration = Duration::from_millis(50);
/// An entry is read again after so long, which is how a key's use comes to be noted.
const LIFE: Duration = Duration::from_mins(5);
const MOST_ENTRIES: usize = 200_000;

/// A reading of the counter. Whatever was read under one epoch holds until the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Epoch(i64);

#[derive(Default)]
pub(super) struct Lease {
    held: RwLock<Option<(Epoch, Instant)>>,
    /// So that all who find it run out share one reading.
    renewing: tokio::sync::Mutex<()>,
}

impl Lease {
    fn at(&self, now: Instant) -> Option<Epoch> {
        self.held.read().filter(|(_, ends)| now < *ends).map(|(epoch, _)| epoch)
    }
}

impl Db {
    pub(super) fn epoch(&mut self) -> Result<Epoch, StoreError> {
        self.number("SELECT epoch FROM rights", &[]).map(Epoch)
    }

    /// Call in any write that changes what a [`Cached`] may hold.
    pub fn change_rights(&mut self) -> Result<(), StoreError> {
        self.rights_changed = true;
        // Going by the clock, no epoch comes twice even if the database has gone back.
        let sql = "UPDATE rights SET epoch = CASE WHEN epoch < ?1 THEN ?1 ELSE epoch + 1 END";
        self.execute(sql, &[&Time::now()]).map(drop)
    }
}

impl Store {
    pub async fn epoch(&self) -> Result<Epoch, StoreError> {
        self.epoch_at(Instant::now()).await
    }

    async fn epoch_at(&self, asked_at: Instant) -> Result<Epoch, StoreError> {
        match self.0.lease.at(asked_at) {
            Some(epoch) => Ok(epoch),
            None => Box::pin(Lane::Own.run(self.renew_lease(asked_at))).await,
        }
    }

    async fn renew_lease(&self, asked_at: Instant) -> Result<Epoch, StoreError> {
        let lease = &self.0.lease;
        let _renewing = lease.renewing.lock().await;
        if let Some(epoch) = lease.at(asked_at) {
            return Ok(epoch);
        }
        // The lease starts before the read, so it ends within one lease of any change it missed.
        let start = Instant::now();
        let epoch = self.read(Db::epoch).await?;
        *lease.held.write() = Some((epoch, start + LEASE));
        Ok(epoch)
    }
}

pub struct Cached<K, V> {
    store: Store,
    entries: Cache<K, Entry<V>>,
}

#[derive(Clone)]
struct Entry<V> {
    value: V,
    epoch: Epoch,
    ends: Instant,
}

impl<K, V> Cached<K, V>
where
    K: Hash + Eq + Clone + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), entries: Cache::new(MOST_ENTRIES) }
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
        let (key, now) = (key.borrow(), Instant::now());
        let epoch = self.store.epoch_at(now).await?;
        if let Some(entry) = self.entries.get(key).filter(|it| it.epoch == epoch && now < it.ends) {
            return Ok(Some(entry.value));
        }
        let value = self.store.read(load()).await?;
        if let Some(value) = value.clone() {
            self.entries.insert(key.clone(), Entry { value, epoch, ends: now + LIFE });
        }
        Ok(value)
    }
}
