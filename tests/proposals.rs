//! What waits for a keeper: proposals, proposed elements, and the writes of held seats.

mod holding;
mod queue;

use crate::{
    rest::{assert_has, keys, named, new_id},
    support::*,
};

const QUEUE: &str = "/world/proposals";

fn days_ahead(days: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days)).to_string()
}

fn propose(api: &Client, element: &str, fields: Value) -> Reply {
    api.post(&format!("{element}/proposals"), json!({ "fields": fields, "evidence": "Seen." }))
}

/// The path of the proposal in an answer.
#[track_caller]
fn path_of(reply: Reply) -> String {
    let row = &reply.ok()["proposal"];
    let [of, element, id] = ["element_type", "element_id", "id"].map(|key| text(&row[key]));
    format!("/{of}/{element}/proposals/{id}")
}

fn decide(api: &Client, proposal: &str, decision: &str) -> Reply {
    api.send("POST", &format!("{proposal}/{decision}"), "")
}

#[test]
fn a_proposal_keeps_what_differs_and_changes_nothing() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, person) = (world.owner.api(), world.person(&gateway, "contributor"));
    let key = person.account.post(&world.path("/keys"), json!({ "scope": "read" })).is(201);
    let reader = world.mcp.api().key(&text(&key["key"]));
    let (id, isa) = api.make("character", json!({ "name": "Isa", "level": 1, "x_a": 1 }));
    let (before, head) = (api.get(&isa).json, api.get("/changes?head=true").json);
    let fields = json!({ "name": "Isa", "level": "2", "x_a": null });
    let row = &propose(&reader.with("x-ow-client", "atlas"), &isa, fields).is(201)["proposal"];
    let order = "kind id element_type element_id state fields omitted base base_seq evidence \
        expires by via client decided_by decided_at decline_reason created_at updated_at";
    assert_eq!(keys(row).join(" "), order);
    let expected = json!({
        "kind": "proposal", "element_type": "character", "element_id": id, "state": "open",
        "fields": { "level": 2, "x_a": null }, "base": { "level": 1, "x_a": 1 }, "omitted": [],
        "base_seq": before["change_seq"], "evidence": "Seen.", "by": person.id, "via": "api",
        "client": "atlas", "decided_by": null,
    });
    assert_has(row, expected);
    assert!((days_ahead(29)..days_ahead(31)).contains(&text(&row["expires"])));
    assert_eq!((api.get(&isa).json, api.get("/changes?head=true").json), (before, head));

    propose(&reader, &isa, named("Isa")).is_invalid("fields");
    propose(&reader, &isa, json!({ "colour": 1 })).is_invalid("colour");
    propose(&reader, &isa, json!({ "friends": [new_id()] })).fails_as(400, "invalid_link");
    let with = |extra| {
        let proposal = merged(json!({ "fields": named("Ysa"), "evidence": "Seen." }), extra);
        reader.post(&format!("{isa}/proposals"), proposal)
    };
    for evidence in [json!(""), json!("x".repeat(2001))] {
        with(json!({ "evidence": evidence })).is_invalid("evidence");
    }
    for expires in [days_ahead(0), days_ahead(366), "soon".into()] {
        with(json!({ "expires": expires })).is_invalid("expires");
    }
    for days in [1, 365] {
        with(json!({ "expires": days_ahead(days), "evidence": "x".repeat(2000) })).is(201);
    }
    assert_eq!(propose(&api, &isa, named("Ysa")).is(201)["proposal"]["by"], "owner");
    propose(&api.pin(""), &isa, named("Ysa")).fails_as(401, "invalid_credentials");
    let handed_out = world.mint(json!({ "scope": "read" })).1.api();
    propose(&handed_out, &isa, named("Ysa")).fails_as(403, "permission_error");
    assert_eq!(handed_out.column(QUEUE, "id"), [""; 0]);
    let repeating = reader.with("idempotency-key", "once");
    let [first, again] = [(); 2].map(|()| propose(&repeating, &isa, named("Ysa")).is(201));
    assert_eq!(first, again);
}

