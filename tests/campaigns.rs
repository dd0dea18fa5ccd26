//! Campaigns: roles, phases, revisions, retries, dice and pages.

use loregate::keyring::sha256_hex;

mod upgrade;

use crate::support::*;

#[test]
fn only_the_owner_unmakes_a_dm_and_nobody_unmakes_the_owner() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    table.grant(DM, "user:second", "dm").ok();
    table.grant("user:second", "user:third", "dm").ok();
    table.grant(PLAYER, PLAYER, "dm").refused("needs the role");
    for by in [DM, "user:second"] {
        table.grant(by, "user:second", "owner").refused("one owner");
        table.grant(by, DM, "player").refused("owner's role");
        table.revoke(by, DM).refused("owner's role");
    }
    table.grant("user:second", "user:third", "player").refused("Only the owner");
    table.revoke("user:second", "user:third").refused("Only the owner");
    assert_eq!(table.revoke(DM, "user:third").data()["result"]["previous_role"], "dm");
    assert_eq!(table.revoke(DM, "user:third").data()["result"]["revoked"], false);
    table.read("user:third").refused("not a member");
    assert_eq!(table.revision(), 2);
}

#[test]
fn role_and_phase_decide_and_the_refusal_says_what_would_help() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    table.grant(DM, "user:watcher", "observer").ok();
    let check = |who| {
        table.call(
            who,
            "dnd_check",
            table.guarded("expected_campaign_revision", json!({ "dc": 10, "ability_score": 10 })),
        )
    };
    assert_eq!(
        check(PLAYER)
            .refused("needs the phase play or combat, and the phase is lobby")
            .tool_error(),
        ("invalid_request", false)
    );
    table.set_phase(PLAYER, "play").refused("needs the role owner or dm, and yours is player");
    assert_eq!(table.set_phase(DM, "lobby").data()["result"]["changed"], false);
    assert_eq!(table.set_phase(DM, "play").data()["result"]["campaign_revision"], 3);
    table.try_character(json!({ "name": "Late" })).refused("needs the phase lobby");
    table.read("user:watcher").ok();
    assert_eq!(table.roll("user:watcher", "d6").tool_error(), ("authorization_denied", false));
    check("user:watcher").refused("yours is observer");
    check(PLAYER).ok();

    let nowhere = Table { id: uuid::Uuid::new_v4().to_string(), ..table.clone() };
    assert_eq!(table.read("user:stranger").refused("not a member").text, nowhere.read(DM).text);
}

#[test]
fn dice_follow_the_seed_and_a_retry_rolls_nothing() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let roll = |who, arguments| table.call(who, "dnd_dice_roll", arguments);
    let arguments = table.dice("2d6 + 3");
    let first = roll(PLAYER, arguments.clone()).data();
    assert_eq!(
        json!([
            first["rolls"],
            first["total"],
            first["detail"],
            first["campaign_revision"],
            first["random_stream_receipt"]["position_after"]
        ]),
        json!([[2, 1], 6, "2d6[2, 1] +3", 3, 2])
    );
    assert_eq!(roll(PLAYER, arguments.clone()).data(), first);
    roll(PLAYER, merged(arguments.clone(), json!({ "expression": "d6" })))
        .refused("another request");
    // The key is the player's own: to the DM it is new, and the revision is stale.
    assert_eq!(
        roll(DM, arguments.clone()).refused("is at 3").tool_error(),
        ("stale_revision", true)
    );
    for (change, why) in [
        (json!({ "idempotency_key": null }), "needs `idempotency_key`"),
        (json!({ "expected_campaign_revision": null }), "needs `expected_campaign_revision`"),
        (json!({ "branch_id": table.id }), "current branch"),
        (json!({ "expression": "4d6kh3" }), "`expression`"),
    ] {
        roll(PLAYER, merged(table.dice("d6"), change)).refused(why);
    }

    table.set_phase(DM, "play").ok();
    let check = |rest| {
        table
            .call(
                PLAYER,
                "dnd_check",
                table.guarded(
                    "expected_campaign_revision",
                    merged(json!({ "dc": 16, "ability_score": 9 }), rest),
                ),
            )
            .data()
    };
    let lucky = check(json!({ "advantage": true, "proficient": true, "level": 5 }));
    assert_eq!(
        json!([lucky["rolls"], lucky["natural"], lucky["total"], lucky["success"]]),
        json!([[8, 14], 14, 16, true])
    );
    let even =
        check(json!({ "advantage": true, "disadvantage": true, "bonus": 4, "kind": "save" }));
    assert_eq!(
        json!([even["rolls"], even["roll_mode"], even["total"], even["success"]]),
        json!([[12], "normal", 15, false])
    );

    table.revoke(DM, PLAYER).ok();
    roll(PLAYER, arguments).refused("not a member");
}

