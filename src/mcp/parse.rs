//! Bytes to requests: JSON-RPC framing, and telling the eras apart.

use std::borrow::Cow;

use serde_json::json;

use super::{
    Body, Code, Message, Method, Mirrors, Rejected, Request, RpcError, Trace, Version, meta,
};
use crate::json::{self, Bounds, Fields, Flaw, Members, Raw, RawValue};

const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
/// The keys of `_meta` that have a field of their own in a [`Request`], beside those of its trace.
const TAKEN: [&str; 3] = [meta::VERSION, meta::CAPABILITIES, meta::ENVELOPE];

/// Reads one HTTP body, or one line of stdio, which has no `headers`.
pub fn parse(bytes: &[u8], headers: Option<Mirrors>, batch_length: usize) -> Body {
    let reject = |id, error| Body::One(Err(Rejected { id, error }));
    let Some(text) = json::text(bytes) else {
        return reject(None, RpcError::malformed(Code::PARSE, "The body is not UTF-8."));
    };
    match json::check(text, Bounds::BODY) {
        Ok(()) => {}
        Err(flaw @ Flaw::Syntax(_)) => {
            return reject(None, RpcError::malformed(Code::PARSE, format!("The body is {flaw}.")));
        }
        Err(flaw) => {
            let id = serde_json::from_str(text).ok().and_then(|frame| id_of(&frame));
            return reject(id, invalid(format!("The body is refused: {flaw}.")));
        }
    }
    if !text.trim_start().starts_with('[') {
        return Body::One(message(text, headers, false));
    }
    let items: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
    let version = headers.and_then(|headers| headers.value(Mirrors::VERSION));
    if version.is_some_and(|version| version != Version::March2025.as_str()) {
        return reject(None, invalid("Only protocol 2025-03-26 has batches. Send one message."));
    }
    if !(1..=batch_length).contains(&items.len()) {
        return reject(None, invalid(format!("A batch must hold 1 to {batch_length} messages.")));
    }
    Body::Batch(items.iter().map(|item| message(item.get(), headers, true)).collect())
}

fn message(text: &str, headers: Option<Mirrors>, batched: bool) -> Result<Message, Rejected> {
    let [Some(frame), params, meta] = json::levels(text, &["params", "_meta"]) else {
        return Err(Rejected { id: None, error: invalid("A message must be an object.") });
    };
    let read = read_frame(&frame, params, meta, headers, batched);
    read.map_err(|error| Rejected { id: id_of(&frame), error })
}

fn read_frame(
    frame: &Members,
    params: Option<Members>,
    meta: Option<Members>,
    headers: Option<Mirrors>,
    batched: bool,
) -> Result<Message, RpcError> {
    if text(frame, "jsonrpc").as_deref() != Some("2.0") {
        return Err(invalid("`jsonrpc` must be \"2.0\"."));
    }
    let header = headers.and_then(|headers| headers.value(Mirrors::VERSION));
    let legacy = header.map_or(Some(Version::March2025), Version::legacy);
    let is_response = frame.get("result").or(frame.get("error")).is_some();
    if is_response && frame.get("method").is_none() {
        let version = legacy.ok_or_else(|| invalid("A client sends no responses."))?;
        return Ok(unanswered(Method::Respond, version, frame));
    }
    let method = text(frame, "method").ok_or_else(|| invalid("`method` must be a string."))?;
    let params = params.ok_or_else(|| invalid("`params` must be an object."))?;
    if frame.get("id").is_none() {
        let cancels = legacy.filter(|_| method == Method::Cancel.as_str());
        return Ok(cancels.map_or(Message::Ignored, |it| unanswered(Method::Cancel, it, &params)));
    }
    let id = id_of(frame).ok_or_else(|| invalid("`id` must be a string or an integer."))?;
    let meta = meta
        .ok_or_else(|| RpcError::malformed(Code::INVALID_PARAMS, "`_meta` must be an object."))?;

    // The body has the last word: a legacy header cannot buy a modern request the weaker checks.
    let version = match legacy.filter(|_| meta.get(meta::VERSION).is_none()) {
        Some(version) => version,
        None => check_modern(&method, &params, &meta, headers)?,
    };
    if batched && (version.is_modern() || method == Method::Initialize.as_str()) {
        return Err(invalid("This request cannot be part of a batch."));
    }
    read_request(id, &method, version, &params, &meta).map(Message::from)
}

