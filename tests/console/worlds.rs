//! What an owner does with a world.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use super::*;

fn names(html: &str) -> Vec<String> {
    let links = html.split("<a class=\"name\"").skip(1);
    links.map(|link| unescaped(between(link, "<bdi>", "</bdi>"))).collect()
}

#[test]
fn a_new_worlds_snippets_connect_and_its_key_is_shown_once() {
    let gateway = Gateway::new();
    gateway.home.run("tenant create guild");
    gateway.home.run("account create ada --tenant guild");
    let browser = Browser::of(&gateway, "ada --tenant guild");
    let refused = browser.send("", "", &[("name", "Ebb & Flow"), ("new_pin", "0001")]);
    refused.alerts(422, "four digits");
    assert!(refused.text.contains("value=\"Ebb &#38; Flow\""));
    let made = browser.send("", "", &[("name", "Ebb & Flow"), ("new_pin", "2468")]);
    let [key, claude, codex, generic, env] = made.secrets().try_into().unwrap();
    let codex =
        json!(toml::from_str::<toml::Table>(&codex).unwrap())["mcp_servers"]["onlyworlds"].clone();
    let generic =
        serde_json::from_str::<Value>(&generic).unwrap()["mcpServers"]["onlyworlds"].clone();
    for (url, headers) in
        [(&codex["url"], &codex["http_headers"]), (&generic["url"], &generic["headers"])]
    {
        Client::new(text(url))
            .key(&text(&headers["API-Key"]))
            .pin(&text(&headers["API-Pin"]))
            .poke()
            .ok();
    }
    assert!(claude.ends_with(&format!(
        "{} --header \"API-Key: {key}\" --header \"API-Pin: 2468\"",
        text(&codex["url"])
    )));
    Client::new(env.rsplit('=').next().unwrap()).key(&key).get("/world").ok();
    let keys = browser
        .page(&format!("{}/keys", between(&made.text, "main\" href=\"/t/guild/console", "\"")));
    assert!(keys.contains(&key[key.len() - 4..]) && !keys.contains(&key));
}

#[test]
fn elements_are_browsed_by_name_a_page_at_a_time() {
    let (_gateway, world, browser) = owner();
    let mut expected = Vec::from_iter(
        (0..120).map(|number| format!("{} {:03}", ["law", "Law"][number % 2], number * 7 % 60)),
    );
    let items = expected.iter().map(|name| json!({ "type": "law", "element": { "name": name } }));
    world.owner.api().post("/bulk", json!({ "items": Vec::from_iter(items) })).ok();
    let (mut seen, mut query) = (Vec::new(), String::new());
    loop {
        let page = browser.page(&world.path(&query));
        seen.extend(names(&page));
        let Some((_, rest)) = page.split_once("rel=\"next\" href=\"") else { break };
        query = unescaped(between(rest, "", "\""));
    }
    expected.sort_by_key(|name| name.to_lowercase());
    assert_eq!(seen, expected);
    browser.get(&world.path("?q=x")).alerts(200, "2 to 200 characters");

    // A cursor that names a hidden element must not tell where its name falls.
    let first = world.owner.api().get("/law?by_name=true&limit=1");
    world
        .owner
        .api()
        .put(&format!("/law/{}/hidden", text(&first.ok()["data"][0]["id"])), json!({}))
        .ok();
    let next = format!("/law?by_name=true&cursor={}", text(&first.json["next_cursor"]));
    world.owner.api().get(&next).ok();
    world.seat("contributor").mcp.api().get(&next).refused("is gone");
}

#[test]
fn the_owner_hides_and_sees_the_world_as_each_member_does() {
    let (gateway, world, browser) = owner();
    let spy = world.owner.create("character", json!({ "name": "Heron", "description": "A spy." }));
    let isa = world.owner.create("character", json!({ "name": "Isa", "rivals": [spy] }));
    let members = ["contributor", "guest"].map(|role| world.person(&gateway, role));
    let of_isa = format!("/elements/character/{isa}?");
    let pages = ["?type=character", "?q=spy", &of_isa];
    let shows_the_spy = |browser: &Browser, query: &str| {
        pages.map(|page| browser.get(&world.path(&format!("{page}{query}"))).text.contains("Heron"))
    };
    let (as_contributor, spy) =
        (format!("&as={}", members[0].id), [("type", "character"), ("id", &spy)]);
    assert_eq!(shows_the_spy(&browser, &as_contributor), [true; 3]);
    browser.send(&world.path(""), "hide", &spy).taken();
    assert_eq!(shows_the_spy(&browser, ""), [true; 3]);
    assert_eq!(names(&browser.page(&world.path("?type=hidden"))), ["Heron"]);
    assert_eq!(shows_the_spy(&browser, "&as=public"), [false; 3]);
    for member in &members {
        let (own, through) = (browser_of(&gateway, member), format!("&as={}", member.id));
        assert_eq!([shows_the_spy(&own, ""), shows_the_spy(&browser, &through)], [[false; 3]; 2]);
        let mut by_key = member.mcp.names("character");
        by_key.sort();
        for page in [own.page(&world.path("")), browser.page(&world.path(&format!("?{through}")))] {
            assert_eq!(names(&page), by_key);
            assert!(page.contains(&format!("Character <small>{}</small>", by_key.len())));
        }
    }
    browser.send(&world.path(""), "unhide", &spy).taken();
    assert_eq!(shows_the_spy(&browser, &as_contributor), [true; 3]);
}

