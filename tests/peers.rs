//! Other people's MCP programs, against the gateway. `tests/peers/install` fetches them.

use std::process::Command;

use crate::support::*;

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/python/bin/python");
const NODE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/node/bin/node");

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers")).output();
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
