//! The calls that are measured. Each has a gateway of its own, with audit on and writes synced.

use std::{env, process::Command, rc::Rc};

use Role::{AtMost, Baseline, ForScale};

use crate::{
    load::{Caller, Exchange, Expected, Path, Request, callers},
    nginx::{self, Nginx, UPSTREAM_TEXT},
    support::*,
};

pub struct Way {
    pub name: &'static str,
    pub role: Role,
    pub set_up: fn(&Nginx) -> Path,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// What the paths after it are compared with.
    Baseline,
    ForScale,
    /// The target, as a multiple of the baseline's CPU time.
    AtMost(u8),
}

pub const ALL: &[Way] = &[
    way("nginx, no checks", Baseline, |upstream| baseline(upstream, "/mcp")),
    way("hyper, no checks", ForScale, bare),
    way("Proxied, key", AtMost(2), |upstream| proxied_with_a_key(upstream, "/mcp")),
    way("Proxied, JWT", AtMost(2), proxied_with_a_token),
    way("Proxied, envelope", AtMost(3), proxied_with_envelopes),
    way("Keyed read", AtMost(2), keyed_read),
    way("Delegated read", AtMost(4), delegated_read),
    way("Delegated write", AtMost(10), delegated_write),
    way("Refused, unknown key", AtMost(1), unknown_keys),
    way("Refused, forged envelope", AtMost(1), forged_envelopes),
    way("nginx, 1 MiB result", Baseline, |upstream| baseline(upstream, "/large")),
    way("Proxied, 1 MiB result", AtMost(2), |upstream| proxied_with_a_key(upstream, "/large")),
];

const fn way(name: &'static str, role: Role, set_up: fn(&Nginx) -> Path) -> Way {
    Way { name, role, set_up }
}

pub const RULE: &str =
    "[[allow]]\nroles = ['reader']\ntools = ['search']\nwhen = 'args.count <= 100'";
/// The limits are counted as ever, and set too high to be met.
pub const LIMITS: &str = "[limits]\nimport_bytes = 1000000000\nrequests_per_minute = 50_000_000\n";

pub fn direct(upstream: &Nginx) -> Path {
    unchecked(&upstream.address, upstream.process.0.id(), "/mcp")
}

pub fn baseline(upstream: &Nginx, path: &str) -> Path {
    let proxy = nginx::proxy(upstream);
    let path = unchecked(&proxy.address, proxy.process.0.id(), path);
    Path { _keep: Box::new(proxy), ..path }
}

fn bare(upstream: &Nginx) -> Path {
    let url = format!("http://{}/mcp", upstream.address);
    let (proxy, address) = started(Command::new(env::current_exe().unwrap()).args(["bare", &url]));
    let path = unchecked(&address, proxy.0.id(), "/mcp");
    Path { _keep: Box::new(proxy), ..path }
}

fn unchecked(address: &str, pid: u32, path: &str) -> Path {
    let callers = callers(|_| repeating(search(path, &[], None)));
    Path { address: address.into(), pid, callers, _keep: Box::new(()) }
}

pub fn search(path: &str, headers: &[(&str, &str)], envelope: Option<Value>) -> Exchange {
    let request = request(path, headers, "search", json!({ "count": 3 }), envelope);
    (request, Expected::Result(UPSTREAM_TEXT.into()))
}

/// Guards the upstream as `notes`, under a rule with a condition.
fn guarding(upstream: &Nginx, path: &str, issuer: &Issuer) -> Gateway {
    let url = format!("http://{}{path}", upstream.address);
    let notes = format!("[[upstream]]\nname = 'notes'\nurl = '{url}'\ndefault_role = 'reader'\n");
    let home = Home::with_config(&[LIMITS, &notes, ISSUER].concat());
    home.write("jwks.json", issuer.key_set());
    home.write("policies/default/notes.toml", RULE);
    Gateway::on(home)
}

pub fn proxied_with_a_key(upstream: &Nginx, path: &str) -> Path {
    let gateway = guarding(upstream, path, &Issuer::new());
    let key = gateway.service_key("notes", "user:ada --role reader");
    through(gateway, callers(|_| repeating(search("/notes/mcp", &[("api-key", &key)], None))))
}

/// Each connection repeats a token of its own.
fn proxied_with_a_token(upstream: &Nginx) -> Path {
    let issuer = Issuer::new();
    let callers = callers(|number| {
        let bearer = format!("Bearer {}", issuer.token(json!({ "sub": number.to_string() })));
        repeating(search("/notes/mcp", &[("authorization", &bearer)], None))
    });
    through(guarding(upstream, "/mcp", &issuer), callers)
}

/// A fresh envelope each time, with a durable nonce.
fn proxied_with_envelopes(upstream: &Nginx) -> Path {
    let gateway = guarding(upstream, "/mcp", &Issuer::new());
    gateway.home.run("host set web --service notes");
    let callers = callers(|_| {
        let host = gateway.host();
        move |_| search_through(&host)
    });
    through(gateway, callers)
}

