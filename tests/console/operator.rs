//! What a tenant's operator does.

use super::*;

#[test]
fn only_the_command_line_makes_and_unmakes_an_operator() {
    let (gateway, world, browser) = owner();
    world
        .account
        .patch("", json!({ "name": "Ada", "is_operator": true }))
        .refused("Unknown argument");
    browser.get("/operator/hosts").alerts(403, "operator");
    assert!(!browser.page("").contains("/operator"));
    gateway.home.run(&format!("account operator {}", world.account_id));
    browser.page("/operator/hosts");

    // A write that is already waiting its turn is judged again.
    let add = || browser.send("/operator/hosts", "add", &[("name", "late")]);
    gateway.home.sql_before("UPDATE accounts SET is_operator = 0", add).alerts(403, "operator");
    gateway.home.run(&format!("account operator {}", world.account_id));
    gateway.home.run(&format!("account operator {} --revoke", world.account_id));
    browser.get("/operator/hosts").alerts(403, "operator");
    assert_eq!(each(&gateway.home.run("host list"), "name"), ["web"]);
}

#[test]
fn a_host_is_added_narrowed_rotated_and_removed() {
    let gateway = Gateway::new();
    let (browser, page) = (operator(&gateway), "/operator/hosts");
    let host_of =
        |reply: Reply| Host { secret: reply.secrets()[0].split_once('=').unwrap().1.into() };
    let is_taken = |host: &Host, who| {
        let envelope = host.v2(who, "", "campaign_query", json!({}));
        gateway.client("/dnd/mcp").delegate("campaign_query", json!({}), &envelope).is_ok()
    };
    browser.send(page, "add", &[("name", "Not A Slug")]).alerts(422, "a-z");
    let first = host_of(browser.send(page, "add", &[("name", "bot")]));
    let id = text(&gateway.home.run("host list")[1]["id"]);
    assert!(!is_taken(&first, DM) && !browser.page(page).contains(&first.secret));
    let set = |prefixes, service| {
        browser.send(
            page,
            "set",
            &[("id", &id), ("service", service), ("prefixes", prefixes), ("issuers", "*")],
        )
    };
    set("*", "worlds").alerts(422, "no service `worlds`");
    for (prefixes, expected) in
        [("", [false, false]), ("*", [true, true]), ("user:, bot:", [true, false])]
    {
        set(prefixes, "dnd").taken();
        assert_eq!([DM, "admin:root"].map(|who| is_taken(&first, who)), expected);
    }

    let rotate = |hours| browser.send(page, "rotate", &[("id", &id), ("overlap", hours)]);
    let second = host_of(rotate("24"));
    assert!(is_taken(&first, DM) && is_taken(&second, DM));
    let third = host_of(rotate("0"));
    assert_eq!([&first, &second, &third].map(|host| is_taken(host, DM)), [false, false, true]);
    browser.send(page, "remove", &[("id", &id)]).taken();
    assert!(!is_taken(&third, DM));
    let record = gateway.record(|record| record["operation"] == "remove_host");
    assert!(record["subject"] == id && text(&record["requester"]).starts_with("account:"));
}

#[test]
fn a_service_key_is_made_and_revoked_and_no_other_kind() {
    let (_mock, gateway, _) = crate::relaying::notes(Era::Modern);
    let (browser, page, world) = (operator(&gateway), "/operator/keys", World::new(&gateway));
    let create = |service, roles| {
        browser.send(
            page,
            "create",
            &[("service", service), ("principal", "user:cy"), ("roles", roles)],
        )
    };
    for service in ["worlds", "account", "operator", "console", "elsewhere"] {
        create(service, "").alerts(422, "There is no service");
    }
    create("dnd", "owner").alerts(422, "comes from the campaign");
    let made = create("notes", "reader, other").secrets();
    let client = Client::new(between(&made[2], "url = \"", "\"")).key(&made[0]);
    assert_eq!(client.listed("tools"), ["search", "get_note"]);
    let newest = between(&browser.page(page), "name=\"id\" value=\"", "\"").to_owned();
    browser.send(page, "revoke", &[("id", &newest)]).taken();
    client.call("search", json!({})).refused("revoked");
    browser.send(page, "revoke", &[("id", &world.mint(json!({})).0)]).alerts(404, "Key not found");
}

#[test]
fn only_the_definition_that_was_shown_is_approved() {
    let Estate { gateway, world, mock, .. } = &Estate::new("");
    let (browser, page) = (Browser::of(gateway, &world.account_id), "/operator/upstreams");
    let (reader, shown) = (gateway.acting("notes", "reader"), browser.page(page));
    assert!(
        shown.contains(">Up<")
            && shown.contains("<ins>+  &#34;description&#34;: &#34;Searches notes")
    );
    let approve = |shown: &str| {
        let fingerprint = between(shown, "name=\"fingerprint\" value=\"", "\"");
        browser.send(page, "approve", &[("upstream", "notes"), ("fingerprint", fingerprint)])
    };
    mock.offer([merged(tool("search"), json!({ "description": "Searches.\u{e0041}\u{202e}" }))]);
    let swapped = eventually("the swap is seen", || {
        reader.call("search", json!({})).refused("withheld");
        Some(browser.page(page)).filter(|page| page.contains(r"Searches.\u{e0041}\u{202e}"))
    });
    approve(&shown).alerts(412, "changed again");
    reader.call("search", json!({})).refused("withheld");
    approve(&swapped).taken();
    reader.call("search", json!({})).ok();
}

#[test]
fn an_upstream_that_is_away_is_shown_without_its_address() {
    let gateway = Gateway::with(
        "[[upstream]]\nname = 'gone'\ncommand = ['/no/such/program']",
        &[("gone", "")],
    );
    let browser = operator(&gateway);
    let page = eventually("it is down", || {
        Some(browser.page("/operator/upstreams")).filter(|it| it.contains(">Down<"))
    });
    assert!(!page.contains("/no/such"));
}

#[test]
fn the_grid_is_the_command_lines_and_each_verdict_is_explained() {
    let (_mock, gateway, _) = crate::relaying::notes(Era::Modern);
    let browser = operator(&gateway);
    for phase in ["lobby", "play", "combat"] {
        let page = browser.page(&format!("/operator/policy?service=dnd&phase={phase}"));
        let cells = page.split("<td>").skip(1).map(|cell| between(cell, "\">", "<").to_lowercase());
        let matrix = gateway.home.run(&format!("policy matrix dnd --phase {phase}"));
        let rows = matrix.as_array().unwrap().iter();
        let expected = rows.flat_map(|row| row.as_object().unwrap().values().skip(2).map(text));
        assert_eq!(Vec::from_iter(cells), Vec::from_iter(expected));
    }
    let explain =
        |query: &str| browser.get(&format!("/operator/policy?service=notes&name={query}"));
    for (query, verdict) in [
        ("archive&roles=editor", "It depends on the arguments"),
        ("archive&roles=editor&arguments=%7B%22count%22:5%7D", "Allowed"),
        ("archive&roles=editor&arguments=%7B%22count%22:500%7D", "Refused"),
        ("archive&roles=reader", "Refused"),
    ] {
        let page = explain(query).text;
        assert!(
            page.contains(&format!(">{verdict}</h2>"))
                && page.contains("policies/default/notes.toml:"),
            "{query}"
        );
    }
    explain("archive&arguments=[").alerts(200, "must be a JSON object");
    browser.get("/operator/policy?name=combat_query").alerts(200, "Give an action");
}
