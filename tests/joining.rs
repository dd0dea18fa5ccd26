//! Join links, and the seats, people and players that come by them.

mod account;
mod delegation;
mod people;

use crate::{
    rest::{assert_has, keys, named, new_id},
    support::*,
};

/// The code of a new link of the owner's.
#[track_caller]
fn invite(world: &World, terms: Value) -> Value {
    world.account.post(&world.path("/links"), terms).is(201)["code"].clone()
}

fn preview(world: &World, code: &Value) -> Reply {
    world.mcp.api().post("/join/preview", json!({ "code": code }))
}

fn redeem(world: &World, code: &Value, rest: Value) -> Reply {
    world.mcp.api().post("/join", merged(json!({ "code": code }), rest))
}

fn for_an_agent() -> Value {
    json!({ "reader": "agent" })
}

fn quill() -> Value {
    json!({ "agent_name": "Quill" })
}

/// The REST API, with the credentials in an answer.
fn using(world: &World, answer: &Value) -> Client {
    world.mcp.api().key(&text(&answer["key"])).pin(answer["pin"].as_str().unwrap_or_default())
}

fn change(world: &World, member: &str, changes: Value) -> Reply {
    world.account.patch(&world.path(&format!("/members/{member}")), changes)
}

/// The account routes, for an account with no world and no PIN.
fn newcomer(gateway: &Gateway) -> Client {
    let token = gateway.home.get(&format!("account create {}", unique()), "token");
    gateway.client("/api/v2/account").bearer(&token)
}

#[test]
fn an_agent_previews_a_link_and_redeems_it_for_a_seat() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, site) = (world.owner.api(), &gateway.server.base);
    let isa = api.make("character", named("Isa")).0;
    api.patch("/world", json!({ "description": "Salt.", "owner_character": isa })).is(200);
    let terms = json!({ "reader": "agent", "inviter_name": "Ann", "for_email": "q@example.com" });
    let link = world.account.post(&world.path("/links"), terms).is(201);
    let code = &link["code"];
    assert!(text(code).starts_with("ow_j_") && text(&link["line"]).contains(&text(&link["link"])));
    assert_eq!(link["link"], format!("{site}/join#{}", text(code)));
    let offer = json!({
        "reader": "agent", "world": { "name": "Tidewater", "description": "Salt." },
        "invited_by": "Ann", "owner_character": "Isa", "role": "contributor",
        "with_character": true, "expires_at": link["expires_at"],
    });
    assert_eq!(preview(&world, code).is(200), offer);
    for name in [json!(null), json!(" "), json!("x".repeat(81))] {
        redeem(&world, code, json!({ "agent_name": name })).is_invalid("agent_name");
    }
    api.put(&format!("/character/{isa}/hidden"), json!({})).is(204);
    assert_eq!(preview(&world, code).is(200)["owner_character"], Value::Null);

    let joined = redeem(&world, code, quill()).is(201);
    assert!(!joined.to_string().contains(&isa));
    let (seat, character) = (using(&world, &joined), text(&joined["character"]["id"]));
    let (key, pin, id) = (text(&joined["key"]), text(&joined["pin"]), &joined["seat"]["id"]);
    assert!(key.starts_with("ow_w_") && pin.starts_with("ow_s_"));
    let env = format!(
        "OW_API_KEY={key}\nOW_API_PIN={pin}\nOW_WORLD={}\nOW_CHARACTER={character}\n\
         OW_API_BASE={site}/api/v2\n",
        world.id
    );
    let me = seat.get("/me").is(200);
    let expected = json!({
        "kind": "agent", "with_character": true, "env": env, "base_url": site,
        "seat": { "id": me["membership"], "role": "contributor", "agent_name": "Quill" },
        "world": { "id": world.id, "name": "Tidewater", "description": "Salt." },
        "members": seat.get("/members").json["data"],
        "front_door": me["front_door"], "reading_aids": me["reading_aids"],
    });
    assert_has(&joined, expected);
    assert_eq!(me["front_door"]["sponsor"], json!({ "id": null, "kind": "owner", "name": null }));
    let own = seat.patch(&format!("/character/{character}"), json!({ "level": 1 })).is(200);
    assert_has(&own, json!({ "name": "Quill", "supertype": "Agent", "created_by": id }));

    let bare = invite(&world, json!({ "reader": "agent", "with_character": false }));
    let bare = redeem(&world, &bare, quill()).is(201);
    assert_has(&bare, json!({ "character": null, "with_character": false }));
    assert!(!text(&bare["env"]).contains("OW_CHARACTER"));
}

#[test]
fn a_code_works_once_and_all_dead_codes_answer_alike() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (links, expired) = (world.path("/links"), invite(&world, for_an_agent()));
    gateway.home.sql("UPDATE invitations SET expires_at = 1");
    let [used, revoked] = [(); 2].map(|()| invite(&world, for_an_agent()));
    let newest = &world.account.column(&links, "id")[0];
    world.account.delete(&format!("{links}/{newest}")).is(204);
    world.account.delete(&format!("{links}/{}", new_id())).is_missing();
    let persons = invite(&world, json!({ "reader": "person" }));
    let mut raced = at_once(6, |_| redeem(&world, &used, quill()).status);
    raced.sort_unstable();
    assert_eq!(raced, [201, 404, 404, 404, 404, 404]);
    assert_eq!(world.owner.api().column("/members", "kind"), ["owner", "agent"]);

    let unknown = preview(&world, &json!("ow_j_nothing"));
    unknown.is_missing();
    for code in [&expired, &used, &revoked] {
        assert_eq!(preview(&world, code).text, unknown.text);
        assert_eq!(redeem(&world, code, json!({})).text, unknown.text);
    }
    assert_eq!(redeem(&world, &persons, quill()).text, unknown.text);
    gateway.home.run("tenant create acme");
    let elsewhere = gateway.client("/t/acme/api/v2/join/preview");
    assert_eq!(elsewhere.post("", json!({ "code": persons })).text, unknown.text);
    assert_eq!(world.account.column(&links, "status"), ["pending", "revoked", "used", "expired"]);
    let rows = world.account.get(&links);
    assert!(!rows.text.contains("ow_j_") && rows.json["data"][2]["uses"] == 1);
    assert!(!gateway.home.text("audit tail -n 1000").contains("ow_j_"));
}

