//! What passes between a caller and an upstream, in and across the eras.

use crate::support::*;

pub fn notes(era: Era) -> (Mock, Gateway, Client) {
    let mock = Mock::new(era);
    let gateway = Gateway::with(&mock.config("notes"), &[("notes", NOTES_POLICY)]);
    let reader = gateway.acting("notes", "reader");
    (mock, gateway, reader)
}

fn updated(uri: &str) -> Value {
    json!({ "method": "notifications/resources/updated", "params": { "uri": uri } })
}

#[test]
fn payloads_pass_unchanged_in_every_pair_of_eras() {
    for era in [Era::Modern, Era::Legacy] {
        let (mock, _gateway, reader) = notes(era);
        for (client, is_modern) in [
            (reader.clone(), true),
            (reader.session(json!({})), false),
            (reader.speaking(LEGACY), false),
        ] {
            let params = json!({ "name": "get_odd", "arguments": "?", "novel": 1, "_meta": { "example.org/a": 2 } });
            let (client, message) = client.prepare("tools/call", params);
            let arguments = r#"{"n":123456789012345678901234567890,"x":1.10}"#;
            let message = message.to_string().replace(r#""?""#, arguments);
            let reply = client.send("POST", "", message.clone());
            assert!(reply.text.contains(ODD), "{}", reply.text);
            assert_eq!(reply.json["result"]["resultType"] == "complete", is_modern);
            let sent = mock.last("tools/call");
            assert!(sent.text.contains(arguments));
            assert_eq!(
                json!([
                    sent.json["params"]["novel"],
                    sent.json["params"]["_meta"]["example.org/a"]
                ]),
                json!([1, 2])
            );
            let event = client.with("accept", "text/event-stream").send("POST", "", message).text;
            assert!(event.contains(&ODD.replace('\n', "")), "{event}");
        }
        let failure = reader.call("get_failure", json!({}));
        assert_eq!(failure.message(), "The shelf is empty.");
        let missing = json!({ "uri": "note://public/missing" });
        assert_eq!(reader.request("resources/read", missing.clone()).error(), (200, json!(-32602)));
        assert_eq!(
            reader.speaking(LEGACY).request("resources/read", missing).error(),
            (200, json!(-32002))
        );
        let read = reader.request("resources/read", json!({ "uri": "note://public/a" }));
        assert_eq!(
            json!([read.json["result"]["ttlMs"], read.json["result"]["cacheScope"]]),
            json!([0, "private"])
        );
    }
}

#[test]
fn progress_arrives_before_the_result_is_made() {
    for era in [Era::Modern, Era::Legacy] {
        let (mock, _gateway, reader) = notes(era);
        std::thread::scope(|scope| {
            let progress = |step| json!({ "method": "notifications/progress", "params": { "progressToken": "p", "progress": step } });
            let mock = &mock;
            scope.spawn(move || mock.say(progress(1)));
            let mut events = reader.stream(
                "tools/call",
                json!({ "name": "get_cued", "_meta": { "progressToken": "p" } }),
            );
            assert_eq!(events.next().unwrap()["params"], progress(1)["params"]);
            // This caller asked for no logs.
            mock.say(json!({ "method": "notifications/message", "params": { "data": "x" } }));
            mock.say(progress(2));
            mock.say(json!({ "result": { "content": [] } }));
            let rest = Vec::from_iter(events);
            assert_eq!(
                json!([rest[0]["params"]["progress"], rest[1]["id"], rest.len()]),
                json!([2, 1, 2])
            );
        });
    }
}

#[test]
fn a_modern_caller_who_hangs_up_cancels_the_call() {
    for era in [Era::Modern, Era::Legacy] {
        let (mock, _gateway, reader) = notes(era);
        std::thread::scope(|scope| {
            scope.spawn(|| mock.say(json!({ "method": "notifications/progress", "params": {} })));
            drop(reader.stream(
                "tools/call",
                json!({ "name": "get_cued", "_meta": { "progressToken": 1 } }),
            ));
        });
        eventually("the upstream's stream closes", || (mock.open_streams() == 0).then_some(()));
        if era == Era::Legacy {
            let cancelled = mock.last("notifications/cancelled").json;
            assert_eq!(cancelled["params"]["requestId"], mock.last("tools/call").json["id"]);
        }
    }
}

#[test]
fn a_state_a_task_and_a_cursor_work_only_for_whom_they_were_given_to() {
    let (mock, gateway, reader) = notes(Era::Modern);
    let other = gateway.acting("notes", "editor");
    let state = reader.call("get_asking", json!({})).json["result"]["requestState"].clone();
    let again =
        |name| json!({ "name": name, "requestState": state, "inputResponses": { "a": {} } });
    other.request("tools/call", again("get_asking")).refused("Unknown `requestState`");
    reader.request("tools/call", again("search")).refused("Unknown `requestState`");
    reader.request("tools/call", again("get_asking")).ok();
    let sent = &mock.last("tools/call").json["params"];
    assert_eq!(
        json!([sent["requestState"], sent["inputResponses"]]),
        json!(["state é", { "a": {} }])
    );
    reader.speaking(LEGACY).call("get_asking", json!({})).refused("takes a client of 2026-07-28");

    let task = reader.call("get_later", json!({})).json["result"]["taskId"].clone();
    let declared = json!({ "io.modelcontextprotocol/clientCapabilities": { "extensions": { "io.modelcontextprotocol/tasks": {} } } });
    let poll = |client: &Client, id: &Value| {
        client.request("tasks/get", json!({ "taskId": id, "_meta": declared }))
    };
    assert_eq!(poll(&reader, &task).ok()["result"]["taskId"], task);
    assert_eq!(mock.last("tasks/get").header("mcp-name"), "t-1");
    assert_eq!(poll(&other, &task).error(), (200, json!(-32602)));
    assert_eq!(poll(&reader, &json!("t-1")).error(), (200, json!(-32602)));
    assert_eq!(
        reader.request("tasks/get", json!({ "taskId": task })).error(),
        (400, json!(-32021))
    );
    let mut events = reader
        .stream("subscriptions/listen", json!({ "notifications": { "taskIds": [task, "t-2"] } }));
    assert_eq!(events.next().unwrap()["params"]["notifications"], json!({ "taskIds": [task] }));
    mock.say(json!({ "method": "notifications/tasks", "params": { "taskId": "t-1" } }));
    assert_eq!(events.next().unwrap()["params"]["taskId"], task);

    mock.offer((0..30).map(|number| tool(&format!("get_{number}"))));
    let cursor =
        json!({ "cursor": reader.request("tools/list", json!({})).json["result"]["nextCursor"] });
    other.request("tools/list", cursor.clone()).refused("Unknown `cursor`");
    let last = reader.request("tools/list", cursor).json["result"].clone();
    assert_eq!((each(&last["tools"], "name").len(), last.get("nextCursor")), (10, None));

    gateway.home.write("policies/default/notes.toml", "[[allow]]\ntools = ['search']");
    gateway.logged("notes.toml is in force", 2);
    poll(&reader, &task).refused("No rule allows");
}

#[test]
fn a_listener_hears_what_it_may_see_until_its_key_is_revoked() {
    for era in [Era::Modern, Era::Legacy] {
        let (mock, gateway, reader) = notes(era);
        let filter = |uris| json!({ "toolsListChanged": true, "resourceSubscriptions": uris });
        let asked = filter(json!(["note://public/a", "note://private/b"]));
        let mut events = reader.stream("subscriptions/listen", json!({ "notifications": asked }));
        assert_eq!(
            events.next().unwrap()["params"]["notifications"],
            filter(json!(["note://public/a"]))
        );
        assert!(mock.all_seen().iter().all(|seen| !seen.text.contains("private")));

        mock.say(updated("note://private/b"));
        mock.say(json!({ "method": "notifications/prompts/list_changed" }));
        mock.say(updated("note://public/a"));
        let heard = json!({ "uri": "note://public/a", "_meta": { "io.modelcontextprotocol/subscriptionId": 1 } });
        assert_eq!(events.next().unwrap()["params"], heard);
        mock.say(json!({ "method": "notifications/tools/list_changed" }));
        assert_eq!(events.next().unwrap()["method"], "notifications/tools/list_changed");

        gateway.home.run(&format!("key revoke {}", text(&gateway.home.run("key list")[0]["id"])));
        mock.say(updated("note://public/a"));
        assert_eq!(
            Vec::from_iter(events.map(|last| last["result"]["resultType"].clone())),
            ["complete"]
        );
        if era == Era::Legacy {
            mock.last("resources/unsubscribe");
        }
    }
}

#[test]
fn mirrored_arguments_are_checked_and_rebuilt() {
    let (mock, gateway, reader) = notes(Era::Modern);
    let mirrored = |name, kind| {
        let region = json!({ "type": kind, "x-mcp-header": "Region" });
        json!({ "name": name, "inputSchema": { "type": "object", "properties": { "region": region } } })
    };
    mock.offer([mirrored("search", "string"), mirrored("get_invalid", "number")]);
    assert_eq!(reader.listed("tools"), ["search"]);
    gateway.logged("its `x-mcp-header` is invalid", 1);

    let search = |client: Client| client.call("search", json!({ "region": "Zoë" }));
    assert_eq!(search(reader.clone()).error(), (400, json!(-32020)));
    assert_eq!(search(reader.with("mcp-param-region", "Zoe")).error(), (400, json!(-32020)));
    assert!(mock.seen("tools/call").is_empty());
    search(reader.with("mcp-param-region", "=?base64?Wm/Dqw==?=").with("mcp-param-other", "1"))
        .ok();
    assert_eq!(mock.last("tools/call").header("mcp-param-other"), "1");
    // A legacy caller's headers are checked by nobody, so none is passed on.
    search(reader.speaking(LEGACY).with("mcp-param-region", "elsewhere")).ok();
    for sent in mock.seen("tools/call") {
        assert_eq!(
            Vec::from_iter(sent.headers.get_all("mcp-param-region")),
            ["=?base64?Wm/Dqw==?="]
        );
    }
}
