//! Nonces, each spent once.
//!
//! The database holds an append-only log, and each process holds an index of it. To spend, a
//! process takes the write lock, reads what others appended, decides, and appends. That is as safe
//! as a unique index on disk, and writes one page for a group of calls instead of one for each.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::{Delegation, Tenant, envelope::Fault};
use crate::{
    clock::{SignedDuration, Time},
    refusal::{Kind, Refusal},
    store::{Db, Store, StoreError},
};

/// Covers a claim's wait in the queue, and small differences between clocks.
const MARGIN: SignedDuration = SignedDuration::from_mins(1);
const QUEUE: usize = 4096;
/// How often a group gives way to calls that may join it.
const GATHERINGS: usize = 4;

type Tag = [u8; 16];

pub struct Nonces {
    claims: mpsc::Sender<(Claim, oneshot::Sender<Result<(), Refusal>>)>,
    index: Arc<Mutex<Index>>,
}

struct Claim {
    tag: Tag,
    host: Uuid,
    keep_until: Time,
    quota: usize,
}

/// One row of the log.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    keep_until: Time,
    host: Uuid,
    tags: Vec<u8>,
}

#[derive(Default)]
struct Index {
    /// The last row that is known to be committed, and is held here.
    seen: i64,
    spent: HashMap<Tag, Time>,
    live_by_host: HashMap<Uuid, usize>,
    by_age: BinaryHeap<Reverse<Batch>>,
}

impl Nonces {
    pub fn start(store: &Store) -> Self {
        let (claims, mut waiting) = mpsc::channel(QUEUE);
        let nonces = Self { claims, index: Arc::default() };
        let (store, index) = (store.clone(), nonces.index.clone());
        tokio::spawn(async move {
            let mut group = Vec::new();
            while waiting.recv_many(&mut group, QUEUE).await > 0 {
                gather(&mut waiting, &mut group).await;
                let (claims, replies): (Vec<_>, Vec<_>) = group.drain(..).unzip();
                let verdicts = commit(&store, &index, claims).await;
                let verdicts = verdicts.unwrap_or_else(|error| vec![Err(error); replies.len()]);
                replies
                    .into_iter()
                    .zip(verdicts)
                    .for_each(|(reply, verdict)| drop(reply.send(verdict)));
            }
        });
        nonces
    }

    /// A quick look that can only say yes for sure. [`Self::spend`] has the last word.
    pub fn is_known_spent(&self, tenant: &Tenant, delegation: &Delegation) -> bool {
        let tag = tag(tenant, delegation);
        self.index.lock().spent.get(&tag).is_some_and(|until| Time::now() < *until)
    }

    /// Returns once the nonce is on disk. `quota` is how many one Host may have alive.
    pub async fn spend(
        &self,
        tenant: &Tenant,
        delegation: &Delegation,
        quota: usize,
    ) -> Result<(), Refusal> {
        let keep_until = delegation.envelope.remember_until(Time::now()).plus(MARGIN);
        let claim =
            Claim { tag: tag(tenant, delegation), host: delegation.host.id, keep_until, quota };
        let (reply, verdict) = oneshot::channel();
        self.claims.try_send((claim, reply)).map_err(|_| StoreError::Busy)?;
        verdict.await.map_err(Refusal::internal)?
    }

    /// A restore leaves a log as it is, so that what was spent since the backup stays spent.
    pub fn table_to_keep(db: &mut Db) -> Result<Option<&'static str>, StoreError> {
        Ok(db.row::<i64>("SELECT seq FROM nonces LIMIT 1", &[])?.map(|_| "nonces"))
    }

    /// The newest row stays, so that numbering never starts again.
    pub fn prune(db: &mut Db, now: Time) -> Result<(), StoreError> {
        let sql =
            "DELETE FROM nonces WHERE keep_until < ?1 AND seq < (SELECT MAX(seq) FROM nonces)";
        db.execute(sql, &[&now]).map(drop)
    }
}

fn tag(tenant: &Tenant, delegation: &Delegation) -> Tag {
    let (workload, nonce) = delegation.envelope.nonce();
    let digest = [tenant.as_str(), ":", workload, ":", nonce]
        .iter()
        .fold(Sha256::new(), Sha256::chain_update);
    digest.finalize().first_chunk().copied().unwrap_or_default()
}

/// A sync costs as much CPU as several calls, so those that have arrived get to join the group.
async fn gather<T>(waiting: &mut mpsc::Receiver<T>, group: &mut Vec<T>) {
    for _ in 0..GATHERINGS {
        tokio::task::yield_now().await;
        if waiting.is_empty() {
            break;
        }
        waiting.recv_many(group, QUEUE).await;
    }
}

