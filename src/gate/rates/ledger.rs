//! Keeps the buckets of all replicas in step, through a log in the database.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use uuid::Uuid;

use super::buckets::{BucketId, Buckets, Draw, Nanos};
use crate::{
    clock::{SignedDuration, Time},
    keyring::KeyRing,
    store::{Db, Migrations, Store, StoreError},
};

pub const MIGRATIONS: Migrations = Migrations { part: "rates", steps: &[include_str!("v1.sql")] };

const PERIOD: Duration = Duration::from_millis(250);
/// Between two exchanges that callers are waiting for.
const GAP: Duration = Duration::from_millis(10);
/// A replica that starts reads this much of the past.
const KEPT: SignedDuration = SignedDuration::from_mins(2);

pub struct Ledger {
    /// Secret, so that nobody can find a name that shares another's bucket.
    salted: DefaultHasher,
    started: Instant,
    buckets: Mutex<Buckets>,
    wanted: Notify,
    exchanged: watch::Sender<Result<(), StoreError>>,
}

/// A row of the log: its number, its time, its writer and its draws.
type Row = (i64, Time, Uuid, Vec<u8>);

impl Ledger {
    pub fn new(ring: &KeyRing) -> Arc<Self> {
        let mut salted = DefaultHasher::new();
        salted.write(&ring.label("rates", &[]));
        let (buckets, wanted, exchanged) =
            (<_>::default(), Notify::new(), watch::Sender::new(Ok(())));
        Arc::new(Self { salted, started: Instant::now(), buckets, wanted, exchanged })
    }

    /// Gives what is left after this call, or else how long it is until there is enough.
    pub(super) async fn draw(
        &self,
        bucket: impl Hash,
        cost: Nanos,
    ) -> Result<Result<Nanos, Nanos>, StoreError> {
        let mut hasher = self.salted.clone();
        bucket.hash(&mut hasher);
        loop {
            let draw = self.buckets.lock().draw(hasher.finish(), cost, self.now());
            match draw {
                Draw::Granted { left } => return Ok(Ok(left)),
                Draw::Refused { wait } => return Ok(Err(wait)),
                Draw::Unsure => Box::pin(self.next_exchange()).await?,
            }
        }
    }

    async fn next_exchange(&self) -> Result<(), StoreError> {
        let mut exchanged = self.exchanged.subscribe();
        self.wanted.notify_one();
        exchanged.changed().await.ok();
        exchanged.borrow().clone()
    }

    pub fn others(&self) -> usize {
        self.buckets.lock().others
    }

    pub fn set_others(&self, replicas: usize) {
        self.buckets.lock().set_others(replicas, self.now());
    }

    /// Runs for as long as the process serves. A lone one leaves the database alone.
    pub async fn share(self: Arc<Self>, store: Store, replica: Uuid) {
        let (mut seen, mut was_alone) = (0, false);
        loop {
            let is_alone = self.others() == 0;
            // What others have left in the log must count now, and not when the next one comes.
            let how = match std::mem::replace(&mut was_alone, is_alone) && is_alone {
                true => Ok(()),
                false => self.exchange(&store, replica, &mut seen).await,
            };
            self.exchanged.send_modify(|last| *last = how);
            tokio::time::sleep(GAP).await;
            tokio::time::timeout(PERIOD, self.wanted.notified()).await.ok();
        }
    }

    async fn exchange(&self, store: &Store, own: Uuid, seen: &mut i64) -> Result<(), StoreError> {
        let (untold, after) = (self.buckets.lock().untold(), *seen);
        let draws = untold.iter().flat_map(|(id, taken)| [id.to_be_bytes(), taken.to_be_bytes()]);
        let draws = Vec::from_iter(draws.flatten());
        let rows = match draws.is_empty() {
            true => store.scan(move |db| read(db, after)).await?,
            false => {
                store
                    .write(move |db| append(db, own, &draws).and_then(|()| read(db, after)))
                    .await?
            }
        };
        let (mut buckets, now, time) = (self.buckets.lock(), self.now(), Time::now());
        buckets.told(&untold);
        *seen = rows.last().map_or(after, |(seq, ..)| *seq);
        for (_, at, _, draws) in rows.iter().filter(|(_, _, replica, _)| *replica != own) {
            let age = time.since(*at).clamp(SignedDuration::ZERO, KEPT * 10).as_nanos() as Nanos;
            for [id, taken] in draws.as_chunks().0.as_chunks().0 {
                buckets.hear(BucketId::from_be_bytes(*id), Nanos::from_be_bytes(*taken), now - age);
            }
        }
        Ok(())
    }

    pub fn tidy(&self) {
        self.buckets.lock().tidy(self.now());
    }

    /// The newest row stays, so that numbering never starts again.
    pub fn prune(db: &mut Db, now: Time) -> Result<(), StoreError> {
        let sql =
            "DELETE FROM rate_draws WHERE at < ?1 AND seq < (SELECT MAX(seq) FROM rate_draws)";
        db.execute(sql, &[&now.plus(-KEPT)]).map(drop)
    }

    fn now(&self) -> Nanos {
        self.started.elapsed().as_nanos() as Nanos
    }
}

/// Going by the clock, no number is used twice even if the database has gone back.
fn append(db: &mut Db, replica: Uuid, draws: &Vec<u8>) -> Result<(), StoreError> {
    let (now, last) = (Time::now(), db.number("SELECT MAX(seq) FROM rate_draws", &[])?);
    let seq = now.0.max(last + 1);
    db.insert_all("rate_draws (seq, at, replica, draws)", &[[&seq, &now, &replica, draws]])
}

fn read(db: &mut Db, after: i64) -> Result<Vec<Row>, StoreError> {
    db.rows("SELECT seq, at, replica, draws FROM rate_draws WHERE seq > ?1 ORDER BY seq", &[&after])
}
