//! Delegation envelopes, the Hosts that sign them, and the receipts that they earn.

use crate::support::*;

const DENIED: (&str, bool) = ("authorization_denied", false);

#[test]
fn one_envelope_sent_fifty_times_at_once_works_once_and_never_again() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let envelope = table.host.v2(DM, &table.id, "campaign_query", json!({}));
    let send = |client: &Client| client.delegate("campaign_query", table.query(), &envelope);
    let replies = at_once(50, |_| send(&table.client));
    assert_eq!(replies.iter().filter(|reply| reply.is_ok()).count(), 1);
    assert!(replies.iter().all(|reply| reply.is_ok() || reply.message().contains("already used")));

    // Dropping the server is `kill -9`.
    let Gateway { server, home } = gateway;
    drop(server);
    let restarted = Gateway { server: home.serve(), home };
    let client = restarted.client("/dnd/mcp");
    assert_eq!(send(&client).refused("already used").tool_error(), DENIED);
    Table { client, ..table.clone() }.read(DM).ok();
}

#[test]
fn two_processes_on_one_database_share_their_nonces() {
    let gateway = Gateway::new();
    let (table, second) = (Table::new(&gateway), gateway.home.serve());
    let clients = [table.client.clone(), Client::new(format!("{}/dnd/mcp", second.base))];
    let envelope = table.host.v2(DM, &table.id, "campaign_query", json!({}));
    let replies =
        at_once(20, |n| clients[n % 2].delegate("campaign_query", table.query(), &envelope));
    assert_eq!(replies.iter().filter(|reply| reply.is_ok()).count(), 1);
}

#[test]
fn a_forgery_spends_nothing_and_a_refused_call_spends_its_envelope() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let send =
        |arguments, envelope: &Value| table.client.delegate("campaign_query", arguments, envelope);
    let genuine = table.host.v2(PLAYER, &table.id, "campaign_query", json!({}));
    let forged = Host { secret: unique() }.v2(
        PLAYER,
        &table.id,
        "campaign_query",
        json!({ "nonce": genuine["nonce"] }),
    );
    send(table.query(), &forged).refused("signature");
    send(table.query(), &merged(genuine.clone(), json!({ "requester_principal": DM })))
        .refused("signature");
    let padded = merged(genuine.clone(), json!({ "padding": vec![[0]; 70_000] }));
    send(table.query(), &padded).refused("over the limit of 262144 bytes");
    send(json!({ "view": "everything" }), &genuine).refused("`view`");
    send(table.query(), &genuine).refused("already used");
}

#[test]
fn a_v2_envelope_gets_every_check_in_either_era() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    for version in [MODERN, LEGACY, "2025-03-26"] {
        let table = Table { client: table.client.speaking(version), ..table.clone() };
        let read = |changes| table.call_with(DM, "campaign_query", table.query(), changes);
        for (changes, why) in [
            (json!({ "schema": "delegation-v2" }), "`schema`"),
            (json!({ "role": "owner" }), "`role` is unknown"),
            (json!({ "issuer": " " }), "`issuer`"),
            (json!({ "base_revision": "7" }), "`base_revision`"),
            (json!({ "allowed_operations": ["*"] }), "`allowed_operations`"),
            (json!({ "allowed_operations": ["character_query"] }), "not among"),
            (json!({ "target_service": "sagasmith-coc-mcp" }), "`target_service`"),
            (json!({ "authorized_audience": "dm" }), "`authorized_audience`"),
            (json!({ "campaign_id": other.id }), "`campaign_id`"),
            (json!({ "tenant_id": "acme" }), "`tenant_id`"),
            (json!({ "expires_at": time(1000) }), "15 minutes"),
            (json!({ "issued_at": time(120) }), "future"),
        ] {
            assert_eq!(read(changes).refused(why).tool_error(), DENIED, "{version}");
        }
        let expired = read(json!({ "issued_at": time(-60), "expires_at": time(-1) }));
        assert_eq!(expired.refused("expired").tool_error(), ("authorization_denied", true));
        read(json!({ "tenant_id": "default", "base_revision": 99 })).ok();

        let set =
            table.guarded("expected_revision", json!({ "action": "set", "tool_profile": "play" }));
        for (tool, arguments) in [("game_phase", set), ("dnd_dice_roll", table.dice("d6"))] {
            let reply = table.call_with(DM, tool, arguments, json!({ "base_revision": 1 }));
            assert_eq!(reply.tool_error(), ("stale_revision", true));
        }
        assert_eq!(
            table
                .client
                .call("campaign_query", table.query())
                .refused("signed envelope")
                .tool_error(),
            DENIED
        );
        table
            .client
            .delegate("campaign_query", table.query(), &json!("token"))
            .refused("not an object");
    }
    assert_eq!(table.revision(), 2);
}

