//! The stdio transport.

use std::{io::Write, process::Stdio};

use crate::support::*;

/// Sends the lines, ends the input, and gives every reply in order of id.
fn talk(home: &Home, line: &str, input: &[String]) -> Vec<Value> {
    let mut child =
        home.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.join("\r\n").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let lines = String::from_utf8(output.stdout).unwrap();
    let mut replies: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_i64());
    replies
}

fn call(id: i64, version: &'static str, tool: &str, arguments: Value) -> String {
    let (_, message) = Client::new("")
        .speaking(version)
        .prepare("tools/call", json!({ "name": tool, "arguments": arguments }));
    merged(message, json!({ "id": id })).to_string()
}

#[test]
fn the_bound_principal_is_out_of_the_models_reach_in_both_eras() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let as_the_dm = merged(table.query(), json!({ "principal_id": DM }));
    let input = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": { "protocolVersion": LEGACY } }).to_string(),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string(),
        String::new(),
        call(2, LEGACY, "campaign_query", as_the_dm.clone()),
        call(3, MODERN, "campaign_query", as_the_dm),
        call(4, MODERN, "dnd_dice_roll", table.dice("2d6")),
    ];
    let replies = talk(&gateway.home, &format!("stdio dnd --principal {PLAYER}"), &input);
    assert_eq!((replies.len(), &replies[0]["result"]["protocolVersion"]), (4, &json!(LEGACY)));
    for reply in &replies[1..3] {
        assert_eq!(
            reply["result"]["structuredContent"]["result"]["host_context_binding"]["role"],
            "player"
        );
    }
    assert_eq!(
        (&replies[3]["result"]["structuredContent"]["rolls"], table.revision()),
        (&json!([2, 1]), json!(3))
    );
    let on_stdio =
        |record: &&Value| record["credential"] == "stdio" && record["requester"] == PLAYER;
    assert_eq!(gateway.records().iter().filter(on_stdio).count(), 4);

    let unbound = talk(&gateway.home, "stdio dnd", &input[3..4]);
    assert_eq!(unbound[0]["result"]["structuredContent"]["error"]["code"], "authorization_denied");
}

#[test]
fn worlds_takes_its_key_and_pin_from_the_environment() {
    let mut gateway = Gateway::new();
    let world = World::new(&gateway);
    let create = [call(
        1,
        MODERN,
        "create_element",
        json!({ "type": "law", "element": { "name": "Two\nlines" } }),
    )];
    for (variable, answer) in [
        (("OW_OTHER", String::new()), "API-Key header required."),
        (("OW_API_KEY", world.key.clone()), "A PIN is required"),
        (("OW_API_PIN", PIN.into()), "Two\\nlines"),
    ] {
        gateway.home.variables.push(variable);
        let replies = talk(&gateway.home, "stdio worlds --principal system:local", &create);
        assert!(text(&replies[0]["result"]["content"][0]["text"]).contains(answer), "{replies:?}");
    }
}

#[test]
fn a_bad_line_is_answered_and_the_next_is_served() {
    let home = Home::with_config("[limits]\nbody_bytes = 1000");
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 99 } });
    let input = [
        "x".repeat(5000),
        "{oops".into(),
        cancel.to_string(),
        call(1, MODERN, "list_element_types", json!({})),
    ];
    let replies = talk(&home, "stdio worlds", &input);
    assert!(text(&replies[0]["error"]["message"]).contains("`body_bytes`"));
    assert_eq!(
        json!([replies.len(), replies[1]["error"]["code"], replies[2]["result"]["isError"]]),
        json!([3, -32700, false])
    );
    home.fails("stdio account", "not served over MCP");
    home.fails("stdio dnd --tenant nobody", "no tenant `nobody`");
}

#[test]
fn calls_sent_behind_initialize_are_answered_in_its_session_though_the_input_has_ended() {
    let mock = Mock::new(Era::Legacy);
    let home = Home::with_config(&mock.config("notes"));
    home.write("policies/default/notes.toml", "[[allow]]");
    let params = json!({ "protocolVersion": LEGACY, "clientInfo": { "name": "the caller" } });
    let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
    let calls = (1..=100).map(|id| call(id, LEGACY, "search", json!({})));
    let input = Vec::from_iter([hello.to_string()].into_iter().chain(calls));
    let replies = talk(&home, "stdio notes --principal user:ada", &input);
    let has_run = |reply: &&Value| reply["result"]["content"][0]["text"] == "ran search";
    assert_eq!((replies.len(), replies.iter().filter(has_run).count()), (101, 100), "{replies:?}");

    let own = mock.seen("initialize").iter().position(|it| it.text.contains("the caller"));
    let own = mock.state.sessions.lock().unwrap()[own.unwrap()].clone();
    assert!(mock.seen("tools/call").iter().all(|it| it.header("mcp-session-id") == own));
}

#[test]
fn a_listening_stream_ends_with_the_input() {
    let mock = Mock::new(Era::Modern);
    let home = Home::with_config(&mock.config("notes"));
    home.write("policies/default/notes.toml", "[[allow]]");
    let wanted = json!({ "notifications": { "toolsListChanged": true } });
    let (_, listen) = Client::new("").prepare("subscriptions/listen", wanted);
    let input = [listen.to_string(), call(999, MODERN, "search", json!({}))];
    let said = json!(talk(&home, "stdio notes --principal user:ada", &input)).to_string();
    assert!(said.contains("subscriptions/acknowledged") && said.contains("ran search"), "{said}");
}