#[test]
fn only_another_keeper_decides_and_only_once() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, builder) = (world.owner.api(), world.seat("co_builder"));
    let [writer, other] = [(); 2].map(|()| world.seat("contributor").mcp.api());
    let (keeper, (_, toll)) = (builder.mcp.api(), api.make("law", named("Toll")));
    let [good, poor, rash] =
        ["Fee", "Tax", "Due"].map(|name| path_of(propose(&writer, &toll, named(name))));
    for decision in ["accept", "decline"] {
        decide(&writer, &good, decision).fails_as(403, "permission_error");
        decide(&keeper.pin(""), &good, decision).fails_as(401, "invalid_credentials");
        decide(&keeper, &good.replace("/law/", "/object/"), decision).is_missing();
        for keeper in [&api, &keeper] {
            let own = path_of(propose(keeper, &toll, named("Mine")));
            decide(keeper, &own, decision).fails_as(403, "own_proposal");
            keeper.delete(&own).is(204);
        }
    }
    let list = format!("{toll}/proposals");
    assert_eq!([&keeper, &writer, &other].map(|it| it.column(&list, "id").len()), [3, 3, 0]);
    keeper.delete(&rash).fails_as(403, "permission_error");
    other.delete(&rash).is_missing();
    writer.pin("").delete(&rash).is(204);
    decide(&keeper, &rash, "accept").is_missing();

    let head = api.get("/changes?head=true").json["head"].as_i64().unwrap();
    let accepted = decide(&keeper, &good, "accept").is(200);
    assert_has(&accepted["proposal"], json!({ "state": "accepted", "decided_by": builder.id }));
    let written = json!({ "name": "Fee", "changed_by": builder.id, "change_seq": head + 1 });
    assert_has(&accepted["element"], written);
    let decline = |reason: &str| api.post(&format!("{poor}/decline"), json!({ "reason": reason }));
    decline(&"x".repeat(2001)).is_invalid("reason");
    let declined = json!({ "state": "declined", "decided_by": "owner", "decline_reason": "No." });
    assert_has(&decline("No.").is(200)["proposal"], declined);
    for decided in [&good, &poor] {
        decide(&api, decided, "accept").fails_as(422, "invalid_request");
        decide(&api, decided, "decline").fails_as(422, "invalid_request");
        writer.delete(decided).fails_as(422, "invalid_request");
    }
    assert_eq!(api.get(&toll).json, accepted["element"]);

    propose(&writer, &toll, named("Late")).is(201);
    api.delete(&toll).is(204);
    assert_eq!(api.column(&format!("{QUEUE}?state=all"), "state"), ["declined", "accepted"]);
}

#[test]
fn a_proposal_goes_stale_only_with_its_own_fields() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, writer) = (world.owner.api(), world.seat("contributor").mcp.api());
    let [(_, isa), (bo, bo_path)] = ["Isa", "Bo"].map(|name| api.make("character", named(name)));
    let [renaming, raising, linking] =
        [json!({ "name": "Ysa", "height": 2 }), json!({ "level": 2 }), json!({ "rivals": [bo] })]
            .map(|fields| path_of(propose(&writer, &isa, fields)));
    let current = api.patch(&isa, named("Issa")).is(200);
    let conflicts = json!([{ "field": "name", "base": "Isa", "current": "Issa" }]);
    let stale = decide(&api, &renaming, "accept");
    stale.fails_as(409, "stale_proposal");
    assert_has(&stale.json, json!({ "conflicts": conflicts, "current": current }));
    let raised = decide(&api, &raising, "accept").is(200);
    assert_has(&raised["element"], json!({ "name": "Issa", "level": 2, "height": null }));
    api.delete(&bo_path).is(204);
    decide(&api, &linking, "accept").fails_as(400, "invalid_link").blames("rivals");
    assert_eq!(api.column(QUEUE, "state"), ["open", "open"]);
}

