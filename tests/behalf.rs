//! What an upstream is given in place of the caller's credential.

use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use crate::support::*;

fn guarding(upstream: &str, secret: &str) -> Gateway {
    let home = Home::with_config(upstream);
    home.write("secret", format!("\u{feff}{secret}\r\n"));
    home.write("policies/default/notes.toml", "[[allow]]");
    let gateway = Gateway::on(home);
    gateway.home.run("host set web --service notes");
    gateway
}

#[test]
fn none_of_a_callers_headers_goes_upstream_but_its_trace() {
    let mock = Mock::new(Era::Modern);
    let gateway = guarding(&mock.config("notes"), "");
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let client = gateway.acting("notes", "any").bearer("mine").pin("1234").with("cookie", "a=b");
    client
        .with("x-forwarded-for", "10.0.0.1")
        .with("traceparent", trace)
        .call("search", json!({}))
        .ok();
    let sent = mock.last("tools/call");
    let mut names = Vec::from_iter(sent.headers.keys().map(|name| name.as_str()));
    names.sort();
    let own = "accept content-length content-type host mcp-method mcp-name mcp-protocol-version traceparent";
    assert_eq!(names.join(" "), own);
    assert_eq!(sent.json["params"]["_meta"]["traceparent"], trace);
}

#[test]
fn a_static_secret_goes_in_its_header_and_can_be_replaced() {
    let mock = Mock::new(Era::Legacy);
    let config = |more| {
        format!(
            "{}credential = {{ type = 'secret', secret_file = 'secret'{more} }}",
            mock.config("notes")
        )
    };
    let gateway = guarding(&config(""), "s3cret");
    let client = gateway.acting("notes", "any").bearer("mine");
    client.session(json!({})).call("search", json!({})).ok();
    assert!(mock.all_seen().iter().all(|seen| seen.header("authorization") == "Bearer s3cret"));

    gateway.home.write("secret", "n3w");
    gateway.home.write("loregate.toml", config(", header = 'X-Api-Key'"));
    gateway.logged("loregate.toml is in force", 1);
    client.call("search", json!({})).ok();
    let sent = mock.last("tools/call");
    assert_eq!((sent.header("x-api-key"), sent.header("authorization")), ("n3w", ""));
    assert!(!gateway.server.log().contains("s3cret"));
}

#[test]
fn a_minted_token_names_the_requester_and_host_and_checks_against_our_keys() {
    let mock = Mock::new(Era::Modern);
    let gateway = guarding(
        &(mock.config("notes") + "credential = { type = 'jwt', audience = 'urn:notes' }"),
        "",
    );
    let published = gateway.client("/.well-known/jwks.json").get("").json;
    let key = DecodingKey::from_jwk(&serde_json::from_value(published["keys"][0].clone()).unwrap())
        .unwrap();
    let mut validation = Validation::new(Algorithm::EdDSA);
    validation.set_audience(&["urn:notes"]);
    validation.set_issuer(&["loregate"]);
    let claims = || {
        let header = mock.last("tools/call").header("authorization").to_owned();
        let claims = jsonwebtoken::decode::<Value>(&header["Bearer ".len()..], &key, &validation)
            .unwrap()
            .claims;
        assert!(claims["exp"].as_i64() <= Some(seconds_from_now(120)));
        json!([claims["sub"], claims["act"], claims["tenant"], claims["roles"]])
    };
    for role in ["reader", "editor"] {
        gateway.acting("notes", role).call("search", json!({})).ok();
        assert_eq!(claims(), json!([format!("user:{role}"), null, "default", [role]]));
    }
    let target = json!({ "target_service": "notes", "authorized_audience": "notes" });
    gateway
        .client("/notes/mcp")
        .delegate("search", json!({}), &gateway.host().v2("user:ada", "", "search", target))
        .ok();
    assert_eq!(claims(), json!(["user:ada", { "sub": "web" }, "default", []]));
}

const RESIGNED: &str =
    "credential = { type = 'envelope', service = 'sagasmith-dnd-mcp', secret_file = 'secret' }";

#[test]
fn an_envelope_is_signed_afresh_narrowed_and_with_the_upstreams_own_secret() {
    let (mock, far) = (Mock::new(Era::Legacy), Host { secret: unique() });
    let schema =
        json!({ "type": "object", "properties": { "principal_id": {}, "by_principal_id": {} } });
    mock.offer([json!({ "name": "grant", "inputSchema": schema })]);
    let gateway = guarding(&(mock.config("notes") + RESIGNED), &far.secret);
    let (client, near) = (gateway.client("/notes/mcp").speaking(LEGACY), gateway.host());
    let passed_on = |sent: &Value| {
        client
            .delegate(
                "grant",
                json!({ "principal_id": "user:b", "by_principal_id": "user:dm" }),
                sent,
            )
            .ok();
        let params = mock.last("tools/call").json["params"].clone();
        assert_eq!(
            params["arguments"],
            json!({ "principal_id": "user:b", "by_principal_id": "user:ada" })
        );
        let (got, mut unsigned) = (
            &params["_meta"]["sagasmith_auth_context"],
            params["_meta"]["sagasmith_auth_context"].clone(),
        );
        unsigned.as_object_mut().unwrap().remove("signature");
        assert_eq!(far.sign(unsigned), *got);
        let differs = |(key, value): (&String, &Value)| {
            (got[key] != *value && key != "issued_at").then(|| key.clone())
        };
        (Vec::from_iter(sent.as_object().unwrap().iter().filter_map(differs)), got.clone())
    };
    let turn = json!({ "allowed_operations": ["grant", "purge"], "expires_at": time(60) });
    let (changed, got) = passed_on(&near.v2("user:ada", "c-1", "grant", turn));
    assert_eq!(
        (changed.join(" "), &got["allowed_operations"]),
        ("allowed_operations nonce signature".into(), &json!(["grant"]))
    );
    let (changed, _) = passed_on(&near.v1("user:ada", "c-1", json!({ "authorization_epoch": 7 })));
    assert_eq!(changed, ["nonce", "signature"]);
    client.delegate("grant", json!({}), &far.v1("user:ada", "c-1", json!({}))).refused("signature");
}

#[test]
fn a_whole_table_plays_through_to_another_sagasmith_server() {
    let far = Gateway::new();
    let config =
        format!("[[upstream]]\nname = 'notes'\nurl = '{}/dnd/mcp'\n{RESIGNED}", far.server.base);
    let near = guarding(&config, &far.host().secret);
    let table = Table::through(near.host(), near.client("/notes/mcp"));
    assert_eq!(table.roll(PLAYER, "2d6+3").data()["total"], 6);
    table.read("user:stranger").refused("not a member");
    // A caller with only a key gets an envelope of the gateway's own.
    let player = near.client("/notes/mcp").key(&near.service_key("notes", PLAYER));
    player.call("dnd_dice_roll", table.dice("1d6")).ok();
    far.record(|record| {
        record["requester"] == PLAYER && record["delegation"]["issuer"] == "loregate"
    });
}
