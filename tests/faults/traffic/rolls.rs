//! Clients that race to roll in one campaign, each roll with a revision and an idempotency key.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::*;
use crate::faults::balancer::Call;

const FIRST_REVISION: u64 = 2;

pub struct Rolls {
    campaign: String,
    /// The arguments of each roll, and how it went.
    rolls: Mutex<Vec<(Value, Call)>>,
    /// The answer that was acknowledged, and how a later repeat went.
    repeats: Mutex<Vec<(String, Call)>>,
}

impl Rolls {
    pub fn new(balancer: &Balancer) -> Self {
        Self { campaign: new_campaign(balancer), rolls: <_>::default(), repeats: <_>::default() }
    }

    fn call(&self, balancer: &Balancer, tool: &str, arguments: &Value) -> Call {
        balancer.until_definite(|| delegated(balancer, &self.campaign, tool, arguments))
    }

    fn read(&self, balancer: &Balancer) -> Value {
        let query = json!({ "view": "get", "payload": { "campaign_id": self.campaign } });
        self.call(balancer, "campaign_query", &query).data()["result"].take()
    }
}

impl Traffic for Rolls {
    fn clients(&self) -> usize {
        2
    }

    fn step(&self, balancer: &Balancer) {
        let roll = json!({
            "campaign_id": self.campaign, "expression": "1d1000", "idempotency_key": unique(),
            "expected_campaign_revision": self.read(balancer)["revision"],
        });
        let call = self.call(balancer, "dnd_dice_roll", &roll);
        let mut rolls = self.rolls.lock();
        rolls.push((roll, call));

        let (roll, earlier) = recent(&mut rolls);
        if let Some(answer) = earlier.last.answer().map(|answer| answer.to_string()) {
            let roll = roll.clone();
            drop(rolls);
            let repeat = self.call(balancer, "dnd_dice_roll", &roll);
            self.repeats.lock().push((answer, repeat));
        }
    }

    fn check(&self, balancer: &Balancer, trail: &Trail, kills: usize, findings: &mut Findings) {
        let (rolls, repeats) = (self.rolls.lock(), self.repeats.lock());
        let mut revisions = BTreeSet::new();
        for (roll, call) in rolls.iter() {
            trail.check_write(call, findings);
            let Some(answer) = call.last.answer() else {
                if !call.last.is_refused_with("Stale revision") {
                    findings.breach("a good roll was refused", call.last.summary());
                }
                continue;
            };
            let revision = answer["campaign_revision"].as_u64().unwrap();
            if roll["expected_campaign_revision"] != revision - 1 {
                findings.breach("a roll was applied to another revision", call.last.summary());
            }
            if !revisions.insert(revision) {
                findings.breach("an acknowledged roll was lost", format!("two made {revision}"));
            }
        }

        // Every roll was retried until it was definite, so each revision has its own answer.
        let campaign = self.read(balancer);
        let stored =
            BTreeSet::from_iter(FIRST_REVISION + 1..=campaign["revision"].as_u64().unwrap());
        for revision in revisions.difference(&stored) {
            findings.breach("an acknowledged roll was lost", format!("revision {revision}"));
        }
        for revision in stored.difference(&revisions) {
            let case = format!("revision {revision}");
            findings.breach("a roll was applied twice, or in spite of its refusal", case);
        }
        let draws = &campaign["state"]["random_stream"]["position"];
        if *draws != stored.len() {
            let case = format!("{draws} draws for {} rolls", stored.len());
            findings.breach("the dice and the revision have parted", case);
        }

        for (answer, repeat) in repeats.iter() {
            trail.check_write(repeat, findings);
            if repeat.last.answer() != Some(serde_json::from_str(answer).unwrap()) {
                findings.breach("a repeated roll got another answer", repeat.last.summary());
            }
        }
        let was_applied_unseen = |(_, call): &&(Value, Call)| {
            call.unknown.iter().any(|attempt| trail.allowed(attempt) > 0)
        };
        findings.count("rolls acknowledged", revisions.len(), kills);
        findings.count("rolls refused as stale", rolls.len() - revisions.len(), 1);
        findings.count("rolls repeated after their answer", repeats.len(), kills);
        let unseen = rolls.iter().filter(was_applied_unseen).count();
        findings.count("rolls applied whose first answer was lost", unseen, 0);
    }
}
