//! The switch that holds a seat's writes.

use super::*;

fn holding(gateway: &Gateway) -> World {
    let world = World::new(gateway);
    world.account.patch(&world.path(""), json!({ "agent_writes_proposed": true })).is(200);
    world
}

fn item(id: &str, fields: Value) -> Value {
    json!({ "type": "character", "element": merged(json!({ "id": id, "name": "x" }), fields) })
}

#[test]
fn the_owner_turns_the_switch_and_it_holds_seats_alone() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (seat, person) = (world.seat("co_builder").mcp.api(), world.person(&gateway, "co_builder"));
    let (id, toll) = world.owner.api().make("law", named("Toll"));
    let on = || json!({ "agent_writes_proposed": true });
    person.account.patch(&world.path(""), on()).fails_as(403, "permission_error");
    world
        .account
        .patch(&world.path(""), json!({ "agent_writes": true }))
        .is_invalid("agent_writes");
    seat.patch(&toll, named("A")).is(200);
    gateway.home.run(&format!("world set {} --proposals true", world.id));
    world.account.patch(&world.path(""), json!({ "public_read": true })).is(200);
    assert_has(&seat.get("/world").json, merged(on(), json!({ "agent_narrator_rule": false })));
    seat.patch(&toll, named("B")).is(202);
    person.mcp.api().with("x-ow-agent", "1").patch(&toll, named("C")).is(200);
    assert_eq!(person.mcp.update("law", &id, named("D")).data()["name"], "D");
    world.account.patch(&world.path(""), json!({ "agent_writes_proposed": false })).is(200);
    seat.patch(&toll, named("E")).is(200);
}

#[test]
fn every_way_of_changing_an_element_is_held() {
    let gateway = Gateway::new();
    let world = holding(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("contributor"));
    let (held, (id, isa)) =
        (seat.mcp.api(), api.make("character", json!({ "name": "Isa", "level": 3 })));
    let before = api.get(&isa).json;
    assert_eq!(held.patch(&isa, named("Isa")).is(200), before);
    held.with("if-match", "\"0\"").patch(&isa, named("x")).fails_as(412, "precondition_failed");
    let failing = json!({ "items": [item(&id, json!({})), {}], "atomic": true });
    assert_eq!(held.post("/bulk", failing).is(200)["items"][0]["status"], 202);
    assert_eq!(api.column(QUEUE, "id"), [""; 0]);

    let patched = held.with("x-ow-client", "quill").patch(&isa, named("Ysa")).is(202);
    assert_eq!(keys(&patched), ["proposal"]);
    let row = json!({ "fields": named("Ysa"), "evidence": "quill", "via": "seat", "by": seat.id });
    assert_has(&patched["proposal"], row);
    let row = json!({ "fields": { "level": null }, "omitted": ["level"], "evidence": "seat" });
    assert_has(&held.put(&isa, named("Isa")).is(202)["proposal"], row);
    held.post(&format!("{isa}/links/friends"), json!({ "add": [id] })).is(202);
    let linking = json!({ "type": "character", "id": id, "field": "rivals", "add": [id] });
    for reply in
        [seat.mcp.update("character", &id, named("x")), seat.mcp.call("edit_links", linking)]
    {
        assert_eq!(keys(&reply.data()), ["proposed", "proposal"]);
        assert_eq!(reply.data()["proposed"], true);
    }
    held.patch(&isa, named("Sixth")).fails_as(422, "too_many_open");
    assert_eq!(api.get(&isa).json, before);

    let (bo, later) = (api.make("character", named("Bo")).0, new_id());
    let items = [item(&bo, json!({ "friends": [later] })), item(&later, json!({}))];
    let slots = &held.post("/bulk", json!({ "items": items })).is(200)["items"];
    assert_has(&slots[0], json!({ "status": 202, "id": bo }));
    assert_eq!(slots[0]["proposal"]["fields"], json!({ "name": "x", "friends": [later] }));
    assert_eq!(slots[1]["status"], 201);
    assert_eq!(api.get(&format!("/character/{later}")).json["x_review_proposed"]["by"], seat.id);
}

#[test]
fn a_held_keeper_settles_nothing_and_deletes_only_its_own() {
    let gateway = Gateway::new();
    let world = holding(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("co_builder"));
    let held = seat.mcp.api();
    let (_, own) = held.make("law", json!({ "name": "Mine", "x_review_proposed": null }));
    let mark = &api.get(&own).json["x_review_proposed"];
    assert_has(mark, json!({ "by": seat.id, "evidence": "seat" }));
    assert!((days_ahead(28)..days_ahead(31)).contains(&text(&mark["expires"])));
    assert_eq!(text(&mark["expires"]).len(), "YYYY-MM-DD".len());
    held.patch(&own, json!({ "x_review_proposed": null })).is(202);

    let (_, theirs) = api.make("law", json!({ "name": "Toll", "x_review_proposed": "mine" }));
    let proposal = path_of(propose(&api, &theirs, named("Fee")));
    held.put(&format!("{theirs}/hidden"), json!({})).is(204);
    held.delete(&format!("{theirs}/hidden")).is(204);
    let refused = || {
        let review = held.post(&format!("{theirs}/review"), json!({ "decision": "accept" }));
        let decisions = ["accept", "decline"].map(|it| decide(&held, &proposal, it));
        for reply in decisions.into_iter().chain([review, held.delete(&theirs)]) {
            reply.fails_as(403, "proposed_only");
        }
    };
    refused();
    held.post(&format!("{theirs}/adopt"), json!({ "member": seat.id })).is(200);
    refused();
    held.delete(&own).is(204);
    api.get(&own).is(410);
}

