//! Who sees which element, and who may change it.

use crate::support::*;

#[test]
fn a_hidden_element_answers_as_one_that_never_existed() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (spy, nobody) = (
        world.owner.create("character", json!({ "name": "Spy", "hidden": true })),
        uuid::Uuid::new_v4().to_string(),
    );
    for keeper in [
        &world.owner,
        &world.seat("co_builder").mcp,
        &world.mint(json!({ "scope": "read", "see_hidden": true })).1,
    ] {
        assert_eq!(keeper.read("character", &spy).data()["hidden"], true);
    }
    let reader = world.mint(json!({ "scope": "read" })).1;
    for outsider in [&world.seat("contributor").mcp, &world.seat("guest").mcp, &reader] {
        let answers = |id: &str| {
            let replies = [
                outsider.read("character", id),
                outsider.update("character", id, json!({ "name": "x" })),
                outsider.call(
                    "edit_links",
                    json!({ "type": "character", "id": id, "field": "friends" }),
                ),
                outsider.try_create("character", json!({ "name": "x", "friends": [id] })),
            ];
            replies.map(|reply| reply.message().replace(id, "ID"))
        };
        assert_eq!(answers(&spy), answers(&nobody));
        assert!(!outsider.names("character").contains(&"Spy".into()));
    }
    let contributor = world.seat("contributor").mcp;
    contributor.try_create("character", json!({ "name": "x", "id": spy })).refused("not found");
    contributor.try_create("law", json!({ "name": "x", "hidden": true })).refused("hidden element");
    let by_argument = json!({ "type": "law", "element": { "name": "x" }, "hidden": true });
    contributor.call("create_element", by_argument).refused("hidden element");
}

#[test]
fn links_that_a_writer_cannot_see_survive_its_write() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let writer = world.seat("contributor").mcp;
    let spy = world.owner.create("character", json!({ "name": "Spy", "hidden": true }));
    let [isa, bo] = ["Isa", "Bo"].map(|name| writer.create("character", json!({ "name": name })));
    let letter = writer.create("narrative", json!({ "name": "Letter", "supertype": "Message" }));
    let pin = writer.create("pin", json!({ "name": "Here" }));
    world
        .owner
        .update("narrative", &letter, json!({ "characters": [spy, isa], "narrator": spy }))
        .ok();
    world.owner.update("pin", &pin, json!({ "element_type": "character", "element_id": spy })).ok();

    let seen = writer.update("narrative", &letter, json!({ "characters": [bo], "narrator": null }));
    assert!(!seen.text.contains(&spy));
    assert_eq!(seen.data()["x_served_trimmed"], json!(["narrator", "characters"]));
    let edit = json!({ "type": "narrative", "id": letter, "field": "characters", "add": [isa], "remove": [spy] });
    assert_eq!(writer.call("edit_links", edit).data()["values"], json!([bo, isa]));
    let stored = world.owner.read("narrative", &letter).data();
    assert_eq!(json!([stored["characters"], stored["narrator"]]), json!([[spy, bo, isa], spy]));

    let cleared =
        writer.update("pin", &pin, json!({ "element_type": null, "element_id": null })).data();
    assert_eq!(json!([cleared["element_type"], cleared["element_id"]]), json!([null, null]));
    let stored = world.owner.read("pin", &pin).data();
    assert_eq!(json!([stored["element_type"], stored["element_id"]]), json!(["character", spy]));
    writer.update("pin", &pin, json!({ "element_type": "narrative", "element_id": letter })).ok();
    writer.update("narrative", &letter, json!({ "narrator": bo })).ok();
    let (pin, letter) =
        (world.owner.read("pin", &pin).data(), world.owner.read("narrative", &letter).data());
    assert_eq!(
        json!([pin["element_type"], pin["element_id"], letter["narrator"]]),
        json!(["character", spy, spy])
    );
}

#[test]
fn below_co_builder_only_the_author_changes_an_element() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let [author, other, keeper] =
        ["contributor", "contributor", "co_builder"].map(|role| world.seat(role).mcp);
    let (law, rename) = (author.create("law", json!({ "name": "Toll" })), json!({ "name": "Tax" }));
    other.update("law", &law, rename.clone()).refused("Only its author");
    other
        .call("edit_links", json!({ "type": "law", "id": law, "field": "zones" }))
        .refused("Only its author");
    other.create("law", json!({ "name": "Rider", "parent_law": law }));
    for writer in [&author, &keeper, &world.owner] {
        writer.update("law", &law, rename.clone()).ok();
    }

    author.update("law", &law, json!({ "x_charter_of": world.id })).refused("x_charter_of");
    keeper.update("law", &law, json!({ "x_charter_of": world.id })).ok();
    author.update("law", &law, json!({ "x_charter_of": world.id })).ok();
    author.update("law", &law, json!({ "x_charter_of": null })).refused("x_charter_of");

    let mark = author.create("relation", json!({ "name": "", "supertype": "Read" }));
    world.owner.update("relation", &mark, json!({ "supertype": "" })).refused("Read mark");
    author.update("relation", &mark, rename).ok();
}

