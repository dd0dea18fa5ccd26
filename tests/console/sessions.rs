//! Signing in and out, and what a session is good for.

use super::*;

fn sign_in(browser: &Browser, secret: &str) -> Reply {
    browser.send("/sign-in", "sign-in", &[("secret", secret)])
}

#[test]
fn the_first_start_prints_a_link_that_signs_the_operator_in_once() {
    let home = Home::new();
    let gateway = Gateway { server: home.serve(), home };
    let welcome = std::fs::read_to_string(gateway.home.path().join("first-start.env")).unwrap();
    let code = between(&welcome, &format!("{}/console/sign-in#", gateway.server.base), "\n");
    let stranger = Browser::stranger(&gateway, "");
    let replies = at_once(8, |_| sign_in(&stranger, code));
    let (taken, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 303);
    assert_eq!(taken.len(), 1);
    refused.iter().for_each(|reply| reply.alerts(401, "has been used"));
    let browser = stranger.signed_in_by(taken[0]);
    assert!(
        browser.page("").contains("My World")
            && browser.page("/operator/hosts").contains("sagasmith")
    );
    // The command goes by who the operator is, and not by a name that anyone can take.
    browser.send("/account", "rename", &[("name", "Ada")]).taken();
    gateway.home.run("account create owner");
    assert_eq!(gateway.home.get("console", "account"), "Ada");
    assert!(
        !gateway.server.log().contains(code) && !gateway.server.log().contains(&browser.secret)
    );
    gateway.record(|record| record["operation"] == "sign_in" && record["refusal"] == "key_revoked");
}

#[test]
fn links_and_sessions_run_out_and_open_nothing_but_the_console() {
    let (gateway, world, browser) = owner();
    let (stranger, home) = (Browser::stranger(&gateway, ""), &gateway.home);
    let link = home.get(&format!("console {}", world.account_id), "link");
    let code = link.split_once('#').unwrap().1;
    let of_the_world = format!("/api/v2/world?world={}", world.id);
    for secret in [code, &browser.secret] {
        for client in [gateway.client("").key(secret), gateway.client("").bearer(secret)] {
            assert_eq!(client.get("/api/v2/account").status, 401);
            assert!(!client.get(&of_the_world).is_ok());
            client.at("/dnd/mcp").call("campaign_query", json!({})).message();
        }
    }
    assert_eq!(browser.client.at("/api/v2/account").get("").status, 401);
    assert_eq!(browser.client.at("/operator/mcp").call("list_hosts", json!({})).status, 404);
    // Else a cookie could be renewed for ever.
    sign_in(&browser, &browser.secret).alerts(401, "not a working account token");
    sign_in(&stranger, &world.key).alerts(401, "not a working account token");
    let as_a_cookie = stranger.client.with("cookie", &format!("loregate-session-default={code}"));
    assert_eq!(as_a_cookie.get("/account").status, 303);

    home.sql("UPDATE keys SET expires_at = 1 WHERE expires_at IS NOT NULL");
    sign_in(&stranger, code).alerts(401, "has expired");
    assert!(!browser.is_signed_in());
    home.fails("console", "no operator");
    home.fails("console nobody", "no account `nobody`");
    home.fails(&format!("console {} --valid-for 200h", world.account_id), "168h");
    home.fails(&format!("console {} --origin lore.example", world.account_id), "a scheme");
    let elsewhere =
        home.text(&format!("console {} --origin https://lore.example/", world.account_id));
    assert!(elsewhere.starts_with("https://lore.example/console/sign-in#lgl_"));
}

#[test]
fn a_session_ends_with_its_sign_out_its_token_or_its_account() {
    let (gateway, world, first) = owner();
    let stranger = Browser::stranger(&gateway, "");
    let token = world.account.post("/tokens", json!({})).ok().clone();
    let by_token =
        stranger.signed_in_by(&sign_in(&stranger, &format!(" {}\n", text(&token["token"]))));
    let [second, third] = [(); 2].map(|()| Browser::of(&gateway, &world.account_id));
    let state = || [&first, &second, &third, &by_token].map(Browser::is_signed_in);

    assert!(first.send("/account", "sign-out", &[]).header("set-cookie").contains("Max-Age"));
    assert_eq!(state(), [false, true, true, true]);
    world.account.delete(&format!("/tokens/{}", text(&token["id"]))).ok();
    assert_eq!(state(), [false, true, true, false]);
    let link = || gateway.home.get(&format!("console {}", world.account_id), "link");
    let renewed = second.signed_in_by(&sign_in(&second, &link()));
    assert_eq!(state(), [false, false, true, false]);
    let unused = link();
    renewed.send("/account", "sign-out", &[("everywhere", "on")]).taken();
    assert_eq!(state(), [false; 4]);
    sign_in(&stranger, &unused).alerts(401, "has been used");

    gateway.home.run("account create brief");
    let brief = Browser::of(&gateway, "brief");
    gateway.home.run("account remove brief");
    assert!(!brief.is_signed_in());
}

