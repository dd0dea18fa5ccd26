//! The REST API, and what holds for all of its routes.

mod bulk;
mod lists;
mod openapi;
mod roles;
mod writes;

use crate::support::*;

/// A well-formed id that nothing has.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn named(name: &str) -> Value {
    json!({ "name": name })
}

#[track_caller]
pub fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

/// Checks only the members that `expected` has.
#[track_caller]
pub fn assert_has(object: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(object.get(key), Some(value), "`{key}` of {object}");
    }
}

impl Client {
    /// The id and the path of a new element.
    #[track_caller]
    pub fn make(&self, of: &str, element: Value) -> (String, String) {
        let id = text(&self.post(&format!("/{of}"), element).is(201)["id"]);
        (id.clone(), format!("/{of}/{id}"))
    }

    /// One text field of each row of a list.
    #[track_caller]
    pub fn column(&self, path: &str, field: &str) -> Vec<String> {
        each(&self.get(path).is(200)["data"], field)
    }
}

impl Reply {
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json.clone()
    }

    /// The refusal has this status and code, in a whole envelope.
    #[track_caller]
    pub fn fails_as(&self, status: u16, code: &str) -> &Self {
        assert_eq!(self.error(), (status, json!(code)), "{}", self.text);
        let error = &self.json["error"];
        let kind = match status {
            401 => "authentication_error",
            403 => "permission_error",
            404 | 410 => "not_found",
            413 => "api_error",
            _ if code.starts_with("idempotency") => "idempotency_error",
            _ => "invalid_request",
        };
        assert_eq!(keys(error), ["type", "code", "message", "param", "doc_url"]);
        assert_eq!(error["type"], kind);
        assert!(text(&error["doc_url"]).ends_with(&format!("#{code}")));
        self
    }

    #[track_caller]
    pub fn blames(&self, param: &str) -> &Self {
        assert_eq!(self.json["error"]["param"], param, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn is_invalid(&self, param: &str) {
        self.fails_as(422, "invalid_request").blames(param);
    }

    #[track_caller]
    pub fn is_missing(&self) {
        self.fails_as(404, "not_found");
    }
}

#[test]
fn refusals_come_in_the_envelope() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, nobody) = (world.owner.api(), world.mcp.api());
    for stranger in [&nobody, &nobody.key("ow_w_nothing")] {
        let reply = stranger.get("/character");
        reply.fails_as(401, "invalid_credentials").refused("No valid API-Key.");
        assert_eq!(reply.json["error"]["param"], Value::Null);
    }
    for pin in ["", "1111"] {
        let reply = api.pin(pin).post("/law", named("Toll"));
        reply.fails_as(401, "invalid_credentials").blames("API-Pin");
    }
    let reader = world.mint(json!({ "scope": "read" })).1.api();
    reader.post("/law", named("Toll")).fails_as(403, "permission_error");
    world.account.key(&world.key).at("/api/v2/law").get("").fails_as(400, "one_credential");
    for path in ["/api/v2/dragon", "/api/v2/law/1/2/3/4/5", "/api/v3"] {
        api.at(path).get("").is_missing();
    }
    api.put("/law", named("Toll")).fails_as(405, "invalid_request");
    for body in ["{", "[]", r#"{"name":"a","name":"b"}"#] {
        api.send("POST", "/law", body).fails_as(422, "invalid_request");
    }
    let long = |bytes: usize| format!(r#"{{"name":"x"{}}}"#, " ".repeat(bytes - 12));
    api.send("POST", "/law", long(2_621_440)).is(201);
    for bytes in [2_621_441, 20_000_000] {
        // A client reads the refusal only once it has sent everything.
        api.with("connection", "close")
            .send("POST", "/law", long(bytes))
            .fails_as(413, "payload_too_large");
    }
    nobody.get("/me?as=public").is_invalid("as");
}

#[test]
fn a_missing_field_is_named_as_the_param() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let api = world.owner.api();
    let proposals = api.make("law", named("Toll")).1 + "/proposals";
    api.post("/bulk", json!({})).is_invalid("items");
    api.post(&proposals, json!({ "fields": named("Fee") })).is_invalid("evidence");
    world.account.post(&world.path("/links"), json!({})).is_invalid("reader");
    let slots = api.post("/bulk", json!({ "items": [{ "type": "law" }] })).is(200);
    assert_eq!(slots["items"][0]["error"]["param"], "element");
}

#[test]
fn routes_answer_with_or_without_a_slash_and_under_a_tenant() {
    let gateway = Gateway::new();
    gateway.home.run("tenant create acme");
    let world = World::in_tenant(&gateway, "acme");
    let api = world.owner.api();
    let isa = format!("/character/{}", text(&api.post("/character/", named("Isa")).is(201)["id"]));
    for path in ["/world", "/me", "/members", "/character", &isa, "/changes"] {
        let [bare, slashed] = ["", "/"].map(|end| api.get(&format!("{path}{end}")));
        assert_eq!(bare.is(200), slashed.is(200));
        assert_eq!(bare.header("x-ow-schema-version"), "00.34.01");
        assert_eq!(bare.header("ratelimit-limit"), "600");
    }
    api.at("/api/v2/world").get("").fails_as(401, "invalid_credentials");
    for path in ["/t/acme/api", "/t/acme/api/", "/t/acme/api/v2/"] {
        assert_eq!(gateway.client(path).get("").is(200)["api"], format!("{}/", api.url));
    }
    world.mcp.api().get("/health/").is(200);
    assert_eq!(api.get("/dragon").header("x-ow-schema-version"), "00.34.01");
}