/// The index learns of new rows only once they are committed, and one group runs at a time.
async fn commit(
    store: &Store,
    index: &Arc<Mutex<Index>>,
    claims: Vec<Claim>,
) -> Result<Vec<Result<(), Refusal>>, Refusal> {
    let shared = index.clone();
    let (verdicts, appended) = store
        .write(move |db| {
            let (now, seen) = (Time::now(), shared.lock().seen);
            let sql =
                "SELECT seq, keep_until, host, digests FROM nonces WHERE seq > ?1 ORDER BY seq";
            let missed = db.rows(sql, &[&seen])?;
            let mut index = shared.lock();
            for (seq, keep_until, host, tags) in missed {
                index.add(seq, Batch { keep_until, host, tags });
            }
            index.forget_before(now);
            let (verdicts, batches) = index.decide(&claims);
            // Going by the clock, no number is used twice even if the database has gone back.
            let appended: Vec<_> = (now.0.max(index.seen + 1)..).zip(batches).collect();
            drop(index);
            for (seq, Batch { keep_until, host, tags }) in &appended {
                let sql =
                    "INSERT INTO nonces (seq, keep_until, host, digests) VALUES (?1, ?2, ?3, ?4)";
                db.execute(sql, &[seq, keep_until, host, tags])?;
            }
            Ok::<_, Refusal>((verdicts, appended))
        })
        .await?;
    let mut index = index.lock();
    appended.into_iter().for_each(|(seq, batch)| index.add(seq, batch));
    Ok(verdicts)
}

impl Index {
    fn decide(&self, claims: &[Claim]) -> (Vec<Result<(), Refusal>>, Vec<Batch>) {
        let mut batches = BTreeMap::<Uuid, Batch>::new();
        let mut taken = std::collections::HashSet::with_capacity(claims.len());
        let verdict = |&Claim { tag, host, keep_until, quota }: &Claim| {
            if self.spent.contains_key(&tag) || taken.contains(&tag) {
                return Err(Fault::Replayed.into());
            }
            let batch = batches.entry(host).or_insert_with(|| Batch { host, ..Batch::default() });
            if self.live_by_host.get(&host).unwrap_or(&0) + batch.tags().len() >= quota {
                let message = format!(
                    "This Host has reached its limit of {quota} live nonces (`nonces_per_host`)."
                );
                return Err(Kind::RateLimited.because(message).retry_in(60).by("nonces_per_host"));
            }
            taken.insert(tag);
            batch.tags.extend(tag);
            batch.keep_until = batch.keep_until.max(keep_until);
            Ok(())
        };
        let verdicts = claims.iter().map(verdict).collect();
        (verdicts, batches.into_values().filter(|batch| !batch.tags.is_empty()).collect())
    }

    fn add(&mut self, seq: i64, batch: Batch) {
        self.seen = seq;
        self.spent.extend(batch.tags().iter().map(|tag| (*tag, batch.keep_until)));
        *self.live_by_host.entry(batch.host).or_default() += batch.tags().len();
        self.by_age.push(Reverse(batch));
    }

    fn forget_before(&mut self, now: Time) {
        while self.by_age.peek().is_some_and(|Reverse(oldest)| oldest.keep_until < now) {
            let Reverse(batch) = self.by_age.pop().unwrap_or_default();
            for tag in batch.tags() {
                // A later row may hold the same nonce, spent again after this one ran out.
                if self.spent.get(tag).is_some_and(|until| *until < now) {
                    self.spent.remove(tag);
                }
            }
            self.live_by_host.entry(batch.host).and_modify(|live| *live -= batch.tags().len());
        }
    }
}

impl Batch {
    fn tags(&self) -> &[Tag] {
        self.tags.as_chunks().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nonce_and_its_share_of_the_quota_are_freed_only_when_it_runs_out() {
        let claim =
            |tag| Claim { tag: [tag; 16], host: Uuid::nil(), keep_until: Time(100), quota: 1 };
        let mut index = Index::default();
        let batch = index.decide(&[claim(1)]).1.remove(0);
        index.add(1, batch);
        let kinds = |index: &Index, tag| {
            index.decide(&[claim(tag)]).0.remove(0).map_err(|refusal| refusal.kind())
        };

        index.forget_before(Time(100));
        assert_eq!(
            (kinds(&index, 1), kinds(&index, 2)),
            (Err(Kind::Unauthenticated), Err(Kind::RateLimited))
        );
        index.forget_before(Time(101));
        assert_eq!((kinds(&index, 1), kinds(&index, 2)), (Ok(()), Ok(())));
    }
}