#[test]
fn a_browser_keeps_a_session_that_a_new_sign_in_cannot_end() {
    let policy = "[[allow]]\n[[deny]]\ntools = ['sign_out']\nbecause = 'Stay a while.'";
    let gateway = Gateway::with("", &[("account", policy)]);
    gateway.home.run("account create ada");
    let browser = Browser::of(&gateway, "ada");
    let reply = sign_in(&browser, &gateway.home.get("account create bob", "token"));
    reply.alerts(403, "still signed in as before");
    reply.alerts(403, "Stay a while.");
    assert_eq!(reply.header("set-cookie"), "");
    assert!(browser.page("/account").contains("<bdi>ada</bdi>"));
}

#[test]
fn the_cookie_is_kept_from_scripts_other_sites_and_plain_http() {
    let (gateway, world, _) = owner();
    let stranger = Browser::stranger(&gateway, "");
    let over_tls =
        Browser { client: stranger.client.with("x-forwarded-proto", "https"), ..stranger.clone() };
    let [plain, secure] = [&stranger, &over_tls].map(|browser| {
        let link = gateway.home.get(&format!("console {}", world.account_id), "link");
        sign_in(browser, &link).header("set-cookie").to_owned()
    });
    assert!(plain.ends_with("; HttpOnly; SameSite=Lax; Path=/console; Max-Age=604800"), "{plain}");
    assert!(
        secure.starts_with("__Host-") && secure.contains("HttpOnly; SameSite=Lax; Secure; Path=/;")
    );
    // One that a neighbouring host could have set.
    let planted = over_tls.client.with("cookie", plain.split(';').next().unwrap());
    assert_eq!(planted.get("/account").status, 303);
}

#[test]
fn a_form_from_anywhere_else_does_nothing() {
    let (gateway, world, browser) = owner();
    let other = Browser::of(&gateway, &world.account_id);
    let from =
        |name, value| Browser { client: browser.client.with(name, value), ..browser.clone() };
    let file = browser.send(&world.path("/settings"), "export", &[]).text;
    for forger in [
        Browser { token: String::new(), ..browser.clone() },
        Browser { token: other.token, ..browser.clone() },
        from("origin", "https://elsewhere.example"),
        from("origin", "http://127.0.0.1:1"),
        from("origin", "null"),
        from("sec-fetch-site", "same-site"),
        from("sec-fetch-site", "cross-site"),
    ] {
        let sent = forger.send(&world.path("/settings"), "rename", &[("name", "Forged")]);
        sent.alerts(403, "nothing was done");
        assert!(!sent.text.contains("Forged"));
        forger.import(file.as_bytes()).alerts(403, "nothing was done");
    }
    browser.page(&world.path(&format!("/settings?do=rename&name=Forged&token={}", browser.token)));
    assert_eq!(each(&world.account.get("/worlds").ok()["data"], "name"), ["Tidewater"]);

    let link = gateway.home.get(&format!("console {}", world.account_id), "link");
    let stranger = Browser::stranger(&gateway, "");
    let lured = Browser {
        client: stranger.client.with("origin", "https://elsewhere.example"),
        ..stranger.clone()
    };
    sign_in(&lured, &link).alerts(403, "another site");
    sign_in(&stranger, &link).taken();
}

#[test]
fn whatever_can_write_is_made_only_with_the_pin() {
    let (_gateway, world, browser) = owner();
    let seat = world.seat("guest");
    let forms: [(String, &str, Fields); 5] = [
        (world.path("/keys"), "mint", &[("access", "write")]),
        (world.path("/agents"), "create", &[("name", "Quill")]),
        (world.path("/agents"), "rekey", &[("id", &seat.id)]),
        (world.path("/members"), "invite", &[("reader", "agent")]),
        (String::new(), "", &[("name", "Ebb"), ("new_pin", "1111")]),
    ];
    for (page, action, fields) in forms {
        let with = |pin| browser.send(&page, action, &[fields, &[("pin", pin)]].concat());
        with("").alerts(409, "Enter your PIN");
        with("9999").alerts(401, "Incorrect PIN");
        assert!(!with(PIN).secrets().is_empty());
    }
    let read_key = &browser.send(&world.path("/keys"), "mint", &[("access", "read")]).secrets()[0];
    world.mcp.key(read_key).pin(PIN).poke().refused("read-only");
}

