//! What differs between the eras. Everything else in a message passes as it is.

use serde_json::{Map, Value};

use crate::{
    json::{self, Fields, Raw, RawValue, to_raw_value},
    mcp::{Code, Method, Request, Response, RpcError, Version},
    services::upstream::Shelf,
};

pub const UPDATED: &str = "notifications/resources/updated";

/// Whether a notification is about the server, and not about a request.
pub fn is_news(method: &str) -> bool {
    method == UPDATED || method.ends_with("/list_changed")
}

/// A response from a server of era `from`, for the caller of `request`.
pub fn response(response: Response, request: &Request, from: Version) -> Response {
    let mut result = response.map_err(|it| error(it, request, from))?;
    let is_complete = result.get("resultType").is_none_or(|kind| kind.get() == r#""complete""#);
    if !request.version.is_modern() {
        return if from.is_modern() { for_legacy(result, is_complete) } else { Ok(result) };
    }
    if !result.has("resultType") {
        result.set("resultType", "complete");
    }
    let is_cached = matches!(request.method, Method::Discover | Method::ReadResource)
        || Shelf::listed_by(request.method).is_some();
    if is_cached && is_complete {
        // It passed this caller's policy, whatever the upstream thinks of sharing it.
        result.set("cacheScope", "private");
        result.set("ttlMs", result.read::<u64>("ttlMs").unwrap_or(0));
    }
    Ok(result)
}

fn for_legacy(mut result: Fields, is_complete: bool) -> Response {
    if !is_complete {
        let message = "The upstream needs input, or a task, which takes a client of 2026-07-28.";
        return Err(RpcError::new(Code::INTERNAL, message).into());
    }
    result.remove(&["resultType", "ttlMs", "cacheScope"]);
    if result.get("structuredContent").is_some_and(|content| !json::is_object(content)) {
        result.remove(&["structuredContent"]);
    }
    Ok(result)
}

fn error(mut error: Fields, request: &Request, from: Version) -> Fields {
    let is_missing = || {
        request.method == Method::ReadResource
            && error.read::<Fields>("data").is_some_and(|it| it.has("uri"))
    };
    let code = match (error.read("code"), from.is_modern(), request.version.is_modern()) {
        (Some(Code::NO_SUCH_RESOURCE), false, true) => Code::INVALID_PARAMS,
        (Some(Code::URL_ELICITATION), false, true) => Code::INTERNAL,
        (Some(Code::INVALID_PARAMS), true, false) if is_missing() => Code::NO_SUCH_RESOURCE,
        _ => return error,
    };
    error.set("code", code);
    error
}

/// A legacy client takes only an object as a tool's output.
pub fn tool_for_legacy(tool: &mut Fields) {
    let schema = tool.read::<Fields>("outputSchema");
    if schema.is_none_or(|schema| schema.text("type").as_deref() != Some("object")) {
        tool.remove(&["outputSchema"]);
    }
}

/// Of a server's capabilities, those that reach a caller of era `to`.
pub fn capabilities(description: &Fields, from: Version, to: Version) -> Map<String, Value> {
    let mut declared: Map<String, Value> = description.read("capabilities").unwrap_or_default();
    declared.shift_remove("tasks");
    if from.is_modern() != to.is_modern() {
        declared.retain(|name, _| name != "logging" && name != "extensions");
    }
    if from.is_modern() && !to.is_modern() {
        for features in declared.values_mut().filter_map(Value::as_object_mut) {
            features.retain(|name, _| name != "listChanged" && name != "subscribe");
        }
    }
    declared
}

/// Upstreams number their requests alike, so the id that a client sees says whose it is.
pub fn outward_id(member: usize, id: &RawValue) -> Raw {
    to_raw_value(&format!("{member}:{id}")).unwrap_or_default()
}

pub fn inward_id(id: &str) -> Option<(usize, Raw)> {
    let (member, id) = id.split_once(':')?;
    Some((member.parse().ok()?, serde_json::from_str(id).ok()?))
}
