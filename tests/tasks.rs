//! Durable tasks, through `module_draft`.

pub mod recovery;

use std::{io::Write, process::Stdio};

use crate::support::*;

const TASKS: &str = "io.modelcontextprotocol/tasks";
const TOOL: &str = "module_draft";
const GET: &str = "tasks/get";
const UPDATE: &str = "tasks/update";
const CANCEL: &str = "tasks/cancel";
const UNKNOWN: i64 = -32602;
const REFUSED: i64 = -32001;

fn declaring(params: Value, envelope: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/clientCapabilities": { "extensions": { TASKS: {} } },
        "sagasmith_auth_context": envelope,
    });
    merged(params, json!({ "_meta": meta }))
}

fn draft(table: &Table, key: &str) -> Value {
    let payload = json!({ "name": "crypt.md", "content": "# Crypt\n\n## Door\n\nA lich waits." });
    json!({
        "campaign_id": table.id, "action": "start", "payload": payload, "idempotency_key": key,
    })
}

fn call(arguments: Value) -> Value {
    json!({ "name": TOOL, "arguments": arguments })
}

fn about(id: &str) -> Value {
    json!({ "taskId": id, "inputResponses": {} })
}

fn try_start(table: &Table, who: &str, arguments: Value, changes: Value) -> Reply {
    let envelope = table.host.v2(who, &table.id, TOOL, changes);
    table.client.request("tools/call", declaring(call(arguments), envelope))
}

#[track_caller]
pub fn start(table: &Table, who: &str, key: &str) -> String {
    text(&try_start(table, who, draft(table, key), json!({})).ok()["result"]["taskId"])
}

fn follow(table: &Table, who: &str, method: &str, id: &str, changes: Value) -> Reply {
    let envelope = table.host.v2(who, &table.id, method, changes);
    table.client.request(method, declaring(about(id), envelope))
}

#[track_caller]
fn ending(poll: impl Fn() -> Reply) -> Value {
    eventually("the task ends", || {
        Some(poll().ok()["result"].clone()).filter(|task| task["status"] != "working")
    })
}

#[track_caller]
pub fn ended(table: &Table, who: &str, id: &str) -> Value {
    ending(|| follow(table, who, GET, id, json!({})))
}

#[track_caller]
fn drafts(table: &Table) -> Value {
    let listed = table.call(DM, TOOL, json!({ "campaign_id": table.id, "action": "get" }));
    listed.data()["page"]["returned"].clone()
}

#[track_caller]
fn assert_error(reply: &Reply, code: i64) {
    assert_eq!(reply.error(), (200, json!(code)), "{}", reply.text);
    let data = &reply.json["error"]["data"];
    assert!(data["retryable"] == false && data["recovery"].is_string(), "{data}");
    assert_eq!(data["reason"].is_string(), code == REFUSED);
}

#[test]
fn a_long_call_is_a_task_only_for_a_client_that_declares_the_extension() {
    let polls_are_free = "[[allow]]\n[[limit]]\ntools = ['module_draft']\nper_minute = 12";
    let gateway = Gateway::with("", &[("dnd", polls_are_free)]);
    let table = Table::new(&gateway);
    let extensions = |path| {
        let discovered = gateway.client(path).request("server/discover", json!({}));
        discovered.ok()["result"]["capabilities"]["extensions"].clone()
    };
    assert_eq!((extensions("/dnd/mcp"), extensions("/mcp")), (json!({ TASKS: {} }), Value::Null));

    let made = try_start(&table, DM, draft(&table, "one"), json!({})).json["result"].clone();
    let id = text(&made["taskId"]);
    let fixed = ["resultType", "status", "ttlMs", "pollIntervalMs"].map(|key| &made[key]);
    assert_eq!(json!(fixed), json!(["task", "working", 900_000, 500]));
    assert!(id.starts_with("task_") && id.len() == 37 && text(&made["createdAt"]).ends_with('Z'));

    let task = ended(&table, DM, &id);
    assert_eq!(json!([task["resultType"], task["status"]]), json!(["complete", "completed"]));
    let (result, waited) = (&task["result"], table.call(DM, TOOL, draft(&table, "one")).data());
    assert_eq!(result["structuredContent"], waited);
    assert!(waited["result"]["host_context_binding"].is_object());
    assert!(result["content"][0]["_meta"].is_null());
    let authority = json!({
        "requester_principal": DM, "resource_owner_principal": DM, "campaign_id": table.id,
        "acting_host_principal": "agent:narrator", "room_turn_id": "turn-7", "base_revision": 0,
        "authorized_operation": TOOL,
    });
    assert_eq!(result["_meta"]["sagasmith_task_authority"], authority);

    assert_eq!(start(&table, DM, "one"), id);
    let empty = merged(draft(&table, "two"), json!({ "payload": { "name": "b" } }));
    try_start(&table, DM, empty, json!({})).refused("needs `payload.content`");
    let other = merged(draft(&table, "one"), json!({ "payload": { "name": "b", "content": "b" } }));
    for conflict in [
        try_start(&table, DM, other, json!({})),
        try_start(&table, DM, draft(&table, "one"), json!({ "room_turn_id": "turn-8" })),
    ] {
        assert_eq!(conflict.tool_error(), ("idempotency_conflict", false));
    }
    for method in [UPDATE, CANCEL] {
        let reply = follow(&table, DM, method, &id, json!({}));
        assert!(reply.ok()["result"]["resultType"] == "complete" && !reply.text.contains(&id));
        gateway.record(|it| {
            it["operation"] == method && it["subject"] == id && it["rule"].is_string()
        });
    }
    (0..13).for_each(|_| assert_eq!(ended(&table, DM, &id), task));
    assert_eq!(drafts(&table), 1);

    let legacy = Table { client: table.client.speaking(LEGACY), ..table.clone() };
    assert!(try_start(&legacy, DM, draft(&table, "two"), json!({})).data().is_object());
    let short = json!({ "campaign_id": table.id, "action": "get", "idempotency_key": "three" });
    assert!(try_start(&table, DM, short, json!({})).data().is_object());
    assert_eq!(follow(&legacy, DM, GET, &id, json!({})).error(), (200, json!(-32601)));
    assert_eq!(table.client.request(GET, about(&id)).error(), (400, json!(-32021)));
    let bare = declaring(json!({ "taskId": id }), table.host.v2(DM, &table.id, UPDATE, json!({})));
    table.client.request(UPDATE, bare).refused("inputResponses");
}

