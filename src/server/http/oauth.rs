//! What tells an OAuth client where to get a token (RFC 9728), for endpoints that have an issuer.

use std::collections::BTreeSet;

use axum::{extract::State, response::Response};
use http::{HeaderName, HeaderValue, StatusCode, header::WWW_AUTHENTICATE, request::Parts};
use serde_json::json;

use super::{Place, Shared, pages, response};
use crate::{gate::Challenge, mcp::Format};

/// It goes before the endpoint's own path.
pub const METADATA: &str = "/.well-known/oauth-protected-resource";

pub async fn metadata(State(gateway): State<Shared>, parts: Parts) -> Response {
    let own_path =
        parts.uri.path().strip_prefix(METADATA).unwrap_or_default().trim_end_matches('/');
    let Some(Ok((tenant, endpoint))) = Place::of(&gateway, own_path).map(|it| it.find(&gateway))
    else {
        return pages::not_found().await;
    };
    let issuers = gateway.gate.issuers();
    let issuers =
        Vec::from_iter(issuers.serving(&tenant, &endpoint.profile.audience).map(|it| &it.settings));
    if issuers.is_empty() {
        return pages::not_found().await;
    }
    let metadata = json!({
        "resource": format!("{}{own_path}", pages::origin(&parts)),
        "authorization_servers": Vec::from_iter(issuers.iter().map(|it| &it.issuer)),
        "scopes_supported": BTreeSet::from_iter(issuers.iter().flat_map(|it| it.scopes.keys())),
        "bearer_methods_supported": ["header"],
    });
    response::with_body(StatusCode::OK, Format::Json, metadata.to_string())
}

pub fn challenge(challenge: &Challenge, parts: &Parts) -> Option<(HeaderName, HeaderValue)> {
    let path = parts.uri.path().trim_end_matches('/').replace('"', "%22").replace('\\', "%5C");
    let header = challenge.header(&format!("{}{METADATA}{path}", pages::origin(parts)));
    Some((WWW_AUTHENTICATE, header.parse().ok()?))
}