#[test]
fn a_held_seat_cannot_tell_an_unseen_element_from_a_missing_one() {
    let gateway = Gateway::new();
    let world = holding(&gateway);
    let api = world.owner.api();
    for (role, hidden) in [("contributor", true), ("guest", false)] {
        let seat = world.seat(role);
        let unseen = api.make("character", json!({ "name": "Spy", "hidden": hidden })).0;
        let (held, own) = (seat.mcp.api(), format!("/character/{}", text(&seat.character)));
        let answers = |id: &str| {
            let path = format!("/character/{id}");
            let replies = [
                held.patch(&path, named("Spy")),
                held.patch(&path, named("x")),
                held.with("if-match", "\"0\"").patch(&path, named("x")),
                held.post(&format!("{path}/links/friends"), json!({})),
                propose(&held, &path, named("x")),
                held.get(&format!("{path}/proposals")),
                held.patch(&own, json!({ "friends": [id] })),
                propose(&held, &own, json!({ "friends": [id] })),
                seat.mcp.update("character", id, named("x")),
            ];
            assert!(!replies.iter().any(Reply::is_ok));
            replies.map(|reply| (reply.status, reply.text.replace(id, "ID")))
        };
        assert_eq!(answers(&unseen), answers(&new_id()));
        held.put(&format!("/character/{unseen}"), named("x")).is_missing();
        let batch = json!({ "items": [item(&unseen, json!({}))] });
        assert_eq!(held.post("/bulk", batch).is(200)["items"][0]["status"], 404);
    }
    assert_eq!(api.column(&format!("{QUEUE}?state=all"), "id"), [""; 0]);
}

#[test]
fn a_proposal_neither_shows_nor_changes_what_its_maker_cannot_see() {
    let gateway = Gateway::new();
    let world = holding(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("guest"));
    let (held, own) = (seat.mcp.api(), format!("/character/{}", text(&seat.character)));
    let secrets = json!({ "name": "Bo", "level": 9, "background": "SECRET", "x_a": "SECRET" });
    let (bo, stub) = api.make("character", secrets);
    let spy = api.make("character", json!({ "name": "Spy", "hidden": true })).0;
    api.patch(&own, json!({ "friends": [spy, bo] })).is(200);
    // A right guess is refused like a wrong one.
    for (key, guess) in [("level", json!(9)), ("level", json!(8)), ("x_a", json!("SECRET"))] {
        let fields = json!({ "name": "Bo", key: guess });
        for reply in [
            propose(&held, &stub, fields.clone()),
            held.patch(&stub, fields.clone()),
            held.put(&stub, fields),
        ] {
            reply.fails_as(422, "field_not_visible").blames(key);
        }
    }
    held.post(&format!("{stub}/links/friends"), json!({})).fails_as(422, "field_not_visible");
    let quiet = [held.put(&stub, named("Bo")), held.patch(&own, json!({ "friends": [bo] }))];
    assert_eq!(quiet.each_ref().map(|reply| reply.status), [200, 200]);
    let (renaming, parting) =
        (held.put(&stub, named("Beau")), held.patch(&own, json!({ "friends": [] })));
    assert_has(&renaming.is(202)["proposal"], json!({ "fields": named("Beau"), "omitted": [] }));
    let shown = json!({ "fields": { "friends": [] }, "base": { "friends": [bo] } });
    assert_has(&parting.is(202)["proposal"], shown);
    for reply in quiet.iter().chain([&renaming, &parting, &held.get(QUEUE)]) {
        assert!(!reply.text.contains("SECRET") && !reply.text.contains(&spy), "{}", reply.text);
    }

    let renaming = path_of(renaming);
    let parted = decide(&api, &path_of(parting), "accept").is(200);
    assert_eq!(parted["element"]["friends"], json!([spy]));
    assert_eq!(held.column(QUEUE, "id"), [""; 0]);
    held.delete(&renaming).is_missing();
    let renamed = decide(&api, &renaming, "accept").is(200);
    assert_has(&renamed["element"], json!({ "name": "Beau", "level": 9, "x_a": "SECRET" }));
}

#[test]
fn proposing_a_single_link_does_not_tell_that_a_hidden_one_is_there() {
    let gateway = Gateway::new();
    let world = holding(&gateway);
    let (api, held) = (world.owner.api(), world.seat("contributor").mcp.api());
    let person = world.person(&gateway, "contributor").mcp.api();
    let port = api.make("location", named("Port")).0;
    let den = api.make("location", json!({ "name": "Den", "hidden": true })).0;
    let pinned =
        |id: Option<&String>| json!({ "element_type": id.map(|_| "location"), "element_id": id });
    let located = |id: Option<&String>| json!({ "location": id });
    for (of, link) in [("character", &located as &dyn Fn(_) -> Value), ("pin", &pinned)] {
        let answers = |stored| {
            let (_, path) = api.make(of, merged(named("x"), link(stored)));
            let replies = [None, Some(&port)]
                .map(link)
                .map(|fields| [held.patch(&path, fields.clone()), propose(&person, &path, fields)]);
            let told = replies.as_flattened().iter().map(|reply| {
                let row = &reply.json["proposal"];
                (reply.status, row["fields"].clone(), row["base"].clone())
            });
            Vec::from_iter(told)
        };
        let plain = answers(None);
        assert_eq!(Vec::from_iter(plain.iter().map(|it| it.0)), [200, 422, 202, 201]);
        assert_eq!(answers(Some(&den)), plain);
        assert_eq!(api.get(QUEUE).json["data"][0]["base"], link(Some(&den)));
    }
}
