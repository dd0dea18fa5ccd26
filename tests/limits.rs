//! Rate limits: each holds back one caller, and nobody else.

use crate::support::*;

/// Calls until one is refused, and gives that refusal and the number served before it.
fn exhaust(call: impl Fn() -> Reply) -> (usize, Reply) {
    (0..100)
        .map(|served| (served, call()))
        .find(|(_, reply)| !reply.is_ok())
        .expect("never refused")
}

#[test]
fn a_key_over_its_limit_is_told_when_to_retry() {
    let config =
        "[limits]\nrequests_per_minute = 3\n[limits.tenants.acme]\nrequests_per_minute = 5";
    let home = Home::with_config(config);
    home.run("tenant create acme");
    let gateway = Gateway::on(home);
    let world = World::new(&gateway);
    let first = world.owner.peek();
    assert_eq!((first.header("ratelimit-limit"), first.header("ratelimit-remaining")), ("3", "2"));
    let (served, refusal) = exhaust(|| world.owner.peek());
    assert_eq!((served, refusal.refused("`requests_per_minute`").status), (2, 429));
    assert_eq!(refusal.header("retry-after"), refusal.header("ratelimit-reset"));
    assert_eq!(world.owner.at("/api/v2/me").get("").error(), (429, json!("too_many_requests")));
    world.mint(json!({})).1.peek().ok();

    let acme = World::in_tenant(&gateway, "acme");
    assert_eq!(exhaust(|| acme.owner.peek()).0, 5);
}

#[test]
fn one_requester_or_one_host_running_dry_stops_no_other() {
    for (limit, stops_the_host) in [
        ("requests_per_minute", false),
        ("host_requests_per_minute", true),
        ("nonces_per_host", true),
    ] {
        let gateway = Gateway::on(Home::with_config(&format!("[limits]\n{limit} = 4")));
        let other = Host { secret: gateway.home.get("host add bot --any-principal", "secret") };
        let table = Table::new(&gateway);
        exhaust(|| table.read(DM)).1.refused(&format!("`{limit}`"));
        assert_eq!(table.read(PLAYER).is_ok(), !stops_the_host, "{limit}");
        Table { host: other, ..table }.read(DM).ok();
    }
}

#[test]
fn a_tenant_over_its_limit_stops_no_other() {
    let home = Home::with_config("[limits]\ntenant_requests_per_minute = 4");
    home.run("tenant create acme");
    let gateway = Gateway::on(home);
    let world = World::new(&gateway);
    exhaust(|| world.owner.peek()).1.refused("`tenant_requests_per_minute`");
    World::in_tenant(&gateway, "acme").owner.peek().ok();
}

#[test]
fn a_limit_per_address_never_refuses_a_good_credential() {
    let gateway = Gateway::on(Home::with_config("[limits]\nanonymous_requests_per_minute = 3"));
    let (world, table) = (World::new(&gateway), Table::new(&gateway));
    let (served, refusal) = exhaust(|| world.mcp.request("tools/list", json!({})));
    assert_eq!((served, refusal.status), (3, 429));
    assert_eq!(world.mcp.key("made-up").peek().status, 429);
    world.owner.request("tools/list", json!({})).ok();
    world.owner.poke().ok();
    table.read(DM).ok();
}

#[test]
fn refusals_of_a_known_key_are_limited_apart_from_its_good_calls() {
    let gateway = Gateway::on(Home::with_config("[limits]\nrequests_per_minute = 3"));
    let world = World::new(&gateway);
    let me = world.owner.at("/api/v2/me");
    assert_eq!([(); 5].map(|()| me.pin("1111").get("").status), [401, 401, 401, 429, 429]);
    me.get("").ok();
}
