//! An input is a letter that picks a kind of cursor, and then text.
//!
//! A sealed cursor cannot be guessed, so there the text is also laid over a genuine one.

#![no_main]

use std::sync::{Arc, LazyLock};

use loregate::{
    gate::{Arrival, Endpoint},
    identity::{Bound, Presented, Tenant},
    keyring::{KeyRing, folder},
    mcp::{self, Method, Request, Trace, Version},
    server::{Gateway, Home},
    services::{
        upstream::tickets::{Purpose, Tickets},
        worlds::{Cursor, Position},
    },
};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match str::from_utf8(input).ok().and_then(|input| input.split_at_checked(1)) {
        Some(("w", text)) => check_world_cursor(text),
        Some(("u", text)) => check_upstream_ticket(text),
        Some(("c", text)) => check_campaign_cursor(text),
        _ => {}
    }
});

fn check_world_cursor(text: &str) {
    let cursor = text.parse::<Cursor>();
    if let Ok(at) = text.parse::<Position>() {
        assert!(at.seq >= 0 && at.to_string().parse() == Ok(at));
        assert!(cursor.is_ok_and(|cursor| cursor.at == at), "a page and the feed disagree");
    }
    if let Ok(cursor) = cursor {
        let (spelt, seq) = (cursor.to_string(), text.split(':').next().unwrap());
        assert!(cursor.at.seq >= 0 && cursor.at.seq == seq.parse::<i64>().unwrap_or(0));
        let again: Cursor = spelt.parse().unwrap();
        assert!(again.at == cursor.at && again.to_string() == spelt);
    }
}

fn check_upstream_ticket(text: &str) {
    static RING: LazyLock<KeyRing> = LazyLock::new(|| {
        let keys = tempfile::tempdir().unwrap();
        folder::add(keys.path()).and_then(|_| KeyRing::open(keys.path())).unwrap()
    });
    let of = |principal| Tickets { ring: &RING, holder: ["default", "notes", principal] };
    let [tools, prompts] =
        [Method::ListTools, Method::ListPrompts].map(|it| Request::bare(it, Version::Modern));
    let open =
        |principal, purpose, ticket: &str| of(principal).open::<String>(purpose, ticket).ok();

    let purpose = Purpose::Cursor(&tools);
    let genuine = of("ada").wrap(purpose, &text);
    assert_eq!(open("ada", purpose, &genuine).as_deref(), Some(text));
    assert_eq!(open(text, purpose, &genuine).is_some(), text == "ada");
    for other in [Purpose::Cursor(&prompts), Purpose::State(&tools), Purpose::Task] {
        assert_eq!(open("ada", other, &genuine), None);
    }
    let genuine = of("ada").wrap(purpose, &"page 2");
    for ticket in [text, &overlaid(&genuine, text)] {
        assert_eq!(open("ada", purpose, ticket).is_some(), ticket == genuine);
    }
}

/// This cursor is tied to the whole call, so it is read only behind the gate.
fn check_campaign_cursor(text: &str) {
    static TABLE: LazyLock<(Table, String)> = LazyLock::new(|| {
        let table = Table::new();
        for name in ["first", "second"] {
            table.call("campaign_create", json!({ "name": name, "idempotency_key": name }));
        }
        let genuine = table.page("")["structuredContent"]["next_cursor"].clone();
        (table, serde_json::from_value(genuine).unwrap())
    });
    let (table, genuine) = &*TABLE;
    let cursor = overlaid(genuine, text);
    let page = table.page(&cursor);
    if cursor == *genuine || cursor.is_empty() {
        assert_eq!(page["structuredContent"]["page"]["has_more"], cursor.is_empty(), "{page}");
    } else {
        let message = page["content"][0]["text"].as_str().unwrap();
        assert!(page["isError"] == true && message.contains("cursor"), "{page}");
    }
}

/// `text`, with each `~` replaced by the letter at that place in `genuine`.
fn overlaid(genuine: &str, text: &str) -> String {
    let under = genuine.chars().map(Some).chain(std::iter::repeat(None));
    text.chars()
        .zip(under)
        .filter_map(|(it, under)| if it == '~' { under } else { Some(it) })
        .collect()
}

struct Table {
    runtime: Runtime,
    endpoint: Endpoint,
    arrival: Arc<Arrival>,
}

impl Table {
    fn new() -> Self {
        // A fuzzer exits without dropping anything, so `run` removes this folder.
        let (runtime, home) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap().keep());
        let home = runtime.block_on(Home::open(&home, None)).unwrap();
        std::fs::write(home.config_file(), "limits.requests_per_minute = 10_000_000").unwrap();
        let (gateway, tenant) =
            (runtime.block_on(async { Gateway::new(home) }).unwrap(), Tenant::default_tenant());
        let endpoint = gateway.endpoint(&tenant, "dnd").unwrap();
        let bound = Some(Bound { principal: "user:ada".into(), needs_envelope: false });
        let arrival = Arc::new(Arrival::local(tenant, Presented { bound, ..<_>::default() }));
        Self { runtime, endpoint, arrival }
    }

    fn page(&self, cursor: &str) -> Value {
        self.call("campaign_query", json!({ "limit": 1, "cursor": cursor }))
    }

    fn call(&self, tool: &str, arguments: Value) -> Value {
        let params = json!({ "name": tool, "arguments": arguments });
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let (body, trace) = (mcp::parse(body.to_string().as_bytes(), None, 1), Trace::default());
        let answer = self.runtime.block_on(self.endpoint.answer(&self.arrival, body, &trace));
        serde_json::from_slice::<Value>(&answer.body.unwrap().json).unwrap()["result"].take()
    }
}
