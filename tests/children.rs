//! Upstreams that are child processes.

use std::{fs, io::Write, process::Stdio};

use crate::support::*;

fn with_child(more: &str) -> Gateway {
    let mut home = Home::new();
    home.write("child.sh", include_str!("support/child.sh"));
    let table = "[[upstream]]\nname = 'child'\ncommand = ['sh', 'child.sh']\ndirectory = '.'";
    home.write("loregate.toml", format!("{table}\nenv.PIDS = 'pids'\n{more}"));
    home.write("policies/default/child.toml", "[[allow]]");
    home.variables.push(("PASSED", "1".into()));
    Gateway::on(home)
}

#[track_caller]
fn said(client: &Client, tool: &str) -> String {
    text(&client.call(tool, json!({})).ok()["result"]["content"][0]["text"])
}

fn is_alive(pid: &str) -> bool {
    std::process::Command::new("kill").args(["-0", pid]).output().unwrap().status.success()
}

#[test]
fn a_child_that_exits_or_stalls_is_replaced_and_none_outlives_the_gateway() {
    let mut gateway = with_child("timeout_seconds = 2");
    let client = gateway.acting("child", "any");
    // A call may run out of time while the stalled child is still being ended.
    let works =
        || eventually("a later call works", || client.call("pid", json!({})).is_ok().then_some(()));
    for round in 0..10 {
        works();
        match round % 5 {
            4 => client.call("stall", json!({})).refused("No answer within 2s"),
            _ => client.call("exit", json!({})).refused("may have run"),
        };
    }
    works();
    gateway.logged("exit status: 3", 1);
    let before = said(&client, "pid");
    client.call("ignore", json!({})).refused("No answer within 2s");
    assert_eq!(said(&client, "pid"), before, "a child that still answers is kept");

    client.call("stall", json!({})).refused("No answer");
    assert!(gateway.server.process.terminate());
    let pids = fs::read_to_string(gateway.home.path().join("pids")).unwrap();
    assert!(pids.lines().count() > 10 && !pids.contains("overlap"), "{pids}");
    assert!(!pids.lines().any(is_alive));
}

#[test]
fn a_child_gets_a_clean_environment() {
    let gateway = with_child("env.MANNER = 'silent'\npass_env = ['PASSED']");
    let names = said(&gateway.acting("child", "any"), "environment");
    let own = |name: &&str| !["PWD", "OLDPWD", "SHLVL", "_"].contains(name);
    assert_eq!(
        Vec::from_iter(names.split_whitespace().filter(own)),
        ["MANNER", "PASSED", "PATH", "PIDS"]
    );
}

#[test]
fn each_principal_and_each_session_has_a_legacy_child_of_its_own() {
    let gateway = with_child("");
    let client = gateway.acting("child", "any");
    let tokens = at_once(8, |number| {
        let call =
            json!({ "name": "progress", "_meta": { "progressToken": format!("p{number}") } });
        Vec::from_iter(
            client.stream("tools/call", call).map(|it| it["params"]["progressToken"].clone()),
        )
    });
    assert_eq!(
        tokens,
        Vec::from_iter((0..8).map(|number| [json!(format!("p{number}")), json!(null)]))
    );

    let session = client.session(json!({}));
    let (shared, own) = (said(&client, "pid"), said(&session, "pid"));
    let other = said(&gateway.acting("child", "other"), "pid");
    assert!(shared != own && other != shared && other != own);
    assert_eq!(said(&gateway.acting("child", "other"), "pid"), other);
    session.delete("");
    eventually("the session's child ends", || (!is_alive(&own)).then_some(()));
    gateway.home.write("policies/default/child.toml", "");
    gateway.home.write("loregate.toml", "");
    eventually("a child that is no longer configured ends", || (!is_alive(&shared)).then_some(()));
}

#[test]
fn a_stateless_child_is_shared_and_an_answer_that_is_not_json_fails_its_call() {
    let gateway = with_child("stateless = true");
    let [one, other] = ["one", "other"].map(|role| gateway.acting("child", role));
    assert_eq!(said(&one, "pid"), said(&other, "pid"));
    one.call("garble", json!({})).refused("not JSON");
}

#[test]
fn a_child_in_use_is_not_given_up_for_another_principal() {
    let gateway = with_child("max_sessions = 1");
    let [first, second, third] = ["a", "b", "c"].map(|role| gateway.acting("child", role));
    said(&first, "pid");
    let own = said(&second, "pid");
    let filter = json!({ "notifications": { "toolsListChanged": true } });
    let mut listening = second.stream("subscriptions/listen", filter);
    listening.next().unwrap();
    third.call("pid", json!({})).refused("`max_sessions`");
    assert_eq!(said(&second, "pid"), own);
    drop(listening);
    eventually("there is room", || third.call("pid", json!({})).is_ok().then_some(()));
}

#[test]
fn pins_hold_for_the_child_that_would_run_the_call() {
    let gateway = with_child("");
    let client = gateway.acting("child", "any");
    gateway.home.run("upstream pin child");
    said(&client, "pid");
    // As when `npx` fetches a newer version for the next child.
    gateway.home.write("title", "Changed");
    client.session(json!({})).call("pid", json!({})).refused("withheld");
    said(&client, "pid");
}

#[test]
fn an_upstream_is_served_on_stdio_and_by_call() {
    let mock = Mock::new(Era::Legacy);
    let home = Home::with_config(&mock.config("notes"));
    home.write("policies/default/notes.toml", NOTES_POLICY);
    home.run("role set notes user:ada reader");
    let mut server = home.command("stdio notes --principal user:ada");
    let server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    for (id, method, params) in [
        (1, "initialize", json!({ "protocolVersion": LEGACY })),
        (2, "tools/call", json!({ "name": "get_odd" })),
        (3, "tools/call", json!({ "name": "archive" })),
    ] {
        let message = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    let output = String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), 3, "{output}");
    assert!(
        ["\"name\":\"mock\"", "hologram", "needs the role"].iter().all(|it| output.contains(it)),
        "{output}"
    );

    let key = home.get("key create --service notes --principal user:ada", "key");
    assert_eq!(home.text(&format!("call notes search --key {key}")), "ran search\n");
    assert!(home.text("tools notes").contains("archive: Does archive.\n  count (integer)"));
}
