//! The faults, in an order that the seed fixes.

use std::{collections::BTreeMap, sync::atomic::Ordering::Relaxed, thread, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use super::{
    balancer::Balancer,
    database::{Postgres, Shutdown},
    findings::Findings,
    relay::{Loss, Relay},
};
use crate::support::eventually;

/// Between two faults, so that a slow machine sees as much traffic as a quick one.
const ANSWERS_BETWEEN: std::ops::Range<usize> = 100..200;
/// And so that a quick one leaves time for revocations, which wait for the clock.
const TIME_BETWEEN: Duration = Duration::from_millis(500);
/// Words that the commits of each kind of client carry.
const MARKERS: [&str; 5] =
    ["dnd_dice_roll", "create_element", "module_draft", "revoke_key", "locked_until"];

#[derive(Clone, Copy)]
enum Outage {
    Restart(Shutdown),
    Cut,
    CutAtCommit(Loss),
    Silence,
}

const OUTAGES: [(&str, Outage); 6] = [
    ("database restarts, fast", Outage::Restart(Shutdown::Fast)),
    ("database restarts, immediate", Outage::Restart(Shutdown::Immediate)),
    ("cuts of all connections", Outage::Cut),
    ("cuts just before a COMMIT", Outage::CutAtCommit(Loss::Request)),
    ("cuts just after a COMMIT", Outage::CutAtCommit(Loss::Answer)),
    ("silences", Outage::Silence),
];

pub struct Havoc<'a> {
    balancer: &'a Balancer<'a>,
    database: Option<(&'a mut Postgres, &'a Relay)>,
    random: StdRng,
    /// Each outage has its turn before any has another.
    deck: Vec<(&'static str, Outage)>,
    outages: BTreeMap<&'static str, usize>,
    kills: usize,
}

impl<'a> Havoc<'a> {
    pub fn new(
        balancer: &'a Balancer<'a>,
        database: Option<(&'a mut Postgres, &'a Relay)>,
        seed: u64,
    ) -> Self {
        let random = StdRng::seed_from_u64(seed);
        Self { balancer, database, random, deck: Vec::new(), outages: BTreeMap::new(), kills: 0 }
    }

    /// However short a run is, it has every kind of outage.
    pub fn has_done(&self, kills: usize) -> bool {
        self.kills >= kills && (self.database.is_none() || self.outages.len() == OUTAGES.len())
    }

    /// One kill, after an outage of the database if that is a server.
    pub fn strike(&mut self) {
        if self.database.is_some() {
            self.let_traffic_pass();
            self.cause_outage();
        }
        self.let_traffic_pass();
        self.kill();
    }

    /// Fails if service does not come back by itself.
    pub fn let_traffic_pass(&mut self) {
        let answered = || self.balancer.answered.load(Relaxed);
        let enough = answered() + self.random.random_range(ANSWERS_BETWEEN);
        thread::sleep(TIME_BETWEEN);
        eventually("calls are answered again", || (answered() >= enough).then_some(()));
    }

    pub fn report(&self, findings: &mut Findings) {
        findings.count("kills", self.kills, 1);
        self.outages.iter().for_each(|(name, count)| findings.count(name, *count, 1));
    }

    /// Now and then all replicas die together, so that nothing survives in any memory.
    fn kill(&mut self) {
        let all = &self.balancer.cluster.replicas[..];
        let one = self.random.random_range(0..all.len());
        let victims = if self.random.random_ratio(1, 5) { all } else { &all[one..=one] };
        victims.iter().for_each(|victim| victim.kill());
        self.kills += victims.len();
        thread::sleep(Duration::from_millis(self.random.random_range(0..300)));
        victims.iter().for_each(|victim| victim.start());
    }

    fn cause_outage(&mut self) {
        if self.deck.is_empty() {
            self.deck = OUTAGES.into();
            self.deck.shuffle(&mut self.random);
        }
        let ((name, outage), (postgres, relay)) =
            self.deck.pop().zip(self.database.as_mut()).unwrap();
        let mut times = 1;
        match outage {
            Outage::Restart(how) => {
                postgres.stop(how);
                thread::sleep(Duration::from_millis(self.random.random_range(0..1000)));
                postgres.start(&[]);
            }
            Outage::Cut => relay.cut_all(),
            Outage::CutAtCommit(loss) => {
                times = MARKERS.len();
                for marker in MARKERS {
                    relay.cut_at_commit(marker, loss);
                    eventually(&format!("a commit with `{marker}` is cut"), || {
                        relay.has_cut_at_commit().then_some(())
                    });
                }
            }
            // Some are so long that the gateway gives its connections up.
            Outage::Silence => {
                relay.set_silent(true);
                thread::sleep(Duration::from_millis(self.random.random_range(500..8000)));
                relay.set_silent(false);
            }
        }
        *self.outages.entry(name).or_default() += times;
    }
}
