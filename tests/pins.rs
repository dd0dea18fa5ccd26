//! World keys and PINs: which key needs which PIN, and what guessing leads to.

use crate::support::*;

const WRONG: &str = "1000";

fn adopt(gateway: &Gateway, world: &World, digits: &str) -> Client {
    let line = format!("world adopt-key {} --key-env DIGITS", world.id);
    assert!(gateway.home.command(&line).env("DIGITS", digits).output().unwrap().status.success());
    world.mcp.key(digits)
}

fn me(client: &Client) -> Reply {
    client.at("/api/v2/me").get("")
}

/// Ten guesses, none of them right.
fn guess(client: &Client, first: usize) {
    (first..first + 10).for_each(|pin| drop(client.pin(&pin.to_string()).peek()));
}

#[test]
fn each_kind_of_key_has_its_own_pin_rule() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (person, seat) = (world.person(&gateway, "contributor"), world.seat("contributor"));
    let persons_reader =
        text(&person.account.post(&world.path("/keys"), json!({ "scope": "read" })).json["key"]);
    let player = gateway.home.get(&format!("member add-player {} Wren", world.id), "key");

    let (ok, wrong, missing) = ("ok", "Incorrect PIN.", "A PIN is required: send it as API-Pin.");
    let read_only = "This key is read-only and cannot write to this world.";
    // A read with no PIN, a read and `/me` with a wrong one, a write with none, and with its own.
    let table = [
        (world.mcp.key(&world.key), PIN, [ok, wrong, wrong, missing, ok]),
        (world.mint(json!({ "scope": "read" })).1, PIN, [ok, wrong, wrong, read_only, read_only]),
        (adopt(&gateway, &world, "5550001234"), PIN, [missing, wrong, wrong, missing, ok]),
        (adopt(&gateway, &world, "0000000003"), PIN, [ok, ok, ok, read_only, read_only]),
        (world.mcp.key(&person.key), &person.pin, [ok, ok, wrong, missing, ok]),
        (world.mcp.key(&persons_reader), &person.pin, [ok, ok, wrong, read_only, read_only]),
        (world.mcp.key(&seat.key), &seat.pin, [ok, ok, wrong, missing, ok]),
        (world.mcp.key(&player), PIN, [ok, ok, ok, read_only, read_only]),
    ];
    for (row, (key, pin, expected)) in table.iter().enumerate() {
        let mistaken = key.pin(WRONG);
        let replies = [key.peek(), mistaken.peek(), me(&mistaken), key.poke(), key.pin(pin).poke()];
        let outcomes =
            replies.each_ref().map(|reply| if reply.is_ok() { ok } else { reply.message() });
        assert_eq!(outcomes, *expected, "row {row}");
    }
    for member in [&person, &seat] {
        member.mcp.pin(PIN).poke().refused(wrong);
    }
    world.owner.pin(&seat.pin).poke().refused(wrong);
    world.owner.pin(" ").poke().refused(missing);
    assert_eq!(me(&world.owner.pin(WRONG)).json["error"]["param"], "API-Pin");
    assert_eq!(me(&world.mcp.key("0000000004")).error(), (401, json!("invalid_credentials")));
}

#[test]
fn a_credential_opens_only_its_own_door() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let token = gateway.home.get(&format!("account token {}", world.account_id), "token");
    let (service_key, unknown) = (gateway.service_key("dnd", DM), "No valid API-Key.");
    world.mcp.key(&token).peek().refused(unknown);
    world.mcp.bearer(&token).peek().refused(unknown);
    world.mcp.key(&service_key).peek().refused(unknown);
    world.owner.at("/dnd/mcp").call("campaign_query", json!({})).refused(unknown);
    let account = gateway.client("/api/v2/account");
    for stranger in [
        account.clone(),
        account.key(&token),
        account.bearer(&world.key),
        account.bearer(&service_key),
    ] {
        assert_eq!(stranger.get("").error(), (401, json!("invalid_credentials")));
    }
    assert_eq!(world.account.key(&world.key).get("").error(), (400, json!("one_credential")));
    world.owner.call("delete_element", json!({})).refused("Unknown tool: 'delete_element'");
    // What needs no key is not failed by a bad one.
    world.mcp.key("stale").call("list_element_types", json!({})).ok();
}

