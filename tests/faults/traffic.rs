//! The kinds of client. Each keeps a history of what it saw, and has the check that reads it.

mod elements;
mod envelopes;
mod keys;
mod pins;
mod rolls;
mod tasks;

use super::{
    balancer::{Balancer, Request},
    findings::Findings,
    trail::Trail,
};
use crate::support::*;

pub trait Traffic: Sync {
    /// How many take steps at once.
    fn clients(&self) -> usize {
        1
    }

    fn step(&self, balancer: &Balancer);

    /// Sees to what is still open once the faults are over.
    fn finish(&self, _: &Balancer) {}

    /// How much traffic counts as enough grows with `kills`.
    fn check(&self, balancer: &Balancer, trail: &Trail, kills: usize, findings: &mut Findings);
}

pub fn mix(balancer: &Balancer) -> Vec<Box<dyn Traffic>> {
    vec![
        Box::new(rolls::Rolls::new(balancer)),
        Box::new(elements::Elements::new(balancer)),
        Box::new(envelopes::Envelopes::default()),
        Box::new(keys::Keys::new(balancer)),
        Box::new(pins::Pins::default()),
        Box::new(tasks::Tasks::default()),
    ]
}

/// A call of a tool by the DM, with a fresh envelope.
fn delegated(balancer: &Balancer, campaign: &str, tool: &str, arguments: &Value) -> Request {
    let envelope = balancer.cluster.host.v2(DM, campaign, tool, json!({}));
    let meta = json!({ "sagasmith_auth_context": envelope });
    let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
    Request::mcp(&balancer.client("/dnd/mcp"), "tools/call", params)
}

fn new_campaign(balancer: &Balancer) -> String {
    let new = json!({ "name": unique(), "idempotency_key": unique() });
    text(&balancer.until_definite(|| delegated(balancer, "", "campaign_create", &new)).data()["id"])
}

/// A new account with a world, whose PIN is [`PIN`].
struct Owner {
    token: String,
    world: String,
    key: String,
}

impl Owner {
    fn new(balancer: &Balancer) -> Self {
        let token = text(&balancer.command(|| format!("account create {}", unique()))["token"]);
        let worlds = balancer.client("/api/v2/account/worlds").bearer(&token);
        let new = Request::rest(&worlds, "POST", json!({ "name": "Tidewater", "pin": PIN }));
        let world = balancer.until_definite(|| new.clone()).data();
        Self { token, world: text(&world["id"]), key: text(&world["key"]) }
    }
}

/// One of the newest, since those are the ones that the last fault may have harmed.
fn recent<T>(history: &mut [T]) -> &mut T {
    let end = history.len();
    &mut history[rand::random_range(end.saturating_sub(20)..end)]
}
