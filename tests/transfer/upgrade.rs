//! A database from when the worlds tables were at their first version.

use super::*;

const FIRST: &str = include_str!("../../src/services/worlds/v1.sql");
const SECOND: &str = include_str!("../../src/services/worlds/v2.sql");

/// Takes the worlds tables back to their first version, and empties them.
fn rewind(home: &Home) -> String {
    let tables = SECOND.lines().filter_map(|line| line.strip_prefix("CREATE TABLE "));
    let drops = tables.rev().map(|line| format!("DROP TABLE {};", line.trim_end_matches(" (")));
    let first = match home.database_url {
        None => FIRST.into(),
        Some(_) => FIRST
            .replace(" INTEGER", " BIGINT")
            .replace(" TEXT", r#" TEXT COLLATE "C""#)
            .replace(" WITHOUT ROWID", ""),
    };
    String::from_iter(drops) + &first + "UPDATE migrations SET version = 1 WHERE part = 'worlds';"
}

#[test]
fn a_database_at_the_first_version_opens_whole() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (writer, guest) = (world.seat("contributor"), world.seat("guest"));
    let spy = world.owner.create("character", json!({ "name": "Spy", "hidden": true }));
    let told = json!({ "name": "Gale", "description": "storm", "x_n": [1] });
    let gale = writer.mcp.create("event", told);
    world.owner.update("event", &gale, json!({ "characters": [guest.character, spy] })).ok();
    world.owner.create("event", json!({ "name": "Calm", "description": "no storm" }));
    let answers = |base: &str| {
        let paths = ["/event", "/character", "/search?q=storm", "/members", "/me", "/world"];
        [&world.owner, &writer.mcp, &guest.mcp].map(|caller| {
            let mut api = caller.api();
            api.url = format!("{base}/api/v2");
            let changes = api.get("/changes").ok()["changes"].clone();
            (paths.map(|path| api.get(path).ok().clone()), changes)
        })
    };
    let before = answers(&gateway.server.base);
    assert_eq!(found(&guest.mcp, "storm"), ["Gale"]);

    let Gateway { server, home } = gateway;
    drop(server);
    let rewind = rewind(&home);
    home.sql(&format!(
        "CREATE TABLE w AS SELECT id, tenant, owner, name, public_read, change_seq, created_at
            FROM worlds;
         CREATE TABLE m AS SELECT id, '{0}' AS world, kind, role, account, sponsor, name, plays,
            joined_at, removed_at FROM members;
         CREATE TABLE e AS SELECT '{0}' AS world, id, type, hidden, created_at, updated_at,
            change_seq, created_by, changed_by, changed_via, changed_client, folded_name,
            folded_supertype, is_room, is_proposed, 0 AS is_charter, fields, extensions
            FROM elements;
         CREATE TABLE l AS SELECT '{0}' AS world, source, field, target FROM links;
         {rewind}
         INSERT INTO worlds SELECT * FROM w; INSERT INTO members SELECT * FROM m;
         INSERT INTO elements SELECT * FROM e; INSERT INTO links SELECT * FROM l",
        world.id
    ));
    let server = home.serve();
    assert_eq!(answers(&server.base), before);

    let api = Client::new(format!("{}/api/v2", server.base)).key(&world.key).pin(PIN);
    assert_eq!(each(&api.get("/world/hidden").ok()["data"], "id"), [&*spy]);
    api.post("/law", json!({ "name": "New" })).ok();
    api.delete(&format!("/character/{spy}")).ok();
    assert_eq!(api.get(&format!("/event/{gale}")).ok()["characters"], json!([guest.character]));
    home.run(&format!("world create Second --owner {}", world.account_id));
}