#[test]
fn a_proposal_shows_each_field_and_only_what_was_seen_is_accepted() {
    let Estate { gateway, world, element, proposal, .. } = &Estate::new("");
    let (browser, queue) = (Browser::of(gateway, &world.account_id), world.path("/proposals"));
    let page = browser.page(&queue);
    for change in [
        "<del>3</del>",
        "<ins>4</ins>",
        "Brannoch, <ins>Scribe</ins>",
        "ledger, and <del>has never",
        "The sea came in.",
    ] {
        assert!(page.contains(change), "{change}");
    }

    let flood =
        between(between(&page, "value=\"event\">", "</form>"), "name=\"id\" value=\"", "\"");
    let review = |action, seen: &str| {
        browser.send(&queue, action, &[("type", "event"), ("id", flood), ("seen", seen)])
    };
    world.owner.update("event", flood, json!({ "description": "Swapped after it was read." })).ok();
    let refused = review("accept", between(&page, "name=\"seen\" value=\"", "\""));
    refused.alerts(412, "has changed");
    review("accept", between(&refused.text, "name=\"seen\" value=\"", "\"")).taken();
    assert_eq!(world.owner.names("event"), ["The Flood"]);

    let about =
        [("type", "character"), ("id", element), ("proposal", proposal), ("reason", "Not yet.")];
    world.owner.update("character", element, json!({ "level": 9 })).ok();
    assert!(browser.page(&queue).contains("can no longer be accepted"));
    assert_eq!(browser.send(&queue, "accept", &about).status, 409);
    browser.send(&queue, "decline", &about).taken();
    assert!(browser.page(&queue).contains("Nothing is waiting"));
    assert!(browser.page(&format!("{queue}?state=declined")).contains("Not yet."));
}

#[test]
fn agents_writes_and_calls_are_shown_to_those_who_answer_for_them() {
    let (gateway, world, owner) = owner();
    let (person, page) = (world.person(&gateway, "contributor"), world.path("/agents"));
    let sponsor = browser_of(&gateway, &person);
    let made = sponsor.send(&page, "create", &[("name", "Quill"), ("pin", &person.pin)]).secrets();
    let seat = world.mcp.key(&made[0]).pin(&made[1]);
    seat.create("law", json!({ "name": "By the seat" }));
    world.owner.create("law", json!({ "name": "By an assistant", "hidden": true }));
    world.owner.api().post("/law", json!({ "name": "By hand" })).ok();
    seat.pin("wrong").poke().refused("Incorrect");
    gateway.record(|record| record["rule"] == "wrong PIN");
    let [all, own] = [&owner, &sponsor].map(|browser| browser.page(&page));
    assert_eq!(names(&all), ["By an assistant", "By the seat"]);
    assert_eq!(names(&own), ["By the seat"]);
    assert_eq!([&all, &own].map(|html| html.matches("create_element").count()), [4, 2]);
    assert!(
        all.contains("wrong PIN") && own.contains("wrong PIN") && own.contains("Sponsor: <bdi>you")
    );
}

#[test]
fn a_world_goes_out_and_comes_back_whole() {
    let Estate { gateway, world, element, .. } = &Estate::new("");
    let owner = Browser::of(gateway, &world.account_id);
    world.account.patch(&world.path(""), json!({ "public_read": true })).ok();
    let file = owner.send(&world.path("/settings"), "export", &[]);
    assert_eq!(
        file.header("content-disposition"),
        "attachment; filename=\"tidewater-world-export.json\""
    );
    owner
        .send(&world.path("/settings"), "delete", &[("confirm", "tide")])
        .alerts(422, "not the world's name");
    owner.send(&world.path("/settings"), "delete", &[("confirm", "Tidewater")]).taken();

    let other = operator(gateway);
    for (broken, why) in [
        (String::new(), "Nothing was imported"),
        (file.text[..900].into(), "Nothing was imported"),
        (file.text.replace("\"level\":3", "\"level\":\"high\""), "the file: elements.character"),
    ] {
        let refused = other.import(broken.as_bytes());
        refused.alerts(422, why);
        assert!(
            !refused.text.contains(gateway.home.path().to_str().unwrap())
                && refused.text.contains("no worlds yet")
        );
    }
    let as_saved = format!("\u{feff}{}", file.text.replace('\n', "\r\n"));
    assert!(other.import(as_saved.as_bytes()).taken().text.contains("Tidewater is imported"));
    let again = other.send(&world.path("/settings"), "export", &[]);
    assert_eq!([&file, &again].map(|it| it.json["world"]["public_read"] == true), [true, false]);
    assert_eq!(again.json["elements"], file.json["elements"]);
    assert!(
        other
            .page(&world.path(&format!("/elements/character/{element}")))
            .contains("The Grey Heron")
    );
    // It has the old world's id, and none of the calls that its owner's keys made.
    other.send(&world.path("/keys"), "mint", &[("access", "read")]).taken();
    assert!(other.page(&world.path("/agents")).contains("No calls lately"));
    assert_eq!(
        std::fs::read_dir(gateway.home.path().join("data"))
            .unwrap()
            .flatten()
            .filter(|it| it.file_name().to_string_lossy().starts_with('.'))
            .count(),
        0
    );
}