#[test]
fn a_task_is_made_and_followed_only_under_its_own_delegation() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let refusal = |who, changes, signed| {
        let reply = try_start(&table, who, merged(draft(&table, "no"), changes), signed);
        reply.tool_error().0.to_owned()
    };
    let long = json!({ "payload": { "name": "a", "content": "x".repeat(65_537) } });
    let turn = json!({ "allowed_operations": ["campaign_query", TOOL] });
    assert_eq!(refusal(PLAYER, json!({}), json!({})), "authorization_denied");
    assert_eq!(refusal(DM, long, json!({})), "invalid_request");
    assert_eq!(refusal(DM, json!({ "idempotency_key": null }), json!({})), "invalid_request");
    assert_eq!(refusal(DM, json!({}), turn), "invalid_request");
    assert_eq!(drafts(&table), 0);

    let deputy = "user:deputy";
    table.grant(DM, deputy, "dm").ok();
    let id = start(&table, deputy, "one");
    ended(&table, deputy, &id);
    let second =
        Host { secret: gateway.home.get("host add second --principal-prefix user:", "secret") };
    gateway.home.run("tenant create other");
    let foreign = Table {
        host: Host { secret: gateway.home.get("host add web --tenant other", "secret") },
        client: gateway.client("/t/other/dnd/mcp"),
        ..table.clone()
    };
    let never = follow(&table, deputy, GET, &format!("task_{}", unique()), json!({}));
    assert_error(&never, UNKNOWN);
    for method in [GET, UPDATE, CANCEL] {
        for (through, who) in [
            (&table, DM),
            (&Table { host: second.clone(), ..table.clone() }, deputy),
            (&foreign, deputy),
        ] {
            assert_eq!(follow(through, who, method, &id, json!({})).text, never.text);
        }
        for changes in [
            json!({ "resource_owner_principal": DM }),
            json!({ "acting_host_principal": "agent:other" }),
            json!({ "acting_character_id": "someone" }),
            json!({ "campaign_id": "local:7" }),
            json!({ "room_turn_id": "turn-8" }),
            json!({ "base_revision": 1 }),
            json!({ "allowed_operations": [TOOL] }),
            json!({ "allowed_operations": [TOOL, method] }),
            json!({ "issued_at": time(-60), "expires_at": time(-1) }),
        ] {
            assert_error(&follow(&table, deputy, method, &id, changes), REFUSED);
        }
        assert_error(&table.client.request(method, declaring(about(&id), Value::Null)), REFUSED);
        let once = declaring(about(&id), table.host.v2(deputy, &table.id, method, json!({})));
        table.client.request(method, once.clone()).ok();
        assert_error(table.client.request(method, once).refused("nonce"), REFUSED);
    }

    table.grant(DM, deputy, "player").ok();
    assert_error(&follow(&table, deputy, GET, &id, json!({})), REFUSED);
    table.revoke(DM, deputy).ok();
    assert_error(&follow(&table, deputy, GET, &id, json!({})), REFUSED);
    gateway.record(|it| it["subject"] == id && it["outcome"] == "refused");
}

#[test]
fn keys_tokens_and_bound_principals_have_tasks_of_their_own() {
    let (home, issuer) = (Home::with_config(&format!("{ISSUER}services = ['dnd']")), Issuer::new());
    home.write("jwks.json", issuer.key_set());
    let gateway = Gateway::on(home);
    let table = Table::new(&gateway);
    table.grant(DM, "corp:ada", "dm").ok();
    let key = || table.client.key(&gateway.service_key("dnd", DM));
    let token = |sub| {
        table.client.bearer(&issuer.token(json!({ "aud": "https://gw.example/dnd", "sub": sub })))
    };
    let creation = |key| declaring(call(draft(&table, key)), Value::Null);
    for (own, other) in [(key(), key()), (token("ada"), token("bo"))] {
        let id = text(&own.request("tools/call", creation("one")).ok()["result"]["taskId"]);
        let poll = |client: &Client| client.request(GET, declaring(about(&id), Value::Null));
        assert_eq!(ending(|| poll(&own))["result"]["isError"], false);
        assert_error(&poll(&other), UNKNOWN);
    }

    let on_stdio = |who: &str, method, params| {
        let mut command = gateway.home.command(&format!("stdio dnd --principal {who}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(child.stdin.take().unwrap(), "{}", table.client.prepare(method, params).1)
            .unwrap();
        serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap()
    };
    let id = text(&on_stdio(DM, "tools/call", creation("two"))["result"]["taskId"]);
    let poll = |who| on_stdio(who, GET, declaring(about(&id), Value::Null));
    assert_eq!(poll(DM)["result"]["status"], "completed");
    assert_eq!(poll(PLAYER)["error"]["code"], UNKNOWN);
    assert_eq!(drafts(&table), 3);
}
