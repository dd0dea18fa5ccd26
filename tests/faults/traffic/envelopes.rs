//! A client that sends each envelope several times at once, and again later.

use parking_lot::Mutex;

use super::*;
use crate::faults::balancer::Attempt;

const COPIES: usize = 3;

#[derive(Default)]
pub struct Envelopes(Mutex<Vec<Sent>>);

struct Sent {
    request: Request,
    attempts: Vec<Attempt>,
}

impl Traffic for Envelopes {
    fn step(&self, balancer: &Balancer) {
        // Nothing but its nonce keeps this read from being answered twice.
        let request = delegated(balancer, "", "campaign_query", &json!({ "limit": 1 }));
        let attempts = at_once(COPIES, |_| balancer.once(&request));
        let mut history = self.0.lock();
        history.push(Sent { request, attempts });

        let Sent { request, attempts } = recent(&mut history);
        attempts.push(balancer.once(request));
        // Or else it would fill an outage with envelopes that nobody looks at.
        balancer.until_definite(|| Request::rest(&balancer.client("/readyz"), "GET", Value::Null));
    }

    fn check(&self, _: &Balancer, trail: &Trail, kills: usize, findings: &mut Findings) {
        let history = self.0.lock();
        let (mut accepted, mut replays) = (0, 0);
        for Sent { attempts, .. } in history.iter() {
            // The trail knows of some whose answer was lost.
            let passed = |attempt: &&Attempt| attempt.is_accepted() || trail.allowed(attempt) > 0;
            match Vec::from_iter(attempts.iter().filter(passed))[..] {
                [] => {}
                [_] => accepted += 1,
                [first, second, ..] => {
                    let case = format!("requests {} and {}", first.trace, second.trace);
                    findings.breach("an envelope was accepted twice", case);
                }
            }
            replays += attempts.iter().filter(|it| it.is_refused_with("already used")).count();
        }
        findings.count("envelopes sent several times, and accepted once", accepted, kills);
        findings.count("copies refused as already used", replays, kills * 2);
    }
}