#[test]
fn switches_roles_and_links_take_effect() {
    let (gateway, world, owner) = owner();
    let is_public = || gateway.client("/api/v2").get(&format!("/world?world={}", world.id)).is_ok();
    for on in ["on", ""] {
        owner
            .send(&world.path("/settings"), "switch", &[("switch", "public_read"), ("on", on)])
            .taken();
        assert_eq!(is_public(), on == "on");
    }
    let (person, members) = (world.person(&gateway, "guest"), world.path("/members"));
    owner.send(&members, "set-role", &[("id", &person.id), ("new_role", "co_builder")]).taken();
    let keeper = browser_of(&gateway, &person);
    let invite = |role, pin| {
        keeper.send(
            &members,
            "invite",
            &[("reader", "person"), ("role", role), ("uses", "3"), ("pin", pin)],
        )
    };
    invite("guest", "").alerts(409, "Enter your PIN");
    invite("co_builder", &person.pin).alerts(422, "Only the owner");
    let link = invite("guest", &person.pin).secrets().remove(0);
    let listed = keeper.page(&members);
    assert!(listed.contains("used 0 of 3") && !listed.contains(&link));
    keeper
        .send(
            &members,
            "revoke",
            &[("id", between(between(&listed, "value=\"revoke\">", "</form>"), "value=\"", "\""))],
        )
        .taken();
    Browser::stranger(&gateway, "")
        .send("/join", "preview", &[("code", &link)])
        .alerts(404, "does not work");
    keeper.send(&members, "leave", &[]).taken();
    person.mcp.peek().refused("No valid API-Key");
}

#[test]
fn an_import_that_is_too_large_or_stalls_is_refused_and_holds_nobody_up() {
    let gateway = Gateway::with("[limits]\nimport_bytes = 5000000\nread_timeout_seconds = 2", &[]);
    let world = World::new(&gateway);
    let browser = Browser::of(&gateway, &world.account_id);
    browser.import(&vec![b' '; 5_000_000]).alerts(413, "`import_bytes`");

    let mut stalled = TcpStream::connect(gateway.server.address()).unwrap();
    let head = format!(
        "POST /console/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\
         Cookie: loregate-session-default={}\r\nContent-Type: multipart/form-data; boundary=cut\r\n\r\n",
        browser.secret
    );
    stalled.write_all(head.as_bytes()).unwrap();
    let file = browser.send(&world.path("/settings"), "export", &[]);
    let mut answer = BufReader::new(stalled).lines().map(Result::unwrap);
    assert!(answer.any(|line| line.contains("the file came too slowly")));
    browser.import(file.taken().text.as_bytes()).taken();
}

#[test]
fn a_proposal_hides_no_digit_and_its_maker_cannot_pass_for_the_owner() {
    let (gateway, world, _) = owner();
    let keeper = browser_of(&gateway, &world.person(&gateway, "co_builder"));
    let seat = world.account.post(&world.path("/seats"), json!({ "name": "the owner" }));
    let law = r#"{"name": "Tithe", "x_n": 12345678901234567890123, "x_s": 1}"#;
    let id = text(&world.owner.api().send("POST", "/law", law).ok()["id"]);
    let change =
        r#"{"fields": {"x_n": 12345678901234567890999, "x_s": "1"}, "evidence": "Counted."}"#;
    let proposer = world.mcp.api().key(&text(&seat.ok()["key"]));
    proposer.send("POST", &format!("/law/{id}/proposals"), change).ok();
    let page = unescaped(&keeper.page(&world.path("/proposals")));
    for shown in ["890123</del>", "890999</ins>", "<ins>\"1\"</ins>", "From <bdi>agent the owner"] {
        assert!(page.contains(shown), "{shown}");
    }
    assert!(!page.contains("no longer"));
}
