//! The listed schemas: hosts can load them, and real answers fit them.

use crate::support::*;

fn tools(client: &Client) -> Vec<Value> {
    client.request("tools/list", json!({})).ok()["result"]["tools"].as_array().unwrap().clone()
}

fn assert_no_bare_booleans(schema: &Value) {
    let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
    for inner in properties
        .chain(schema.get("items"))
        .chain(schema["anyOf"].as_array().into_iter().flatten())
    {
        assert!(inner.is_object(), "{schema}");
        assert_no_bare_booleans(inner);
    }
}

#[test]
fn every_schema_has_the_plain_form_that_hosts_need() {
    let gateway = Gateway::new();
    for (path, count) in [("/mcp", 18), ("/dnd/mcp", 15)] {
        let tools = tools(&gateway.client(path));
        assert!(tools.len() == count && each(&json!(tools), "name").is_sorted());
        assert!(json!(tools).to_string().len() < 100_000, "every client reads all of {path}");
        for tool in tools {
            let (input, output) = (&tool["inputSchema"], &tool["outputSchema"]);
            assert!(
                !text(&tool["description"]).is_empty()
                    && tool["annotations"]["readOnlyHint"].is_boolean()
            );
            assert!(["oneOf", "anyOf", "allOf"].iter().all(|word| input.get(word).is_none()));
            assert_eq!(input["additionalProperties"], false, "{}", tool["name"]);
            for schema in [input, output] {
                assert!(schema["type"] == "object" && !schema.to_string().contains("$ref"));
                assert!(jsonschema::meta::is_valid(schema), "{}", tool["name"]);
                assert_no_bare_booleans(schema);
            }
        }
    }
}