#[test]
fn a_browser_left_open_cannot_get_round_the_pin() {
    let (gateway, world, browser) = owner();
    let seat = world.seat("guest");
    gateway.home.run(&format!("account operator {}", world.account_id));
    let_an_hour_pass(&gateway);
    let token = text(&world.account.get("/tokens").ok()["data"][0]["id"]);
    let (keys, members, settings) =
        (world.path("/keys"), world.path("/members"), world.path("/settings"));
    let host = text(&gateway.home.run("host list")[0]["id"]);
    let forms: [(&str, &str, Fields); 17] = [
        ("/account", "set-pin", &[("new_pin", "1111")]),
        ("/account", "unlock", &[]),
        ("/account", "mint", &[]),
        ("/account", "revoke", &[("id", &token)]),
        (&keys, "mint", &[("access", "read-all")]),
        (&members, "set-role", &[("id", &seat.id), ("new_role", "co_builder")]),
        (&members, "remove", &[("id", &seat.id)]),
        (&settings, "switch", &[("switch", "public_read"), ("on", "on")]),
        (&settings, "export", &[]),
        (&settings, "delete", &[("confirm", "Tidewater")]),
        ("/operator/hosts", "add", &[("name", "mine")]),
        ("/operator/hosts", "rotate", &[("id", &host), ("overlap", "0")]),
        ("/operator/hosts", "set", &[("id", &host)]),
        ("/operator/hosts", "remove", &[("id", &host)]),
        ("/operator/keys", "create", &[("service", "dnd"), ("principal", DM)]),
        ("/operator/accounts", "link", &[("id", &world.account_id), ("principal", DM)]),
        ("/operator/upstreams", "approve", &[("upstream", "notes")]),
    ];
    for (page, action, fields) in forms {
        browser.send(page, action, fields).alerts(409, "Enter your PIN");
    }
    // The page that asks for the PIN holds the form that was sent.
    let asked = browser.send(&settings, "switch", &[("switch", "public_read"), ("on", "on")]).text;
    let held = between(&asked, "class=\"card\"", "</form>").split("type=\"hidden\" name=").skip(1);
    let held = held.map(|field| (between(field, "\"", "\""), between(field, "value=\"", "\"")));
    let again = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(held)
        .append_pair("pin", PIN)
        .finish();
    browser.client.send("POST", &settings, again).taken();
    assert_eq!(world.account.get("/worlds").ok()["data"][0]["public_read"], true);
    browser.send("/account", "set-pin", &[("pin", PIN), ("new_pin", "1111")]).taken();
    world.owner.pin("1111").poke().ok();

    let guess = |pin: &str| browser.send("/account", "unlock", &[("pin", pin)]);
    (2000..2010).for_each(|pin| guess(&pin.to_string()).alerts(401, "Incorrect PIN"));
    guess("1111").alerts(429, "Too many failed");
    world.owner.pin("1111").poke().refused("Too many failed");

    let again = Browser::of(&gateway, &world.account_id);
    assert!(again.page("/account").contains("Your PIN is locked"));
    gateway.home.sql("UPDATE keys SET locks_caused = 3 WHERE locks_caused > 0");
    again.send("/account", "unlock", &[]).taken();
    assert!(!browser.is_signed_in());
    world.owner.pin("1111").poke().ok();
    again.send("/account", "set-pin", &[("new_pin", "2222")]).taken();
    world.owner.pin("2222").poke().ok();
}

#[test]
fn a_join_link_makes_an_account_a_member_or_a_player() {
    let (gateway, world, owner) = owner();
    let invite = |reader, role| {
        let terms = [("reader", reader), ("role", role), ("pin", PIN)];
        owner.send(&world.path("/members"), "invite", &terms).secrets().remove(0)
    };
    let (stranger, link) = (Browser::stranger(&gateway, ""), invite("person", "guest"));
    assert!(
        stranger.send("/join", "preview", &[("code", &link)]).taken().text.contains("as a guest")
    );
    let sign_up = |link: &str, name, pin| {
        stranger.send("/join", "sign-up", &[("code", link), ("name", name), ("new_pin", pin)])
    };
    sign_up(&link, "Cy", "12").alerts(422, "four digits");
    let joined = sign_up(&link, "Cy", "1234");
    let cy = stranger.signed_in_by(&joined);
    assert!(
        cy.page(&world.path("")).contains("Guest")
            && owner.page(&world.path("/members")).contains("Cy")
    );
    let account = world.account.bearer(&joined.secrets()[0]).get("");
    assert_eq!([&account.ok()["has_pin"], &account.json["is_operator"]], [true, false]);
    sign_up(&link, "Di", "1234").alerts(404, "does not work");

    let second = invite("person", "co_builder");
    sign_up(&second, "Cy", "1234").alerts(409, "already exists");
    let known = operator(&gateway);
    known.send("/join", "accept", &[("code", &second)]).taken();
    assert!(known.page(&world.path("")).contains("Co-builder"));

    for reader in ["agent", "player"] {
        sign_up(&invite(reader, "guest"), "Di", "1234").alerts(404, "does not work");
    }
    let player = stranger.send(
        "/join",
        "play",
        &[("code", &invite("player", "contributor")), ("name", "Pia")],
    );
    assert_eq!(world.mcp.key(&player.secrets()[0]).call("get_me", json!({})).data()["name"], "Pia");
    assert_eq!(gateway.home.run("account list").as_array().unwrap().len(), 3);
}