#[test]
fn a_keeper_reviews_an_element_that_is_marked_as_proposed() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, builder) = (world.owner.api(), world.seat("co_builder"));
    let writer = world.seat("contributor").mcp.api();
    let marked = |mark: Value| json!({ "name": "New", "x_review_proposed": mark });
    for empty in [json!(""), json!(" \t"), json!([]), json!({})] {
        writer.post("/law", marked(empty)).fails_as(422, "review_mark_empty");
    }
    let [(_, kept), (id, dropped)] =
        [(); 2].map(|()| writer.make("law", marked(json!({ "by": builder.id }))));
    let review = |api: &Client, path: &str, decision: &str| {
        api.post(&format!("{path}/review"), json!({ "decision": decision }))
    };
    world.account.patch(&world.path(""), json!({ "public_read": true })).is(200);
    let listed = || {
        let public = world.mcp.api().column(&format!("/law?world={}", world.id), "id");
        [api.column("/law", "id"), world.owner.names("law"), public].map(|rows| rows.len())
    };
    assert_eq!(listed(), [2, 0, 0]);
    review(&writer, &kept, "accept").fails_as(403, "permission_error");
    review(&builder.mcp.api(), &kept, "accept").fails_as(403, "proposed_only");
    review(&api, &kept, "maybe").is_invalid("decision");
    assert_eq!(review(&api, &kept, "accept").is(200)["element"]["x_review_proposed"], Value::Null);
    review(&api, &kept, "decline").fails_as(422, "not_proposed");
    assert_eq!(review(&api, &dropped, "decline").is(200), json!({ "deleted": id }));
    api.get(&dropped).is(410);
    assert_eq!(listed(), [1, 1, 1]);
}

#[test]
fn guests_and_ruled_seats_narrate_only_as_themselves() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, guest, seat) = (world.owner.api(), world.seat("guest"), world.seat("co_builder"));
    let tell =
        |teller: &Client, fields| teller.api().post("/narrative", merged(named("x"), fields));
    let stranger = api.make("character", named("Stranger")).0;
    let circle = api.make("collective", json!({ "name": "x", "characters": [guest.character] })).0;
    let own_club = guest.mcp.api().make("collective", named("Club")).0;
    let story = tell(&guest.mcp, json!({ "narrator": null, "collectives": [circle] })).is(201);
    assert_eq!(story["narrator"], guest.character);
    let (story, as_seat) = (format!("/narrative/{}", text(&story["id"])), &seat.character);
    assert_eq!(guest.mcp.api().put(&story, named("y")).is(200)["narrator"], guest.character);
    guest.mcp.api().patch(&story, json!({ "narrator": as_seat })).is_invalid("narrator");
    tell(&guest.mcp, json!({ "narrator": as_seat })).is_invalid("narrator");
    tell(&guest.mcp, json!({ "narrator": stranger })).fails_as(400, "invalid_link");
    tell(&guest.mcp, json!({ "collectives": [own_club] })).fails_as(400, "invalid_link");
    let uncast = json!({ "character": null });
    world.account.patch(&world.path(&format!("/members/{}", guest.id)), uncast).is(200);
    tell(&guest.mcp, json!({})).fails_as(403, "guest_not_supported");

    let as_stranger = || json!({ "narrator": stranger });
    tell(&seat.mcp, as_stranger()).is(201);
    gateway.home.run(&format!("world set {} --narrator-rule true", world.id));
    tell(&seat.mcp, as_stranger()).is_invalid("narrator");
    assert_eq!(tell(&seat.mcp, json!({})).is(201)["narrator"], seat.character);
    tell(&world.person(&gateway, "contributor").mcp, as_stranger()).is(201);
    world.account.patch(&world.path(""), json!({ "agent_narrator_rule": false })).is(200);
    tell(&seat.mcp, as_stranger()).is(201);
}