#[test]
fn of_racing_writes_at_one_revision_exactly_one_wins_and_it_outlives_a_kill() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let rivals: Vec<_> = (0..16).map(|_| table.dice("d20")).collect();
    let replies = at_once(16, |n| table.call(PLAYER, "dnd_dice_roll", rivals[n].clone()));
    assert_eq!(replies.iter().filter(|reply| reply.is_ok()).count(), 1);
    let same = table.dice("d20");
    let retries = at_once(16, |_| table.call(PLAYER, "dnd_dice_roll", same.clone()).data());
    assert!(retries.iter().all(|retry| *retry == retries[0]));

    let Gateway { server, home } = gateway;
    drop(server);
    let gateway = Gateway { server: home.serve(), home };
    let is_a_roll =
        |record: &&Value| record["operation"] == "dnd_dice_roll" && record["outcome"] == "allowed";
    assert_eq!(gateway.records().iter().filter(is_a_roll).count(), 17);
    let table = Table { client: gateway.client("/dnd/mcp"), ..table };
    assert_eq!(table.call(PLAYER, "dnd_dice_roll", same).data(), retries[0]);
    let campaign = table.read(DM).data()["result"].clone();
    assert_eq!(
        json!([campaign["revision"], campaign["state"]["random_stream"]["position"]]),
        json!([4, 2])
    );
    gateway.home.run("audit verify");
}

#[test]
fn a_write_whose_record_cannot_be_stored_leaves_nothing_behind() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let arguments = table.dice("2d6");
    gateway.home.sql("ALTER TABLE audit_records RENAME TO away");
    assert_eq!(
        table.call(PLAYER, "dnd_dice_roll", arguments.clone()).tool_error(),
        ("unavailable", true)
    );
    gateway.home.sql("ALTER TABLE away RENAME TO audit_records");
    assert_eq!(table.revision(), 2);
    assert_eq!(table.call(PLAYER, "dnd_dice_roll", arguments).data()["rolls"], json!([2, 1]));
}

#[test]
fn a_write_that_was_waiting_its_turn_is_judged_again() {
    let gateway = Gateway::new();
    for (meanwhile, why) in [
        (
            "UPDATE campaign_members SET role = 'observer' WHERE role = 'player'",
            "yours is observer",
        ),
        ("UPDATE campaigns SET phase = 'lobby'", "the phase is lobby"),
        ("UPDATE campaigns SET revision = 9", "Stale revision"),
        ("UPDATE keys SET revoked_at = 1", "revoked"),
    ] {
        let table = Table::new(&gateway);
        let player = table.client.key(&gateway.service_key("dnd", PLAYER));
        table.set_phase(DM, "play").ok();
        let check =
            table.guarded("expected_campaign_revision", json!({ "dc": 1, "ability_score": 9 }));
        gateway.home.sql_before(meanwhile, || player.call("dnd_check", check)).refused(why);
    }
}

