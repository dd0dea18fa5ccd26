//! What a seat owes to its sponsor.

use super::*;

#[test]
fn a_seat_sinks_with_its_sponsor_and_leaves_with_it() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (sponsor, bystander) = (world.person(&gateway, "co_builder"), world.seat("co_builder"));
    let [high, low] = ["co_builder", "guest"].map(|role| world.seat_of(&sponsor.account, role));
    let roles = || world.account.column(&world.path("/members"), "role");
    let me = |member: &Member| member.mcp.api().get("/me").is(200);
    assert_eq!(each(&me(&sponsor)["front_door"]["my_seats"], "id"), [&*high.id, &low.id]);
    assert_eq!(me(&high)["front_door"]["my_seats"], json!([]));

    change(&world, &sponsor.id, json!({ "role": "contributor" })).is(200);
    assert_eq!(roles(), ["contributor", "co_builder", "contributor", "guest"]);
    assert_eq!(me(&high)["role"], "contributor");
    change(&world, &high.id, json!({ "role": "co_builder" })).is_invalid("role");
    change(&world, &sponsor.id, json!({ "role": "owner" })).is_invalid("role");
    change(&world, &sponsor.id, json!({ "role": "co_builder" })).is(200);
    assert_eq!(roles(), ["co_builder", "co_builder", "contributor", "guest"]);

    let (members, other) = (world.path("/members"), world.path(&format!("/members/{}", low.id)));
    let account = &sponsor.account;
    for reply in [account.get(&members), account.patch(&other, json!({})), account.delete(&other)] {
        reply.fails_as(403, "permission_error");
    }
    account.delete(&world.path(&format!("/seats/{}", bystander.id))).is_missing();
    account.post(&world.path("/leave"), json!({})).is(204);
    for gone in [&sponsor, &high, &low] {
        gone.mcp.api().get("/me").fails_as(401, "invalid_credentials");
    }
    assert_eq!(me(&bystander)["role"], "co_builder");
    change(&world, &low.id, json!({ "role": "guest" })).is_missing();
}

#[test]
fn a_seat_changes_a_given_character_while_its_sponsor_could() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, sponsor) = (world.owner.api(), world.person(&gateway, "co_builder"));
    let seats = [world.seat("guest"), world.seat_of(&sponsor.account, "contributor")];
    let (id, isa) = api.make("character", named("Isa"));
    let (_, toll) = api.make("law", named("Toll"));
    let edits = || seats.each_ref().map(|seat| seat.mcp.api().patch(&isa, named("Ysa")).status);
    assert_eq!(edits(), [404, 403]);
    for seat in &seats {
        assert_eq!(change(&world, &seat.id, json!({ "character": id })).is(200)["character"], id);
        seat.mcp.api().delete(&isa).fails_as(403, "not_author");
    }
    assert_eq!(edits(), [200, 200]);
    seats[1].mcp.api().get(&toll).is(200);
    change(&world, &sponsor.id, json!({ "role": "contributor" })).is(200);
    assert_eq!(edits(), [200, 403]);
    change(&world, &seats[0].id, json!({ "character": null })).is(200);
    assert_eq!(edits(), [403, 403]);

    // A person who is given a Character gains no right to it.
    let (id, bo) = api.make("character", named("Bo"));
    change(&world, &sponsor.id, json!({ "character": id })).is(200);
    sponsor.mcp.api().patch(&bo, named("Beau")).fails_as(403, "not_author");
}

#[test]
fn a_seat_that_plays_its_sponsors_character_follows_it() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let sponsor = world.person(&gateway, "guest");
    let make = |account: &Client, seat| account.post(&world.path("/seats"), seat);
    let mine = || json!({ "name": "Quill", "character": "mine" });
    make(&world.account, mine()).is_invalid("character");
    make(&sponsor.account, named(" ")).is_invalid("name");
    let made = make(&sponsor.account, mine()).is(201);
    assert_has(&made, json!({ "role": "guest", "character": sponsor.character }));
    let (seat, (id, pip)) = (using(&world, &made), sponsor.mcp.api().make("character", named("P")));
    sponsor.mcp.api().put("/me/character", json!({ "character": id })).is(200);
    let me = seat.get("/me").is(200);
    assert_eq!(me["character"], id);
    assert_eq!(
        me["front_door"]["sponsor"],
        json!({ "id": sponsor.id, "kind": "person", "name": "P" })
    );
    seat.patch(&pip, named("x")).fails_as(403, "not_author");
    sponsor.account.delete(&world.path(&format!("/seats/{}", text(&made["id"])))).is(204);
    world.owner.api().get(&pip).is(200);
}

#[test]
fn a_removed_seats_character_goes_only_if_nobody_has_touched_it() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, seats) = (world.owner.api(), [(); 5].map(|()| world.seat("contributor")));
    let [untouched, edited, linked, shared, heir] = &seats;
    let path = |seat: &Member| format!("/character/{}", text(&seat.character));
    api.patch(&path(edited), json!({ "level": 1 })).is(200);
    api.make("event", json!({ "name": "Fair", "characters": [linked.character] }));
    change(&world, &heir.id, json!({ "character": shared.character })).is(200);
    for (seat, status) in [(untouched, 410), (edited, 200), (linked, 200), (shared, 200)] {
        world.account.delete(&world.path(&format!("/members/{}", seat.id))).is(204);
        api.get(&path(seat)).is(status);
    }
}
