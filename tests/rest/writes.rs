//! Writing one element.

use super::*;

#[test]
fn post_creates_put_replaces_and_patch_merges() {
    let gateway = Gateway::new();
    let api = World::new(&gateway).owner.api();
    let (bo, bo_path) = api.make("character", named("Bo"));
    let (id, isa) = api.make(
        "character",
        json!({ "name": "Isa", "level": "7", "friends": [bo], "x_a": 1, "x_b": 2, "world": "w" }),
    );
    for of in ["/character", "/law"] {
        api.post(of, json!({ "id": id, "name": "Twin" })).fails_as(409, "id_conflict");
    }
    api.put(&format!("/law/{id}"), named("Twin")).fails_as(409, "id_conflict");
    let patched = api.patch(&isa, json!({ "friends": [id], "x_b": 3, "id": bo })).is(200);
    let merged =
        json!({ "id": id, "name": "Isa", "level": 7, "friends": [id], "x_a": 1, "x_b": 3 });
    assert_has(&patched, merged);
    for key in ["colour", "friends_ids", "type", "change_seq", "level", "friends", "hidden"] {
        api.patch(&isa, json!({ "name": "Lost", key: "x" })).is_invalid(key);
    }
    api.patch(&isa, json!({ "known_of": true })).fails_as(422, "known_of_not_writable");
    api.patch(&isa, json!({ "location": bo })).fails_as(400, "invalid_link").blames("location");
    api.put(&isa, json!({ "level": 1 })).is_invalid("name");
    api.patch(&format!("/character/{}", new_id()), named("Nobody")).is_missing();
    assert_eq!(api.get(&isa).is(200), patched);

    let replaced = api.put(&isa, json!({ "id": bo, "name": "Ysa", "rivals": [bo] })).is(200);
    assert_has(&replaced, json!({ "id": id, "level": null, "friends": [], "rivals": [bo] }));
    assert_eq!((replaced.get("x_a"), &replaced["created_at"]), (None, &patched["created_at"]));
    api.delete(&bo_path).is(204);
    let unlinked = api.get(&isa).is(200);
    assert_eq!(unlinked["rivals"], json!([]));
    assert!(unlinked["change_seq"].as_i64() > replaced["change_seq"].as_i64());
}

#[test]
fn a_link_edit_is_applied_whole_or_not_at_all() {
    let gateway = Gateway::new();
    let api = World::new(&gateway).owner.api();
    let [a, b, c] = ["A", "B", "C"].map(|name| api.make("character", named(name)).0);
    let (_, isa) = api.make("character", json!({ "name": "Isa", "friends": [a, b] }));
    let edit = |field: &str, body| api.post(&format!("{isa}/links/{field}"), body);
    let edited = edit("friends", json!({ "add": [c, b, c], "remove": [a, new_id()] })).is(200);
    assert_has(&edited, json!({ "name": "Isa", "friends": [b, c] }));
    let broken = edit("friends", json!({ "add": [a, new_id()], "remove": [b] }));
    broken.fails_as(400, "invalid_link").blames("friends");
    for field in ["location", "name", "colour"] {
        edit(field, json!({ "add": [a] })).fails_as(422, "invalid_request");
    }
    edit("friends", json!({ "ad": [a] })).is_invalid("ad");
    assert_eq!(api.get(&isa).is(200), edited);
}

#[test]
fn if_match_guards_patch_link_edits_and_delete() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let api = world.seat("contributor").mcp.api();
    let (_, isa) = api.make("character", named("Isa"));
    let tag = || format!("\"{}\"", api.get(&isa).json["change_seq"]);
    let (old, spy) = (tag(), json!({ "name": "Spy", "hidden": true }));
    let spy = world.owner.create("character", spy);
    world.owner.api().patch(&isa, json!({ "rivals": [spy] })).is(200);
    for tag in [&*old, "\"soon\""] {
        let stale = api.with("if-match", tag);
        let links = stale.post(&format!("{isa}/links/friends"), json!({}));
        for reply in [stale.patch(&isa, named("Lost")), links, stale.delete(&isa)] {
            reply.fails_as(412, "precondition_failed").blames("If-Match");
            assert_eq!(reply.json["current"], api.get(&isa).json);
            assert!(!reply.text.contains(&spy));
        }
    }
    api.with("if-match", &old).put(&isa, named("Put")).is(200);
    api.with("if-match", "*").patch(&isa, named("Any")).is(200);
    let racer = api.with("if-match", &tag());
    let mut raced = at_once(4, |number| racer.patch(&isa, json!({ "level": number })).status);
    raced.sort_unstable();
    assert_eq!(raced, [200, 412, 412, 412]);
    for tag in [&tag(), &old, "\"soon\""] {
        api.with("if-match", tag).delete(&isa).is(204);
    }
    api.get(&isa).is(410);
}