#[test]
fn a_guest_sees_its_slice_and_stubs_of_what_it_knows_of() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (guest, owner) = (world.seat("guest"), &world.owner);
    let (me, other) = (&guest.character, owner.create("character", json!({ "name": "Stranger" })));
    let circle = owner.create("collective", json!({ "name": "Circle", "characters": [me] }));
    let rivals = owner.create("collective", json!({ "name": "Rivals", "characters": [other] }));
    let cabal =
        owner.create("collective", json!({ "name": "Cabal", "characters": [me], "hidden": true }));
    for (name, rest) in [
        ("not: held by a hidden circle", json!({ "collectives": [cabal] })),
        ("told", json!({ "narrator": me })),
        ("held", json!({ "collectives": [circle] })),
        ("to me", json!({ "supertype": "Message", "characters": [me] })),
        ("to all", json!({ "supertype": "Message" })),
        ("not: about me", json!({ "characters": [me] })),
        ("not: held by rivals", json!({ "collectives": [rivals] })),
        ("not: to another", json!({ "supertype": "Message", "characters": [other] })),
        ("not: hidden", json!({ "narrator": me, "hidden": true })),
    ] {
        owner.create("narrative", merged(json!({ "name": name }), rest));
    }
    assert_eq!(guest.mcp.names("narrative"), ["to all", "to me", "held", "told"]);
    assert_eq!(guest.mcp.names("collective"), ["Circle"]);

    let [skill, _] = ["Skill", "Loot"].map(|name| owner.create("object", json!({ "name": name })));
    let charter = json!({ "supertype": "Charter", "x_charter_of": world.id });
    owner.create("law", merged(charter.clone(), json!({ "name": "Old charter" })));
    owner.create(
        "law",
        merged(
            charter,
            json!({ "name": "Charter", "description": format!("See ow://object/{skill}.") }),
        ),
    );
    assert_eq!([guest.mcp.names("law"), guest.mcp.names("object")], [["Charter"], ["Skill"]]);

    let friend = owner.create("character", json!({ "name": "Friend", "height": 170, "mentality": "sly", "friends": [other], "x_plot": 1 }));
    owner.update("character", &text(me), json!({ "friends": [friend] })).ok();
    let stub = guest.mcp.read("character", &friend).data();
    assert_eq!(
        json!([
            stub["known_of"],
            stub["height"],
            stub["mentality"],
            stub["friends"],
            stub["x_plot"],
            stub["changed_via"]
        ]),
        json!([true, 170, "", [], null, null])
    );
    assert_eq!(guest.mcp.names("character"), ["Friend", "Scribe"]);
    // It cannot widen its slice by linking to what it does not see.
    guest.mcp.update("character", &text(me), json!({ "rivals": [other] })).refused("not found");
}

#[test]
fn a_guest_narrates_only_as_itself() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (guest, other) = (world.seat("guest"), world.seat("guest"));
    let tell = |rest| guest.mcp.try_create("narrative", merged(json!({ "name": "Tale" }), rest));
    assert_eq!(tell(json!({})).data()["narrator"], guest.character);
    tell(json!({ "narrator": other.character })).refused("your own Character");
    let outside = guest.mcp.create("collective", json!({ "name": "Theirs" }));
    tell(json!({ "collectives": [outside] })).refused("does not list your Character");

    let faceless = world
        .account
        .post(&world.path("/seats"), json!({ "name": "A", "role": "guest", "character": "none" }))
        .json;
    let faceless = world.mcp.key(&text(&faceless["key"])).pin(&text(&faceless["pin"]));
    faceless.try_create("narrative", json!({ "name": "Tale" })).refused("need a Character");
}

#[test]
fn a_demo_key_sees_what_the_public_sees() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let mut adopt = gateway.home.command(&format!("world adopt-key {} --key-env KEY", world.id));
    assert!(adopt.env("KEY", "0000000000").output().unwrap().status.success());
    let unseen = [
        json!({ "name": "Spy", "hidden": true }),
        json!({ "name": "Draft", "x_review_proposed": { "by": "owner" } }),
        json!({ "name": "Lurker", "supertype": "Member", "x_room_of": world.id }),
    ];
    let unseen = unseen.map(|element| world.owner.create("character", element));
    world.owner.create("character", json!({ "name": "Isa", "friends": unseen }));
    let all = json!({ "type": "character", "include_room": true, "include_proposed": true });
    let page = world.mcp.key("0000000000").call("list_elements", all).data();
    assert_eq!(
        json!([each(&page["data"], "name"), page["data"][0]["friends"]]),
        json!([["Isa"], []])
    );
    let is_public = || gateway.home.run("world list")[0]["public_read"].clone();
    assert_eq!(is_public(), true);
    gateway
        .home
        .run(&format!("key revoke {}", each(&gateway.home.run("key list"), "id").pop().unwrap()));
    assert_eq!(is_public(), false);
}
