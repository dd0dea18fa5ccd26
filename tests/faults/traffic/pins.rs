//! A client that guesses at one account's PIN after another, on several threads.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::*;
use crate::faults::balancer::Attempt;

const ALLOWED: usize = 10;
const THREADS: usize = 4;
const GUESSES_EACH: usize = 4;
/// Well within a first lock's 15 minutes.
const STILL_LOCKED: Duration = Duration::from_secs(600);
const WRONG: &str = "Incorrect PIN.";
const LOCKED: &str = "Too many failed PIN attempts.";

#[derive(Default)]
pub struct Pins(Mutex<Vec<Siege>>);

struct Siege {
    key: String,
    begun: Instant,
    /// The definite answer to each different wrong PIN.
    guesses: Vec<Attempt>,
    /// Tries of the right PIN, after the guesses.
    afterwards: Vec<Attempt>,
}

fn try_pin(balancer: &Balancer, key: &str, pin: &str) -> Attempt {
    let client = balancer.client("/api/v2/me").key(key).pin(pin);
    balancer.until_definite(|| Request::rest(&client, "GET", Value::Null)).last
}

impl Traffic for Pins {
    fn step(&self, balancer: &Balancer) {
        let (key, begun) = (Owner::new(balancer).key, Instant::now());
        // A replica remembers the right PIN, and must forget it when another replica locks.
        for attempt in at_once(THREADS, |_| try_pin(balancer, &key, PIN)) {
            assert!(attempt.is_accepted(), "{}", attempt.summary());
        }
        let guesses = at_once(THREADS, |thread| {
            let pins = (0..GUESSES_EACH).map(|turn| 1000 + turn * THREADS + thread);
            Vec::from_iter(pins.map(|pin| try_pin(balancer, &key, &pin.to_string())))
        });
        let guesses = guesses.into_iter().flatten().collect();
        let afterwards = at_once(THREADS, |_| try_pin(balancer, &key, PIN));
        self.0.lock().push(Siege { key, begun, guesses, afterwards });
    }

    /// A lock that a later fault undid shows here.
    fn finish(&self, balancer: &Balancer) {
        for siege in self.0.lock().iter_mut().filter(|it| it.begun.elapsed() < STILL_LOCKED) {
            siege.afterwards.push(try_pin(balancer, &siege.key, PIN));
        }
    }

    fn check(&self, _: &Balancer, _: &Trail, kills: usize, findings: &mut Findings) {
        let (mut locks, mut all_judged) = (0, 0);
        for Siege { guesses, afterwards, .. } in self.0.lock().iter() {
            let judged = guesses.iter().filter(|guess| guess.is_refused_with(WRONG)).count();
            if judged > ALLOWED {
                findings.breach("more than ten PINs were judged", format!("{judged} were"));
            }
            let is_odd = |it: &&Attempt| !it.is_refused_with(WRONG) && !it.is_refused_with(LOCKED);
            for guess in guesses.iter().filter(is_odd) {
                findings.breach("a wrong PIN was not refused as one", guess.summary());
            }
            match afterwards.iter().find(|attempt| !attempt.is_refused_with(LOCKED)) {
                Some(attempt) => findings.breach("a lock did not hold", attempt.summary()),
                None => locks += 1,
            }
            all_judged += judged;
        }
        findings.count("wrong PINs judged", all_judged, kills);
        findings.count("locks", locks, kills.div_ceil(5));
    }
}
