//! What `/me` tells a key that has just arrived.

use super::Stage;
use crate::{
    feed::{hide, pick},
    support::*,
};

fn me(reader: &Client) -> Value {
    reader.api().get("/me").ok().clone()
}

#[test]
fn the_front_door_names_who_answers_for_whom() {
    let stage = Stage::new();
    let world = &stage.world;
    world.owner.api().patch("/world", json!({ "owner_character": stage.isa })).ok();
    let (seat, person) = (world.seat("contributor"), world.person(&stage.gateway, "contributor"));
    let persons_seat = world.seat_of(&person.account, "guest");
    let door =
        |reader| pick(&me(reader)["front_door"], "sponsor sponsor_character my_character my_seats");
    let row = |it: &Member| {
        let Member { id, character, .. } = it;
        json!({ "id": id, "kind": "agent", "name": "Scribe", "character": character })
    };
    let owner = |name: Option<&str>| json!({ "id": null, "kind": "owner", "name": name });

    assert_eq!(door(&world.owner), json!([null, null, stage.isa, [row(&seat)]]));
    assert_eq!(door(&person.mcp), json!([null, null, null, [row(&persons_seat)]]));
    assert_eq!(door(&seat.mcp), json!([owner(Some("Isa")), stage.isa, seat.character, []]));
    let sponsor = json!({ "id": person.id, "kind": "person", "name": null });
    assert_eq!(door(&persons_seat.mcp)[0], sponsor);
    assert_eq!(seat.mcp.call("get_me", json!({})).data(), me(&seat.mcp));

    hide(world, "character", &stage.isa, true);
    assert_eq!(door(&seat.mcp), json!([owner(None), null, seat.character, []]));
}

#[test]
fn the_reading_aids_are_the_newest_that_the_key_can_read() {
    let stage = Stage::new();
    let world = &stage.world;
    let [contributor, guest] = ["contributor", "guest"].map(|role| world.seat(role).mcp);
    let aids = |reader| me(reader)["reading_aids"].clone();
    stage.add("law", "Unmarked", json!({ "supertype": "Charter" }));
    stage.add("construct", "Unmarked", json!({ "supertype": "Guide" }));
    assert_eq!(aids(&world.owner), json!({ "charter": null, "guide": null, "domains": [] }));

    let aid = |of, name, fields| {
        stage.add(of, name, merged(json!({ "supertype": name, "x_charter_of": world.id }), fields))
    };
    let mut skills = Vec::from_iter((0..7).map(|_| stage.add("object", "Skill", json!({}))));
    skills.reverse();
    let named = format!("Ask {}, then ow://object/{}.", stage.isa, skills.join(", "));
    let rules = json!([{ "rule": "Be kind." }]);
    let charter = aid("law", "Charter", json!({ "description": named, "x_checks_rules": rules }));
    let draft = aid("law", "Charter", json!({ "hidden": true }));
    let guide = aid("construct", "Guide", json!({}));
    let spy = stage.add("character", "Spy", json!({ "hidden": true }));
    let about = json!({ "description": "The sea.\nAll of it.", "characters": [spy, stage.isa] });
    let domain = aid("construct", "Domain", about);
    hide(world, "object", &skills.remove(1), true);

    let skill = &skills[..5];
    let law = json!({ "id": charter, "name": "Charter", "rules": rules, "skill": skill });
    let hubs = json!([{ "type": "character", "id": stage.isa }]);
    let domains = json!([{ "id": domain, "name": "Domain", "sentence": "The sea.", "hubs": hubs }]);
    let guide = json!({ "id": guide, "name": "Guide" });
    assert_eq!(aids(&contributor), json!({ "charter": law, "guide": guide, "domains": domains }));
    assert_eq!(aids(&guest), json!({ "charter": law, "guide": null, "domains": [] }));
    assert_eq!(pick(&me(&guest)["front_door"], "charter charter_skill"), json!([charter, skill]));
    assert_eq!(aids(&world.owner)["charter"]["id"], draft);
}
