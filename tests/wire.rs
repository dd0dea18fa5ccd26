//! MCP over HTTP, in both eras, and what a request that breaks it is told.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
    time::Duration,
};

use crate::support::*;

fn list(client: &Client) -> Reply {
    client.request("tools/list", json!({}))
}

fn rpc(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params })
}

/// Sends bytes as they are, and reads until the gateway hangs up.
fn raw(gateway: &Gateway, bytes: &str) -> String {
    let mut stream = TcpStream::connect(gateway.server.address()).unwrap();
    stream.write_all(bytes.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).ok();
    answer
}

#[test]
fn legacy_clients_get_their_own_version_and_no_session() {
    let gateway = Gateway::new();
    let client = gateway.client("/mcp");
    for (asked, answered) in [
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ("2025-11-25", "2025-11-25"),
        ("2026-07-28", "2025-11-25"),
        ("2024-11-05", "2025-11-25"),
    ] {
        let reply = client.post("", rpc("initialize", json!({ "protocolVersion": asked })));
        let result = &reply.ok()["result"];
        assert_eq!(
            (&result["protocolVersion"], reply.header("mcp-session-id")),
            (&json!(answered), "")
        );
        assert!((100..512).contains(&text(&result["instructions"]).len()));
        assert!(result.get("resultType").is_none());
    }
    let legacy = client.speaking(LEGACY);
    assert_eq!(legacy.request("ping", json!({})).json["result"], json!({}));
    assert_eq!(legacy.request("server/discover", json!({})).error(), (200, json!(-32601)));
    assert!(list(&legacy).ok()["result"].get("ttlMs").is_none());

    let notified =
        client.post("", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    assert_eq!((notified.status, &*notified.text), (202, ""));
    assert_eq!(list(&client.speaking("2024-01-01")).status, 400);
}

#[test]
fn modern_results_say_what_they_are_and_how_long_they_keep() {
    let gateway = Gateway::new();
    let client = gateway.client("/dnd/mcp");
    for method in ["server/discover", "tools/list"] {
        let reply = client.request(method, json!({}));
        let result = &reply.ok()["result"];
        assert_eq!(
            json!([result["resultType"], result["cacheScope"], result["ttlMs"]]),
            json!(["complete", "private", 300_000])
        );
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "SagaSmith D&D");
    }
    for method in ["initialize", "ping", "tasks/list", "made/up"] {
        assert_eq!(client.request(method, json!({})).error(), (404, json!(-32601)), "{method}");
    }
    assert_eq!(client.call("made_up", json!({})).error(), (200, json!(-32602)));
}

#[test]
fn mirrored_headers_must_agree_with_the_body() {
    let gateway = Gateway::new();
    let client = gateway.client("/mcp");
    let call = |client: Client| client.call("list_element_types", json!({}));
    for (header, value) in [
        ("mcp-name", "get_element"),
        ("mcp-name", ""),
        ("mcp-name", "=?base64?bGlzdF9lbGVtZW50X3R5cGVz=?="),
        ("mcp-method", "tools/list"),
        ("mcp-protocol-version", ""),
        // A legacy header must not buy a modern body the weaker checks.
        ("mcp-protocol-version", LEGACY),
    ] {
        assert_eq!(
            call(client.with(header, value)).error(),
            (400, json!(-32020)),
            "{header}: {value}"
        );
    }
    call(client.with("mcp-name", "=?base64?bGlzdF9lbGVtZW50X3R5cGVz?=")).ok();

    let future = json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2031-01-01" } });
    let reply = client.with("mcp-protocol-version", "2031-01-01").request("tools/list", future);
    assert_eq!(reply.error(), (400, json!(-32022)));
    assert_eq!(reply.json["error"]["data"]["supported"][0], MODERN);
    let bare = client.with("mcp-protocol-version", MODERN).post("", rpc("tools/list", json!({})));
    assert_eq!((bare.error(), &bare.json["id"]), ((400, json!(-32602)), &json!(7)));
}

#[test]
fn any_accept_header_that_takes_json_or_events_is_served() {
    let gateway = Gateway::new();
    let client = gateway.client("/mcp");
    for accept in ["", "*/*", "application/json", "text/event-stream, application/json;q=0.5"] {
        let reply = list(&client.with("accept", accept));
        assert_eq!(reply.header("content-type"), "application/json");
        assert!(reply.ok()["result"]["tools"].is_array());
    }
    let events = list(&client.with("accept", "text/event-stream"));
    assert_eq!(events.header("content-type"), "text/event-stream");
    assert!(events.text.starts_with("event: message\ndata: {") && events.text.ends_with("}\n\n"));
    assert_eq!(list(&client.with("accept", "text/plain")).status, 406);
    assert_eq!(list(&client.with("content-type", "text/plain")).status, 415);
}

