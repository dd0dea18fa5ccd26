//! Who cannot reach which pages and forms.

use super::*;

type Attempt = (String, &'static str, Vec<(&'static str, String)>);

/// Every form that is the owner's alone, aimed at what belongs to the owner or to its seat.
fn owners_forms(Estate { world, seat, element, proposal, .. }: &Estate) -> Vec<Attempt> {
    let first = |list: &str| text(&world.account.get(list).ok()["data"][0]["id"]);
    let id = |id: &str| vec![("id", id.to_owned())];
    let with = |mut fields: Vec<_>, name, value: &str| {
        fields.push((name, value.to_owned()));
        fields
    };
    let isa = with(id(element), "type", "character");
    let forms = [
        ("", "hide", isa.clone()),
        ("/proposals", "accept", with(isa.clone(), "proposal", proposal)),
        ("/proposals", "decline", with(isa.clone(), "proposal", proposal)),
        ("/proposals", "withdraw", with(isa, "proposal", proposal)),
        ("/agents", "rekey", id(&seat.id)),
        ("/agents", "remove", id(&seat.id)),
        ("/agents", "create", with(vec![("role", "co_builder".into())], "name", "Usurper")),
        ("/members", "set-role", with(id(&seat.id), "new_role", "guest")),
        ("/members", "remove", id(&seat.id)),
        ("/members", "invite", vec![("reader", "person".into())]),
        ("/members", "revoke", id(&first(&world.path("/links")))),
        ("/keys", "revoke", id(&first(&world.path("/keys")))),
        ("/keys", "mint", vec![("access", "read-all".into())]),
        ("/settings", "switch", with(vec![("on", "on".into())], "switch", "agent_narrator_rule")),
        ("/settings", "rename", vec![("name", "Taken".into())]),
        ("/settings", "export", vec![]),
        ("/settings", "delete", vec![("confirm", "Tidewater".into())]),
    ];
    let of_the_world = forms.map(|(page, action, fields)| (world.path(page), action, fields));
    of_the_world.into_iter().chain([("/account".into(), "revoke", id(&first("/tokens")))]).collect()
}

fn operators_forms(estate: &Estate, own_account: &str) -> Vec<Attempt> {
    let home = &estate.gateway.home;
    let (host, keys) = (text(&home.run("host list")[0]["id"]), home.run("key list"));
    let key = keys.as_array().unwrap().iter().find(|key| key["kind"] == "service").unwrap();
    let waiting =
        Browser::of(&estate.gateway, &estate.world.account_id).page("/operator/upstreams");
    let fingerprint = between(&waiting, "name=\"fingerprint\" value=\"", "\"");
    let forms = [
        ("hosts", "rotate", vec![("id", host.clone()), ("overlap", "0".into())]),
        ("hosts", "set", vec![("id", host.clone())]),
        ("hosts", "remove", vec![("id", host)]),
        ("keys", "revoke", vec![("id", text(&key["id"]))]),
        ("keys", "create", vec![("service", "notes".into()), ("principal", DM.into())]),
        ("accounts", "link", vec![("id", own_account.into()), ("principal", DM.into())]),
        (
            "upstreams",
            "approve",
            vec![("upstream", "notes".into()), ("fingerprint", fingerprint.into())],
        ),
    ];
    forms.map(|(page, action, fields)| (format!("/operator/{page}"), action, fields)).into()
}

/// Each is sent with the sender's own right PIN, and none leaves a change behind.
#[track_caller]
fn assert_refused(estate: &Estate, browser: &Browser, pin: &str, forms: &[Attempt]) {
    let changes = || {
        let is_a_change = |it: &Value| {
            it["outcome"] == "allowed" && it["credential"] == "console" && it["for_page"].is_null()
        };
        estate.gateway.records().into_iter().filter(is_a_change).count()
    };
    let before = changes();
    for (page, action, fields) in forms {
        let fields = Vec::from_iter(
            fields.iter().map(|(name, value)| (*name, &**value)).chain([("pin", pin)]),
        );
        let reply = browser.send(page, action, &fields);
        let is_sent_away = reply.header("location").ends_with("/sign-in");
        assert!(
            is_sent_away || [403, 404, 422].contains(&reply.status),
            "{page} {action}: {}",
            reply.status
        );
    }
    assert_eq!(changes(), before);
}

