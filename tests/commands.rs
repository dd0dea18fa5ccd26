//! The command line, and the first start.

use std::{collections::HashMap, fs, os::unix::fs::PermissionsExt};

use crate::support::*;

#[test]
fn the_first_start_sets_up_all_three_kinds_of_caller_once() {
    let home = Home::new();
    let server = home.serve();
    let file = home.path().join("first-start.env");
    let welcome = fs::read_to_string(&file).unwrap();
    let secrets: HashMap<_, _> =
        welcome.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('=')).collect();
    assert!(
        server.log().contains(file.to_str().unwrap())
            && !server.log().contains(secrets["OW_API_KEY"])
    );
    assert!(welcome.contains(&format!(
        "claude mcp add --transport http onlyworlds {}/mcp --header",
        server.base
    )));
    assert!(welcome.contains("[mcp_servers.onlyworlds]"));
    for (name, mode) in
        [("first-start.env", 0o600), ("keys/signing.key", 0o600), ("keys", 0o700), ("data", 0o700)]
    {
        assert_eq!(
            fs::metadata(home.path().join(name)).unwrap().permissions().mode() & 0o777,
            mode,
            "{name}"
        );
    }

    let site = Client::new(&server.base);
    site.at("/mcp").key(secrets["OW_API_KEY"]).pin(secrets["OW_API_PIN"]).poke().ok();
    let seats = format!("/api/v2/account/worlds/{}/seats", secrets["OW_WORLD"]);
    site.bearer(secrets["OW_ACCOUNT_TOKEN"]).post(&seats, json!({ "name": "Scribe" })).ok();
    Table::through(
        Host { secret: secrets["SAGASMITH_AUTH_CONTEXT_SECRET"].into() },
        site.at("/dnd/mcp"),
    )
    .roll(PLAYER, "d6")
    .ok();

    drop(server);
    fs::remove_file(&file).unwrap();
    assert!(!home.serve().log().contains("First start") && !file.exists());
}

#[test]
fn commands_started_together_on_an_empty_home_all_work() {
    let home = Home::new();
    at_once(6, |number| home.run(&format!("account create user{number}")));
    assert_eq!(home.run("audit verify")[0]["intact"], 6);
}

#[test]
fn what_is_made_can_be_listed_and_removed() {
    let home = Home::new();
    home.run("account create ada");
    home.fails("account create ada", "already exists");
    home.fails("world create Tidewater --owner ada", "loregate pin set");
    assert_eq!(home.get("pin set ada", "pin").len(), 4);
    let world = home.run("world create Tidewater --owner ada");
    let id = text(&world["id"]);
    let reader = home.get(&format!("world key {id} --scope read"), "key");
    home.run("key create --service dnd --principal user:ada");
    let keys = home.run("key list");
    assert_eq!(each(&keys, "kind"), ["token", "owner", "owner", "service"]);
    assert!(reader.starts_with("ow_r_") && !keys.to_string().contains(&reader));

    home.fails("account remove ada", "owns the world");
    home.fails(&format!("world remove {id}"), "--yes");
    assert_eq!(each(&home.run("world list"), "name"), ["Tidewater"]);
    home.run(&format!("world remove {id} --yes"));
    home.run("account remove ada");
    assert_eq!(
        json!([
            home.run("world list"),
            home.run("account list"),
            each(&home.run("key list"), "kind")
        ]),
        json!([[], [], ["service"]])
    );

    home.fails("account list --tenant nobody", "loregate tenant list");
    home.fails("tenant create ../up", "a-z");
    home.fails("tenant remove default --yes", "cannot be removed");
    home.fails("serve --tenant default", "takes no --tenant");
    home.fails("key create --service worlds --principal a", "loregate world key");
    home.fails("host add web --secret-env UNSET", "UNSET is not set");
    assert_eq!(home.run("host list"), json!([]));
}

#[test]
fn a_name_cannot_drive_the_operators_terminal() {
    let gateway = Gateway::new();
    World::new(&gateway).account.post("/worlds", json!({ "name": "A\u{1b}[2J\u{9b}\nB" })).ok();
    gateway.client("/mcp").speaking(LEGACY).call("\u{9b}2J\nforged", json!({}));
    gateway.record(|record| record["operation"] == "\u{9b}2J\nforged");
    for (line, lines) in [("world list", 3), ("audit tail -n 1", 1)] {
        let printed = gateway.home.text(line);
        assert!(
            printed.lines().count() == lines && !printed.contains(['\u{1b}', '\u{9b}']),
            "{printed}"
        );
    }
}

#[test]
fn call_uses_a_key_or_signs_an_envelope_with_or_without_a_server() {
    let gateway = Gateway::new();
    let (world, table, home) = (World::new(&gateway), Table::new(&gateway), &gateway.home);
    for (worlds, dnd) in [
        (String::new(), String::new()),
        (format!("--url {}", world.mcp.url), format!("--url {}", table.client.url)),
    ] {
        let create = format!(
            r#"call worlds create_element {{"type":"law","element":{{"name":"Toll"}}}} {worlds} --key {}"#,
            world.key
        );
        assert!(home.text(&format!("{create} --pin {PIN}")).contains(r#""name": "Toll""#));
        home.fails(&create, "A PIN is required");

        let roll = format!("call dnd dnd_dice_roll {} {dnd}", table.dice("d6"));
        home.fails(&format!("{roll} --as user:stranger"), "not a member");
        let result = home.run(&format!("{roll} --as {PLAYER}"));
        assert_eq!(
            result["content"][0]["_meta"]["sagasmith_auth_context_receipt"]["requester_principal"],
            PLAYER
        );
    }
    home.fails("call worlds list_worlds --as user:a", "takes keys");
    home.fails("call dnd campaign_query {oops --as user:a", "not valid JSON");
    assert!(home.text("tools dnd dnd_check").contains("  dc (integer, required)"));
}

#[test]
fn a_bad_setting_a_wrong_key_ring_or_a_newer_database_stops_the_start() {
    let home = Home::with_config("[limits]\n\nrequests_per_minut = 5");
    home.fails("serve", "loregate.toml:3: unknown field `requests_per_minut`");
    home.write("loregate.toml", "[limits]\nrequests_per_minute = 0");
    home.fails("serve", "loregate.toml:2");
    home.write("loregate.toml", "");

    let key = fs::read(home.path().join("keys/credentials.key")).unwrap();
    home.write("keys/credentials.key", "0".repeat(64));
    home.fails("serve", "another key ring");
    home.write("keys/credentials.key", key);
    home.sql("UPDATE migrations SET version = version + 1 WHERE part = 'audit'");
    home.fails("serve", "newer Loregate");
    home.fails("tenant list --database-url mysql://ada:hunter2@db/x", "must be postgres://");
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn the_example_guards_its_own_handler() {
    let mut home = Home::new();
    home.database_url = None;
    let key = |role| {
        home.get(&format!("key create --service reports --principal user:ada --role {role}"), "key")
    };
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_loregate"))
        .with_file_name("examples/guarded_handler");
    let (_example, first) =
        started(std::process::Command::new(program).arg(home.path()).arg("127.0.0.1:0"));
    let reports = Client::new(first.replace("serving at ", "") + "/reports");
    let analyst = reports.key(&key("analyst"));
    assert!(analyst.get("/2026").text.starts_with("The report of 2026, for user:ada"));
    assert_eq!(analyst.get("/1999").refused("in the archive").status, 403);
    assert_eq!(
        [reports.key(&key("clerk")).get("/2026").status, reports.get("/2026").status],
        [403, 401]
    );
}
