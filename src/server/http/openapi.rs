//! The OpenAPI document, made from the routes and the types of their operations.

use axum::{extract::State, response::Response};
use http::{Method, StatusCode, request::Parts};
use serde_json::{Map, Value, json};

use super::{Shared, arguments::header_for, pages, request, response};
use crate::{
    gate::{
        builtin::{Route, schema},
        dialect::{Dialect, ERRORS_PAGE, RestEnvelope},
    },
    identity::{Need, accounts},
    mcp::Format,
    services::worlds::{API, SCHEMA_VERSION},
};

fn site(parts: &Parts, path: &request::Path) -> String {
    let tenant = request::parameter(&path.0, "tenant").map(|tenant| format!("/t/{tenant}"));
    pages::origin(parts) + &tenant.unwrap_or_default()
}

pub async fn index(path: request::Path, parts: Parts) -> Response {
    let site = site(&parts, &path);
    let index = json!({
        "name": "Loregate",
        "schema_version": SCHEMA_VERSION,
        "api": format!("{site}{API}/"),
        "openapi": format!("{site}{API}/openapi.json"),
        "errors": pages::origin(&parts) + ERRORS_PAGE,
        "mcp": format!("{site}/worlds/mcp"),
    });
    response::with_body(StatusCode::OK, Format::Json, index.to_string())
}

pub async fn document(
    State(gateway): State<Shared>,
    path: request::Path,
    parts: Parts,
) -> Response {
    let mut paths = indexmap::IndexMap::<_, Map<_, _>>::new();
    for endpoint in gateway.built_in() {
        for route in endpoint.routes() {
            let method = route.method.as_str().to_lowercase();
            paths.entry(route.path).or_default().insert(method, operation(endpoint.name(), route));
        }
    }
    let header = |name| json!({ "type": "apiKey", "in": "header", "name": name });
    let error = content(schema::output::<RestEnvelope>(Dialect::OnlyWorlds));
    let document = json!({
        "openapi": "3.1.0",
        "info": { "title": "Loregate worlds", "version": SCHEMA_VERSION },
        "servers": [{ "url": site(&parts, &path) + API }],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "key": header("API-Key"),
                "pin": header("API-Pin"),
                "token": { "type": "http", "scheme": "bearer" },
            },
            "responses": {
                "refusal": { "description": "Branch on `error.code`.", "content": error },
            },
        },
    });
    response::with_body(StatusCode::OK, Format::Json, document.to_string())
}

fn operation(service: &str, route: &Route) -> Value {
    let [mut input, output] = (route.schemas)();
    let required = input.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let (mut parameters, mut members) = (Vec::new(), Map::new());
    let properties = input.get_mut("properties").and_then(Value::as_object_mut).map(std::mem::take);
    for (name, schema) in properties.unwrap_or_default() {
        let header = header_for(&name);
        let (place, schema) = match header {
            Some(_) => ("header", json!({ "type": "string" })),
            None if route.path.contains(&format!("{{{name}}}")) => ("path", schema),
            None if route.method == Method::GET
                || (name == "world" && service != accounts::SERVICE) =>
            {
                ("query", schema)
            }
            None => {
                members.insert(name, schema);
                continue;
            }
        };
        let is_required = required.contains(&json!(name));
        let name = header.unwrap_or(&name);
        parameters
            .push(json!({ "name": name, "in": place, "required": is_required, "schema": schema }));
    }
    let success = match route.success {
        StatusCode::NO_CONTENT => json!({ "description": "Done." }),
        _ => json!({ "description": "Done.", "content": content(output) }),
    };
    let mut operation = Map::from_iter([
        ("operationId".into(), json!(format!("{service}_{}", route.operation))),
        ("tags".into(), json!([service])),
        ("description".into(), json!(route.description)),
        ("security".into(), security(service, route.need)),
        ("parameters".into(), json!(parameters)),
        ("responses".into(), responses(route, success)),
    ]);
    operation.extend(
        body(route, members, required)
            .map(|it| ("requestBody".into(), json!({ "content": content(it) }))),
    );
    operation.into()
}

fn body(route: &Route, mut members: Map<String, Value>, mut required: Vec<Value>) -> Option<Value> {
    required.retain(|name| name.as_str().is_some_and(|name| members.contains_key(name)));
    match route.body {
        Some(name) => members.remove(name),
        None => (!members.is_empty()).then(|| {
            json!({
                "type": "object", "properties": members, "required": required,
                "additionalProperties": false,
            })
        }),
    }
}

/// A write can also be a create, or be held for a keeper, with the same schema.
fn responses(route: &Route, success: Value) -> Value {
    let refusal = json!({ "$ref": "#/components/responses/refusal" });
    match route.method {
        Method::GET => json!({ "200": success, "default": refusal }),
        _ => json!({ route.success.as_str(): success, "2XX": success, "default": refusal }),
    }
}

fn security(service: &str, need: Need) -> Value {
    let (key, with_pin, token) =
        (json!({ "key": [] }), json!({ "key": [], "pin": [] }), json!({ "token": [] }));
    match need {
        _ if service == accounts::SERVICE => json!([token]),
        Need::Nothing | Need::Optional => json!([]),
        Need::Visit => json!([key, token, {}]),
        Need::SignIn => json!([token]),
        Need::Belong => json!([key, token]),
        Need::Read | Need::Confirm => json!([key]),
        Need::Propose => json!([key, with_pin]),
        Need::Write => json!([with_pin]),
    }
}

fn content(schema: Value) -> Value {
    json!({ Format::Json.media_type(): { "schema": schema } })
}
