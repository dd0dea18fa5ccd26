//! The web console, through its forms and pages. `peers::console` has it in a real browser.

mod campaigns;
pub mod estate;
mod operator;
mod reach;
mod sessions;
mod trail;
mod worlds;

use estate::{Estate, MARKUP};

use crate::support::*;

/// A gateway with one world, and its owner signed in.
fn owner() -> (Gateway, World, Browser) {
    let gateway = unlimited_gateway();
    let world = World::new(&gateway);
    let browser = Browser::of(&gateway, &world.account_id);
    (gateway, world, browser)
}

fn operator(gateway: &Gateway) -> Browser {
    let name = unique();
    gateway.home.run(&format!("account create {name}"));
    gateway.home.run(&format!("account operator {name}"));
    Browser::of(gateway, &name)
}

fn browser_of(gateway: &Gateway, member: &Member) -> Browser {
    Browser::of(gateway, &text(&member.account.get("").ok()["id"]))
}

/// As if every sign-in had been an hour ago.
fn let_an_hour_pass(gateway: &Gateway) {
    gateway.home.sql("UPDATE keys SET created_at = created_at - 3600000000 WHERE kind = 'session'");
}

#[test]
fn markup_in_any_name_stays_text_on_every_page() {
    let estate = Estate::new(MARKUP);
    let browser = Browser::of(&estate.gateway, &estate.world.account_id);
    let check = |page: &str, html: &str| {
        let scripts = html.matches("<script").count();
        assert!(
            scripts == 1 && !html.contains("<img src=x") && !html.contains("\"onfocus"),
            "{page}"
        );
        assert!(unescaped(html).contains(MARKUP), "{page} shows no name");
    };
    // Each page has the account's name at its top.
    let content = |html: &str| html[html.find("<main").unwrap()..].to_owned();
    for page in estate.pages() {
        let html = browser.page(&page);
        check(&page, &html);
        let shows_none = page.contains("service=dnd");
        assert!(shows_none || unescaped(&content(&html)).contains(MARKUP), "{page}");
    }
    let here = estate.world.path("");
    let asked = String::from_iter(form_urlencoded::byte_serialize(MARKUP.as_bytes()));
    for query in [
        format!("{here}?q={asked}&type={asked}"),
        format!("{here}?as={asked}"),
        format!("/operator/audit?requester={asked}&period={asked}&credential_id={asked}"),
        format!("/operator/policy?name={asked}&arguments={asked}&roles={asked}"),
        format!("/operator/policy?service={asked}"),
        format!("/operator/accounts?from={asked}"),
    ] {
        check(&query, &browser.get(&query).text);
    }
    check("a refused form", &browser.send("", "", &[("name", MARKUP)]).text);
    check("a new world", &browser.send("", "", &[("name", MARKUP), ("pin", PIN)]).text);
    let offer =
        Browser::stranger(&estate.gateway, "").send("/join", "preview", &[("code", &estate.link)]);
    check("an offer", &offer.text);
}

#[test]
fn every_answer_forbids_what_is_not_the_consoles_own() {
    let (gateway, world, browser) = owner();
    let style = between(&browser.page(""), "stylesheet\" href=\"/console", "\"").to_owned();
    for reply in [
        browser.get(""),
        browser.get("/nowhere"),
        browser.get(&style),
        browser.send(&world.path("/settings"), "export", &[]),
        Browser::stranger(&gateway, "").get(""),
    ] {
        let policy = reply.header("content-security-policy");
        assert!(
            policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'")
        );
        assert!(!policy.contains("unsafe") && !policy.contains("http"));
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
        assert_eq!(reply.header("access-control-allow-origin"), "");
        assert_eq!(reply.header("cache-control") == "no-store", !reply.text.contains(":root"));
    }
    assert_eq!(browser.client.with("host", "rebound.example").get("").status, 403);
}