#[test]
fn a_repeated_request_writes_once_for_each_credential() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let api = world.owner.api().with("idempotency-key", "one");
    api.post("/law", json!({ "name": "Toll", "author": new_id() })).is(400);
    let replies = at_once(6, |_| api.post("/law", named("Toll")));
    assert!(replies.iter().all(|reply| reply.is(201) == replies[0].json));
    assert_eq!(replies.iter().filter(|it| it.header("idempotent-replay") == "true").count(), 5);
    api.post("/law", named("Fine")).fails_as(409, "idempotency_error");
    api.post("/object", named("Toll")).fails_as(409, "idempotency_error");
    assert_eq!(api.column("/law", "name"), ["Toll"]);

    let other = world.seat("guest").mcp.api().with("idempotency-key", "one");
    assert_ne!(other.post("/law", named("Toll")).is(201)["id"], replies[0].json["id"]);
    let keyed = |length| api.with("idempotency-key", &"k".repeat(length));
    keyed(201).post("/law", named("Long")).is_invalid("Idempotency-Key");
    api.with("Idempotency-Key", "two").post("/law", named("Twice")).is_invalid("Idempotency-Key");
    let batch = json!({ "items": [{ "type": "trait", "element": named("Shy") }, {}] });
    let [first, again] = [(); 2].map(|()| keyed(200).post("/bulk", batch.clone()));
    assert_eq!((first.is(200), again.header("idempotent-replay")), (again.is(200), "true"));
    assert_eq!(api.column("/trait", "name"), ["Shy"]);

    gateway.home.sql("UPDATE replays SET stored_at = stored_at - 86400000000");
    assert_eq!(api.post("/law", named("Fine")).is(201)["name"], "Fine");
}

#[test]
fn hiding_changes_no_field_and_adopting_moves_sight_and_the_right_to_edit() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("contributor"));
    let (writer, (id, plot)) = (seat.mcp.api(), api.make("law", named("Plot")));
    let (open, mark) = (api.get(&plot).json, format!("{plot}/hidden"));
    for body in [json!({ "fields": ["name"] }), json!({ "why": "x" })] {
        api.put(&mark, body).fails_as(422, "invalid_request");
    }
    api.put(&format!("/law/{}/hidden", new_id()), json!({})).is_missing();
    writer.put(&format!("/law/{}/hidden", new_id()), json!({})).fails_as(403, "permission_error");
    api.send("PUT", &mark, "").is(204);
    api.put(&mark, json!({ "fields": [] })).is(204);
    assert_eq!(api.get(&plot).json, merged(open.clone(), json!({ "hidden": true })));
    let newer = api.make("object", json!({ "name": "Key", "hidden": true })).0;
    assert_eq!(api.column("/world/hidden", "id"), [&*newer, &*id]);
    assert_eq!(keys(&api.get("/world/hidden").json["data"][0]), ["type", "id", "set_at", "set_by"]);
    writer.get(&plot).is_missing();
    writer.patch(&plot, named("x")).is_missing();
    writer.put(&plot, named("x")).is_missing();
    writer.post("/law", json!({ "id": id, "name": "x" })).is_missing();
    writer.delete(&plot).is(204);
    for _ in 0..2 {
        api.delete(&mark).is(204);
        assert_eq!(writer.get(&plot).is(200), open);
    }

    api.put(&mark, json!({})).is(204);
    let adopt = |member: &str| api.post(&format!("{plot}/adopt"), json!({ "member": member }));
    adopt(&new_id()).is_invalid("member");
    let adopted = adopt(&seat.id).is(200);
    assert_eq!(adopted["created_by"], seat.id);
    assert!(adopted["change_seq"].as_i64() > open["change_seq"].as_i64());
    assert_eq!(writer.put(&plot, json!({ "name": "x", "hidden": false })).is(200)["hidden"], true);
    assert_eq!(adopt("owner").is(200)["created_by"], Value::Null);
    writer.get(&plot).is_missing();
}

#[test]
fn unseen_links_survive_a_whole_replace() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, writer) = (world.owner.api(), world.seat("contributor").mcp.api());
    let [spy, den] =
        ["character", "location"].map(|of| api.make(of, json!({ "name": "x", "hidden": true })).0);
    let [(bo, _), (id, isa)] = ["Bo", "Isa"].map(|name| writer.make("character", named(name)));
    let item = json!({ "type": "character", "element": { "id": id, "name": "Ysa" } });
    for (method, path, body) in
        [("PUT", &*isa, named("Ysa")), ("POST", "/bulk", json!({ "items": [item] }))]
    {
        api.patch(&isa, json!({ "name": "Isa", "friends": [bo, spy], "location": den })).is(200);
        let reply = writer.send(method, path, body.to_string());
        assert!(reply.is_ok() && !reply.text.contains(&spy) && !reply.text.contains(&den));
        assert_has(
            &api.get(&isa).json,
            json!({ "name": "Ysa", "friends": [spy], "location": den }),
        );
    }
}

#[test]
fn the_server_says_who_wrote_and_by_which_door() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("co_builder"));
    let forged = json!({
        "name": "Toll", "created_by": seat.id, "changed_by": new_id(), "changed_via": "site",
        "changed_client": "forged",
    });
    let (id, toll) = api.make("law", forged.clone());
    let from = |client| api.with("x-ow-client", client);
    for (writer, by, via, client) in [
        (api.clone(), None, "api", None),
        (api.with("x-ow-agent", "1"), None, "declared", None),
        (from("atlas-2"), None, "api", Some("atlas-2")),
        (from("Not Valid"), None, "api", None),
        (from(&"a".repeat(33)), None, "api", None),
        (seat.mcp.api().with("x-ow-agent", "1"), Some(&seat.id), "seat", None),
    ] {
        let stamp = json!({
            "created_by": null, "changed_by": by, "changed_via": via, "changed_client": client,
        });
        assert_has(&writer.patch(&toll, forged.clone()).is(200), stamp);
    }
    for (writer, via) in [(&world.owner, "mcp"), (&seat.mcp, "seat")] {
        assert_eq!(writer.update("law", &id, named("Fine")).data()["changed_via"], via);
    }
}