#[test]
fn real_arguments_results_and_errors_fit_their_schemas() {
    let gateway = Gateway::new();
    let (owner, table) = (World::new(&gateway).owner, Table::new(&gateway));
    let dm = table.client.key(&gateway.service_key("dnd", DM));
    let (law, hero, id) = (
        owner.create("law", json!({ "name": "Toll" })),
        table.character(json!({ "name": "Isa" })),
        &table.id,
    );
    let isa = owner.create("character", json!({ "name": "Isa" }));
    owner.create("event", json!({ "name": "Flood", "characters": [isa] }));
    let zone = |element| json!({ "type": "zone", "element": element });
    let note = json!({ "name": "note.txt", "kind": "txt", "size": 2 });
    let file = owner.api().post(&format!("/law/{law}/files"), note).json;
    Client::new(text(&file["upload_url"]))
        .bearer(&text(&file["ticket"]))
        .send("POST", "", "hi")
        .ok();
    let campaign = |view| json!({ "view": view, "payload": { "campaign_id": id } });
    let guard = |name: &str, revision, rest| {
        merged(json!({ "campaign_id": id, name: revision, "idempotency_key": unique() }), rest)
    };
    let calls = [
        (&owner, "list_element_types", json!({})),
        (&owner, "get_element_schema", json!({ "type": "pin" })),
        (&owner, "search_schema", json!({ "query": "date" })),
        (&owner, "list_worlds", json!({})),
        (&owner, "list_elements", json!({ "type": "law", "supertype": null })),
        (&owner, "get_element", json!({ "type": "law", "id": law })),
        (
            &owner,
            "create_element",
            json!({ "type": "law", "element": { "name": "Tithe", "x_any": [1] } }),
        ),
        (&owner, "update_element", json!({ "type": "law", "id": law, "fields": { "date": 3 } })),
        (&owner, "edit_links", json!({ "type": "law", "id": law, "field": "zones", "add": [] })),
        (&owner, "get_me", json!({})),
        (&owner, "count_elements", json!({})),
        (&owner, "search_elements", json!({ "query": "toll" })),
        (&owner, "get_changes", json!({})),
        (&owner, "get_draught", json!({ "id": isa })),
        (&owner, "get_draught", json!({ "id": isa, "compact": false, "policy": { "since": "0" } })),
        (&owner, "list_files", json!({ "type": "law", "id": law })),
        (&owner, "read_file", json!({ "file_id": file["file_id"] })),
        (&owner, "get_image_upload_ticket", json!({})),
        (
            &owner,
            "bulk_apply",
            json!({ "items": [zone(json!({ "name": "Fen" })), zone(json!({}))] }),
        ),
        (&dm, "campaign_create", json!({ "name": "Second", "idempotency_key": "k" })),
        (&dm, "campaign_query", json!({ "limit": 1 })),
        (&dm, "campaign_query", campaign("get")),
        (&dm, "campaign_query", campaign("party")),
        (&dm, "campaign_query", campaign("binding")),
        (&dm, "campaign_query", campaign("resume")),
        (
            &dm,
            "character_create_from",
            json!({ "mode": "direct", "idempotency_key": "k", "payload": { "campaign_id": id, "name": "Bo" } }),
        ),
        (&dm, "character_query", campaign("list")),
        (&dm, "character_query", json!({ "view": "get", "payload": { "character_id": hero } })),
        (
            &dm,
            "character_query",
            json!({ "view": "batch", "payload": { "campaign_id": id, "character_ids": [hero] } }),
        ),
        (
            &dm,
            "access_grant",
            json!({ "scope": "actor", "campaign_id": id, "principal_id": PLAYER, "payload": { "actor_id": hero, "can_control": true } }),
        ),
        (&dm, "access_revoke", json!({ "campaign_id": id, "principal_id": PLAYER })),
        (&dm, "game_phase", json!({ "campaign_id": id })),
        (
            &dm,
            "game_phase",
            guard("expected_revision", 2, json!({ "action": "set", "tool_profile": "play" })),
        ),
        (
            &dm,
            "dnd_dice_roll",
            guard("expected_campaign_revision", 3, json!({ "expression": "d4" })),
        ),
        (
            &dm,
            "dnd_check",
            guard("expected_campaign_revision", 4, json!({ "dc": 5, "ability_score": 9 })),
        ),
        (&dm, "exposure", json!({ "action": "open", "campaign_id": id })),
        (&dm, "exposure", json!({ "action": "search", "campaign_id": null })),
        (&dm, "exposure", json!({ "action": "set", "add_tool_ids": ["dnd_check"] })),
    ];
    let listed = [tools(&owner), tools(&dm)].concat();
    assert!(listed.iter().all(|tool| calls.iter().any(|(_, name, _)| tool["name"] == *name)));
    for (client, name, arguments) in calls {
        let tool = listed.iter().find(|tool| tool["name"] == name).unwrap();
        let fits = |schema: &str, value: &Value| {
            jsonschema::validate(&tool[schema], value).map_err(|e| format!("{name}: {e}"))
        };
        fits("inputSchema", &arguments).unwrap();
        let reply = client.call(name, arguments);
        fits("outputSchema", &reply.data()).unwrap();
        let in_text: Value =
            serde_json::from_str(&text(&reply.json["result"]["content"][0]["text"])).unwrap();
        assert_eq!(in_text, reply.data());

        let failed = client.call(name, json!({ "made_up": 1 }));
        failed.refused("Unknown argument `made_up`");
        if let Some(error) = failed.json["result"].get("structuredContent") {
            fits("outputSchema", error).unwrap();
        }
    }
}

#[test]
fn dnd_tools_carry_what_the_agent_reads() {
    let gateway = Gateway::new();
    let tools = tools(&gateway.client("/dnd/mcp"));
    let tool = |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap();
    assert!(tools.iter().all(|tool| tool["_meta"]["sagasmith_domain_context"] == "sagasmith-dnd"));
    assert_eq!(tool("campaign_query")["_meta"]["sagasmith_context_sync"], true);
    assert_eq!(
        tool("campaign_query")["inputSchema"]["properties"]["principal_id"]["default"],
        "system:local"
    );
    for (name, guard) in [
        ("dnd_check", json!("expected_campaign_revision")),
        ("game_phase", json!("expected_revision")),
        ("access_grant", json!(null)),
    ] {
        assert_eq!(tool(name)["_meta"]["sagasmith_campaign_revision_argument"], guard);
    }
}
