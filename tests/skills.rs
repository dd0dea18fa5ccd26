//! Skills, as a tool and as resources, and what the service says about itself.

use std::os::unix::fs::symlink;

use crate::support::*;

const GUIDE: &str = "---\nname: guide\n---\n# The Guide\n\nWelcome.\n\n## Traps\n\nA pit opens.\n\n\
    ```\n# no heading\n```\n\n### Trap damage\n\nA deep pit hurts.\n\n## Treasure\n\nGold.\n";

/// Calls as the Agent does before it knows a campaign.
fn ask(gateway: &Gateway, tool: &str, arguments: Value) -> Reply {
    let envelope = gateway.host().v2(PLAYER, "", tool, json!({}));
    gateway.client("/dnd/mcp").delegate(tool, arguments, &envelope)
}

fn query(gateway: &Gateway, kind: &str, action: &str, more: Value) -> Reply {
    ask(gateway, "skill_query", merged(json!({ "kind": kind, "action": action }), more))
}

fn read(client: &Client, uri: &str) -> Reply {
    client.request("resources/read", json!({ "uri": uri }))
}

#[track_caller]
fn markdown(client: &Client, uri: &str) -> String {
    let reply = read(client, uri);
    let content = &reply.ok()["result"]["contents"][0];
    assert_eq!((&content["uri"], &content["mimeType"]), (&json!(uri), &json!("text/markdown")));
    text(&content["text"])
}

#[test]
fn skills_and_assets_are_listed_read_outlined_cut_and_searched() {
    let gateway = Gateway::new();
    let found = |kind, action, more| query(&gateway, kind, action, more).data()["result"].clone();
    assert_eq!(each(&found("skill", "list", json!({})), "id"), ["loregate.table"]);
    assert_eq!(found("asset", "list", json!({})), json!([]));

    let windows = format!("\u{feff}{}", GUIDE.replace('\n', "\r\n"));
    gateway.home.write("skills/full/SKILL.md", GUIDE);
    gateway.home.write("skills/full/references/Pits.MD", windows);
    let listed = found("skill", "list", json!({ "source": "dnd", "identifier": null }));
    assert_eq!(each(&listed, "title"), ["The Guide"]);
    assert_eq!(listed[0]["checksum"], found("asset", "list", json!({}))[0]["checksum"]);

    for (kind, id) in [("skill", "dnd.full"), ("asset", "dnd:full/references/Pits.MD")] {
        let of = |more| merged(json!({ "identifier": id }), more);
        assert_eq!(found(kind, "read", of(json!({}))), GUIDE);
        let outline = found(kind, "outline", of(json!({})));
        let titles = ["The Guide", "Traps", "Trap damage", "Treasure"];
        assert_eq!(each(&outline["headings"], "title"), titles);

        let traps = text(&found(kind, "section", of(json!({ "heading": "TRAPS" })))["content"]);
        assert!(traps.starts_with("## Traps") && traps.ends_with("A deep pit hurts."), "{traps}");
        assert_eq!(found(kind, "section", of(json!({ "heading": "sure" })))["heading"], "Treasure");
        query(&gateway, kind, "section", of(json!({ "heading": "trap" }))).refused("several");
        query(&gateway, kind, "section", of(json!({ "heading": "Maps" }))).refused("no heading");
        query(&gateway, kind, "section", of(json!({}))).refused("needs `heading`");

        let search = json!({ "query": "Deep PIT", "limit": 1, "source": "dnd" });
        let first = query(&gateway, kind, "search", search.clone()).data();
        assert_eq!(each(&first["result"]["matches"], "excerpt"), ["A deep pit hurts."]);
        assert_eq!(first["result"]["truncated"], true);
        let rest = found(kind, "search", merged(search, json!({ "cursor": first["next_cursor"] })));
        assert_eq!(each(&rest["matches"], "heading"), ["Traps"]);
        assert_eq!(rest["truncated"], false);
    }
    query(&gateway, "asset", "read", json!({ "identifier": "dnd.full" })).refused("no asset");
    query(&gateway, "skill", "search", json!({ "query": " " })).refused("needs `query`");

    let own = json!({ "identifier": "loregate.table", "heading": "Writing", "max_chars": 256 });
    let cut = found("skill", "section", own);
    assert_eq!((text(&cut["content"]).chars().count(), &cut["truncated"]), (256, &json!(true)));
    let page = query(&gateway, "skill", "list", json!({ "limit": 1 })).data();
    let next = json!({ "cursor": page["next_cursor"] });
    assert_eq!(each(&found("skill", "list", next.clone()), "id"), ["dnd.full"]);
    query(&gateway, "asset", "list", next).refused("cursor");
}

