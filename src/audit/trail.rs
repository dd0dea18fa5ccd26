//! Records of decisions that write nothing else. They wait here briefly, to be stored in groups.

use std::{collections::HashMap, mem, num::NonZero, sync::Arc, time::Duration};

use governor::{DefaultKeyedRateLimiter, Quota};
use parking_lot::Mutex;
use tokio::sync::Notify;
use uuid::Uuid;

use super::{Entry, Outcome, Record, chain};
use crate::{
    clock::Time,
    identity::Tenant,
    keyring::KeyRing,
    refusal::{Kind, Refusal},
    store::{Store, StoreError},
};

const PERIOD: Duration = Duration::from_millis(250);
/// This many waiting records are stored without waiting for the period to end.
const GROUP: usize = 1000;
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
    storing: tokio::sync::Mutex<Arc<Records>>,
}

type Records = HashMap<Tenant, Vec<Record>>;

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
            while let Some(trail) = weak.upgrade() {
                tokio::time::timeout(PERIOD, trail.group_is_full.notified()).await.ok();
                if let Err(error) = trail.flush().await {
                    tracing::error!(%error, "audit records cannot be stored yet");
                }
            }
        });
        trail
    }

    pub fn check_room(&self) -> Result<(), Refusal> {
        if self.waiting.lock().total < MOST_WAITING {
            return Ok(());
        }
        let message =
            format!("{MOST_WAITING} audit records are waiting for the database. Try again.");
        Err(Kind::Busy.because(message).retry_in(5).by("audit backlog"))
    }

    pub fn push(&self, tenant: &Tenant, record: Record) {
        let mut waiting = self.waiting.lock();
        waiting.records.entry(tenant.clone()).or_default().push(record);
        waiting.total += 1;
        if waiting.total == GROUP {
            self.group_is_full.notify_one();
        }
    }

    /// For a decision that no rate limit paid for. Returns whether it was only counted; if not,
    /// the caller pushes its record.
    pub fn absorb(&self, tenant: &Tenant, flood: Flood) -> bool {
        let within = self.allowance.check_key(&(tenant.clone(), flood.credential_id)).is_ok();
        let mut waiting = self.waiting.lock();
        let counted = !within || waiting.total >= MOST_WAITING;
        if counted {
            *waiting.counts.entry((tenant.clone(), flood)).or_default() += 1;
        }
        counted
    }

    /// Asks for a checkpoint over a record that a write stored by itself.
    pub fn touch(&self, tenant: &Tenant) {
        self.waiting.lock().records.entry(tenant.clone()).or_default();
    }

    /// Stores and signs all that is waiting.
    pub async fn flush(&self) -> Result<(), StoreError> {
        let mut storing = self.storing.lock().await;
        self.store_all(&storing).await?;
        *storing = Arc::new(self.take_waiting());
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

    async fn store_all(&self, records: &Arc<Records>) -> Result<(), StoreError> {
        if records.is_empty() {
            return Ok(());
        }
        let (records, ring) = (records.clone(), self.ring.clone());
        let stored = self.store.write(move |db| {
            records.iter().try_for_each(|(tenant, records)| {
                chain::append(db, &ring, tenant, records)?;
                chain::checkpoint(db, &ring, tenant)
            })
        });
        stored.await
    }
}