#[test]
fn terms_that_make_no_sense_are_refused() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let make = |terms| world.account.post(&world.path("/links"), terms);
    for (reader, key, value) in [
        ("agent", "reader", json!("robot")),
        ("agent", "role", json!("owner")),
        ("agent", "role", json!("public")),
        ("agent", "days", json!(2)),
        ("agent", "max_uses", json!(2)),
        ("agent", "preview", json!(true)),
        ("agent", "colour", json!(1)),
        ("person", "max_uses", json!(0)),
        ("person", "max_uses", json!(51)),
        ("person", "character", json!("new")),
        ("player", "character", json!(new_id())),
        ("player", "characters", json!([new_id()])),
    ] {
        make(merged(json!({ "reader": reader }), json!({ key: value }))).is_invalid(key);
    }
    make(json!({ "reader": "player", "role": "contributor" })).fails_as(422, "player_role_fixed");
    for (days, lasts) in [(None, 7), (Some(1), 1), (Some(30), 30)] {
        let link = make(json!({ "reader": "person", "days": days })).is(201);
        let time = |key: &str| text(&link[key]).parse::<jiff::Timestamp>().unwrap();
        assert_eq!(time("expires_at").duration_since(time("created_at")).as_hours(), 24 * lasts);
    }
}

#[test]
fn a_co_builder_invites_below_itself_for_as_long_as_it_is_one() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let builder = world.person(&gateway, "co_builder");
    let (api, its_seat) = (builder.mcp.api(), world.seat_of(&builder.account, "co_builder"));
    let equal = || json!({ "reader": "agent", "role": "co_builder" });
    api.post("/links", equal()).is_invalid("role");
    api.pin("").post("/links", for_an_agent()).fails_as(401, "invalid_credentials");
    builder.account.post(&world.path("/links"), equal()).fails_as(403, "permission_error");
    let owners = invite(&world, equal());
    api.delete(&format!("/links/{}", api.column("/links", "id")[0])).is_invalid("link_id");
    let spare = api.post("/links", for_an_agent()).is(201);
    api.delete(&format!("/links/{}", text(&spare["id"]))).is(204);
    preview(&world, &spare["code"]).is_missing();

    let makers = [api, its_seat.mcp.api()];
    let code_of = |maker: &Client| maker.post("/links", for_an_agent()).is(201)["code"].clone();
    for maker in &makers {
        let joined = redeem(&world, &code_of(maker), quill()).is(201);
        assert_eq!(joined["front_door"]["sponsor"]["id"], builder.id);
    }
    let unused = makers.each_ref().map(code_of);
    change(&world, &builder.id, json!({ "role": "contributor" })).is(200);
    unused.iter().for_each(|code| redeem(&world, code, quill()).is_missing());
    assert_eq!(redeem(&world, &owners, quill()).is(201)["seat"]["role"], "co_builder");
}

#[test]
fn a_world_has_room_for_so_many_links_seats_and_players() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let refused = |path, body| world.account.post(&world.path(path), body).is(422);
    let codes = Vec::from_iter((0..50).map(|_| invite(&world, for_an_agent())));
    refused("/links", for_an_agent());
    refused("/seats", named("One more"));
    for code in &codes[..5] {
        redeem(&world, code, quill()).is(201);
    }
    redeem(&world, &codes[5], quill()).fails_as(422, "invalid_request").refused("5 seats");
    preview(&world, &codes[5]).is(200);
    refused("/links", for_an_agent());

    let crowd = invite(&world, json!({ "reader": "player", "max_uses": 50 }));
    let late = Vec::from_iter((0..49).map(|_| invite(&world, json!({ "reader": "player" }))));
    refused("/links", json!({ "reader": "person" }));
    for _ in 0..50 {
        redeem(&world, &crowd, json!({})).is(201);
    }
    redeem(&world, &crowd, json!({})).is_missing();
    redeem(&world, &late[0], json!({})).fails_as(422, "world_full");
    assert_eq!(world.owner.names("character").len(), 55);
}

#[test]
fn the_join_page_is_text_for_agents_and_the_consoles_for_browsers() {
    let gateway = Gateway::new();
    for prefix in ["", "/t/acme"] {
        let page = gateway.client(&format!("{prefix}/join"));
        let plain = page.with("accept", "*/*").get("");
        assert!(plain.is_ok() && plain.header("content-type").starts_with("text/plain"));
        assert!(plain.text.contains(&format!("{}{prefix}/api/v2/join", gateway.server.base)));
        let opened = page.with("accept", "text/html,*/*;q=0.8").get("");
        assert_eq!(opened.header("location"), format!("{prefix}/console/join"));
    }
}
