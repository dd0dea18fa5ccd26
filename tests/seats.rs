//! Seats and members, and the account routes that manage them.

use crate::support::*;

#[test]
fn a_seat_plays_its_own_character_and_its_sponsor_answers_for_it() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let made = world.account.post(&world.path("/seats"), json!({ "name": "Scribe" }));
    let seat = made.ok();
    assert_eq!((made.status, &seat["role"]), (201, &json!("contributor")));
    assert!(text(&seat["pin"]).starts_with("ow_s_"));
    assert!(text(&seat["env"]).contains(&format!("OW_API_BASE={}/api/v2\n", gateway.server.base)));

    let agent = world.mcp.key(&text(&seat["key"])).pin(&text(&seat["pin"]));
    let own = agent
        .with("x-ow-client", "quill")
        .update("character", &text(&seat["character"]), json!({ "level": 2 }))
        .data();
    assert_eq!(
        json!([own["supertype"], own["created_by"], own["changed_via"], own["changed_client"]]),
        json!(["Agent", seat["id"], "seat", "quill"])
    );
    let record = gateway.record(|record| record["operation"] == "update_element");
    let owner = format!("account:{}", world.account_id);
    assert_eq!(
        json!([
            record["credential"],
            record["sponsor"],
            record["owner"],
            record["character"],
            record["roles"]
        ]),
        json!(["seat", owner, owner, seat["character"], ["contributor"]])
    );
    let listed = world.account.get(&world.path("/seats"));
    assert!(listed.json["data"][0]["id"] == seat["id"] && !listed.text.contains("ow_"));
}

#[test]
fn a_seat_never_outranks_its_sponsor() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let sponsor = world.person(&gateway, "co_builder");
    let seat = world.seat_of(&sponsor.account, "co_builder");
    let secret = world.owner.create("law", json!({ "name": "Secret", "hidden": true }));
    seat.mcp.read("law", &secret).ok();

    let set_role = |member: &str, role| format!("member set-role {} {member} {role}", world.id);
    gateway.home.run(&set_role(&sponsor.id, "contributor"));
    seat.mcp.read("law", &secret).refused("not found");
    gateway.home.fails(&set_role(&seat.id, "co_builder"), "outrank");
    sponsor
        .account
        .post(&world.path("/seats"), json!({ "name": "A", "role": "co_builder" }))
        .refused("outrank");
    gateway.home.run(&set_role(&sponsor.id, "co_builder"));
    seat.mcp.read("law", &secret).refused("not found");
    for role in ["owner", "public"] {
        assert_eq!(
            world.account.post(&world.path("/seats"), json!({ "name": "A", "role": role })).status,
            422
        );
    }

    gateway.home.run(&format!("member remove {} {}", world.id, sponsor.id));
    for gone in [&sponsor, &seat] {
        gone.mcp.peek().refused("No valid API-Key.");
    }
}

#[test]
fn a_seat_can_be_given_a_new_key_or_removed() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (seat, idle) = (world.seat("contributor"), world.seat("guest"));
    let note = seat.mcp.create("narrative", json!({ "name": "Note", "narrator": seat.character }));

    let fresh = world.account.post(&world.path(&format!("/seats/{}/key", seat.id)), json!({})).json;
    seat.mcp.peek().refused("revoked");
    let renewed = seat.mcp.key(&text(&fresh["key"]));
    renewed.poke().refused("Incorrect PIN.");
    renewed
        .pin(&text(&fresh["pin"]))
        .update("narrative", &note, json!({ "story": "Mine still." }))
        .ok();

    for gone in [&seat, &idle] {
        assert_eq!(world.account.delete(&world.path(&format!("/seats/{}", gone.id))).status, 204);
    }
    renewed.peek().refused("No valid API-Key.");
    world.owner.read("character", &text(&seat.character)).ok();
    world.owner.read("character", &text(&idle.character)).refused("not found");
}

#[test]
fn members_reach_only_their_own_keys_and_seats_and_strangers_nothing() {
    let gateway = Gateway::new();
    let (world, elsewhere) = (World::new(&gateway), World::new(&gateway));
    let (member, owners_seat) = (world.person(&gateway, "co_builder"), world.seat("guest"));
    let (owners_key, _) = world.mint(json!({}));
    let (key, seat) = (format!("/keys/{owners_key}"), format!("/seats/{}", owners_seat.id));

    assert_eq!(member.account.get(&world.path("/seats")).json["data"], json!([]));
    assert_eq!(member.account.get(&world.path("/keys")).json["data"].as_array().unwrap().len(), 1);
    assert_eq!(member.account.get("/worlds").json["data"][0]["member_role"], "co_builder");
    assert_eq!(member.account.delete(&world.path("")).status, 403);
    assert_eq!(
        member
            .account
            .post(&world.path("/keys"), json!({ "scope": "read", "see_hidden": true }))
            .status,
        422
    );
    for (account, place) in [(&member.account, &world), (&elsewhere.account, &elsewhere)] {
        assert_eq!(account.delete(&place.path(&key)).status, 404);
        assert_eq!(account.delete(&place.path(&seat)).status, 404);
        assert_eq!(account.post(&place.path(&format!("{seat}/key")), json!({})).status, 404);
    }
    let missing = elsewhere.account.post(&format!("/worlds/{}/keys", uuid::Uuid::nil()), json!({}));
    let smuggled = json!({ "world_id": elsewhere.id });
    assert_eq!(
        (missing.status, missing.text),
        (404, elsewhere.account.post(&world.path("/keys"), smuggled).text)
    );
    owners_seat.mcp.peek().ok();
}

#[test]
fn a_sponsor_answers_for_five_seats_at_most() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let replies = at_once(8, |_| world.account.post(&world.path("/seats"), json!({ "name": "A" })));
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 5);
    assert!(replies.iter().all(|reply| reply.status == 201 || reply.message().contains("5 seats")));
    // A refused seat leaves no Character behind.
    assert_eq!(world.owner.names("character").len(), 5);
}
