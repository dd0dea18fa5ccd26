//! What each role may do, as one table.

use super::*;

#[test]
fn each_role_may_do_just_what_the_table_says() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let owner = world.owner.api();
    let [builder, writer, guest, other] =
        ["co_builder", "contributor", "guest", "contributor"].map(|it| world.seat(it).mcp.api());
    let (_, private) = other.make("law", named("Toll"));
    let (_, secret) = owner.make("law", json!({ "name": "Plot", "hidden": true }));
    for (column, api) in [&owner, &builder, &writer, &guest].into_iter().enumerate() {
        // A Message to everyone is in every view.
        let (id, theirs) = other.make("narrative", json!({ "name": "Hi", "supertype": "Message" }));
        let (_, own) = api.make("law", named("Mine"));
        let (_, own_secret) = api.make("law", named("Mine"));
        owner.put(&format!("{own_secret}/hidden"), json!({})).is(204);
        let me = api.get("/me").json;
        let mark = json!({ "name": "Read", "supertype": "Read", "narratives": [id] });
        let readers = json!({ "characters": Vec::from_iter(me["character"].as_str()) });
        let (_, mark) = other.make("relation", merged(mark, readers));
        let (_, charter) = api.make("law", named("Charter"));
        owner.patch(&charter, json!({ "x_charter_of": "w" })).is(200);
        let face = api.make("character", named("Face")).0;

        let check = |act: &str, reply: Reply, row: [&str; 4]| {
            let outcome = reply.json["error"]["code"].as_str().unwrap_or("yes");
            assert_eq!(outcome, row[column], "{act}, in column {column}: {}", reply.text);
            let status = match outcome {
                "yes" => 200..300,
                "not_found" => 404..405,
                _ => 403..404,
            };
            assert!(status.contains(&reply.status), "{act}: {}", reply.status);
        };
        let (all, keepers) = (["yes"; 4], |code| ["yes", "yes", code, code]);
        let only_owner = |code| ["yes", code, code, code];
        let (by_author, empty) = (keepers("not_author"), || json!({}));

        check("read", api.get(&private), ["yes", "yes", "yes", "not_found"]);
        let unseen = ["yes", "yes", "not_author", "not_found"];
        check("change what a guest cannot see", api.patch(&private, empty()), unseen);
        check("see hidden", api.get(&secret), keepers("not_found"));
        check("see own hidden", api.get(&own_secret), all);
        check("update own", api.patch(&own, named("x")), all);
        check("replace own", api.put(&own, named("x")), all);
        let reply = json!({ "name": "Re", "parent_narrative": id });
        check("link to what another made", api.post("/narrative", reply), all);
        check("update", api.patch(&theirs, named("x")), by_author);
        check("edit links", api.post(&format!("{theirs}/links/events"), empty()), by_author);
        let message = json!({ "name": "x", "supertype": "Message" });
        check("replace", api.put(&theirs, message), by_author);
        let proposal = json!({ "fields": named("Better"), "evidence": "Taste." });
        check("propose", api.post(&format!("{theirs}/proposals"), proposal), all);
        let hidden = json!({ "name": "x", "hidden": true });
        check("create hidden", api.post("/law", hidden), keepers("hidden_not_allowed"));
        let hiding = keepers("permission_error");
        check("hide", api.put(&format!("{own}/hidden"), empty()), hiding);
        check("unhide", api.delete(&format!("{own_secret}/hidden")), hiding);
        check("list hidden", api.get("/world/hidden"), hiding);
        check("resend a Charter's mark", api.patch(&charter, json!({ "x_charter_of": "w" })), all);
        for (path, mark) in [(&own, json!("w")), (&charter, json!("v")), (&charter, json!(null))] {
            let reply = api.patch(path, json!({ "x_charter_of": mark }));
            check("move a Charter's mark", reply, keepers("keeper_only"));
        }
        let reading = ["not_reader", "not_reader", "not_author", "not_author"];
        check("write another's Read mark", api.patch(&mark, named("x")), reading);
        let adoption = json!({ "member": "owner" });
        check("adopt", api.post(&format!("{charter}/adopt"), adoption), by_author);
        check("edit the world", api.patch("/world", named("Ebb")), keepers("owner_only"));
        let cast = api.patch("/world", json!({ "owner_character": face }));
        check("cast the owner", cast, only_owner("owner_only"));
        for path in ["/members", "/me", "/world", "/changes", "/world/proposals"] {
            check(path, api.get(path), all);
        }
        check("view as", api.get("/law?as=public"), only_owner("view_as_owner_only"));
        let linking = ["not_co_builder", "yes", "not_co_builder", "not_co_builder"];
        check("make a link", api.post("/links", json!({ "reader": "person" })), linking);
        check("list links", api.get("/links"), linking);
        check("delete own", api.delete(&own), all);
        check("delete", api.delete(&theirs), by_author);
    }
    for played in owner.column("/members", "character") {
        let reply = owner.delete(&format!("/character/{played}"));
        reply.fails_as(422, "character_played").blames("id");
    }
}
