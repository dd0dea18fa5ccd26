//! Bearer JWTs, and what OAuth clients are told.

use crate::support::*;

fn with_issuer(more: &str) -> (Mock, Issuer, Gateway) {
    let (mock, issuer) = (Mock::new(Era::Modern), Issuer::new());
    let home =
        Home::with_config(&[&mock.config("notes"), &mock.config("other"), ISSUER, more].concat());
    home.write("jwks.json", issuer.key_set());
    home.write("policies/default/notes.toml", NOTES_POLICY);
    home.write("policies/default/other.toml", NOTES_POLICY);
    (mock, issuer, Gateway::on(home))
}

fn search(gateway: &Gateway, token: &str) -> Reply {
    gateway.client("/notes/mcp").bearer(token).call("search", json!({}))
}

#[test]
fn claims_and_scopes_become_a_principal_its_roles_and_its_host() {
    let (_mock, issuer, gateway) = with_issuer("");
    let client = |changes| gateway.client("/notes/mcp").bearer(&issuer.token(changes));
    assert_eq!(client(json!({})).listed("tools"), ["search", "get_note"]);
    let acting =
        client(json!({ "sub": "user:dm", "scope": "openid notes:write", "act": { "sub": "web" } }));
    acting.call("archive", json!({ "count": 1 })).ok();
    let record = gateway.record(|record| record["operation"] == "archive");
    assert_eq!(
        json!([record["credential"], record["requester"], record["host"], record["roles"]]),
        json!(["jwt", "corp:user:dm", "corp:web", ["editor", "reader"]])
    );

    // The list cannot give back what the user's consent left out.
    let roleless = client(json!({ "realm": null, "scope": "admin" }));
    gateway.home.run("role set notes corp:ada reader");
    roleless.call("search", json!({})).refused("yours is none");
    let config = std::fs::read_to_string(gateway.home.path().join("loregate.toml")).unwrap();
    gateway.home.write("loregate.toml", config.replace("scopes =", "# scopes ="));
    gateway.logged("loregate.toml is in force", 1);
    roleless.call("search", json!({})).ok();
}

#[test]
fn every_way_a_token_can_be_wrong_is_refused() {
    let (mock, issuer, gateway) = with_issuer("");
    let good = issuer.token(json!({}));
    search(&gateway, &good).ok();
    let parts = Vec::from_iter(good.split('.'));
    let raised = issuer.token(json!({ "realm": { "roles": "admin" } }));
    let with_header = |header| format!("{}.{}.{}", encoded(&header), parts[1], parts[2]);
    for (token, why) in [
        (issuer.token(json!({ "exp": seconds_from_now(-1) })), "expired"),
        (issuer.token(json!({ "exp": seconds_from_now(-999) })), "expired"),
        (issuer.token(json!({ "exp": null })), "`exp` is missing"),
        (issuer.token(json!({ "nbf": seconds_from_now(999) })), "not valid yet"),
        (issuer.token(json!({ "aud": null })), "`aud` is missing"),
        (issuer.token(json!({ "aud": "https://gw.example/other" })), "`aud` must hold"),
        (issuer.token(json!({ "iss": "https://id.example/" })), "`iss` is not trusted"),
        (issuer.token(json!({ "sub": "" })), "`sub` names nobody"),
        (issuer.token(json!({ "act": "web" })), "`act` names nobody"),
        (Issuer::new().token(json!({})), "signature"),
        (format!("{}.{}", raised.rsplit_once('.').unwrap().0, parts[2]), "signature"),
        (with_header(json!({ "alg": "none" })), "algorithm"),
        (with_header(json!({ "alg": "HS256" })), "algorithm"),
        (with_header(json!({ "alg": "RS256" })), "signature"),
        ("a.b.c".into(), "malformed"),
    ] {
        let reply = search(&gateway, &token);
        assert_eq!(reply.refused(why).status, 401);
        assert!(reply.header("www-authenticate").contains(r#"error="invalid_token""#));
    }
    // That it has been verified for one service and tenant counts for nothing with another.
    gateway.home.run("tenant create acme");
    for path in ["/other/mcp", "/t/acme/notes/mcp", "/dnd/mcp"] {
        assert!(
            !gateway.client(path).bearer(&good).call("campaign_query", json!({})).is_ok(),
            "{path}"
        );
    }
    assert_eq!(mock.seen("tools/call").len(), 1);

    let brief = issuer.token(json!({ "exp": seconds_from_now(3) }));
    search(&gateway, &brief);
    eventually("a remembered token expires", || {
        (search(&gateway, &brief).status == 401).then_some(())
    });
}

#[test]
fn keys_rotate_without_a_restart() {
    let (_mock, old, gateway) = with_issuer("");
    let (new, token) = (Issuer::new(), old.token(json!({})));
    search(&gateway, &token).ok();
    gateway.home.write("jwks.json", "half written");
    eventually("it is read again", || {
        search(&gateway, &token)
            .ok()
            .is_object()
            .then(|| gateway.server.log().find("keys cannot be read"))?
    });
    gateway.home.write("jwks.json", new.key_set());
    eventually("the new key works", || {
        search(&gateway, &new.token(json!({}))).is_ok().then_some(())
    });
    search(&gateway, &token).refused("signature");
}

#[test]
fn metadata_and_challenges_appear_only_where_an_issuer_serves() {
    let (_mock, issuer, gateway) = with_issuer("services = ['notes', 'dnd']");
    let (base, metadata) = (&gateway.server.base, "/.well-known/oauth-protected-resource");
    let found = gateway.client(metadata).get("/notes/mcp").json;
    assert_eq!(
        json!([found["resource"], found["authorization_servers"], found["scopes_supported"]]),
        json!([format!("{base}/notes/mcp"), ["https://id.example"], ["notes:write"]])
    );
    for path in ["", "/mcp", "/other/mcp", "/t/ghost/notes/mcp"] {
        assert_eq!(gateway.client(metadata).get(path).status, 404, "{path}");
    }
    let (client, place) = (
        gateway.client("/notes/mcp"),
        format!(r#"resource_metadata="{base}{metadata}/notes/mcp""#),
    );
    let challenge = |reply: Reply| (reply.status, reply.header("www-authenticate").to_owned());
    assert_eq!(
        challenge(client.request("server/discover", json!({}))),
        (401, format!("Bearer {place}"))
    );
    assert_eq!(challenge(client.key("lg_wrong").call("search", json!({}))), (401, String::new()));
    assert_eq!(challenge(client.at("/other/mcp").call("search", json!({}))), (401, String::new()));
    let reader = client.bearer(&issuer.token(json!({})));
    let step_up = format!(r#"Bearer error="insufficient_scope", scope="notes:write", {place}"#);
    assert_eq!(challenge(reader.call("archive", json!({ "count": 1 }))), (403, step_up));
    assert_eq!(challenge(reader.call("purge", json!({}))), (200, String::new()));

    let dnd = gateway
        .client("/dnd/mcp")
        .bearer(&issuer.token(json!({ "aud": "https://gw.example/dnd" })));
    dnd.call("campaign_create", json!({ "name": "A", "idempotency_key": "k" })).ok();
    gateway.record(|record| {
        record["operation"] == "campaign_create" && record["requester"] == "corp:ada"
    });
    // A Host may send a bearer of its own beside its envelopes.
    Table::through(gateway.host(), dnd.bearer("a.b.c"));
}