#[test]
fn a_retry_is_answered_after_the_phase_has_moved_on() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let new =
        |name| json!({ "mode": "direct", "payload": { "name": name }, "idempotency_key": "once" });
    let made = table.call(DM, "character_create_from", new("Isa")).data();
    table.set_phase(DM, "play").ok();
    assert_eq!(table.call(DM, "character_create_from", new("Isa")).data(), made);
    table.call(DM, "character_create_from", new("Bo")).refused("another request");

    let create = |who| {
        table
            .call(who, "campaign_create", json!({ "name": "Twin", "idempotency_key": "once" }))
            .data()
    };
    assert_eq!(create(DM), create(DM));
    assert_ne!(create(DM)["id"], create(PLAYER)["id"]);
}

#[test]
fn nobody_reads_the_seed_and_everybody_sees_that_one_was_chosen() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    assert!(!table.read(DM).text.contains(&sha256_hex("seed-1")));
    let seen = table.read(PLAYER).data()["result"].clone();
    assert_eq!(
        json!([seen["seeded"], seen["state_redacted"], seen["state"]["random_stream"]]),
        json!([true, true, null])
    );

    let fair_rolls = |who| {
        let made = table
            .call(who, "campaign_create", json!({ "name": "Fair", "idempotency_key": "same" }))
            .data();
        assert_eq!(made["seeded"], false);
        let fair = Table { id: text(&made["id"]), ..table.clone() };
        let roll = json!({ "campaign_id": fair.id, "expression": "9d1000", "expected_campaign_revision": 2, "idempotency_key": "k" });
        fair.call(who, "dnd_dice_roll", roll).data()["rolls"].clone()
    };
    assert_ne!(fair_rolls(DM), fair_rolls(PLAYER));
}

#[test]
fn the_binding_moves_with_rights_and_not_with_play() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let hero = table.character(json!({ "name": "Isa" }));
    let binding = |who| table.read(who).data()["result"]["host_context_binding"].clone();
    let before = binding(PLAYER);
    assert_eq!(table.roll(PLAYER, "d6").data()["host_context_binding"], before);
    table.grant_in("actor", DM, PLAYER, json!({ "actor_id": hero, "can_control": true })).ok();

    let digest = |mut value: Value| {
        value.sort_all_objects();
        sha256_hex(value.to_string())
    };
    let grants = json!([{ "actor_id": hero, "can_control": true, "can_view_private": false }]);
    let context = json!({
        "domain": "sagasmith-dnd", "campaign_id": table.id, "branch_id": before["branch_id"],
        "principal_fingerprint": sha256_hex(PLAYER), "role": "player", "audience": "player",
        "authorization_fingerprint": digest(json!({ "campaign_id": table.id, "principal_id": PLAYER, "role": "player", "actor_grants": grants })),
    });
    let rest = json!({ "context_epoch": digest(context.clone()), "memory_policy": "domain_authoritative", "authorization_epoch": 0 });
    assert_eq!(binding(PLAYER), merged(context, rest));
    assert_ne!(binding(PLAYER)["context_epoch"], before["context_epoch"]);

    let for_players = table
        .call(DM, "campaign_query", json!({ "view": "get", "payload": { "audience": "player" } }))
        .data();
    assert_eq!(
        json!([
            for_players["result"]["host_context_binding"]["audience"],
            for_players["result"]["state_redacted"]
        ]),
        json!(["player", true])
    );
}

