//! The counters behind every rate limit. Each holds a minute, refills evenly, and can be overdrawn
//! by what other replicas allowed.

use std::collections::HashMap;

/// A digest of the limit and of whom it counts. It is the same in every replica.
pub type BucketId = u64;
/// Since this process started.
pub type Nanos = i64;

pub const MINUTE: Nanos = 60_000_000_000;

#[derive(Default)]
pub struct Buckets {
    all: HashMap<BucketId, Bucket>,
    pub others: usize,
}

struct Bucket {
    full_at: Nanos,
    /// What was taken here, and other replicas have not been told of.
    untold: Nanos,
}

#[derive(Debug, PartialEq)]
pub enum Draw {
    Granted {
        left: Nanos,
    },
    Refused {
        wait: Nanos,
    },
    /// If each other replica has taken as much since they last spoke, there is nothing left.
    Unsure,
}

impl Buckets {
    pub fn draw(&mut self, id: BucketId, cost: Nanos, now: Nanos) -> Draw {
        let bucket = self.all.entry(id).or_insert(Bucket { full_at: now, untold: 0 });
        let left = MINUTE - (bucket.full_at.max(now) - now).saturating_add(cost);
        if left < 0 {
            return Draw::Refused { wait: -left };
        }
        if bucket.untold.saturating_mul(self.others as i64) > left {
            return Draw::Unsure;
        }
        *bucket =
            Bucket { full_at: now + MINUTE - left, untold: bucket.untold.saturating_add(cost) };
        Draw::Granted { left }
    }

    /// The first to join is told of no more than has yet to be refilled.
    pub fn set_others(&mut self, others: usize, now: Nanos) {
        if self.others == 0 && others > 0 {
            self.all.values_mut().for_each(|it| it.untold = it.untold.min(it.full_at - now).max(0));
        }
        self.others = others;
    }

    pub fn untold(&self) -> Vec<(BucketId, Nanos)> {
        let all = self.all.iter().map(|(id, bucket)| (*id, bucket.untold));
        all.filter(|(_, untold)| *untold > 0).collect()
    }

    pub fn told(&mut self, draws: &[(BucketId, Nanos)]) {
        for (id, taken) in draws {
            self.all.entry(*id).and_modify(|it| it.untold = (it.untold - taken).max(0));
        }
    }

    /// Counts what another replica had allowed by the time `at`.
    pub fn hear(&mut self, id: BucketId, taken: Nanos, at: Nanos) {
        let bucket = self.all.entry(id).or_insert(Bucket { full_at: at, untold: 0 });
        bucket.full_at = bucket.full_at.max(at).saturating_add(taken);
    }

    /// Drops the buckets that have filled up again.
    pub fn tidy(&mut self, now: Nanos) {
        self.all.retain(|_, bucket| bucket.full_at > now);
        self.all.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const LIMIT: i64 = 60;
    const COST: Nanos = MINUTE / LIMIT;

    /// Replicas, and the log through which they speak.
    struct Fleet {
        replicas: Vec<(Buckets, usize)>,
        log: Vec<(usize, Nanos, Nanos)>,
    }

    impl Fleet {
        fn exchange(&mut self, who: usize, now: Nanos) {
            let (buckets, seen) = &mut self.replicas[who];
            let untold = buckets.untold();
            self.log.extend(untold.iter().map(|(_, taken)| (who, *taken, now)));
            buckets.told(&untold);
            let news = self.log[*seen..].iter().filter(|(from, ..)| *from != who);
            news.for_each(|(_, taken, at)| buckets.hear(0, *taken, *at));
            *seen = self.log.len();
        }

        fn grants(&mut self, who: usize, now: Nanos) -> bool {
            loop {
                match self.replicas[who].0.draw(0, COST, now) {
                    Draw::Unsure => self.exchange(who, now),
                    draw => return matches!(draw, Draw::Granted { .. }),
                }
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..<_>::default() })]

        #[test]
        fn a_burst_gets_the_limit_and_less_than_twice_that_and_pays_the_excess_back(
            size in 1..6_usize,
            runs in prop::collection::vec((0..60_usize, 1..80_i64), 1..20),
        ) {
            let replicas = Vec::from_iter((0..size).map(|_| (Buckets::default(), 0)));
            let mut fleet = Fleet { replicas, log: Vec::new() };
            fleet.replicas.iter_mut().for_each(|(buckets, _)| buckets.set_others(size - 1, 0));
            let calls = runs.iter().flat_map(|(who, run)| (0..*run).map(move |_| who % size));
            let granted = Vec::from_iter(calls.map(|who| fleet.grants(who, 0)));
            let total = granted.iter().filter(|it| **it).count() as i64;
            prop_assert!(granted.iter().take(LIMIT as usize).all(|it| *it));
            prop_assert!(total < 2 * LIMIT - LIMIT / size as i64 + size as i64, "{total}");

            (0..2 * size).for_each(|who| fleet.exchange(who % size, 0));
            let paid_back = (total - LIMIT + 1).max(0) * COST;
            prop_assert!(paid_back == 0 || !fleet.grants(0, paid_back - 1));
            prop_assert!(fleet.grants(0, paid_back));
        }
    }
}
