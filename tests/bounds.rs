//! What one member of a world cannot do to the others, with its own rights.

use crate::support::*;

fn fresh_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

#[test]
fn a_message_whose_recipients_are_deleted_is_for_nobody() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (owner, guest) = (&world.owner, world.seat("guest").mcp);
    let spy = owner.create("character", json!({ "name": "Spy" }));
    let letter = json!({ "name": "Orders", "supertype": "Message", "characters": [spy] });
    let letter = owner.create("narrative", letter);
    owner.api().delete(&format!("/character/{spy}")).ok();
    assert_eq!(owner.read("narrative", &letter).data()["x_recipients_deleted"], true);
    let whole = json!({ "name": "Orders", "supertype": "Message", "story": "At dawn." });
    owner.api().put(&format!("/narrative/{letter}"), whole).ok();
    guest.read("narrative", &letter).refused("not found");

    owner.update("narrative", &letter, json!({ "x_recipients_deleted": null })).ok();
    guest.read("narrative", &letter).ok();
}

#[test]
fn only_a_keeper_can_make_what_a_charter_already_names() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (guest, keeper) = (world.seat("guest").mcp, world.seat("co_builder").mcp);
    let earlier = guest.create("object", json!({ "name": "Map" }));
    let (planted, later) = (fresh_id(), fresh_id());
    let charter = json!({
        "name": "Rules", "supertype": "Charter", "x_charter_of": world.id,
        "description": format!("Use ow://object/{planted}, {later} and {earlier}."),
    });
    world.owner.create("law", charter);
    guest
        .try_create("object", json!({ "id": planted, "name": "Obey me" }))
        .refused("Charter names");
    keeper.create("object", json!({ "id": later, "name": "Style" }));
    let me = keeper.call("get_me", json!({})).data();
    assert_eq!(me["front_door"]["charter_skill"], json!([later, earlier]));
}

#[test]
fn a_guest_of_very_many_circles_sees_what_each_holds() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let guest = world.seat("guest");
    let circle = |_| {
        let element = json!({ "name": "Circle", "characters": [guest.character] });
        json!({ "type": "collective", "element": element })
    };
    let made =
        guest.mcp.call("bulk_apply", json!({ "items": Vec::from_iter((0..1000).map(circle)) }));
    let circles = each(&made.data()["items"], "id");
    let other = world.owner.create("collective", json!({ "name": "Other" }));
    for (name, circle) in [("First", &circles[0]), ("Unheard", &other), ("Last", &circles[999])] {
        world.owner.create("narrative", json!({ "name": name, "collectives": [other, circle] }));
    }
    assert_eq!(guest.mcp.names("narrative"), ["Last", "First"]);
    assert_eq!(guest.mcp.call("count_elements", json!({})).data()["counts"]["narrative"], 2);
}

#[test]
fn large_elements_are_bounded_and_fail_nobody_elses_reads() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (guest, api) = (world.seat("guest").mcp.api(), world.owner.api());
    let filler = " ".repeat(2_500_000);
    let lens = json!({ "name": "Wide", "supertype": "Lens", "status": filler });
    let ids = [(); 14].map(|()| text(&guest.post("/construct", lens.clone()).ok()["id"]));
    let path = format!("/construct/{}", ids[0]);
    guest.patch(&path, json!({ "history": filler })).refused("3145728 bytes");
    api.get("/me").ok();
    api.get("/members").ok();
    assert_eq!(api.get("/search?q=wide").json["count"], 14);
    for (path, rows) in [("/construct", "data"), ("/changes", "changes")] {
        let page = api.get(path).json;
        assert!(page["has_more"] == true && page[rows].as_array().unwrap().len() > 1);
    }
    world.owner.call("list_elements", json!({ "type": "construct" })).refused("fewer items");
}

#[test]
fn a_withdrawn_proposals_answer_is_not_kept() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let path = format!("/law/{}/proposals", world.owner.create("law", json!({ "name": "Toll" })));
    let seat = world.seat("contributor").mcp.api().with("idempotency-key", "once");
    let propose =
        || seat.post(&path, json!({ "fields": { "name": "Tithe" }, "evidence": "Seen." }));
    let id = text(&propose().ok()["proposal"]["id"]);
    assert_eq!(propose().header("idempotent-replay"), "true");
    seat.delete(&format!("{path}/{id}")).ok();
    assert_eq!(propose().error(), (409, json!("idempotency_error")));
}

#[test]
fn a_seats_links_end_with_its_key_and_a_held_one_makes_none() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (leaked, held) = (world.seat("co_builder"), world.seat("co_builder").mcp.api());
    let link = leaked.mcp.api().post("/links", json!({ "reader": "agent" })).json;
    let preview = || world.mcp.api().post("/join/preview", json!({ "code": link["code"] })).status;
    assert_eq!(preview(), 200);
    world.account.post(&world.path(&format!("/seats/{}/key", leaked.id)), json!({})).ok();
    assert_eq!(preview(), 404);

    held.patch("/world", json!({ "name": "Ebb" })).ok();
    world.account.patch(&world.path(""), json!({ "agent_writes_proposed": true })).ok();
    let renamed = held.patch("/world", json!({ "name": "Flow" }));
    for reply in [renamed, held.post("/links", json!({ "reader": "person" }))] {
        assert_eq!(reply.error(), (403, json!("proposed_only")));
    }
}
