//! The OpenAPI document, held against the server that it describes.

use std::collections::HashSet;

use super::*;

/// Each path and method, with its operation.
fn operations(document: &Value) -> Vec<(&str, String, &Value)> {
    let paths = document["paths"].as_object().unwrap().iter();
    let all = paths.flat_map(|(path, methods)| {
        let methods = methods.as_object().unwrap().iter();
        methods.map(move |(method, operation)| (&**path, method.to_uppercase(), operation))
    });
    all.collect()
}

fn schema_of(holder: &Value) -> &Value {
    &holder["content"]["application/json"]["schema"]
}

#[test]
fn every_operation_is_well_formed_and_served() {
    let gateway = Gateway::new();
    let api = gateway.client("/api/v2");
    let document = api.get("/openapi.json").is(200);
    assert_eq!(document["servers"][0]["url"], api.url);
    // A reference inside a schema would be looked for at the document's root.
    let text_of_all = document.to_string();
    assert!(!text_of_all.replace(r##""$ref":"#/components/"##, "").contains(r#""$ref""#));
    let (all, mut ids) = (operations(&document), HashSet::new());
    assert!(all.len() > 60);
    for (path, method, operation) in all {
        assert!(ids.insert(text(&operation["operationId"])), "{method} {path}");
        assert_ne!(text(&operation["description"]), "");
        let parameters = operation["parameters"].as_array().unwrap();
        let answers = operation["responses"].as_object().unwrap().values();
        let bodies = answers.chain([&operation["requestBody"]]).map(schema_of);
        for schema in bodies.chain(parameters.iter().map(|it| &it["schema"])) {
            assert!(schema.is_null() || jsonschema::meta::is_valid(schema), "{method} {path}");
        }
        let mut filled = path.replace("{type}", "law");
        for parameter in parameters.iter().filter(|it| it["in"] == "path") {
            let place = format!("{{{}}}", text(&parameter["name"]));
            assert!(parameter["required"] == true && path.contains(&place), "{method} {path}");
            filled = filled.replace(&place, &new_id());
        }
        assert_eq!(
            path.matches('{').count(),
            each(&operation["parameters"], "in").iter().filter(|it| *it == "path").count()
        );
        let needs_no_key = operation["security"] == json!([]);
        for end in ["", "/"] {
            let reply = api.key(if needs_no_key { "" } else { "ow_w_nothing" });
            let reply = reply.send(&method, &format!("{filled}{end}"), "");
            assert_eq!(reply.status, if needs_no_key { 422 } else { 401 }, "{method} {path}");
        }
    }
}

#[test]
fn real_requests_and_answers_fit_their_schemas() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("contributor").mcp.api());
    let (account, document) = (world.account.at("/api/v2"), api.get("/openapi.json").is(200));
    let (id, _) = api.make("character", json!({ "name": "Isa", "x_a": [1] }));
    let call = |client: &Client, route: &str, body: Value| {
        let (method, target) = route.split_once(' ').unwrap();
        let operation =
            &document["paths"][target.split('?').next().unwrap()][method.to_lowercase()];
        let path = target.replace("{type}", "character").replace("{id}", &id);
        let path = path.replace("{world_id}", &world.id).replace("{field}", "friends");
        let sent = if body.is_null() { String::new() } else { body.to_string() };
        let reply = client.send(method, &path, sent);
        let answers = &operation["responses"];
        let answer = match reply.is_ok() {
            true => answers.get(reply.status.to_string()).unwrap_or(&answers["2XX"]),
            false => &document["components"]["responses"]["refusal"],
        };
        for (holder, value) in [(&operation["requestBody"], &body), (answer, &reply.json)] {
            if !value.is_null() {
                let fits = jsonschema::validate(schema_of(holder), value);
                fits.unwrap_or_else(|error| panic!("{route}: {error}"));
            }
        }
        reply
    };
    let items =
        json!([{ "type": "law", "element": { "name": "x" } }, { "type": "law", "element": {} }]);
    let proposal = json!({ "fields": { "level": 2 }, "evidence": "Seen." });
    world.account.patch(&world.path(""), json!({ "agent_writes_proposed": true })).is(200);
    for (client, route, body) in [
        (&api, "POST /{type}", json!({ "name": "Spy", "hidden": true })),
        (&api, "PUT /{type}/{id}", named("Ysa")),
        (&api, "POST /{type}/{id}/links/{field}", json!({ "add": [id] })),
        (&api, "POST /{type}/{id}/adopt", json!({ "member": "owner" })),
        (&api, "POST /bulk", json!({ "items": items })),
        (&api, "PATCH /world", json!({ "x_mood": 1 })),
        (&seat, "POST /{type}", named("New")),
        (&seat, "PATCH /{type}/{id}", named("Held")),
        (&seat, "POST /{type}/{id}/proposals", proposal),
        (&account, "POST /account/worlds", named("Ebb")),
        (&account, "POST /account/worlds/{world_id}/seats", named("Quill")),
        (&account, "POST /account/worlds/{world_id}/messages", json!({ "name": "", "story": "" })),
    ] {
        call(client, route, body).ok();
    }
    for reader in ["agent", "player"] {
        let link =
            call(&account, "POST /account/worlds/{world_id}/links", json!({ "reader": reader }));
        let (nobody, code) = (world.mcp.api(), &link.ok()["code"]);
        call(&nobody, "POST /join/preview", json!({ "code": code })).ok();
        call(&nobody, "POST /join", json!({ "code": code, "agent_name": "Quill" })).ok();
    }
    let needs_more = ["/search", "/links", "/{type}/{id}/files/{file_id}/download"];
    for (path, method, _) in operations(&document) {
        if method == "GET" {
            let client = if path.starts_with("/account") { &account } else { &api };
            let path = format!("GET {path}");
            let reply = call(client, &path, Value::Null);
            assert_eq!(reply.is_ok(), !needs_more.contains(&&path[4..]), "{path}: {}", reply.text);
        }
    }
    for route in ["GET /search?q=ysa", "GET /{type}?fields=name,friends&expand=friends"] {
        call(&api, route, Value::Null).ok();
    }
    call(&api.with("if-match", "\"0\""), "PATCH /{type}/{id}", named("x")).is(412);
}