#[test]
fn only_markdown_inside_the_folder_is_served_and_no_answer_names_a_path() {
    let gateway = Gateway::on(Home::with_config("[skills]\nfolder = 'guides'"));
    let (home, outside) = (&gateway.home, gateway.home.write("private/notes.md", "# Outside"));
    let inside = home.write("guides/a.md", "# Inside");
    home.write("guides/.hidden/b.md", "# Outside");
    home.write("guides/settings.toml", "# Outside");
    home.write("guides/large.md", "x".repeat(512 * 1024 + 1));
    home.write("guides/latin.md", b"caf\xe9");
    symlink(&inside, home.path().join("guides/alias.md")).unwrap();
    symlink(&outside, home.path().join("guides/leak.md")).unwrap();
    symlink(outside.parent().unwrap(), home.path().join("guides/door")).unwrap();

    let listed = query(&gateway, "asset", "list", json!({}));
    let ids = ["dnd:a.md", "dnd:alias.md", "dnd:large.md", "dnd:latin.md"];
    assert_eq!(each(&listed.data()["result"], "id"), ids);
    let asset = |id: &str| query(&gateway, "asset", "read", json!({ "identifier": id }));
    assert_eq!(asset("dnd:alias.md").data()["result"], "# Inside");
    for id in ["../private/notes.md", "leak.md", "door/notes.md", ".hidden/b.md", "settings.toml"] {
        asset(&format!("dnd:{id}")).refused("There is no asset");
    }
    asset(&format!("dnd:{}", outside.display())).refused("There is no asset");
    let (large, latin) = (asset("dnd:large.md"), asset("dnd:latin.md"));
    for reply in [large.refused("limit of 524288 bytes"), latin.refused("not UTF-8"), &listed] {
        assert!(!reply.text.contains("guides"), "{}", reply.text);
    }
    let search = query(&gateway, "asset", "search", json!({ "query": "outside inside" })).data();
    assert_eq!(each(&search["result"]["matches"], "heading"), ["Inside", "Inside"]);
}

#[test]
fn without_a_credential_resources_serve_our_own_skill_alone_unless_the_folder_is_open() {
    for is_open in [false, true] {
        let gateway = Gateway::on(Home::with_config(&format!("[skills]\nopen = {is_open}")));
        gateway.home.write("skills/house rules/SKILL.md", GUIDE);
        gateway.home.write("skills/maps/keep.md", GUIDE);
        let anyone = gateway.client("/dnd/mcp").speaking(LEGACY);
        let member = gateway.client("/dnd/mcp").key(&gateway.service_key("dnd", PLAYER));
        let shown =
            String::from_iter(anyone.listed("resources").iter().map(|it| markdown(&anyone, it)));
        assert!(shown.contains("# Running a table") && shown.contains("pending_ruling"));
        assert!(markdown(&anyone, "sagasmith://skill/loregate.table").contains("stale_revision"));

        for (kind, index) in [("skill", "overview"), ("asset", "assets")] {
            let listed = query(&gateway, kind, "list", json!({ "source": "dnd" })).data();
            let uri = text(&listed["result"][0]["resource_uri"]);
            assert!(markdown(&member, &format!("sagasmith://skills/{index}")).contains(&uri));
            assert_eq!(markdown(&member, &uri), GUIDE);
            assert_eq!((shown.contains(&uri), read(&anyone, &uri).is_ok()), (is_open, is_open));
        }
        assert_eq!(read(&anyone, "sagasmith://skill/dnd.none").error(), (200, json!(-32002)));
        assert_eq!(read(&member, "sagasmith://asset/!").error(), (200, json!(-32602)));
        let list = anyone.call("skill_query", json!({ "kind": "skill", "action": "list" }));
        assert_eq!(list.tool_error(), ("authorization_denied", false));
    }
}

#[test]
fn the_service_says_what_is_true_of_it_and_really_checks_the_store() {
    let gateway = Gateway::new();
    let anyone = gateway.client("/dnd/mcp");
    let said = ask(&gateway, "server_capabilities", json!({})).data();
    assert_eq!(said["tool_exposure"]["tools"], json!(anyone.listed("tools")));
    assert_eq!(said["principal_binding"], json!({ "mode": "envelope_v2", "principal_id": PLAYER }));
    assert_eq!(said["transport"], "streamable-http");
    let discovered = anyone.request("server/discover", json!({})).json;
    assert_eq!(said["protocol_versions"], discovered["result"]["supportedVersions"]);
    assert_eq!(each(&ask(&gateway, "system_list", json!({})).data()["result"], "id"), ["dnd5e"]);
    for tool in ["server_capabilities", "storage_status", "system_list"] {
        assert_eq!(anyone.call(tool, json!({})).tool_error(), ("authorization_denied", false));
    }

    let status = || ask(&gateway, "storage_status", json!({}));
    let well = status().data();
    assert_eq!(
        well,
        json!({ "status": "ok", "schema_version": well["schema_version"].as_u64().unwrap() })
    );
    gateway.home.sql("ALTER TABLE campaigns RENAME TO elsewhere");
    assert_eq!(status().tool_error(), ("unavailable", true));
}
