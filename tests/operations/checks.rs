//! `doctor`, `canary`, `tasks`, `audit export` and `completions`.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use super::replica_of;
use crate::{support::*, tasks};

/// The checks that are not fine. A test's PostgreSQL syncs nothing.
fn diagnosis(home: &Home) -> Vec<String> {
    let output = home.command("doctor --json").output().unwrap();
    let rows: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.success(), rows.iter().all(|row| row["state"] != "fault"));
    let is_news = |row: &&Value| row["state"] != "ok" && !text(&row["detail"]).contains("`fsync`");
    let line = |row: &Value| format!("{}: {}", text(&row["check"]), text(&row["state"]));
    rows.iter().filter(is_news).map(line).collect()
}

#[test]
fn the_doctor_finds_each_fault_and_none_where_there_is_none() {
    let mock = Mock::new(Era::Modern);
    let gateway = Gateway::with(&mock.config("notes"), &[("notes", NOTES_POLICY)]);
    let home = &gateway.home;
    assert_eq!(diagnosis(home), [""; 0]);

    let mut second = replica_of(home);
    assert_eq!(diagnosis(home), ["replicas: warning"]);
    second.home.write("policies/default/notes.toml", "[[allow]]");
    eventually("policies differ", || (diagnosis(home) == ["replicas: fault"]).then_some(()));
    assert!(second.server.process.terminate());

    let key = home.path().join("keys/sealing.key");
    fs::set_permissions(&key, fs::Permissions::from_mode(0o644)).unwrap();
    home.write("policies/default/notes.toml", "[[alow]]");
    home.sql("UPDATE audit_checkpoints SET seq = seq + 1 WHERE edge = 'floor'");
    drop(mock);
    let faults = ["key ring", "audit trail", "policies", "upstream default/notes"];
    assert_eq!(diagnosis(home), faults.map(|check| format!("{check}: fault")));
    home.write("loregate.toml", "[sever]");
    assert_eq!(diagnosis(home).last().unwrap(), "settings: fault");
    fs::remove_file(key).unwrap();
    assert_eq!(diagnosis(home), ["database: fault"]);
}

#[test]
fn the_canary_writes_once_each_time_and_names_the_step_that_fails() {
    let gateway = Gateway::new();
    let (home, key) = (&gateway.home, gateway.service_key("dnd", "service:canary"));
    let canary =
        |path: &str, key: &str| format!("canary --url {}{path} --key {key}", gateway.server.base);
    for revision in [3, 4] {
        let steps = each(&home.run(&canary("/dnd/mcp", &key)), "step");
        assert_eq!(
            steps.join(", "),
            "discovery, listing, set-up, read, write, same write again, read again"
        );
        let all = gateway.client("/dnd/mcp").key(&key).call("campaign_query", json!({})).data();
        assert_eq!(
            json!([all["page"]["returned"], all["result"][0]["revision"]]),
            json!([1, revision])
        );
    }
    home.fails(&canary("/dnd/mcp", "lg_wrong"), "`set-up` failed: No valid API-Key");
    home.fails(&canary("/mcp", &key), "must be that of `dnd`");
    home.sql("ALTER TABLE resolutions RENAME TO stalled");
    home.fails(&canary("/dnd/mcp", &key), "`write` failed");
}

#[test]
fn tasks_are_counted_until_they_end() {
    let gateway = Gateway::new();
    let (home, table) = (&gateway.home, Table::new(&gateway));
    home.run("tenant create acme");
    let [task] = tasks::recovery::stalled(&gateway, &table, ["one"]);
    assert_eq!(home.run("tasks"), json!({ "at_work": 1, "awaiting_a_poll": 0 }));
    home.run("tasks --wait 0 --tenant acme");
    home.sql("UPDATE tasks SET leased_until = 0");
    assert_eq!(home.run("tasks"), json!({ "at_work": 0, "awaiting_a_poll": 1 }));
    home.fails("tasks --wait 1", "tasks are left");
    let mut waiting = Process(
        home.command("tasks --wait 60 --json").stdout(std::process::Stdio::null()).spawn().unwrap(),
    );
    tasks::ended(&table, DM, &task);
    assert!(waiting.0.wait().unwrap().success());
}

#[test]
fn an_export_holds_every_tenants_records_or_those_asked_for() {
    let home = Home::new();
    for line in
        ["account create ada", "tenant create acme", "account create bob", "account create cy"]
    {
        home.run(line);
    }
    let export = |options: &str| {
        let lines = home.text(&format!("audit export {options}"));
        Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let places = |options: &str| {
        let place = |record: &Value| format!("{} {}", text(&record["tenant"]), record["seq"]);
        Vec::from_iter(export(options).iter().map(place)).join(", ")
    };
    assert_eq!(places(""), "acme 1, default 1, default 2, default 3");
    assert_eq!(places("--tenant default --after 1"), "default 2, default 3");
    let bobs = text(&export("")[2]["at"]);
    assert_eq!(places(&format!("--since {bobs}")), "default 2, default 3");
    assert_eq!(places(&format!("--until {bobs}")), "acme 1, default 1");
    home.fails("audit export --after 1", "needs --tenant");
    home.fails("audit export --tenant acme --after 2", "ends at 1");
}

#[test]
fn bash_completes_commands_and_their_options() {
    let home = Home::new();
    let script = home.text("completions bash");
    let complete =
        "COMP_WORDS=(loregate backup --with); COMP_CWORD=2; _loregate loregate --with backup";
    let file = home.write("complete.sh", format!("{script}\n{complete}\necho ${{COMPREPLY[@]}}"));
    assert_eq!(Command::new("bash").arg(file).output().unwrap().stdout, b"--without-keys\n");
    assert!(!home.path().join("keys").exists());
}
