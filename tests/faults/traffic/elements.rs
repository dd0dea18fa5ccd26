//! Clients that create elements over REST. An element's name is its `Idempotency-Key`.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::*;
use crate::faults::balancer::{Call, Outcome};

pub struct Elements {
    key: String,
    creations: Mutex<Vec<(String, Call)>>,
    repeats: Mutex<Vec<(String, Call)>>,
}

impl Elements {
    pub fn new(balancer: &Balancer) -> Self {
        Self { key: Owner::new(balancer).key, creations: <_>::default(), repeats: <_>::default() }
    }

    fn create(&self, balancer: &Balancer, name: String) -> (String, Call) {
        let client = balancer.client("/api/v2/object").key(&self.key).pin(PIN);
        let client = client.with("idempotency-key", &name);
        let request = Request::rest(&client, "POST", json!({ "name": name }));
        (name, balancer.until_definite(|| request.clone()))
    }

    /// The ids of all elements, by name.
    fn stored(&self, balancer: &Balancer) -> HashMap<String, Vec<Value>> {
        let (mut stored, mut cursor) = (HashMap::<_, Vec<_>>::new(), String::new());
        loop {
            let list = balancer.client(&format!("/api/v2/object?limit=100{cursor}")).key(&self.key);
            let page = balancer.until_definite(|| Request::rest(&list, "GET", Value::Null)).data();
            for element in page["data"].as_array().unwrap() {
                stored.entry(text(&element["name"])).or_default().push(element["id"].clone());
            }
            if page["has_more"] == false {
                return stored;
            }
            cursor = format!("&cursor={}", text(&page["next_cursor"]));
        }
    }
}

impl Traffic for Elements {
    fn clients(&self) -> usize {
        2
    }

    fn step(&self, balancer: &Balancer) {
        let creation = self.create(balancer, unique());
        self.creations.lock().push(creation);
        if rand::random_ratio(1, 3) {
            let name = recent(&mut self.creations.lock()).0.clone();
            let repeat = self.create(balancer, name);
            self.repeats.lock().push(repeat);
        }
    }

    fn check(&self, balancer: &Balancer, trail: &Trail, kills: usize, findings: &mut Findings) {
        let (creations, repeats) = (self.creations.lock(), self.repeats.lock());
        let stored = self.stored(balancer);
        for (name, call) in creations.iter().chain(repeats.iter()) {
            trail.check_write(call, findings);
            let kind = match (call.last.answer(), stored.get(name).map(Vec::as_slice)) {
                (Some(answer), Some([id])) if answer["id"] == *id => continue,
                (None, _) => "a good element was refused",
                (_, Some([_, _, ..])) => "an element was created twice",
                _ => "an acknowledged element was lost",
            };
            findings.breach(kind, call.last.summary());
        }

        // If the first answer is a replay, the write was applied by an attempt that got none.
        let is_replay =
            |call: &&Call| matches!(call.last.outcome, Outcome::Accepted { is_replay: true, .. });
        let unseen = Vec::from_iter(creations.iter().map(|(_, call)| call).filter(is_replay));
        for call in &unseen {
            if call.unknown.iter().all(|attempt| trail.allowed(attempt) == 0) {
                findings.breach("an applied write has no audit record", call.last.summary());
            }
        }
        findings.count("elements acknowledged", creations.len(), kills * 4);
        findings.count("elements repeated after their answer", repeats.len(), kills);
        findings.count("elements applied whose first answer was lost", unseen.len(), 0);
    }
}
