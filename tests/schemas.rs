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
    for (path, count, bytes) in [("/mcp", 18, 100_000), ("/dnd/mcp", 46, 365_000)] {
        let tools = tools(&gateway.client(path));
        assert!(tools.len() == count && each(&json!(tools), "name").is_sorted());
        assert!(json!(tools).to_string().len() < bytes, "every client reads all of {path}");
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
fn real_arguments_results_and_errors_of_worlds_fit_their_schemas() {
    let gateway = Gateway::new();
    let owner = World::new(&gateway).owner;
    let law = owner.create("law", json!({ "name": "Toll" }));
    let isa = owner.create("character", json!({ "name": "Isa" }));
    owner.create("event", json!({ "name": "Flood", "characters": [isa] }));
    let zone = |element| json!({ "type": "zone", "element": element });
    let note = json!({ "name": "note.txt", "kind": "txt", "size": 2 });
    let file = owner.api().post(&format!("/law/{law}/files"), note).json;
    Client::new(text(&file["upload_url"]))
        .bearer(&text(&file["ticket"]))
        .send("POST", "", "hi")
        .ok();
    let calls = [
        ("list_element_types", json!({})),
        ("get_element_schema", json!({ "type": "pin" })),
        ("search_schema", json!({ "query": "date" })),
        ("list_worlds", json!({})),
        ("list_elements", json!({ "type": "law", "supertype": null })),
        ("get_element", json!({ "type": "law", "id": law })),
        ("create_element", json!({ "type": "law", "element": { "name": "Tithe", "x_any": [1] } })),
        ("update_element", json!({ "type": "law", "id": law, "fields": { "date": 3 } })),
        ("edit_links", json!({ "type": "law", "id": law, "field": "zones", "add": [] })),
        ("get_me", json!({})),
        ("count_elements", json!({})),
        ("search_elements", json!({ "query": "toll" })),
        ("get_changes", json!({})),
        ("get_draught", json!({ "id": isa })),
        ("get_draught", json!({ "id": isa, "compact": false, "policy": { "since": "0" } })),
        ("list_files", json!({ "type": "law", "id": law })),
        ("read_file", json!({ "file_id": file["file_id"] })),
        ("get_image_upload_ticket", json!({})),
        ("bulk_apply", json!({ "items": [zone(json!({ "name": "Fen" })), zone(json!({}))] })),
    ];
    let listed = tools(&owner);
    assert!(listed.iter().all(|tool| calls.iter().any(|(name, _)| tool["name"] == *name)));
    for (name, arguments) in calls {
        let tool = listed.iter().find(|tool| tool["name"] == name).unwrap();
        let fits = |schema: &str, value: &Value| {
            jsonschema::validate(&tool[schema], value).map_err(|e| format!("{name}: {e}"))
        };
        fits("inputSchema", &arguments).unwrap();
        let reply = owner.call(name, arguments);
        fits("outputSchema", &reply.data()).unwrap();
        let in_text: Value =
            serde_json::from_str(&text(&reply.json["result"]["content"][0]["text"])).unwrap();
        assert_eq!(in_text, reply.data());

        let failed = owner.call(name, json!({ "made_up": 1 }));
        failed.refused("Unknown argument `made_up`");
        if let Some(error) = failed.json["result"].get("structuredContent") {
            fits("outputSchema", error).unwrap();
        }
    }
}
