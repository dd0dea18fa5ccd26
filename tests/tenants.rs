//! Tenants share nothing, and cannot tell that others exist.

use crate::support::*;

fn with_acme() -> (Gateway, Host) {
    let gateway = Gateway::new();
    gateway.home.run("tenant create acme");
    let secret = gateway.home.get("host add web --tenant acme", "secret");
    (gateway, Host { secret })
}

#[test]
fn an_unknown_tenant_answers_like_one_that_refuses_the_credential() {
    let (gateway, _) = with_acme();
    let (world, table) = (World::new(&gateway), Table::new(&gateway));
    let answers = |tenant: &str| {
        let at = |client: &Client, path: &str| client.at(&format!("/t/{tenant}{path}"));
        let replies = [
            at(&world.owner, "/mcp").peek(),
            at(&world.mcp, "/mcp").peek(),
            at(&world.mcp, "/mcp").request("tools/list", json!({})),
            at(&world.mcp, "/mcp").call("list_element_types", json!({})),
            at(&world.account, "/api/v2/account").get(""),
            Table { client: at(&table.client, "/dnd/mcp"), ..table.clone() }.read(DM),
        ];
        replies.map(|reply| (reply.is_ok(), reply.status, reply.text))
    };
    let known = answers("acme");
    assert_eq!(known.each_ref().map(|(ok, ..)| *ok), [false, false, true, true, false, false]);
    assert_eq!(known, answers("nobody"));
    assert!(!gateway.home.text("audit tail --tenant acme").contains(&world.account_id));
}

#[test]
fn ids_nonces_and_keys_of_one_tenant_mean_nothing_in_another() {
    let (gateway, host) = with_acme();
    let (here, there) =
        (Table::new(&gateway), Table::through(host, gateway.client("/t/acme/dnd/mcp")));
    Table { id: here.id.clone(), ..there.clone() }.read(DM).refused("not a member");
    let hero = here.character(json!({ "name": "Isa" }));
    let key = gateway
        .home
        .get(&format!("key create --service dnd --principal {DM} --tenant acme"), "key");
    there
        .client
        .key(&key)
        .call("character_query", json!({ "view": "get", "payload": { "character_id": hero } }))
        .refused("not a member");
    let made = [&here, &there].map(|table| {
        assert_eq!(
            each(&table.call(DM, "campaign_query", json!({})).data()["result"], "id"),
            [&*table.id]
        );
        let twin = json!({ "name": "Twin", "idempotency_key": "same" });
        table.call_with(DM, "campaign_create", twin, json!({ "nonce": "same" })).data()["id"]
            .clone()
    });
    assert_ne!(made[0], made[1]);

    let worlds = [World::new(&gateway), World::new(&gateway), World::in_tenant(&gateway, "acme")];
    let only_first = worlds[0].owner.create("law", json!({ "name": "Toll" }));
    for world in &worlds[1..] {
        world.owner.read("law", &only_first).refused("not found");
        world
            .owner
            .try_create("law", json!({ "name": "a", "parent_law": only_first }))
            .refused("not found");
        world.owner.create("law", json!({ "name": "Twin", "id": only_first }));
    }
    assert_eq!(worlds[0].owner.names("law"), ["Toll"]);
    assert_eq!(worlds[2].account.get(&worlds[0].path("/keys")).status, 404);

    gateway.home.fails("host add twin --tenant acme --secret-env HOST_SECRET", "Use a new one");
    let (id, _) = worlds[0].mint(json!({}));
    gateway.home.fails(&format!("key revoke {id} --tenant acme"), "no such key");
}

#[test]
fn a_removed_tenant_leaves_nothing_to_one_of_the_same_name() {
    let (gateway, host) = with_acme();
    let (world, table) = (
        World::in_tenant(&gateway, "acme"),
        Table::through(host, gateway.client("/t/acme/dnd/mcp")),
    );
    world.owner.poke().ok();
    gateway.home.fails("tenant remove acme", "--yes");
    gateway.home.run("tenant remove acme --yes");
    gateway.home.run("tenant create acme");
    world.owner.peek().refused("No valid API-Key.");
    table.read(DM).refused("signature");
    let host = Host { secret: gateway.home.get("host add web --tenant acme", "secret") };
    Table { host, ..table }.read(DM).refused("not a member");
    gateway.home.run("audit verify");
}