#[track_caller]
fn assert_hidden(browser: &Browser, pages: &[String], status: u16) {
    for page in pages {
        let reply = browser.get(page);
        assert_eq!(reply.status, status, "{page}");
        assert!(
            ["Tidewater", "Isa", "Salt and Ash", "Ada"].iter().all(|it| !reply.text.contains(it)),
            "{page}"
        );
    }
}

#[test]
fn the_forms_that_others_are_refused_are_real() {
    let estate = Estate::new("");
    let owner = Browser::of(&estate.gateway, &estate.world.account_id);
    let mut forms =
        [operators_forms(&estate, &estate.world.account_id), owners_forms(&estate)].concat();
    // The first of each pair leaves the second nothing to do, and only its author withdraws.
    let is_spent = |(page, action, _): &Attempt| {
        ["decline", "withdraw", "rename"].contains(action)
            || (page.ends_with("/agents") && *action == "remove")
    };
    forms.retain(|form| !is_spent(form));
    for (page, action, fields) in forms {
        let fields = Vec::from_iter(
            fields.iter().map(|(name, value)| (*name, &**value)).chain([("pin", PIN)]),
        );
        let reply = owner.send(&page, action, &fields);
        assert!(reply.status < 400, "{page} {action}: {}", reply.alert());
    }
}

#[test]
fn a_member_has_its_own_rights_and_no_other_members() {
    let estate = Estate::new("");
    let Estate { gateway, world, person, .. } = &estate;
    let (browser, account) =
        (browser_of(gateway, person), text(&person.account.get("").ok()["id"]));
    assert_refused(&estate, &browser, &person.pin, &owners_forms(&estate));
    let mut as_operator = operators_forms(&estate, &account);
    as_operator.push(("/operator/hosts".into(), "add", vec![("name", "mine".into())]));
    assert_refused(&estate, &browser, &person.pin, &as_operator);
    assert_hidden(&browser, &estate.pages_of_the_operator(), 403);
    assert_hidden(&browser, &[format!("/campaigns/{}", estate.table.id)], 403);

    let other = world.person(gateway, "contributor");
    other.account.patch("", json!({ "name": "Wendeline" })).ok();
    let (seat, key) = (
        world.seat_of(&other.account, "guest"),
        other.account.post(&world.path("/keys"), json!({ "name": "Hers" })),
    );
    other.mcp.key(&text(&key.ok()["key"])).peek().ok();
    let aimed = |page, action, id: &str| (world.path(page), action, vec![("id", id.to_owned())]);
    let forms = [
        aimed("/keys", "revoke", &text(&key.json["id"])),
        aimed("/agents", "rekey", &seat.id),
        aimed("/agents", "remove", &seat.id),
        aimed("/members", "remove", &other.id),
    ];
    assert_refused(&estate, &browser, &person.pin, &forms);

    for page in estate.pages_of_the_world() {
        let reply = browser.get(&page);
        let is_the_owners = ["?as=", "hidden", "settings"].iter().any(|it| page.contains(it));
        assert_eq!(reply.status, if is_the_owners { 403 } else { 200 }, "{page}");
        // What is hidden, proposed or named by others, their keys, and the calls that those made.
        for secret in [
            "Heron",
            "rowed out",
            "Wendeline",
            "Ada",
            "For Cy",
            "For the table",
            "Hers",
            "Old laptop",
        ] {
            assert!(!reply.text.contains(secret), "{page} shows {secret}");
        }
    }
}