#[test]
fn any_origin_may_call_and_none_with_cookies() {
    let gateway = Gateway::new();
    for origin in ["https://atlas.example", "null"] {
        let page = gateway.client("/api/v2").with("origin", origin);
        let asking = page.with("access-control-request-method", "PATCH");
        let asking = asking.with("access-control-request-headers", "api-key,if-match");
        let preflight = asking.send("OPTIONS", &format!("/law/{}/", new_id()), "");
        assert!(preflight.is_ok());
        assert_eq!(preflight.header("access-control-allow-headers"), "api-key,if-match");
        assert_eq!(preflight.header("access-control-allow-methods"), "PATCH");
        assert_eq!(preflight.header("access-control-max-age"), "86400");
        let refusal = page.get("/law");
        for name in ["retry-after", "idempotent-replay", "etag", "x-ow-schema", "ratelimit-reset"] {
            assert!(refusal.header("access-control-expose-headers").contains(name), "{name}");
        }
        for reply in [preflight, refusal] {
            assert_eq!(reply.header("access-control-allow-origin"), origin);
            assert_eq!(reply.header("access-control-allow-credentials"), "");
        }
    }
}

#[test]
fn one_rule_holds_for_tools_routes_and_resources() {
    let policy = r#"
        [[allow]]
        [[deny]]
        tools = ["list_elements", "get_element", "create_element"]
        when = "args.type == 'law'"
        because = "The laws are sealed."
    "#;
    let gateway = Gateway::with("", &[("worlds", policy)]);
    let mcp = World::new(&gateway).owner;
    let (api, id) = (mcp.api(), new_id());
    for (of, id) in [("law", &id), ("object", &new_id())] {
        api.put(&format!("/{of}/{id}"), named("Toll")).is(201);
        let uri = format!("onlyworlds://element/{of}/{id}");
        for reply in [
            mcp.call("list_elements", json!({ "type": of })),
            mcp.read(of, id),
            mcp.try_create(of, named("Fine")),
            mcp.request("resources/read", json!({ "uri": uri })),
            api.get(&format!("/{of}")),
            api.get(&format!("/{of}/{id}")),
            api.post(&format!("/{of}"), named("Fine")),
        ] {
            assert_eq!(reply.is_ok(), of == "object", "{}", reply.text);
            assert_eq!(reply.text.contains("The laws are sealed."), of == "law", "{}", reply.text);
        }
    }
    api.get("/law").fails_as(403, "permission_error");
}

#[test]
fn the_world_has_its_own_fields_and_a_tag_for_each_view() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, writer) = (world.owner.api(), world.seat("contributor").mcp.api());
    let settings = json!({
        "name": "Ebb", "description": "Salt.", "length_unit": "ell", "time_range_min": -5,
        "time_format_names": ["Tide"], "time_format_equivalents": [2], "x_mood": { "a": [1] },
    });
    assert_has(&api.patch("/world", settings.clone()).is(200), settings);
    let body = api.patch("/world", json!({ "source": { "tool": "atlas" } })).is(200);
    assert_eq!(body["origin"], json!({ "source": { "tool": "atlas" }, "producer": null }));
    let order = "id name description image_url time_format_names time_format_equivalents \
        time_basic_unit time_range_min time_range_max time_range_current length_unit mass_unit \
        distance_unit public_read agent_narrator_rule agent_writes_proposed owner_character slug \
        public_page origin created_at updated_at x_mood counts";
    assert_eq!(keys(&body).join(" "), order);
    for (key, value) in [
        ("public_read", json!(true)),
        ("agent_writes_proposed", json!(true)),
        ("slug", json!("ebb")),
        ("origin", json!({})),
        ("counts", json!({})),
        ("name", json!(" ")),
        ("mass_unit", json!("x".repeat(65))),
        ("time_range_max", json!("soon")),
        ("time_format_equivalents", json!(["two"])),
        ("owner_character", json!(new_id())),
    ] {
        api.patch("/world", json!({ "description": "Lost", key: value })).is_invalid(key);
    }
    api.patch("/world", json!({ "x_big": "x".repeat(65_536) })).is_invalid("extensions");

    let first = api.get("/world");
    assert_eq!(first.json, body);
    let asking = api.with("if-none-match", first.header("etag"));
    let unchanged = asking.get("/world");
    assert_eq!((unchanged.status, &*unchanged.text), (304, ""));
    api.make("law", json!({ "name": "Plot", "hidden": true }));
    let (second, theirs) = (asking.get("/world"), writer.get("/world"));
    assert_eq!(second.is(200)["updated_at"], body["updated_at"]);
    assert_eq!(second.json["counts"], json!({ "total": 2, "types": { "character": 1, "law": 1 } }));
    assert_eq!(theirs.json["counts"], json!({ "total": 1, "types": { "character": 1 } }));
    assert_ne!(second.header("etag"), theirs.header("etag"));
    assert_eq!(api.patch("/world", json!({ "x_mood": null })).is(200).get("x_mood"), None);
}
