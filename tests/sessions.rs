//! Legacy callers' sessions with an upstream.

use crate::{relaying::notes, support::*};

#[test]
fn each_caller_has_an_upstream_session_of_its_own_bound_to_its_credential() {
    let (mock, gateway, reader) = notes(Era::Legacy);
    let editor = gateway.acting("notes", "editor");
    let session_of = |client: &Client| {
        client.call("search", json!({})).ok();
        mock.last("tools/call").header("mcp-session-id").to_owned()
    };
    let (first, second) = (reader.session(json!({})), reader.session(json!({})));
    let mut sessions = Vec::from_iter([&first, &second, &reader, &editor].map(session_of));
    assert_eq!([session_of(&first), session_of(&reader)], [&*sessions[0], &*sessions[2]]);
    let own = sessions[0].clone();
    sessions.sort();
    sessions.dedup();
    assert_eq!(sessions.len(), 4);

    let stolen = first.key(&gateway.service_key("notes", "user:reader --role reader"));
    assert_eq!([stolen.call("search", json!({})).status, stolen.delete("").status], [404, 404]);
    assert_eq!(
        [first.key("").call("search", json!({})).status, first.key("").delete("").status],
        [401, 401]
    );
    assert_eq!(first.delete("").status, 200);
    assert_eq!(first.call("search", json!({})).status, 404);
    let is_ended = |seen: &Seen| seen.verb == "DELETE" && seen.header("mcp-session-id") == own;
    eventually("the upstream's session is ended", || mock.all_seen().into_iter().find(is_ended));
}

#[test]
fn sampling_and_elicitation_are_relayed_and_roots_are_not() {
    let (mock, _gateway, reader) = notes(Era::Legacy);
    let client = reader.session(json!({ "sampling": {}, "elicitation": {}, "roots": {} }));
    let greeted =
        mock.seen("initialize").into_iter().map(|seen| seen.json["params"]["capabilities"].clone());
    assert!(Vec::from_iter(greeted).contains(&json!({ "sampling": {}, "elicitation": {} })));
    let answer_to = |id| {
        eventually("an answer", || mock.all_seen().into_iter().find(|it| it.json["id"] == id)).json
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            mock.say(json!({ "id": "r", "method": "roots/list" }));
            mock.say(json!({ "id": "e", "method": "elicitation/create", "params": { "message": "Sure?" } }));
        });
        let mut events = client.stream("tools/call", json!({ "name": "get_cued" }));
        let asked = events.next().unwrap();
        assert_eq!(
            (&asked["params"]["message"], &answer_to("r")["error"]["code"]),
            (&json!("Sure?"), &json!(-32601))
        );
        let answer =
            json!({ "jsonrpc": "2.0", "id": asked["id"], "result": { "action": "accept" } });
        assert_eq!(client.key("").post("", answer.clone()).status, 404);
        assert_eq!(client.post("", answer).status, 202);
        assert_eq!(answer_to("e")["result"], json!({ "action": "accept" }));
        mock.say(json!({ "result": { "content": [] } }));
        assert_eq!(events.next().unwrap()["id"], 1);
    });
}

#[test]
fn a_legacy_caller_cancels_by_saying_so_and_not_by_hanging_up() {
    let (mock, gateway, reader) = notes(Era::Legacy);
    let client = reader.session(json!({}));
    std::thread::scope(|scope| {
        scope.spawn(|| mock.say(json!({ "method": "notifications/message", "params": {} })));
        drop(client.stream("tools/call", json!({ "name": "get_cued" })));
    });
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    assert_eq!(gateway.acting("notes", "editor").post("", cancel.clone()).status, 202);
    gateway.record(|record| record["operation"] == "notifications/cancelled");
    assert_eq!((mock.open_streams(), mock.seen("notifications/cancelled").len()), (1, 0));

    assert_eq!(client.post("", cancel).status, 202);
    assert_eq!(
        mock.last("notifications/cancelled").json["params"]["requestId"],
        mock.last("tools/call").json["id"]
    );
}

#[test]
fn a_session_that_the_upstream_forgets_is_opened_again_with_its_subscriptions() {
    let (mock, _gateway, reader) = notes(Era::Legacy);
    let client = reader.session(json!({}));
    client
        .request("resources/subscribe", json!({ "uri": "note://private/b" }))
        .refused("needs the role");
    client.request("resources/subscribe", json!({ "uri": "note://public/a" })).ok();
    client.request("logging/setLevel", json!({ "level": "debug" })).ok();
    assert_eq!(
        reader.speaking(LEGACY).request("logging/setLevel", json!({ "level": "debug" })).error().1,
        -32601
    );
    mock.state.sessions.lock().unwrap().clear();
    client.call("search", json!({})).ok();
    assert_eq!(mock.seen("resources/subscribe").len(), 2);

    let mut events = client.events("GET", "");
    for uri in ["note://private/b", "note://public/a"] {
        mock.say(json!({ "method": "notifications/resources/updated", "params": { "uri": uri } }));
    }
    assert_eq!(events.next().unwrap()["params"]["uri"], "note://public/a");
    client.delete("");
    assert_eq!(events.next(), None);
}

#[test]
fn a_flood_of_sessions_pushes_out_its_own() {
    let mock = Mock::new(Era::Legacy);
    let config = mock.config("notes") + "open_listing = true\nmax_sessions = 4";
    let gateway = Gateway::with(&config, &[("notes", NOTES_POLICY)]);
    let reader = gateway.acting("notes", "reader").session(json!({}));
    let flood = Vec::from_iter((0..10).map(|_| gateway.client("/notes/mcp").session(json!({}))));
    reader.call("search", json!({})).ok();
    let alive = flood.iter().filter(|client| client.request("tools/list", json!({})).is_ok());
    assert_eq!(alive.count(), 3);

    let held = ["reader", "editor", "admin", "admin"]
        .map(|it| gateway.acting("notes", it).session(json!({})));
    let hello = json!({ "protocolVersion": LEGACY });
    let anyone = gateway.client("/notes/mcp").speaking(LEGACY);
    anyone.request("initialize", hello.clone()).refused("`max_sessions`");
    let heavy = merged(hello, json!({ "clientInfo": { "name": "n".repeat(70_000) } }));
    anyone.request("initialize", heavy).refused("65536 bytes");
    assert!(held.iter().all(|client| client.call("search", json!({})).is_ok()));
}

#[test]
fn a_call_under_way_can_be_cancelled_after_its_upstreams_settings_change() {
    let (mock, gateway, reader) = notes(Era::Legacy);
    let client = reader.session(json!({}));
    std::thread::scope(|scope| {
        let under_way = scope.spawn(|| client.call("get_cued", json!({})));
        mock.last("tools/call");
        gateway.home.write("loregate.toml", mock.config("notes") + "timeout_seconds = 50");
        gateway.logged("loregate.toml is in force", 1);
        assert_eq!(client.call("search", json!({})).status, 404);
        let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
        assert_eq!(client.post("", cancel).status, 202);
        under_way.join().unwrap().refused("cancelled");
    });
}