#[test]
fn revoked_means_now() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    for by_command in [false, true, false, true] {
        let (id, key) = world.mint(json!({}));
        key.peek().ok();
        match by_command {
            true => drop(gateway.home.run(&format!("key revoke {id}"))),
            false => {
                assert_eq!(world.account.delete(&world.path(&format!("/keys/{id}"))).status, 204)
            }
        }
        assert_eq!(me(&key).error(), (401, json!("key_revoked")));
    }
    let legacy = adopt(&gateway, &world, "5550001234").pin(PIN);
    legacy.peek().ok();
    let keys = world.account.get(&world.path("/keys")).json["data"].clone();
    let row = keys.as_array().unwrap().iter().find(|row| row["last4"] == "1234").unwrap();
    world.account.delete(&world.path(&format!("/keys/{}", text(&row["id"])))).ok();
    assert_eq!(me(&legacy).error(), (401, json!("invalid_credentials")));

    world.owner.poke().ok();
    gateway.home.run(&format!("pin set {} --pin 2468", world.account_id));
    world.owner.poke().refused("Incorrect PIN.");
    world.owner.pin("2468").poke().ok();
    assert_eq!(world.account.delete(&world.path("")).status, 204);
    assert_eq!(me(&world.owner).error(), (401, json!("invalid_credentials")));
}

#[test]
fn ten_different_wrong_pins_lock_every_key_of_the_account() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (_, second) = world.mint(json!({}));
    for _ in 0..20 {
        world.owner.pin(WRONG).peek().refused("Incorrect PIN.");
    }
    for pin in 1001..1009 {
        second.pin(&pin.to_string()).peek().refused("Incorrect PIN.");
        // The right PIN in between clears nothing.
        world.owner.poke().ok();
    }
    second.pin("1009").peek().refused("Incorrect PIN.");

    let (_, fresh) = world.mint(json!({}));
    for key in [&world.owner, &fresh.pin(PIN)] {
        let locked = me(key);
        assert_eq!(
            locked.refused("Too many failed PIN attempts.").error(),
            (429, json!("rate_limited"))
        );
        assert!((800..=900).contains(&locked.header("retry-after").parse().unwrap()));
    }
    fresh.peek().ok();
    world.seat("contributor").mcp.poke().ok();

    // The lock outlives the process.
    let Gateway { server, home } = gateway;
    drop(server);
    let server = home.serve();
    let owner = Client::new(format!("{}/mcp", server.base)).key(&world.key).pin(PIN);
    owner.poke().refused("Too many failed");
    home.run(&format!("pin unlock {}", world.account_id));
    owner.poke().ok();
}

#[test]
fn parallel_guesses_get_no_more_than_ten_answers() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let replies = at_once(50, |number| owner.pin(&(1000 + number).to_string()).poke());
    let count =
        |message: &str| replies.iter().filter(|reply| reply.message().starts_with(message)).count();
    assert_eq!((count("Incorrect PIN."), count("Too many failed")), (10, 40));
}

#[test]
fn a_key_that_causes_three_locks_is_suspended_until_its_owner_lifts_that() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (id, stolen) = world.mint(json!({}));
    for pin in ["2001", "2002", "2003"] {
        stolen.peek().ok();
        guess(&stolen, 1000);
        // A new PIN ends the lock, and forgives the key nothing.
        world.account.send("PUT", "/pin", json!({ "pin": pin }).to_string()).ok();
    }
    stolen.peek().refused("suspended");
    world.owner.pin("2003").poke().ok();
    assert_eq!(world.account.post("/unlock", json!({})).json, json!({ "reinstated_keys": [id] }));
    stolen.peek().ok();
}

#[test]
fn guesses_through_a_read_key_lock_nobody_and_then_tell_nothing() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (_, reader) = world.mint(json!({ "scope": "read" }));
    guess(&reader, 1000);
    world.owner.poke().ok();
    let (_, another) = world.mint(json!({ "scope": "read" }));
    another.pin("1011").peek().ok();
    world.account.send("PUT", "/pin", r#"{"pin":2001}"#).ok();
    reader.pin("1011").peek().refused("Incorrect PIN.");
}

#[test]
fn a_pin_is_four_digits_and_a_write_key_needs_one() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let account = world.account.bearer(&gateway.home.get("account create ada", "token"));
    for pin in
        [json!(null), json!("0999"), json!("12345"), json!("12a4"), json!("+123"), json!([1234])]
    {
        let reply = account.post("/worlds", json!({ "name": "A", "pin": pin }));
        assert_eq!((reply.status, &reply.json["error"]["param"]), (422, &json!("pin")), "{pin}");
    }
    assert_eq!(account.get("/worlds").json, json!({ "data": [] }));
    gateway.home.run(&format!("member add {} ada", world.id));
    assert_eq!(account.post(&world.path("/keys"), json!({})).error(), (409, json!("pin_required")));
    assert_eq!(
        account.post(&world.path("/keys"), json!({ "scope": "read" })).json["scope"],
        "READ"
    );

    // Only an account's first world sets its PIN.
    let second = world.account.post("/worlds", json!({ "name": "B", "pin": "9999" }));
    world.owner.key(&text(&second.json["key"])).poke().ok();
}