fn search_through(host: &Host) -> Exchange {
    let target = json!({ "target_service": "notes", "authorized_audience": "notes" });
    search("/notes/mcp", &[], Some(host.v2(PLAYER, "c-1", "search", target)))
}

/// A new key each time, so that no cache can help.
fn unknown_keys(upstream: &Nginx) -> Path {
    let call = |_| {
        let (request, _) = search("/notes/mcp", &[("api-key", &format!("lg_{}", unique()))], None);
        (request, Expected::Refusal("No valid API-Key"))
    };
    through(guarding(upstream, "/mcp", &Issuer::new()), callers(|_| call))
}

/// Right in all but its signature. Nothing remembers a forgery, so each connection repeats one.
fn forged_envelopes(upstream: &Nginx) -> Path {
    let callers = callers(|_| {
        let (request, _) = search_through(&Host { secret: unique() });
        repeating((request, Expected::Refusal("signature")))
    });
    through(guarding(upstream, "/mcp", &Issuer::new()), callers)
}

/// `get_element` with key and PIN, over a thousand Characters.
fn keyed_read(_: &Nginx) -> Path {
    let gateway = Gateway::on(Home::with_config(LIMITS));
    let world = World::new(&gateway);
    let exchange = |number: u32| {
        let name = format!("Keeper {number}");
        let character =
            json!({ "name": name, "description": "Tends the light. ".repeat(8), "level": 3 });
        let arguments =
            json!({ "type": "character", "id": world.owner.create("character", character) });
        let headers = [("api-key", &*world.key), ("api-pin", PIN)];
        let request = request("/mcp", &headers, "get_element", arguments, None);
        (request, Expected::Result(format!("{name}\"")))
    };
    let exchanges: Rc<[Exchange]> = (0..1000).map(exchange).collect();
    let callers = callers(|connection| {
        let exchanges = exchanges.clone();
        move |done| exchanges[(connection * 31 + done as usize) % exchanges.len()].clone()
    });
    through(gateway, callers)
}

/// `campaign_query` with a fresh envelope, a durable nonce and a signed receipt.
fn delegated_read(_: &Nginx) -> Path {
    at_tables(|table, _| {
        let request = delegated(table, "campaign_query", table.query());
        (request, Expected::Result("gateway_signature".into()))
    })
}

/// `dnd_dice_roll`, with all that and a synced write.
fn delegated_write(_: &Nginx) -> Path {
    at_tables(|table, done| {
        let roll = json!({
            "campaign_id": table.id, "expression": "2d6+3", "idempotency_key": unique(),
            "expected_campaign_revision": 2 + done,
        });
        let revision = format!("\"campaign_revision\":{},", 3 + done);
        (delegated(table, "dnd_dice_roll", roll), Expected::Result(revision))
    })
}

fn at_tables(next: fn(&Table, u64) -> Exchange) -> Path {
    let gateway = Gateway::on(Home::with_config(LIMITS));
    let callers = callers(|_| {
        let table = Table::new(&gateway);
        move |done| next(&table, done)
    });
    through(gateway, callers)
}

fn delegated(table: &Table, tool: &str, arguments: Value) -> Request {
    let envelope = table.host.v2(PLAYER, &table.id, tool, json!({}));
    request("/dnd/mcp", &[], tool, arguments, Some(envelope))
}

fn request(
    path: &str,
    headers: &[(&str, &str)],
    tool: &str,
    arguments: Value,
    envelope: Option<Value>,
) -> Request {
    let envelope =
        envelope.map(|it| format!(r#","sagasmith_auth_context":{it}"#)).unwrap_or_default();
    let meta = format!(
        r#"{{"io.modelcontextprotocol/protocolVersion":"{MODERN}","io.modelcontextprotocol/clientCapabilities":{{}}{envelope}}}"#
    );
    let params = format!(r#"{{"name":"{tool}","arguments":{arguments},"_meta":{meta}}}"#);
    let usual = [
        ("host", "127.0.0.1"),
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", MODERN),
        ("mcp-method", "tools/call"),
        ("mcp-name", tool),
    ];
    let add = |request: http::request::Builder, (name, value): &(&str, &str)| {
        request.header(*name, *value)
    };
    let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    usual.iter().chain(headers).fold(http::Request::post(path), add).body(body.into()).unwrap()
}

pub fn repeating(exchange: Exchange) -> impl Fn(u64) -> Exchange {
    move |_| exchange.clone()
}

fn through(gateway: Gateway, callers: Vec<Rc<Caller>>) -> Path {
    let (address, pid) = (gateway.server.address().into(), gateway.server.process.0.id());
    Path { address, pid, callers, _keep: Box::new(gateway) }
}
