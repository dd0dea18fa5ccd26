//! Other people's programs, against the gateway. `tests/peers/install` fetches them.

mod console;
mod traces;
mod worlds;

use std::{
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
};

use crate::support::*;

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/python/bin/python");
const NODE: &str = "node";

const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers");
const FIXTURE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/target/peers/mcp-2.4.1/examples/servers/everything-server"
);

fn npm_server(name: &str, argument: &str) -> String {
    let script = format!("{PEERS}/node_modules/@modelcontextprotocol/server-{name}/dist/index.js");
    format!("[[upstream]]\nname = '{name}'\ncommand = ['{NODE}', '{script}', '{argument}']\n")
}

/// What the official TypeScript client sees. An empty `key` makes it sign in.
fn guarded(version: &str, url: &str, key: &str, calls: Value) -> Value {
    let mut client = Command::new(NODE);
    client.args(["guarded.mts", version, url, &calls.to_string()]).env("LOREGATE_KEY", key);
    let seen: Value = serde_json::from_str(&output_of(&mut client)).unwrap();
    assert_eq!(seen["version"], version);
    seen
}

#[track_caller]
fn assert_said(seen: &Value, expected: &[(&str, &str)]) {
    assert_eq!(seen["said"].as_array().unwrap().len(), expected.len());
    for (place, (start, part)) in expected.iter().enumerate() {
        let said = text(&seen["said"][place]);
        assert!(said.starts_with(start) && said.contains(part), "{place}: {said}");
    }
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.current_dir(PEERS).output();
    let output = output.expect("run tests/peers/install first");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{stdout}\n{stderr}");
    stdout
}

#[test]
#[ignore = "needs tests/peers/install"]
fn the_official_clients_make_and_read_an_element_as_an_owner_and_as_a_seat() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let seat = world.seat("contributor");
    let stdio = gateway.home.command("");
    let variables = || stdio.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let (http, stdio_words) =
        (vec![&*world.mcp.url], vec![env!("CARGO_BIN_EXE_loregate"), "stdio", "worlds"]);
    let callers = [
        (&http, &world.key, PIN, json!(null)),
        (&http, &seat.key, &*seat.pin, json!(seat.id)),
        (&stdio_words, &seat.key, &*seat.pin, json!(seat.id)),
    ];
    for (program, script, mode, version) in [
        (PYTHON, "client.py", "auto", MODERN),
        (PYTHON, "client.py", "legacy", LEGACY),
        (NODE, "client.mts", MODERN, MODERN),
        (NODE, "client.mts", LEGACY, LEGACY),
        (NODE, "client.mts", "2025-06-18", "2025-06-18"),
        (NODE, "client.mts", "2025-03-26", "2025-03-26"),
    ] {
        for (target, key, pin, author) in &callers {
            let mut client = Command::new(program);
            client.args([script, mode]).args(*target).envs(variables());
            let printed = output_of(client.env("OW_API_KEY", key).env("OW_API_PIN", pin));
            let seen: Value = serde_json::from_str(&printed).unwrap();
            let (element, id) = (&seen["element"], text(&seen["element"]["id"]));
            assert_eq!(
                json!([seen["version"], element["name"], element["created_by"], seen["refusal"]]),
                json!([version, "Ærø", author, format!("law '{id}' not found.")])
            );
            assert!(seen["tools"].as_u64() > Some(0));
            assert_eq!(world.owner.read("location", &id).data(), *element);
        }
    }
}

#[test]
#[ignore = "needs tests/peers/install"]
fn the_conformance_suite_passes_through_the_gateway() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut fixture = Command::new(PYTHON);
    fixture.env("PYTHONPATH", FIXTURE).args([
        "-m",
        "mcp_everything_server",
        "--log-level",
        "ERROR",
    ]);
    fixture.stdout(Stdio::null()).stderr(Stdio::null());
    let _fixture = Process(fixture.args(["--port", &address.port().to_string()]).spawn().unwrap());
    eventually("the fixture listens", || TcpStream::connect(address).ok());
    let config = format!("[[upstream]]\nname = 'fixture'\nurl = 'http://{address}/mcp'");
    let gateway = Gateway::with(&config, &[("fixture", "[[allow]]\nroles = ['tester']")]);
    let key = gateway.service_key("fixture", "user:suite --role tester");
    let (_, port) = gateway.server.address().split_once(':').unwrap();
    let (_hop, port) = started(Command::new(NODE).args(["hop.mts", port, &key]).current_dir(PEERS));

    let url = format!("http://127.0.0.1:{port}/fixture/mcp");
    // Of those that are not scored, nine need tools for Tasks, which the fixture lacks.
    for (version, scored, others) in [(MODERN, 37, 4), (LEGACY, 30, 3)] {
        let mut suite = Command::new(NODE);
        suite.args([
            "node_modules/.bin/conformance",
            "server",
            "--url",
            &url,
            "--requirements",
            version,
        ]);
        let report = output_of(&mut suite);
        let (_, summary) = report.split_once("=== SUMMARY ===").unwrap();
        assert_eq!(
            summary.lines().filter(|line| line.starts_with('✓')).count(),
            scored + others,
            "{summary}"
        );
    }
}

