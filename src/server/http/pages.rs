//! What is served without the gate: readiness, the public key, and two pages of help.

use askama::Template;
use axum::{extract::State, response::Response};
use http::{HeaderValue, StatusCode, header::CONTENT_SECURITY_POLICY, request::Parts};
use serde_json::json;

use super::{Shared, guard, response};
use crate::{
    gate::dialect,
    keyring::PublicKeys,
    mcp::Format,
    refusal::{Kind, Refusal},
};

#[derive(Template)]
#[template(path = "connect.html")]
struct Connect<'a> {
    service: &'a str,
    url: String,
}

#[derive(Template)]
#[template(path = "errors.html")]
struct Errors {
    codes: Vec<(&'static str, StatusCode, &'static str)>,
}

pub async fn ready(State(gateway): State<Shared>) -> Response {
    match gateway.gate.store.epoch().await {
        Ok(_) => response::with_body(StatusCode::OK, Format::Json, r#"{"ready":true}"#),
        Err(error) => response::rest_refusal(&error.into()),
    }
}

pub async fn public_keys(State(gateway): State<Shared>) -> Response {
    let keys = PublicKeys { keys: vec![gateway.gate.ring.public_key().clone()] };
    response::with_body(StatusCode::OK, Format::Json, json!(keys).to_string())
}

pub async fn not_found() -> Response {
    response::rest_refusal(&Kind::NotFound.because("Nothing is at this path. MCP is at /mcp."))
}

pub async fn wrong_method() -> Response {
    let mut response = response::rest_refusal(&Kind::Invalid.because("Not a method of this path."));
    *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
    response
}

pub async fn errors() -> Response {
    html(&Errors { codes: dialect::rest_codes() })
}

pub fn connect(service: &str, parts: &Parts) -> Response {
    html(&Connect { service, url: format!("{}{}", origin(parts), parts.uri.path()) })
}

/// The gateway as this caller reached it. It is only ever shown to that caller.
pub fn origin(parts: &Parts) -> String {
    let is_secure = parts.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    format!("{}://{}", if is_secure { "https" } else { "http" }, guard::host(&parts.headers))
}

fn html(page: &impl Template) -> Response {
    let mut response = match page.render() {
        Ok(html) => response::with_body(StatusCode::OK, Format::Html, html),
        Err(error) => response::rest_refusal(&Refusal::internal(error)),
    };
    let policy = HeaderValue::from_static("default-src 'none'; style-src 'unsafe-inline'");
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
    response
}