#[test]
fn paths_and_probes_get_the_answers_that_clients_expect() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    for path in ["/mcp/", "/worlds/mcp", "/t/default/mcp", "/t/default/worlds/mcp/"] {
        world.owner.at(path).peek().ok();
        world.mcp.at(path).peek().refused("API-Key header required.");
    }
    for (method, accept) in [("GET", "text/event-stream"), ("GET", "*/*"), ("DELETE", "")] {
        let reply = world.mcp.with("accept", accept).send(method, "", "");
        assert_eq!((reply.status, reply.header("allow")), (405, "POST"));
    }
    let page = world.mcp.with("accept", "text/html,*/*;q=0.8").get("");
    assert!(
        page.text
            .contains(&format!("claude mcp add --transport http onlyworlds {}", world.mcp.url))
    );

    let site = gateway.client("");
    assert_eq!(site.get("/readyz").status, 200);
    assert_eq!(site.get("/.well-known/oauth-protected-resource").status, 404);
    assert_eq!(site.get("/.well-known/oauth-protected-resource/mcp").status, 404);
    assert_eq!(
        world.mcp.key("ow_w_wrong").peek().refused("No valid API-Key.").header("www-authenticate"),
        ""
    );
    assert_eq!(list(&world.account.at("/account/mcp")).status, 404);
    let unknown = site.get("/api/v2/nothing");
    assert_eq!(unknown.json["error"]["doc_url"], "/api/errors#not_found");
    assert!(site.get("/api/errors").text.contains(r#"id="not_found""#));
}

#[test]
fn the_default_path_can_be_given_to_dnd() {
    let mut by_variable = Home::new();
    by_variable.variables.push(("SAGASMITH_DND_MCP_HTTP_PATH", "/mcp".into()));
    for home in [by_variable, Home::with_config("[server]\ndefault_service = 'dnd'")] {
        let gateway = Gateway::on(home);
        assert!(list(&gateway.client("/mcp")).text.contains("campaign_query"));
        assert!(list(&gateway.client("/worlds/mcp")).text.contains("get_element"));
    }
}

#[test]
fn web_pages_and_rebound_names_are_kept_out() {
    let config =
        "[server]\nallowed_hosts = ['lore.example']\nallowed_origins = ['https://app.example']";
    let gateway = Gateway::on(Home::with_config(config));
    let client = gateway.client("/mcp");
    for (header, value, status) in [
        ("origin", "https://evil.example", 403),
        ("origin", "null", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", &gateway.server.base, 200),
        ("origin", "https://app.example", 200),
        ("host", "evil.example", 403),
        ("host", "localhost.evil.example", 403),
        ("host", "evil.example@localhost", 403),
        ("host", "localhost:8767", 200),
        ("host", "[::1]:8767", 200),
        ("host", "Lore.Example:443", 200),
    ] {
        assert_eq!(list(&client.with(header, value)).status, status, "{header}: {value}");
    }
    let api = World::new(&gateway).account.with("origin", "https://any.example");
    let reply = api.get("");
    assert_eq!(
        (reply.status, reply.header("access-control-allow-origin")),
        (200, "https://any.example")
    );
    assert_eq!(reply.header("access-control-allow-credentials"), "");
    let preflight =
        api.with("access-control-request-method", "POST").send("OPTIONS", "/worlds", "");
    assert_eq!((preflight.status, preflight.header("access-control-allow-methods")), (200, "POST"));
    assert_eq!(api.with("host", "evil.example").get("").status, 403);
}

#[test]
fn malformed_bodies_are_named_and_change_nothing() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let create = |arguments: &str| {
        let params = format!(r#"{{"name":"create_element","arguments":{arguments}}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{params}}}"#)
    };
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (body, code, why) in [
        (b"{not json".to_vec(), -32700, "not valid JSON"),
        (b"".to_vec(), -32700, "not valid JSON"),
        (b"\"\xff\"".to_vec(), -32700, "UTF-8"),
        (b"7".to_vec(), -32600, "object"),
        (b"[]".to_vec(), -32600, "batch"),
        (br#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#.to_vec(), -32600, "jsonrpc"),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.to_vec(), -32600, "`id`"),
        (br#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#.to_vec(), -32600, "params"),
        (
            create(r#"{"type":"law","element":{"name":"a","n\u0061me":"b"}}"#).into(),
            -32600,
            "duplicate key `name`",
        ),
        (
            create(&format!(r#"{{"type":"law","element":{{"name":"a","x_a":{deep}}}}}"#)).into(),
            -32600,
            "limit of 64",
        ),
    ] {
        assert_eq!(world.owner.send("POST", "", body).refused(why).error(), (400, json!(code)));
    }
    assert_eq!(world.owner.send("POST", "", create("[]")).error(), (200, json!(-32602)));
    world.account.send("POST", "/worlds", r#"{"name":"a","name":"b"}"#).refused("duplicate key");
    assert_eq!(world.owner.names("law"), [""; 0]);
    let with_bom = format!("\u{feff}{}", create(r#"{"type":"law","element":{"name":"a"}}"#));
    world.owner.send("POST", "", with_bom).ok();
}

#[test]
fn each_message_of_a_batch_is_judged_alone() {
    let gateway = Gateway::on(Home::with_config("[limits]\nbatch_length = 3"));
    let world = World::new(&gateway);
    let (_, reader) = world.mint(json!({ "scope": "read" }));
    let call = |name, arguments| rpc("tools/call", json!({ "name": name, "arguments": arguments }));
    let read = call("list_worlds", json!({}));
    let write = call("create_element", json!({ "type": "law", "element": { "name": "a" } }));
    let note = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });

    let replies = reader.post("", json!([read, note, write])).json;
    assert_eq!(
        json!([replies[0]["result"]["isError"], replies[1]["result"]["isError"], replies[2]]),
        json!([false, true, null])
    );
    assert_eq!(reader.post("", json!([note])).status, 202);
    reader.post("", json!([read, read, read, read])).refused("1 to 3");
    reader.with("mcp-protocol-version", LEGACY).post("", json!([read])).refused("2025-03-26");
}

#[test]
fn oversized_and_slow_requests_are_refused_by_name() {
    let gateway =
        Gateway::on(Home::with_config("[limits]\nbody_bytes = 1000\nread_timeout_seconds = 1"));
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-type: application/json\r\n";
    let chunk =
        format!("transfer-encoding: chunked\r\n\r\n3e9\r\n{}\r\n0\r\n\r\n", " ".repeat(1001));
    for (rest, status, limit) in [
        ("content-length: 1000000000\r\n\r\n", "413", "body_bytes"),
        (&chunk, "413", "body_bytes"),
        ("content-length: 100\r\n\r\n{", "408", "read_timeout_seconds"),
        ("api-key: a\r\napi-key: b\r\ncontent-length: 0\r\n\r\n", "400", "one api-key"),
    ] {
        let answer = raw(&gateway, &format!("{head}{rest}"));
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(limit),
            "{answer}"
        );
    }
    // Headers that never end hold the connection no longer than a body may.
    assert!(!raw(&gateway, head).contains("200 OK"));
}

#[test]
fn connections_past_the_limit_are_turned_away_and_the_room_comes_back() {
    let gateway = Gateway::on(Home::with_config("[limits]\nconnections = 2"));
    let held = [(); 2].map(|()| TcpStream::connect(gateway.server.address()).unwrap());
    let answer = raw(&gateway, "");
    assert!(answer.starts_with("HTTP/1.1 503") && answer.contains("`connections`"), "{answer}");
    drop(held);
    let probe = "GET /readyz HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n";
    eventually("there is room", || raw(&gateway, probe).contains("200 OK").then_some(()));
}

#[test]
fn a_shells_low_limit_on_open_files_does_not_limit_connections() {
    let home = Home::new();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -Sn 64 && exec "$0" serve --listen 127.0.0.1:0 2>&1"#]);
    shell.arg(env!("CARGO_BIN_EXE_loregate")).env_clear().env("LOREGATE_HOME", home.path());
    let mut gateway = Process(shell.stdout(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(gateway.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address =
        |line: String| Some(line.split_once("serving at http://")?.1.split_once(' ')?.0.to_owned());
    let address = log.find_map(address).unwrap();
    let held = [(); 100].map(|()| TcpStream::connect(&address).unwrap());
    let mut last = &held[99];
    last.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    last.write_all(b"GET /readyz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    assert_eq!(BufReader::new(last).lines().next().unwrap().unwrap(), "HTTP/1.1 200 OK");
}

#[test]
fn an_object_sent_as_a_string_is_decoded_once_and_text_never() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let element = json!({ "name": "Harbor Watch", "description": r#"{"a":1}"# });
    let made = owner.try_create("institution", json!(element.to_string())).data();
    assert_eq!(json!([made["name"], made["description"]]), json!(["Harbor Watch", r#"{"a":1}"#]));
    for wrong in [
        "Harbor Watch",
        "[1]",
        r#"{"name":"a","name":"b"}"#,
        &json!(element.to_string()).to_string(),
    ] {
        owner.try_create("institution", json!(wrong)).refused("`element`");
    }
}

#[test]
fn trace_context_comes_back_and_reaches_the_record() {
    let gateway = Gateway::new();
    let (id, table) = (unique(), Table::new(&gateway));
    let parent = format!("00-{id}-00f067aa0ba902b7-01");
    let traced =
        Table { client: table.client.with("traceparent", &parent).with("baggage", "a=b"), ..table };
    for who in [DM, "user:stranger"] {
        let echoed = &traced.read(who).json["result"]["_meta"]["sagasmith_trace_context"];
        assert_eq!(*echoed, json!({ "traceparent": parent, "baggage": "a=b" }));
    }
    gateway.record(|record| record["trace_id"] == id);
    let in_meta = json!({ "name": "list_element_types", "_meta": { "traceparent": parent } });
    assert_eq!(
        gateway.client("/mcp").request("tools/call", in_meta).ok()["result"]["_meta"]["traceparent"],
        parent
    );
}
