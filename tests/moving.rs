//! A Host that moves over keeps its `SAGASMITH_DND_MCP_*` settings.

use std::{fs, io::Write, net::TcpListener, process::Stdio};

use crate::support::*;

const TRANSPORT: &str = "SAGASMITH_DND_MCP_TRANSPORT";
const HOST: &str = "SAGASMITH_DND_MCP_HTTP_HOST";
const PORT: &str = "SAGASMITH_DND_MCP_HTTP_PORT";
const PATH: &str = "SAGASMITH_DND_MCP_HTTP_PATH";
const BOUND: &str = "SAGASMITH_DND_MCP_BOUND_PRINCIPAL_ID";
const SKILLS: &str = "SAGASMITH_DND_SKILLS_DIR";
const SECRET: &str = "SAGASMITH_AUTH_CONTEXT_SECRET";
const WHO: &str = "server_capabilities";

fn set(home: &mut Home, variables: &[(&'static str, &str)]) {
    home.variables = variables.iter().map(|&(name, value)| (name, value.into())).collect();
}

/// Starts `line`, and gives a client of `/mcp` at the address that it says.
fn serve(home: &Home, line: &str) -> (Process, Client) {
    let log = home.write("log", "");
    let process = home.command(line).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
    let mut process = Process(process);
    let base = eventually("the gateway starts", || {
        let log = fs::read_to_string(&log).unwrap();
        assert!(process.0.try_wait().unwrap().is_none(), "it stopped: {log}");
        Some(log.split_once("serving at ")?.1.split_once(' ')?.0.to_owned())
    });
    (process, Client::new(format!("{base}/mcp")))
}

/// Whom a call was made as, or the code of its refusal.
fn made_as(reply: &Value) -> String {
    let data = &reply["result"]["structuredContent"];
    text(data.pointer("/error/code").unwrap_or(&data["principal_binding"]["principal_id"]))
}

fn on_stdio(home: &Home, line: &str, envelope: Value) -> String {
    let call = json!({ "name": WHO, "_meta": { "sagasmith_auth_context": envelope } });
    let (_, message) = Client::new("").speaking(LEGACY).prepare("tools/call", call);
    let mut child =
        home.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{message}").unwrap();
    made_as(&serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap())
}

fn over_http(client: &Client) -> String {
    made_as(&client.call(WHO, json!({})).json)
}

#[test]
fn stdio_follows_the_bound_principal_and_the_secret() {
    let (mut home, host) = (Home::new(), Host { secret: unique() });
    set(&mut home, &[(TRANSPORT, " STDIO "), (BOUND, " user:ada ")]);
    assert_eq!(on_stdio(&home, "serve", Value::Null), "user:ada");
    assert_eq!(on_stdio(&home, "stdio dnd --principal user:bo", Value::Null), "user:bo");

    set(&mut home, &[(BOUND, " ")]);
    assert_eq!(on_stdio(&home, "stdio dnd", Value::Null), "authorization_denied");

    set(&mut home, &[(TRANSPORT, "streamable-http"), (BOUND, "user:ada"), (SECRET, &host.secret)]);
    for (envelope, expected) in [
        (Value::Null, "authorization_denied"),
        (host.v2("user:bo", "", WHO, json!({})), "user:bo"),
        (host.v1("user:bo", "", json!({})), "authorization_denied"),
        (host.v1("user:ada", "", json!({})), "user:ada"),
    ] {
        assert_eq!(on_stdio(&home, "stdio dnd", envelope), expected);
    }
    assert_eq!(on_stdio(&home, "stdio dnd --principal user:bo", Value::Null), "user:bo");
}

#[test]
fn a_bound_principal_is_served_over_http_only_to_programs_on_this_machine() {
    let mut home = Home::with_config("[server]\nallowed_hosts = ['lore.example']");
    home.run("tenant create other");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let http = (TRANSPORT, "streamable-http");
    set(&mut home, &[http, (HOST, "localhost"), (PORT, &port), (BOUND, "user:ada")]);
    let skill = home.write("old/SKILL.md", "# Ours");
    home.variables.push((SKILLS, skill.parent().unwrap().display().to_string()));
    let (_server, client) = serve(&home, "serve");
    assert_eq!(client.url, format!("http://127.0.0.1:{port}/mcp"));
    assert_eq!(over_http(&client), "user:ada");
    assert_eq!(over_http(&client.at("/t/default/dnd/mcp")), "user:ada");
    let read = json!({ "kind": "skill", "action": "read", "identifier": "dnd.root" });
    assert_eq!(client.call("skill_query", read).data()["result"], "# Ours");
    for stranger in [
        client.with("x-forwarded-for", "192.0.2.7"),
        client.with("host", "lore.example"),
        client.with("origin", &format!("http://127.0.0.1:{port}")),
        client.at("/t/other/dnd/mcp"),
        client.key("lg_wrong"),
    ] {
        assert_eq!(over_http(&stranger), "authorization_denied");
    }
    assert_eq!(client.with("host", "rebound.example").call(WHO, json!({})).status, 403);

    set(&mut home, &[http, (HOST, "0.0.0.0"), (PORT, "0"), (BOUND, "user:ada")]);
    home.fails("serve", "would let anyone who reaches 0.0.0.0:0 act as `user:ada`");
    set(&mut home, &[http, (BOUND, "user:ada")]);
    home.fails("serve --listen 0.0.0.0:0", "would let anyone");
}

#[test]
fn a_container_is_reached_by_its_name_and_every_call_needs_an_envelope() {
    let (mut home, host) = (Home::new(), Host { secret: unique() });
    let listener = [(TRANSPORT, "streamable-http"), (HOST, "0.0.0.0"), (PORT, "0"), (PATH, "/")];
    set(&mut home, &[&listener[..], &[(BOUND, "user:ada"), (SECRET, &host.secret)]].concat());
    let (_server, client) = serve(&home, "serve");
    assert_eq!(over_http(&client.at("/")), "authorization_denied");
    let named = client.at("/").with("host", "dnd-mcp:8767").speaking(LEGACY);
    let signed = |envelope| made_as(&named.delegate(WHO, json!({}), &envelope).json);
    assert_eq!(signed(host.v2("user:bo", "", WHO, json!({}))), "user:bo");
    assert_eq!(signed(host.v1("user:ada", "", json!({}))), "user:ada");
    assert_eq!(signed(host.v1("user:bo", "", json!({}))), "authorization_denied");
    assert_eq!(named.at("/worlds/mcp").request("tools/list", json!({})).status, 403);
}

#[test]
fn explicit_choices_win_and_bad_settings_are_named() {
    let mut home = Home::with_config("[server]\ndefault_service = 'worlds'");
    set(&mut home, &[(TRANSPORT, "stdio"), (HOST, "0.0.0.0"), (PORT, "x"), (BOUND, "user:ada")]);
    let (_server, client) = serve(&home, "serve --listen 127.0.0.1:0");
    assert!(client.listed("tools").contains(&"get_element".into()));
    let dnd = client.at("/dnd/mcp");
    assert_eq!(over_http(&dnd), "authorization_denied");
    assert_eq!(dnd.with("host", "dnd-mcp").call(WHO, json!({})).status, 403);

    for (name, value) in [(TRANSPORT, "sse"), (PORT, "70000"), (PATH, "/api")] {
        set(&mut home, &[(PORT, "0"), (name, value)]);
        home.fails("serve", &format!("{name} must be"));
    }
}