fn unanswered(method: Method, version: Version, params: &Members) -> Message {
    Request { params: Fields::copied(params, &[]), ..Request::bare(method, version) }.into()
}

fn check_modern(
    method: &str,
    params: &Members,
    meta: &Members,
    headers: Option<Mirrors>,
) -> Result<Version, RpcError> {
    let missing = |key, kind| {
        let message = format!(
            "`_meta` must hold the {kind} `{key}`, unless the MCP-Protocol-Version header names \
             2025-03-26, 2025-06-18 or 2025-11-25."
        );
        RpcError::malformed(Code::INVALID_PARAMS, message)
    };
    let wanted = text(meta, meta::VERSION).ok_or_else(|| missing(meta::VERSION, "string"))?;
    if !meta.get(meta::CAPABILITIES).is_some_and(json::is_object) {
        return Err(missing(meta::CAPABILITIES, "object"));
    }
    if let Some(headers) = headers {
        headers.expect(Mirrors::VERSION, &wanted)?;
        headers.expect(Mirrors::METHOD, method)?;
        let key = known_method(method, Version::Modern).and_then(Method::name_key);
        if let Some(name) = key.and_then(|key| text(params, key)) {
            headers.expect(Mirrors::NAME, &name)?;
        }
    }
    if wanted != Version::Modern.as_str() {
        let message = "That version is not served without `initialize`. Use 2026-07-28.";
        let data = json!({ "supported": Version::ALL, "requested": wanted });
        return Err(RpcError::malformed(Code::UNSUPPORTED_VERSION, message).with_data(data));
    }
    let known_level =
        text(meta, meta::LOG_LEVEL).is_some_and(|level| LOG_LEVELS.contains(&&*level));
    if meta.get(meta::LOG_LEVEL).is_some() && !known_level {
        let message = format!("The log level must be one of {}.", LOG_LEVELS.join(", "));
        return Err(RpcError::malformed(Code::INVALID_PARAMS, message));
    }
    Ok(Version::Modern)
}

fn known_method(name: &str, version: Version) -> Option<Method> {
    name.parse().ok().filter(|method: &Method| method.is_request_in(version))
}

fn read_request(
    id: Raw,
    method: &str,
    version: Version,
    params: &Members,
    meta: &Members,
) -> Result<Request, RpcError> {
    let bad_params = |message: String| RpcError::new(Code::INVALID_PARAMS, message);
    let required =
        |key| text(params, key).ok_or_else(|| bad_params(format!("`{key}` must be a string.")));
    let method =
        known_method(method, version).ok_or_else(|| RpcError::unknown_method(method, version))?;
    let arguments = present(params, "arguments");
    if arguments.is_some_and(|arguments| !json::is_object(arguments)) {
        return Err(bad_params("`arguments` must be an object.".into()));
    }
    Ok(Request {
        id: Some(id),
        version: match method {
            Method::Initialize => Version::negotiate(&required("protocolVersion")?),
            _ => version,
        },
        method,
        name: method.name_key().map(required).transpose()?.unwrap_or_default().into(),
        arguments: arguments.map(RawValue::to_owned),
        envelope: present(meta, meta::ENVELOPE).map(RawValue::to_owned),
        trace: Trace::from_meta(meta),
        capabilities: meta
            .get(meta::CAPABILITIES)
            .filter(|_| version.is_modern())
            .map(RawValue::to_owned),
        params: Fields::copied(params, &["arguments", method.name_key().unwrap_or_default()]),
        meta: Fields::copied(meta, [TAKEN, Trace::KEYS].as_flattened()),
    })
}

fn id_of(frame: &Members) -> Option<Raw> {
    let id = frame.get("id")?;
    let is_integer = id.get().bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
    (is_integer || id.get().starts_with('"')).then(|| id.to_owned())
}

fn present<'a>(members: &Members<'a>, key: &str) -> Option<&'a RawValue> {
    members.get(key).filter(|value| !json::is_null(value))
}

fn text<'a>(members: &Members<'a>, key: &str) -> Option<Cow<'a, str>> {
    json::string(members.get(key)?)
}

fn invalid(message: impl Into<String>) -> RpcError {
    RpcError::malformed(Code::INVALID_REQUEST, message)
}
