//! What is served without the gate: readiness, the public key, and pages of help.

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_SECURITY_POLICY, LOCATION, X_CONTENT_TYPE_OPTIONS},
    request::Parts,
};
use serde_json::json;

use super::{Shared, guard, listener::OverTls, response};
use crate::{
    gate::dialect,
    mcp::{Accept, Format},
    refusal::{Kind, Refusal},
    services::worlds::API,
};

pub const CONSOLE: &str = "/console";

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

#[derive(Template)]
#[template(path = "join.txt")]
pub struct JoinSteps {
    pub api: String,
}

/// The code is in the fragment, which stays out of servers' logs.
pub fn sign_in_url(site: &str, code: &str) -> String {
    format!("{site}{CONSOLE}/sign-in#{code}")
}

pub async fn ready(State(gateway): State<Shared>) -> Response {
    match gateway.check_readiness().await {
        Ok(()) => response::with_body(StatusCode::OK, Format::Json, r#"{"ready":true}"#),
        Err(refusal) => response::rest_refusal(&refusal),
    }
}

pub async fn public_keys(State(gateway): State<Shared>) -> Response {
    let keys = gateway.gate.ring.public_keys();
    response::with_body(StatusCode::OK, Format::Json, json!(keys).to_string())
}

pub async fn not_found() -> Response {
    response::rest_refusal(&nothing_here())
}

pub fn nothing_here() -> Refusal {
    Kind::NotFound.because(
        "Nothing is at this path. The console is at /console, MCP is at /mcp, and \
         /api/v2/openapi.json lists the routes.",
    )
}

pub async fn wrong_method() -> Response {
    let mut response = response::rest_refusal(&Kind::Invalid.because("Not a method of this path."));
    *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
    response
}

pub async fn errors() -> Response {
    html(&Errors { codes: dialect::rest_codes() })
}

/// The same for every link, since the code is in the fragment, which a browser takes along to the
/// console. An agent is given plain text.
pub async fn join(parts: Parts) -> Response {
    let site = parts.uri.path().trim_end_matches('/').trim_end_matches("/join");
    let steps = JoinSteps { api: format!("{}{site}{API}", origin(&parts)) };
    match Accept::of(&parts.headers).names(Format::Html) {
        true => {
            (StatusCode::SEE_OTHER, [(LOCATION, format!("{site}{CONSOLE}/join"))]).into_response()
        }
        false => ([(X_CONTENT_TYPE_OPTIONS, "nosniff")], steps.to_string()).into_response(),
    }
}

pub fn connect(service: &str, parts: &Parts) -> Response {
    html(&Connect { service, url: format!("{}{}", origin(parts), parts.uri.path()) })
}

/// The gateway as this caller reached it. It is only ever shown to that caller.
pub fn origin(parts: &Parts) -> String {
    let is_secure = parts.extensions.get::<OverTls>().is_some()
        || parts.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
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
