//! Records of decisions that write nothing else. They wait here briefly, to be stored in groups.

use std::{collections::HashMap, mem, num::NonZero, sync::Arc, time::Duration};

use governor::{DefaultKeyedRateLimiter, Quota};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};
use uuid::Uuid;

use super::{
    Entry, Outcome, Record,
    chain::{self, Place},
};
use crate::{
    clock::Time,
    identity::Tenant,
    keyring::KeyRing,
    refusal::{Kind, Refusal},
    store::{Db, Store, StoreError},
};

/// A record may trail by a second. The other half is for the write.
const PERIOD: Duration = Duration::from_millis(500);
/// Records are stored before the period ends once one tenant has so many.
const GROUP: usize = 1000;
/// Or once so many tenants have any, since each costs a signature while other writes wait.
const GROUP_OF_TENANTS: usize = 500;
/// With this many waiting, the database is failing, and calls are refused rather than lost.
const MOST_WAITING: usize = 50_000;
/// Records of unmetered decisions that one credential, or all callers without one, may leave.
const ROWS_BEFORE_COUNTING: Quota = Quota::per_minute(NonZero::new(100).unwrap());

/// Decisions that are alike enough to be counted together.
#[derive(PartialEq, Eq, Hash)]
pub struct Flood {
    pub service: Arc<str>,
    pub credential_id: Option<Uuid>,
    pub outcome: Outcome,
    pub refusal: Option<Kind>,
}

pub struct Trail {
    store: Store,
    ring: Arc<KeyRing>,
    waiting: Mutex<Waiting>,
    allowance: DefaultKeyedRateLimiter<(Tenant, Option<Uuid>)>,
    group_is_full: Notify,
    /// Holds what a failed attempt left, so that it goes first next time.
    storing: tokio::sync::Mutex<Arc<Batch>>,
}

type Records = HashMap<Tenant, Vec<Record>>;

#[derive(Default)]
struct Batch {
    records: Records,
    /// Where the last attempt ended one chain. It may have committed, and its answer been lost.
    tried: Mutex<Option<(Tenant, Place)>>,
}

#[derive(Default)]
struct Waiting {
    records: Records,
    total: usize,
    counts: HashMap<(Tenant, Flood), u64>,
}

impl Trail {
    pub fn start(store: &Store, ring: &Arc<KeyRing>) -> Arc<Self> {
        let trail = Arc::new(Self {
            store: store.clone(),
            ring: ring.clone(),
            waiting: Mutex::default(),
            allowance: DefaultKeyedRateLimiter::keyed(ROWS_BEFORE_COUNTING),
            group_is_full: Notify::new(),
            storing: <_>::default(),
        });
        let weak = Arc::downgrade(&trail);
        tokio::spawn(async move {
            let mut due = Instant::now() + PERIOD;
            while let Some(trail) = weak.upgrade() {
                tokio::time::timeout_at(due, trail.group_is_full.notified()).await.ok();
                due = Instant::now() + PERIOD;
                match trail.flush().await {
                    Ok(()) | Err(StoreError::Away(_)) => {}
                    Err(error) => tracing::error!(%error, "audit records cannot be stored yet"),
                }
            }
        });
        trail
    }

    pub fn waiting(&self) -> usize {
        self.waiting.lock().total
    }

    pub fn check_room(&self) -> Result<(), Refusal> {
        if self.waiting() < MOST_WAITING {
            return Ok(());
        }
        let message =
            format!("{MOST_WAITING} audit records are waiting for the database. Try again.");
        Err(Kind::Busy.because(message).retry_in(5).by("audit backlog"))
    }

    pub fn push(&self, tenant: &Tenant, record: Record) {
        self.add(tenant, Some(record));
    }

    /// Asks for a checkpoint over a record that a write stored by itself.
    pub fn touch(&self, tenant: &Tenant) {
        self.add(tenant, None);
    }

    fn add(&self, tenant: &Tenant, record: Option<Record>) {
        let mut waiting = self.waiting.lock();
        waiting.total += usize::from(record.is_some());
        let own = waiting.records.entry(tenant.clone()).or_default();
        own.extend(record);
        if own.len() == GROUP || waiting.records.len() >= GROUP_OF_TENANTS {
            self.group_is_full.notify_one();
        }
    }

    /// For a decision that no rate limit paid for. Returns whether it was only counted; if not,
    /// the caller pushes its record.
    pub fn absorb(&self, tenant: &Tenant, flood: Flood) -> bool {
        let within = self.allowance.check_key(&(tenant.clone(), flood.credential_id)).is_ok();
        let counted = !within || self.waiting() >= MOST_WAITING;
        if counted {
            self.count(tenant, flood);
        }
        counted
    }

    pub fn count(&self, tenant: &Tenant, flood: Flood) {
        *self.waiting.lock().counts.entry((tenant.clone(), flood)).or_default() += 1;
    }

    pub fn tidy(&self) {
        self.allowance.retain_recent();
    }

    /// Stores and signs all that is waiting.
    pub async fn flush(&self) -> Result<(), StoreError> {
        let mut storing = self.storing.lock().await;
        self.store_all(&storing).await?;
        *storing = Arc::new(Batch { records: self.take_waiting(), ..Batch::default() });
        self.store_all(&storing).await?;
        *storing = Arc::default();
        Ok(())
    }

    fn take_waiting(&self) -> Records {
        let Waiting { mut records, counts, .. } = mem::take(&mut *self.waiting.lock());
        for ((tenant, Flood { service, credential_id, outcome, refusal }), count) in counts {
            let counted =
                Entry { service: &service, credential_id, outcome, refusal, ..Entry::default() };
            let entry = Entry { at: Time::now(), operation: "*", count: Some(count), ..counted };
            records.entry(tenant).or_default().extend(entry.seal().ok());
        }
        records
    }

    async fn store_all(&self, batch: &Arc<Batch>) -> Result<(), StoreError> {
        if batch.records.is_empty() {
            return Ok(());
        }
        let (batch, ring) = (batch.clone(), self.ring.clone());
        self.store.write(move |db| batch.store(db, &ring)).await
    }
}

impl Batch {
    fn store(&self, db: &mut Db, ring: &KeyRing) -> Result<(), StoreError> {
        let mut tried = self.tried.lock();
        if let Some((tenant, end)) = &*tried
            && chain::holds(db, tenant, *end)?
        {
            return Ok(());
        }
        for (tenant, records) in &self.records {
            chain::append_signed(db, ring, tenant, records)?;
        }
        if let Some((tenant, _)) = self.records.iter().find(|(_, records)| !records.is_empty()) {
            *tried = Some((tenant.clone(), chain::mark(db, tenant)?));
        }
        Ok(())
    }
}