#[test]
fn identity_comes_from_the_credential_and_never_from_an_argument() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let as_the_dm = merged(table.query(), json!({ "principal_id": DM }));
    let key = table.client.bearer(&gateway.service_key("dnd", PLAYER));
    for reply in [
        table.call(PLAYER, "campaign_query", as_the_dm.clone()),
        key.call("campaign_query", as_the_dm.clone()),
    ] {
        assert_eq!(reply.data()["result"]["host_context_binding"]["role"], "player");
    }
    let grant = json!({ "campaign_id": table.id, "scope": "campaign", "principal_id": "user:x", "by_principal_id": DM });
    table.call(PLAYER, "access_grant", grant).refused("needs the role owner or dm");
    let v1 = table.host.v1(PLAYER, &table.id, json!({}));
    table
        .client
        .speaking(LEGACY)
        .delegate("campaign_query", as_the_dm, &v1)
        .refused("`actor_principal`");
}

#[test]
fn v1_is_for_legacy_connections_and_can_be_switched_off() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let read = |version, changes| {
        table.client.speaking(version).delegate(
            "campaign_query",
            table.query(),
            &table.host.v1(DM, &table.id, changes),
        )
    };
    let reply = read(LEGACY, json!({}));
    let receipt = &reply.ok()["result"]["content"][0]["_meta"]["sagasmith_auth_context_receipt"];
    assert_eq!(
        json!([receipt["actor_principal"], receipt["authorization_epoch"], receipt["revision"]]),
        json!([DM, 0, 2])
    );
    read(MODERN, json!({})).refused("needs a v2");
    read(LEGACY, json!({ "issued_at": time(-310) })).refused("expired");
    read(LEGACY, json!({ "campaign_id": "" })).refused("`campaign_id`");
    assert_eq!(
        read(LEGACY, json!({ "authorization_epoch": 1 })).tool_error(),
        ("authorization_denied", true)
    );
    gateway.home.run("host set web --v1 false");
    read(LEGACY, json!({})).refused("v1 envelopes");
    table.read(DM).ok();
}

#[test]
fn a_host_vouches_only_for_whom_it_was_told() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let bot = Table {
        host: Host { secret: gateway.home.get("host add bot", "secret") },
        ..table.clone()
    };
    table.grant(DM, "chat:kit", "player").ok();
    bot.read("chat:kit").refused("may not vouch");
    gateway.home.run("host set bot --principal-prefix chat: --issuer chat-bot");
    let read = |who, issuer| {
        bot.call_with(who, "campaign_query", bot.query(), json!({ "issuer": issuer }))
    };
    read("chat:kit", "chat-bot").ok();
    read("chat:kit", "sagasmith-web").refused("issuer");
    read(DM, "chat-bot").refused("may not vouch");
    gateway.home.run("host remove bot");
    read("chat:kit", "chat-bot").refused("signature");
}

#[test]
fn system_local_from_a_host_is_not_the_local_user() {
    let gateway = Gateway::new();
    let local = gateway.client("/dnd/mcp").key(&gateway.service_key("dnd", "system:local"));
    let new = json!({ "name": "Private", "idempotency_key": "k" });
    let id = text(&local.call("campaign_create", new.clone()).data()["id"]);
    let table = Table { id, host: gateway.host(), client: gateway.client("/dnd/mcp") };
    table.read("system:local").refused("not a member");

    let own = table.call("system:local", "campaign_create", new).data();
    assert_ne!(own["id"], table.id);
    assert_eq!(
        own["host_context_binding"]["principal_fingerprint"],
        loregate::keyring::sha256_hex("system:local")
    );
    let other = Host { secret: gateway.home.get("host add bot --any-principal", "secret") };
    let posing = Table { id: text(&own["id"]), host: other, ..table };
    posing.read("system:local").refused("not a member");
    posing.read("system:host:web").refused("may not vouch");
}

#[test]
fn a_rotated_secret_overlaps_for_as_long_as_it_was_told() {
    let gateway = Gateway::new();
    let first = Table::new(&gateway);
    let rotate = |overlap| {
        let secret = gateway.home.get(&format!("host rotate web --overlap {overlap}"), "secret");
        Table { host: Host { secret }, ..first.clone() }
    };
    let second = rotate("1h");
    assert!(first.read(DM).is_ok() && second.read(DM).is_ok());
    rotate("0s").read(DM).ok();
    first.read(DM).refused("signature");
    second.read(DM).refused("signature");
}

#[test]
fn sagasmiths_own_variable_is_one_more_key_of_the_first_host() {
    let (mut home, secret) = (Home::new(), unique());
    home.variables.push(("SAGASMITH_AUTH_CONTEXT_SECRET", secret.clone()));
    let gateway = Gateway::on(home);
    let table = Table::through(Host { secret: secret.clone() }, gateway.client("/dnd/mcp"));
    Table { host: gateway.host(), ..table.clone() }.read(DM).ok();

    let Gateway { mut home, .. } = gateway;
    home.variables.clear();
    let server = home.serve();
    Table { client: Client::new(format!("{}/dnd/mcp", server.base)), ..table }
        .read(DM)
        .refused("signature");
    home.variables.push(("SAGASMITH_AUTH_CONTEXT_SECRET", "short".into()));
    home.fails("serve --listen 127.0.0.1:0", "32 bytes");
}

