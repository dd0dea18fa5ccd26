//! People and players.

use super::*;

#[test]
fn a_person_joins_with_a_token_and_leaves_with_its_keys() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let [first, second, third] = [(); 3].map(|()| newcomer(&gateway));
    let code = invite(&world, json!({ "reader": "person", "role": "guest", "max_uses": 2 }));
    let join = |account: &Client, code: &Value| account.post("/join", json!({ "code": code }));
    for reader in ["agent", "player"] {
        join(&first, &invite(&world, json!({ "reader": reader }))).is_missing();
    }
    first.get(&world.path("/keys")).is_missing();
    let member = join(&first, &code).is(201);
    assert_has(&member, json!({ "kind": "person", "role": "guest" }));
    for account in [&first, &world.account] {
        join(account, &code).fails_as(409, "already_member");
    }
    join(&second, &code).is(201);
    join(&second, &code).fails_as(409, "already_member");
    join(&third, &code).is_missing();

    first.post(&world.path("/keys"), json!({})).fails_as(409, "pin_required");
    let api = using(&world, &first.post(&world.path("/keys"), json!({ "scope": "read" })).is(201));
    let character = format!("/character/{}", text(&member["character"]));
    assert_eq!(api.get(&character).is(200)["supertype"], "Guest");
    assert_eq!(first.column("/worlds", "id"), [&*world.id]);
    world.account.post(&world.path("/leave"), json!({})).fails_as(422, "invalid_request");
    first.send("POST", &world.path("/leave"), "").is(204);
    api.get("/me").fails_as(401, "invalid_credentials");
    assert_eq!(first.column("/worlds", "id"), [""; 0]);

    let roster = world.owner.api().get("/members").is(200)["data"].clone();
    assert_eq!(each(&roster, "status"), ["active", "active", "removed"]);
    assert_has(&roster[0], json!({ "id": null, "kind": "owner", "role": "owner" }));
    assert_eq!(roster[2]["id"], member["id"]);
    assert_eq!(keys(&roster[1]).join(" "), "id kind role character status lenses lenses_from");
    let again = join(&first, &invite(&world, json!({ "reader": "person" }))).is(201);
    assert_has(&again, json!({ "role": "contributor", "character": null }));
    api.get("/me").fails_as(401, "invalid_credentials");
}

#[test]
fn a_player_is_a_guest_who_only_reads() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let code = invite(&world, json!({ "reader": "player", "character": "new" }));
    let joined = redeem(&world, &code, named("Pip")).is(201);
    assert_has(&joined, json!({ "kind": "player", "role": "guest" }));
    assert_eq!(joined["character"]["name"], "Pip");
    assert_eq!((&joined["world"]["id"], joined.get("pin")), (&json!(world.id), None));
    let player = using(&world, &joined);
    let me = player.pin("1111").get("/me").is(200);
    assert_has(&me, json!({ "scope": "read", "kind": "player", "name": "Pip" }));
    player.pin(PIN).post("/law", named("Toll")).fails_as(403, "permission_error");
    let id = text(&me["membership"]);
    change(&world, &id, json!({ "role": "contributor" })).fails_as(422, "player_role_fixed");
    world.account.delete(&world.path(&format!("/members/{id}"))).is(204);
    player.get("/me").fails_as(401, "invalid_credentials");
}

#[test]
fn a_table_hands_each_of_its_characters_out_once() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let [isa, bo, cy, spy] =
        ["Isa", "Bo", "Cy", "Spy"].map(|it| world.owner.create("character", named(it)));
    let table = invite(&world, json!({ "reader": "player", "characters": [isa, bo, bo, spy] }));
    world.owner.api().put(&format!("/character/{spy}/hidden"), json!({})).is(204);
    let pick = |id: &str| redeem(&world, &table, json!({ "character": id }));
    redeem(&world, &table, json!({})).is_invalid("character");
    for unlisted in [&cy, &spy] {
        pick(unlisted).is_invalid("character");
    }
    let mut raced = at_once(4, |_| pick(&isa).status);
    raced.sort_unstable();
    assert_eq!(raced, [201, 422, 422, 422]);
    pick(&isa).fails_as(422, "character_taken");
    let offered = json!([
        { "id": isa, "name": "Isa", "taken": true }, { "id": bo, "name": "Bo", "taken": false },
    ]);
    assert_eq!(preview(&world, &table).is(200)["characters"], offered);
    assert_eq!(pick(&bo).is(201)["character"], json!({ "id": bo, "name": "Bo" }));

    let alone = |id| json!({ "reader": "player", "character": id });
    world.account.post(&world.path("/links"), alone(&spy)).fails_as(422, "character_hidden");
    let [first, second] = [(); 2].map(|()| invite(&world, alone(&cy)));
    let player = using(&world, &redeem(&world, &first, json!({})).is(201));
    assert_eq!(player.get("/me").json["character"], cy);
    redeem(&world, &second, json!({})).fails_as(422, "character_taken");
}

#[test]
fn a_person_picks_a_character_that_is_free() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (owner, seat) = (world.owner.api(), world.seat("contributor"));
    let [builder, guest] = ["co_builder", "guest"].map(|it| world.person(&gateway, it).mcp.api());
    let pick = |api: &Client, id: &str| api.put("/me/character", json!({ "character": id }));
    let [isa, bo] = ["Isa", "Bo"].map(|name| owner.make("character", named(name)).0);
    let spy = owner.make("character", json!({ "name": "Spy", "hidden": true })).0;
    owner.patch("/world", json!({ "owner_character": bo })).is(200);
    for api in [&owner, &seat.mcp.api()] {
        pick(api, &isa).fails_as(403, "permission_error");
    }
    for id in [&bo, &text(&seat.character), &new_id(), &owner.make("law", named("Toll")).0] {
        pick(&builder, id).is_invalid("character");
    }
    pick(&builder, &spy).fails_as(422, "character_hidden");
    pick(&guest, &spy).is_invalid("character");
    for _ in 0..2 {
        assert_eq!(pick(&builder, &isa).is(200)["character"], isa);
    }
    builder.put("/me/character", json!({ "plays": isa })).is_invalid("plays");
    owner.patch("/world", json!({ "owner_character": isa })).is_invalid("owner_character");
    let freed = builder.put("/me/character", json!({ "character": null })).is(200);
    assert_eq!(freed["character"], Value::Null);

    let first = format!("/character/{}", text(&guest.get("/me").json["character"]));
    owner.patch(&first, json!({ "friends": [isa] })).is(200);
    pick(&guest, &isa).is_invalid("character");
    let own = guest.make("character", named("Pip")).0;
    assert_eq!(pick(&guest, &own).is(200), guest.get("/me").json);
    assert_eq!(owner.get("/members").json["data"][3]["character"], own);
}