#[test]
fn a_cursor_serves_only_the_list_that_made_it() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    for name in ["Eel", "Auk", "Dab", "Cod", "Bass"] {
        table.character(
            json!({ "name": name, "summary": if name == "Auk" { "a bird" } else { "a Fish" } }),
        );
    }
    let page = |who, arguments| {
        table.call(
            who,
            "character_query",
            merged(json!({ "query": "A  fish", "limit": 3 }), arguments),
        )
    };
    let first = page(PLAYER, json!({})).data();
    assert_eq!(
        json!([each(&first["result"], "name"), first["page"]["total_count"]]),
        json!([["Bass", "Cod", "Dab"], 4])
    );
    let cursor = text(&first["next_cursor"]);
    let last = page(PLAYER, json!({ "payload": { "cursor": cursor } })).data();
    assert_eq!(json!([each(&last["result"], "name"), last["next_cursor"]]), json!([["Eel"], null]));

    page(DM, json!({ "cursor": cursor })).refused("cursor");
    page(PLAYER, json!({ "cursor": cursor, "query": "" })).refused("cursor");
    page(PLAYER, json!({ "cursor": cursor.replacen('A', "B", 1) })).refused("cursor");
    page(PLAYER, json!({ "cursor": cursor, "payload": { "offset": 1 } })).refused("not both");
    page(PLAYER, json!({ "limit": 101 })).refused("1 to 100");
    table
        .call(PLAYER, "campaign_query", json!({ "cursor": cursor, "query": "A  fish" }))
        .refused("cursor");
    assert_eq!(
        each(&table.call(PLAYER, "campaign_query", json!({})).data()["result"], "slug"),
        ["salt-ash"]
    );
    assert_eq!(
        table.call("user:stranger", "campaign_query", json!({})).data()["result"],
        json!([])
    );
}

#[test]
fn an_exposure_advises_and_is_bound_to_whoever_opened_it() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let opened =
        table.call(PLAYER, "exposure", json!({ "action": "open", "campaign_id": table.id })).data();
    let with = |who, arguments| {
        table.call(
            who,
            "exposure",
            merged(json!({ "exposure_handle": opened["exposure_handle"] }), arguments),
        )
    };
    let found = with(PLAYER, json!({ "action": "search" })).data();
    assert_eq!(
        each(&found["matches"], "tool_id"),
        [
            "campaign_create",
            "character_action",
            "character_query",
            "character_state_change",
            "dnd_ability_roll",
            "dnd_dice_roll",
            "module_query",
            "system_list"
        ]
    );
    assert_eq!(
        with(PLAYER, json!({ "action": "set", "add_tool_ids": ["access_grant"] })).data()["changed"],
        true
    );
    assert_eq!(
        with(PLAYER, json!({ "action": "get" })).data()["loaded_tools"],
        json!(["access_grant"])
    );
    table.grant(PLAYER, "user:x", "player").refused("needs the role");
    assert_eq!(with(DM, json!({ "action": "get" })).tool_error(), ("expired_handle", true));
    table
        .call("user:stranger", "exposure", json!({ "action": "open", "campaign_id": table.id }))
        .refused("not a member");
}

#[test]
fn arguments_past_a_limit_are_refused_by_its_number() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let nested = (0..12).fold(json!(1), |inner, _| json!([inner]));
    for (notes, limit) in [
        (json!({ "a": nested }), "12 levels"),
        (json!({ "a": vec![0; 1001] }), "1000 entries"),
        (json!({ "a": "é".repeat(65_537) }), "65536 characters"),
        (json!({ "a": vec!["a".repeat(60_000); 5] }), "262144 bytes"),
    ] {
        table.try_character(json!({ "name": "Big", "notes": notes })).refused(limit);
    }
}

#[test]
fn a_large_answer_is_kept_for_a_thousand_revisions_and_its_key_for_good() {
    let gateway = unlimited_gateway();
    let table = Table::new(&gateway);
    let send = |call: &Value| table.call(DM, "dnd_dice_roll", call.clone());
    let roll = |revision: i64, expression: &str| {
        let call = json!({
            "campaign_id": table.id, "expression": expression,
            "expected_campaign_revision": revision, "idempotency_key": unique(),
        });
        send(&call).ok();
        call
    };
    let (small, large) = (roll(2, "d6"), roll(3, &["100d1000"; 12].join("+")));
    (4..1003).for_each(|revision| drop(roll(revision, "d6")));
    send(&large).ok();
    roll(1003, "d6");
    send(&large).refused("no longer kept");
    send(&small).ok();
}