#[test]
#[ignore = "needs tests/peers/install"]
fn server_everything_works_as_a_child_in_both_eras() {
    let policy = "[[allow]]\n[[deny]]\ntools = ['get-env']";
    let gateway = Gateway::with(&npm_server("everything", "stdio"), &[("everything", policy)]);
    let (url, key) =
        (gateway.client("/everything/mcp").url, gateway.service_key("everything", "user:ada"));
    let in_both = [
        json!(["get-sum", { "a": 2, "b": 3 }]),
        json!(["get-env", {}]),
        json!(["trigger-long-running-operation", { "duration": 1, "steps": 4 }]),
    ];
    for version in [MODERN, LEGACY, "2025-03-26"] {
        let seen = guarded(version, &url, &key, json!(in_both));
        assert_said(&seen, &[("ok", "is 5"), ("refused", "by policy"), ("ok", "completed")]);
        assert!(
            seen["progress"].as_u64() >= Some(3) && !seen["tools"].to_string().contains("get-env"),
            "{seen}"
        );
    }
    let asking = json!([
        ["trigger-sampling-request", { "prompt": "hello" }],
        ["trigger-elicitation-request", {}],
    ]);
    assert_said(
        &guarded(LEGACY, &url, &key, asking),
        &[("ok", "sampled by the client"), ("ok", "declined")],
    );
}

#[test]
#[ignore = "needs tests/peers/install"]
fn a_rule_on_server_filesystems_path_cannot_be_got_around() {
    let files = Home::new();
    let [open, secret] = [("open/a.txt", "for all"), ("secret.txt", "for nobody")]
        .map(|(name, it)| files.write(name, it));
    files.write("opener/b.txt", "for nobody");
    let root = files.path().display();
    let policy = format!(
        "[[allow]]\ntools = ['read_text_file']\nwhen = \"args.path.within('{root}/open')\"\n\
         [[allow]]\ntools = ['list_allowed_directories']"
    );
    let gateway =
        Gateway::with(&npm_server("filesystem", &root.to_string()), &[("filesystem", &policy)]);
    let (url, key) =
        (gateway.client("/filesystem/mcp").url, gateway.service_key("filesystem", "user:ada"));
    let read = |path: Value| json!(["read_text_file", { "path": path }]);
    let calls = json!([
        read(json!(open)),
        read(json!(secret)),
        read(json!(format!("{root}/opener/b.txt"))),
        read(json!(format!("{root}/open/../secret.txt"))),
        read(json!("secret.txt")),
        ["list_allowed_directories", {}],
    ]);
    for version in [MODERN, LEGACY] {
        let seen = guarded(version, &url, &key, calls.clone());
        let (outside, climbing) = (("refused", "only when"), ("refused", "hold no `..`"));
        // The client offers `/` as its root, and the server must not have heard of it.
        assert_said(
            &seen,
            &[("ok", "for all"), outside, outside, climbing, climbing, ("ok", &root.to_string())],
        );
        assert_eq!(seen["tools"], json!(["read_text_file", "list_allowed_directories"]));
    }
}

#[test]
#[ignore = "needs tests/peers/install"]
fn a_client_signs_in_at_a_real_provider_by_the_gateways_metadata() {
    let (mock, (_provider, issuer)) = (
        Mock::new(Era::Modern),
        started(Command::new(NODE).arg("provider.mts").current_dir(PEERS)),
    );
    let gateway = Gateway::with(&mock.config("notes"), &[("notes", NOTES_POLICY)]);
    let table = format!(
        "[[issuer]]\nname = 'corp'\nissuer = '{issuer}'\njwks_url = '{issuer}/jwks'\n\
         audience = '{}/{{service}}/mcp'\nscopes = {{ 'notes:write' = 'editor' }}",
        gateway.server.base
    );
    gateway.home.write("loregate.toml", mock.config("notes") + &table);
    gateway.logged("loregate.toml is in force", 1);
    for version in [MODERN, LEGACY] {
        let calls = json!([["archive", { "count": 1 }], ["purge", {}]]);
        let seen = guarded(version, &gateway.client("/notes/mcp").url, "", calls);
        assert_said(&seen, &[("ok", "ran archive"), ("refused", "Ask an administrator")]);
    }
    gateway
        .record(|record| record["operation"] == "archive" && record["requester"] == "corp:scribe");
}