#[test]
fn a_stranger_reaches_nothing_even_of_a_public_world() {
    let estate = Estate::new("");
    let Estate { gateway, world, .. } = &estate;
    world.account.patch(&world.path(""), json!({ "public_read": true })).ok();
    // Running the tenant gives no place in its worlds.
    let neighbour = World::new(gateway);
    gateway.home.run(&format!("account operator {}", neighbour.account_id));
    let browser = Browser::of(gateway, &neighbour.account_id);
    assert_hidden(&browser, &estate.pages_of_the_world(), 404);
    assert_refused(&estate, &browser, PIN, &owners_forms(&estate));
    let under_its_own = owners_forms(&estate)
        .into_iter()
        .filter(|(.., fields)| fields.iter().any(|it| it.0 == "id"));
    let moved = under_its_own
        .map(|(page, action, fields)| (page.replace(&world.id, &neighbour.id), action, fields));
    assert_refused(&estate, &browser, PIN, &Vec::from_iter(moved));

    let nobody = Browser::stranger(gateway, "");
    assert_hidden(&nobody, &estate.pages(), 303);
    assert_refused(
        &estate,
        &nobody,
        PIN,
        &[owners_forms(&estate), operators_forms(&estate, &neighbour.account_id)].concat(),
    );
    assert_eq!(nobody.import(b"{}").status, 303);
}

#[test]
fn another_tenants_operator_reaches_nothing_and_cannot_tell_what_exists() {
    let estate = Estate::new("");
    let Estate { gateway, world, .. } = &estate;
    gateway.home.run("tenant create other");
    let foreign = World::in_tenant(gateway, "other");
    let account = format!("{} --tenant other", foreign.account_id);
    gateway.home.run(&format!("account operator {account}"));
    gateway.home.run(&format!("account link {} {DM} --tenant other", foreign.account_id));
    let at_home = Browser::of(gateway, &account);
    let forms = [owners_forms(&estate), operators_forms(&estate, &world.account_id)].concat();
    for (page, action, fields) in &forms {
        let fields = Vec::from_iter(
            fields.iter().map(|(name, value)| (*name, &**value)).chain([("pin", PIN)]),
        );
        assert!(at_home.send(page, action, &fields).status >= 400, "{page} {action}");
    }
    for page in estate.pages() {
        let text = at_home.get(&page).text.replace(&world.id, "");
        for secret in [
            "Isa",
            "Salt and Ash",
            "Ada",
            "user:cy",
            "Through",
            ">web<",
            "Searches notes",
            ">notes<",
        ] {
            assert!(!text.contains(secret), "{page} shows {secret}");
        }
    }

    let cookie = format!("loregate-session-default={}", at_home.secret);
    let abroad = Browser { client: gateway.client("/console").with("cookie", &cookie), ..at_home };
    assert_hidden(&abroad, &estate.pages(), 303);
    assert_refused(&estate, &abroad, PIN, &forms);

    let link = gateway.home.get(&format!("console {}", world.account_id), "link");
    let [known, unknown] = ["other", "ghost"].map(|tenant| {
        let stranger = Browser::stranger(gateway, &format!("/t/{tenant}"));
        let replies = [
            stranger.get(""),
            stranger.send("/sign-in", "sign-in", &[("secret", &link)]),
            stranger.send("/join", "preview", &[("code", &estate.link)]),
        ];
        replies.map(|reply| (reply.status, reply.text.replace(&format!("/t/{tenant}"), "")))
    });
    assert_eq!(known, unknown);
    assert_eq!(known.map(|(status, _)| status), [303, 401, 404]);
}

#[test]
fn a_policy_and_a_lost_role_hold_in_the_console_too() {
    let policy = "[[allow]]\n[[deny]]\ncredentials = ['console']\ntools = ['hide_element']\nbecause = 'Not from a browser.'";
    let gateway = Gateway::with("", &[("worlds", policy)]);
    let world = World::new(&gateway);
    let member = world.person(&gateway, "co_builder");
    let (browser, id) = (
        browser_of(&gateway, &member),
        world.owner.create("law", json!({ "name": "Tithe", "hidden": true })),
    );
    browser
        .send(&world.path(""), "hide", &[("type", "law"), ("id", &id)])
        .alerts(403, "Not from a browser.");
    assert!(browser.page(&world.path("")).contains("Tithe"));
    world
        .account
        .patch(&world.path(&format!("/members/{}", member.id)), json!({ "role": "guest" }))
        .ok();
    assert!(!browser.page(&world.path("")).contains("Tithe"));
    world.account.delete(&world.path(&format!("/members/{}", member.id))).ok();
    browser.get(&world.path("")).alerts(404, "World not found");
}