#[test]
fn an_acting_character_must_be_the_requesters_own() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    let [own, orc] = ["Isa", "Orc"].map(|name| table.character(json!({ "name": name })));
    let elsewhere = other.character(json!({ "name": "Bo" }));
    table.grant_in("actor", DM, PLAYER, json!({ "actor_id": own, "can_control": true })).ok();
    let roll = |who, character: &str| {
        table.call_with(
            who,
            "dnd_dice_roll",
            table.dice("d6"),
            json!({ "acting_character_id": character }),
        )
    };
    for (who, character) in [(PLAYER, &*orc), (PLAYER, "Isa"), (DM, &*elsewhere)] {
        roll(who, character).refused("`acting_character_id`");
    }
    roll(DM, &orc).ok();
    roll(PLAYER, &own).ok();
    let record = gateway.record(|record| record["character"] == *own);
    assert_eq!(
        json!([
            record["requester"],
            record["owner"],
            record["host"],
            record["character"],
            record["roles"],
            record["phase"]
        ]),
        json!([PLAYER, DM, "web", own, ["player"], "lobby"])
    );
    assert_eq!(record["delegation"]["claimed_owner"], PLAYER);
}

#[test]
fn a_receipt_can_be_checked_offline_and_not_altered() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let reply = table.roll(PLAYER, "2d6+3");
    let mut receipt =
        reply.ok()["result"]["content"][0]["_meta"]["sagasmith_auth_context_receipt"].clone();
    assert_eq!(
        json!([
            receipt["tool"],
            receipt["requester_principal"],
            receipt["campaign_revision"],
            receipt["signature"]
        ]),
        json!(["dnd_dice_roll", PLAYER, 3, null])
    );
    assert_eq!(
        table.read(DM).json["result"]["content"][0]["_meta"]["sagasmith_auth_context_receipt"]["campaign_revision"],
        json!(null)
    );
    assert!(!table.read("user:stranger").text.contains("receipt"));

    // By the documented recipe, with nothing of the gateway's but its published key.
    let keys = gateway.client("/.well-known/jwks.json").get("");
    let decode = |value: &Value| {
        base64::Engine::decode(&base64::engine::general_purpose::URL_SAFE_NO_PAD, text(value))
            .unwrap()
    };
    let signature = decode(&receipt.as_object_mut().unwrap().remove("gateway_signature").unwrap());
    receipt.sort_all_objects();
    let key = ring::signature::UnparsedPublicKey::new(
        &ring::signature::ED25519,
        decode(&keys.json["keys"][0]["x"]),
    );
    key.verify(receipt.to_string().as_bytes(), &signature).unwrap();

    let auditor = Home::new();
    let keys = auditor.write("keys.json", &keys.text);
    let verify = |saved: String| {
        format!(
            "receipt verify {} --keys {}",
            auditor.write("saved.json", saved).display(),
            keys.display()
        )
    };
    assert_eq!(auditor.run(&verify(format!("{:#}", reply.json)))["result_checked"], true);
    auditor.fails(&verify(reply.text.replace(PLAYER, DM)), "does not match");
    auditor.fails(&verify(reply.text.replace(r#"total\":6"#, r#"total\":12"#)), "another result");
    auditor.fails(&verify(reply.text.replace(r#"total":6"#, r#"total":12"#)), "differs");
}

#[test]
fn a_removed_hosts_secret_does_not_come_back_from_the_environment() {
    let (mut home, secret) = (Home::new(), unique());
    home.variables.push(("SAGASMITH_AUTH_CONTEXT_SECRET", secret.clone()));
    home.run("call worlds list_element_types");
    assert_eq!(home.run("host list"), json!([]));
    home.run("call dnd campaign_query --as user:ada");
    let server = home.serve();
    assert!(server.log().contains("First start"));
    let table = Table::through(Host { secret }, Client::new(format!("{}/dnd/mcp", server.base)));
    home.run("host remove sagasmith");
    home.fails("call dnd campaign_query --as user:ada", "a Host that was removed");
    table.read(DM).refused("signature");
    assert_eq!(home.run("host list"), json!([]));
}

#[test]
fn a_room_turn_lists_only_its_own_campaign() {
    let gateway = Gateway::new();
    let (here, there) = (Table::new(&gateway), Table::new(&gateway));
    let list = |payload, changes| {
        here.call_with(DM, "campaign_query", json!({ "payload": payload }), changes)
    };
    let turn = json!({ "allowed_operations": ["campaign_query", "skill_query"] });
    assert_eq!(each(&list(json!({}), turn.clone()).data()["result"], "id"), [&*here.id]);
    assert_eq!(each(&list(json!({}), json!({})).data()["result"], "id"), [&*here.id, &*there.id]);
    list(json!({ "campaign_id": there.id }), turn.clone()).refused("`campaign_id`");
    let named = list(json!({ "campaign_id": here.id }), turn).data();
    assert_eq!(named["host_context_binding"]["campaign_id"], here.id);
}
