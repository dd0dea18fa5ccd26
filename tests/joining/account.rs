//! What else an account's token does.

use super::*;

#[test]
fn an_account_has_a_name_and_tokens_of_its_own() {
    let gateway = Gateway::new();
    let (account, other) = (newcomer(&gateway), newcomer(&gateway));
    assert_eq!(account.patch("", named("Ann")).is(200)["name"], "Ann");
    assert_eq!(account.get("").is(200)["name"], "Ann");
    other.patch("", named("Ann")).fails_as(409, "id_conflict");
    other.patch("", named(" ")).is_invalid("name");
    let made = account.post("/tokens", named("laptop")).is(201);
    let (secret, path) = (text(&made["token"]), format!("/tokens/{}", text(&made["id"])));
    let listed = account.bearer(&secret).get("/tokens");
    assert!(secret.starts_with("ow_a_") && !listed.text.contains(&secret));
    assert!(secret.ends_with(&text(&listed.is(200)["data"][1]["last4"])));
    other.delete(&path).is_missing();
    account.delete(&path).is(204);
    account.bearer(&secret).get("").is(401);
    account.get("").is(200);
}

#[test]
fn a_handover_makes_a_whole_world_or_none() {
    let gateway = Gateway::new();
    let (account, id) = (newcomer(&gateway), new_id());
    let world = json!({ "name": "Ebb", "pin": PIN, "description": "Salt.", "x_a": 1 });
    let good = json!({ "type": "character", "element": { "id": id, "name": "I", "rivals": [id] } });
    let hand_over = |account: &Client, world: &Value, items: &[&Value]| {
        account.post("/worlds/handover", json!({ "world": world, "items": items }))
    };
    hand_over(&account, &world, &[&good, &json!({})]).fails_as(422, "handover_refused");
    for (key, value) in [("name", json!(" ")), ("pin", json!(null)), ("public_read", json!(true))] {
        hand_over(&account, &merged(world.clone(), json!({ key: value })), &[]).is_invalid(key);
    }
    account.post("/worlds", json!({ "name": " ", "pin": PIN })).is_invalid("name");
    assert_eq!(account.column("/worlds", "id"), [""; 0]);

    let repeating = account.with("idempotency-key", "once");
    let [made, again] = [(); 2].map(|()| hand_over(&repeating, &world, &[&good]).is(201));
    assert_eq!(made, again);
    assert_eq!(account.column("/worlds", "name"), ["Ebb"]);
    let key = account.post(&format!("/worlds/{}/keys", text(&made["world"]["id"])), json!({}));
    let api = gateway.client("/api/v2").key(&text(&key.is(201)["key"])).pin(PIN);
    assert_has(&api.get("/world").json, json!({ "description": "Salt.", "x_a": 1 }));
    assert_eq!(api.patch(&format!("/character/{id}"), named("x")).is(200)["rivals"], json!([id]));
}

#[test]
fn members_send_messages_and_mark_those_that_they_see() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, guest) = (world.owner.api(), world.person(&gateway, "guest"));
    let send = |account: &Client, extra| {
        let message = merged(json!({ "name": "Hi", "story": "Come." }), extra);
        account.post(&world.path("/messages"), message)
    };
    let isa = api.make("character", named("Isa")).0;
    send(&guest.account, json!({ "characters": [isa] })).fails_as(400, "invalid_link");
    api.patch("/world", json!({ "owner_character": isa })).is(200);
    let [to_all, to_guest, aside] = [json!([]), json!([guest.character]), json!([isa])]
        .map(|to| send(&world.account, json!({ "characters": to })).is(201)["id"].clone());
    send(&guest.account, json!({ "narrator": isa })).is_invalid("narrator");
    send(&guest.account, json!({ "parent_narrative": aside })).fails_as(400, "invalid_link");
    send(&newcomer(&gateway), json!({})).is_missing();
    let answer = json!({ "characters": [isa], "parent_narrative": to_guest });
    let sent = send(&guest.account, answer.clone()).is(201);
    let sender =
        json!({ "supertype": "Message", "narrator": guest.character, "created_by": guest.id });
    assert_has(&sent, merged(answer, sender));

    let read = |ids| guest.account.post(&world.path("/read"), json!({ "narratives": ids }));
    read(json!([])).is_invalid("narratives");
    read(json!(Vec::from_iter((0..201).map(|_| new_id())))).is_invalid("narratives");
    let first = read(json!([to_all, aside, isa])).is(200);
    assert_has(&first, json!({ "created": true, "skipped": [aside, isa] }));
    let second = read(json!([to_guest, to_all])).is(200);
    assert_eq!(second, json!({ "relation": first["relation"], "created": false, "skipped": [] }));
    let mark = format!("/relation/{}", text(&first["relation"]));
    let marked =
        json!({ "supertype": "Read", "actor": guest.character, "narratives": [to_all, to_guest] });
    assert_has(&api.get(&mark).json, marked);
    api.patch(&mark, json!({ "narratives": [] })).fails_as(403, "not_reader");
    let owners = world.account.post(&world.path("/read"), json!({ "narratives": [aside] }));
    assert_eq!(owners.is(200)["created"], true);
}

#[test]
fn the_owner_brings_a_legacy_key_and_can_retire_it() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let bring =
        |account: &Client, key| account.post(&world.path("/legacy-key"), json!({ "key": key }));
    for key in ["123456789", "12345678901", "12345abcde", "0000000001"] {
        bring(&world.account, key).is_invalid("key");
    }
    let builder = world.person(&gateway, "co_builder").account;
    bring(&builder, "1234567890").fails_as(403, "permission_error");
    let row = bring(&world.account, "1234567890").is(201);
    assert_has(&row, json!({ "last4": "7890", "scope": "WRITE" }));
    bring(&world.account, "1234567890").fails_as(409, "id_conflict");
    let legacy = world.owner.api().key("1234567890");
    legacy.pin("").get("/law").fails_as(401, "invalid_credentials").blames("API-Pin");
    legacy.make("law", named("Toll"));
    let path = world.path(&format!("/keys/{}", text(&row["id"])));
    builder.delete(&path).is_missing();
    world.account.delete(&path).is(204);
    legacy.get("/law").fails_as(401, "invalid_credentials");
}
