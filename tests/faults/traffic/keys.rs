//! A client that makes keys, uses them, and revokes them while they are in use.

use std::{
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::*;
use crate::faults::balancer::{Attempt, Call, Outcome};

/// So many in a row very likely reach every replica.
const USES: usize = 4;
/// In turn: whether a key is made through the API, and whether it is revoked through it.
const WAYS: [(bool, bool); 4] = [(true, true), (true, false), (true, true), (false, false)];

pub struct Keys {
    owner: Owner,
    lives: Mutex<Vec<Life>>,
}

struct Life {
    id: String,
    any_use: Request,
    uses: Vec<Attempt>,
    /// `None` where a command did it.
    creation: Option<Call>,
    revocation: Option<Call>,
    /// From before the revocation was first sent, until it was acknowledged.
    revoking: std::ops::Range<Instant>,
}

impl Keys {
    pub fn new(balancer: &Balancer) -> Self {
        Self { owner: Owner::new(balancer), lives: <_>::default() }
    }

    fn manage(&self, balancer: &Balancer, verb: &'static str, rest: &str, body: Value) -> Call {
        let Owner { token, world, .. } = &self.owner;
        let keys = balancer.client(&format!("/api/v2/account/worlds/{world}/keys{rest}"));
        let request = Request::rest(&keys.bearer(token), verb, body);
        balancer.until_definite(|| request.clone())
    }

    /// A world's key through the API, or a service key by command.
    fn make(&self, balancer: &Balancer, by_api: bool) -> (String, Request, Option<Call>) {
        if by_api {
            let creation = self.manage(balancer, "POST", "", json!({}));
            let made = creation.data();
            let client = balancer.client("/api/v2/world").key(&text(&made["key"]));
            return (text(&made["id"]), Request::rest(&client, "GET", Value::Null), Some(creation));
        }
        let made = balancer.command(|| "key create --service dnd --principal user:ada".into());
        let client = balancer.client("/dnd/mcp").key(&text(&made["key"]));
        let query = json!({ "name": "campaign_query", "arguments": {} });
        (text(&made["id"]), Request::mcp(&client, "tools/call", query), None)
    }

    fn revoke(&self, balancer: &Balancer, id: &str, by_api: bool) -> Option<Call> {
        if !by_api {
            balancer.command(|| format!("key revoke {id}"));
            return None;
        }
        let revocation = self.manage(balancer, "DELETE", &format!("/{id}"), Value::Null);
        assert!(revocation.last.is_accepted(), "{}", revocation.last.summary());
        Some(revocation)
    }
}

impl Traffic for Keys {
    fn step(&self, balancer: &Balancer) {
        let (made_by_api, revoked_by_api) = WAYS[self.lives.lock().len() % WAYS.len()];
        let (id, any_use, creation) = self.make(balancer, made_by_api);
        let use_it = |_| balancer.once(&any_use);
        let mut uses = Vec::from_iter((0..USES).map(use_it));

        let begun = Instant::now();
        let (revocation, acknowledged) = thread::scope(|scope| {
            let revoker = scope.spawn(|| {
                let revoked = (self.revoke(balancer, &id, revoked_by_api), Instant::now());
                (revoked, at_once(USES, use_it))
            });
            // Keeps the key in every replica's cache until the last moment.
            while !revoker.is_finished() {
                uses.push(balancer.once(&any_use));
                thread::sleep(Duration::from_millis(20));
            }
            let (revoked, right_after) = revoker.join().unwrap();
            uses.extend(right_after);
            revoked
        });
        let mut lives = self.lives.lock();
        lives.push(Life { id, any_use, uses, creation, revocation, revoking: begun..acknowledged });

        let earlier = rand::random_range(0..lives.len());
        let Life { any_use, uses, .. } = &mut lives[earlier];
        uses.push(balancer.once(any_use));
    }

    /// A revocation that a later fault undid shows here.
    fn finish(&self, balancer: &Balancer) {
        for Life { any_use, uses, .. } in self.lives.lock().iter_mut() {
            uses.push(balancer.until_definite(|| any_use.clone()).last);
        }
    }

    fn check(&self, _: &Balancer, trail: &Trail, kills: usize, findings: &mut Findings) {
        let lives = self.lives.lock();
        let (mut honoured, mut refused) = (0, 0);
        for Life { id, uses, creation, revocation, revoking, .. } in lives.iter() {
            for (call, command) in [(creation, "key create"), (revocation, "key revoke")] {
                match call {
                    Some(call) => trail.check_write(call, findings),
                    None if trail.allowed_about(command, id) > 0 => {}
                    None => findings.breach("a command has no record", format!("{command} {id}")),
                }
            }
            for attempt in uses {
                let (is_early, is_late) =
                    (attempt.sent < revoking.start, attempt.sent > revoking.end);
                match attempt.outcome {
                    Outcome::Accepted { .. } if is_late => {
                        let case = format!("{id}, {:?} later", attempt.sent - revoking.end);
                        findings.breach("a key was honoured after its revocation", case);
                    }
                    Outcome::Refused(_) if is_early => {
                        findings.breach("a new key was refused", attempt.summary());
                    }
                    Outcome::Accepted { .. } => honoured += 1,
                    Outcome::Refused(_) if is_late => refused += 1,
                    _ => {}
                }
            }
        }
        let by_api = lives.iter().filter(|life| life.revocation.is_some()).count();
        findings.count("keys revoked through the API", by_api, kills.div_ceil(10));
        findings.count("keys revoked by command", lives.len() - by_api, kills.div_ceil(10));
        findings.count("uses honoured before a revocation", honoured, kills);
        findings.count("uses refused after a revocation", refused, kills);
    }
}
