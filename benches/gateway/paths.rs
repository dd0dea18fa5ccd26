//! The calls that are measured. Each has a gateway of its own, with audit on and writes synced.

use std::rc::Rc;

use crate::{
    load::{CONNECTIONS, Caller, Exchange, Path},
    nginx::{self, Nginx, UPSTREAM_TEXT},
    support::*,
};

pub const BASELINE: &str = "nginx";

type SetUp = fn(&Nginx) -> Path;

/// Each is compared with the first of its group.
pub const ALL: &[&[(&str, SetUp)]] = &[
    &[
        ("nginx, no checks", |upstream| baseline(upstream, "/mcp")),
        ("proxied, key", |upstream| proxied_with_a_key(upstream, "/mcp")),
        ("proxied, JWT", proxied_with_a_token),
        ("proxied, envelope", proxied_with_envelopes),
        ("keyed read", keyed_read),
        ("delegated read", delegated_read),
        ("delegated write", delegated_write),
    ],
    &[
        ("nginx, 1 MiB result", |upstream| baseline(upstream, "/large")),
        ("proxied, 1 MiB result", |upstream| proxied_with_a_key(upstream, "/large")),
    ],
];

/// The limits are counted as ever, and set too high to be met.
pub const LIMITS: &str = "[limits]\nimport_bytes = 1000000000\nrequests_per_minute = 50_000_000\n";

fn baseline(upstream: &Nginx, path: &str) -> Path {
    let proxy = nginx::proxy(upstream);
    let callers = callers(|_| repeating(search(path, &[], None)));
    Path {
        address: proxy.address.clone(),
        pid: proxy.process.0.id(),
        callers,
        _keep: Box::new(proxy),
    }
}

fn search(path: &str, headers: &[(&str, &str)], envelope: Option<Value>) -> Exchange {
    (request(path, headers, "search", json!({ "count": 3 }), envelope), UPSTREAM_TEXT.into())
}

/// Guards the upstream as `notes`, under a rule with a condition.
fn guarding(upstream: &Nginx, path: &str, issuer: &Issuer) -> Gateway {
    let url = format!("http://{}{path}", upstream.address);
    let notes = format!("[[upstream]]\nname = 'notes'\nurl = '{url}'\ndefault_role = 'reader'\n");
    let home = Home::with_config(&[LIMITS, &notes, ISSUER].concat());
    home.write("jwks.json", issuer.key_set());
    let rule = "[[allow]]\nroles = ['reader']\ntools = ['search']\nwhen = 'args.count <= 100'";
    home.write("policies/default/notes.toml", rule);
    Gateway::on(home)
}

fn proxied_with_a_key(upstream: &Nginx, path: &str) -> Path {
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
        let (host, target) =
            (gateway.host(), json!({ "target_service": "notes", "authorized_audience": "notes" }));
        move |_| search("/notes/mcp", &[], Some(host.v2(PLAYER, "c-1", "search", target.clone())))
    });
    through(gateway, callers)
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
        (request("/mcp", &headers, "get_element", arguments, None), format!("{name}\""))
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
        (delegated(table, "campaign_query", table.query()), "gateway_signature".into())
    })
}

/// `dnd_dice_roll`, with all that and a synced write.
fn delegated_write(_: &Nginx) -> Path {
    at_tables(|table, done| {
        let roll = json!({
            "campaign_id": table.id, "expression": "2d6+3", "idempotency_key": unique(),
            "expected_campaign_revision": 2 + done,
        });
        (delegated(table, "dnd_dice_roll", roll), format!("\"campaign_revision\":{},", 3 + done))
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

type Request = http::Request<http_body_util::Full<bytes::Bytes>>;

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

fn repeating(exchange: Exchange) -> impl Fn(u64) -> Exchange {
    move |_| exchange.clone()
}

fn callers<N: Fn(u64) -> Exchange + 'static>(make: impl Fn(usize) -> N) -> Vec<Rc<Caller>> {
    (0..CONNECTIONS)
        .map(|number| Rc::new(Caller { next: Box::new(make(number)), done: 0.into() }))
        .collect()
}

fn through(gateway: Gateway, callers: Vec<Rc<Caller>>) -> Path {
    let (address, pid) = (gateway.server.address().into(), gateway.server.process.0.id());
    Path { address, pid, callers, _keep: Box::new(gateway) }
}
