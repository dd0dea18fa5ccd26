//! The audit trail, and what must never be written down.

use crate::support::*;

/// A stopped gateway's home, with more than ten records.
fn home_with_a_trail() -> Home {
    let mut gateway = Gateway::new();
    let world = World::new(&gateway);
    (0..10).for_each(|_| drop(world.owner.peek()));
    assert!(gateway.server.process.terminate());
    gateway.home
}

#[test]
fn every_decision_leaves_a_record_with_its_rule() {
    let mut gateway = Gateway::new();
    let world = World::new(&gateway);
    let law = world.owner.create("law", json!({ "name": "Toll" }));
    world.owner.read("law", &law).ok();
    world.owner.read("law", &law).ok();
    world.owner.pin("1000").poke();
    world.mcp.poke();
    assert!(gateway.server.process.terminate());

    let records = gateway.records();
    let summary: Vec<_> =
        records.iter().map(|it| json!([it["operation"], it["outcome"], it["rule"]])).collect();
    let expected = json!([
        ["host add", "allowed", null],
        ["account create", "allowed", null],
        ["create_world", "allowed", "built-in account.toml:3"],
        ["create_element", "allowed", "built-in worlds.toml:22"],
        ["get_element", "allowed", "built-in worlds.toml:12"],
        ["get_element", "allowed", "built-in worlds.toml:12"],
        ["create_element", "refused", "wrong PIN"],
        ["create_element", "refused", "no credential"],
    ]);
    assert_eq!(json!(summary), expected);
    let digests = each(&json!(records[3..6]), "arguments_digest");
    assert!(digests[0] != digests[1] && digests[1] == digests[2]);
    assert_eq!(records[6]["requester"], format!("account:{}", world.account_id));
    assert_eq!(gateway.home.text("audit tail -n 2").lines().count(), 2);
    assert_eq!(gateway.home.run("audit verify")[0]["intact"], 8);
}

#[test]
fn an_edit_a_gap_or_a_cut_tail_shows() {
    let newest = "(SELECT MAX(seq) FROM audit_records)";
    for (damage, found) in [
        (
            "UPDATE audit_records SET record = REPLACE(record, 'allowed', 'refused') WHERE seq = 5",
            "record 5 was altered",
        ),
        ("UPDATE audit_records SET at = 0 WHERE seq = 5", "record 5 was altered"),
        ("DELETE FROM audit_records WHERE seq = 5", "records 5 to 5 are missing"),
        ("DELETE FROM audit_records WHERE seq < 3", "records 1 to 2 are missing"),
        (
            &format!("DELETE FROM audit_records WHERE seq = {newest}"),
            "records 13 to 13 are missing",
        ),
        (
            "DELETE FROM audit_records WHERE seq > 5; UPDATE audit_checkpoints SET seq = 5 WHERE edge = 'head'",
            "forged",
        ),
        ("DELETE FROM audit_records; DELETE FROM audit_checkpoints", "missing or forged"),
    ] {
        let home = home_with_a_trail();
        home.sql(damage);
        home.fails("audit verify", found);
        // Going on from there does not paper over it.
        home.run("account create later");
        home.fails("audit verify", found);
    }
}

#[test]
fn verification_survives_pruning() {
    let home = home_with_a_trail();
    home.write("loregate.toml", "[audit]\nkeep_records = 4");
    let _server = home.serve();
    let report = eventually("it is pruned", || {
        Some(home.run("audit verify")[0].clone()).filter(|it| it["pruned"] != 0)
    });
    assert_eq!(json!([report["pruned"], report["intact"]]), json!([9, 4]));
    home.sql("DELETE FROM audit_records WHERE seq = 10");
    home.fails("audit verify", "missing");
}

#[test]
fn a_flood_without_a_credential_is_counted_and_not_stored() {
    let mut gateway = Gateway::new();
    let stranger = gateway.client("/mcp").key("made-up");
    (0..1000).for_each(|_| drop(stranger.peek()));
    assert!(gateway.server.process.terminate());
    let refusals: Vec<_> =
        gateway.records().into_iter().filter(|record| record["outcome"] == "refused").collect();
    assert_eq!(
        refusals.iter().map(|record| record["count"].as_u64().unwrap_or(1)).sum::<u64>(),
        1000
    );
    assert!(refusals.len() < 600, "{}", refusals.len());
}

#[test]
fn no_secret_or_argument_reaches_the_database_the_trail_or_the_log() {
    let mut home = Home::new();
    home.database_url = None;
    home.variables.push(("LOREGATE_LOG", "trace".into()));
    let mut gateway = Gateway::on(home);
    let (world, table) = (World::new(&gateway), Table::new(&gateway));
    let (seat, key) = (world.seat("contributor"), gateway.service_key("dnd", DM));
    let token = gateway.home.get(&format!("account token {}", world.account_id), "token");
    seat.mcp.call("list_elements", json!({ "type": "law", "name_contains": "private-words" })).ok();
    seat.mcp.read("private-words", "private-words");
    seat.mcp.key("ow_w_mistyped-key").peek();
    table.client.key(&key).call("dnd_dice_roll", table.dice("d6")).ok();
    assert!(gateway.server.process.terminate());

    let files = walkdir::WalkDir::new(gateway.home.path().join("data")).into_iter().flatten();
    let files = files.filter(|entry| entry.file_type().is_file());
    let read = |file: walkdir::DirEntry| {
        String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned()
    };
    let written = files.map(read).collect::<String>() + &gateway.server.log();
    assert!(written.contains("Tidewater") && written.contains("list_elements"));
    let (seed, pin) = (loregate::keyring::sha256_hex("seed-1"), format!("\"{PIN}\""));
    for secret in [
        &*world.key,
        &seat.key,
        &seat.pin,
        &key,
        &token,
        &table.host.secret,
        &seed,
        &pin,
        "seed-1",
        "private-words",
        "mistyped",
    ] {
        assert!(!written.contains(secret), "{secret}");
    }
}
