//! One gateway whose database a test takes away, and what is expected of it meanwhile.

use std::time::{Duration, Instant};

use super::{cluster::home_on, database::Postgres, relay::Relay};
use crate::support::*;

/// Three times what is promised, and far from a call's deadline of 60 seconds.
const QUICKLY: Duration = Duration::from_secs(15);

/// The gateway is the first to be dropped.
pub struct Rig {
    pub gateway: Gateway,
    pub world: World,
    pub table: Table,
    pub relay: Relay,
    pub postgres: Postgres,
}

impl Rig {
    pub fn new() -> Self {
        let postgres = Postgres::new();
        let relay = Relay::to(&postgres);
        let gateway = Gateway::on(home_on(Some(relay.url())));
        Self { world: World::new(&gateway), table: Table::new(&gateway), gateway, relay, postgres }
    }
}

/// Over REST, with the name as its `Idempotency-Key`.
pub fn create(owner: &Client, name: &str) -> Reply {
    owner.api().with("idempotency-key", name).post("/object", json!({ "name": name }))
}

/// The names of all that [`create`] has made, sorted.
#[track_caller]
pub fn created(owner: &Client) -> Vec<String> {
    let mut names = each(&owner.api().get("/object?limit=1000").ok()["data"], "name");
    names.sort();
    names
}

#[track_caller]
pub fn until_readyz_is(status: u16, client: &Client) {
    let has_it = || (client.at("/readyz").get("").status == status).then_some(());
    eventually(&format!("/readyz is {status}"), has_it);
}

/// As REST says it, or as `dnd` does.
#[track_caller]
pub fn assert_retryable(reply: &Reply) {
    if reply.json["jsonrpc"].is_null() {
        assert_eq!(reply.error(), (503, json!("server_busy")), "{}", reply.text);
        assert!(reply.header("retry-after").parse::<u32>().is_ok(), "{:?}", reply.headers);
    } else {
        assert_eq!(reply.tool_error(), ("unavailable", true));
    }
}

#[track_caller]
pub fn quickly<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let (start, done) = (Instant::now(), work());
    let took = start.elapsed();
    println!("{what} took {took:.1?}");
    assert!(took < QUICKLY, "{what} took {took:?}");
    done
}
