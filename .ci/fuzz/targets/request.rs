//! An input is a body, after any header lines and an empty line.

#![no_main]

use http::{HeaderMap, HeaderName, HeaderValue};
use loregate::{
    json::{self, Bounds, Raw},
    mcp::{self, Body, Message, Method, Mirrors, Rejected, Reply, Request, Version, meta},
};
use serde_json::Value;

const BATCH_LENGTH: usize = 4;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (headers, body) = split(input);
    let sent = strictly_read(body);
    for mirrors in [None, Some(Mirrors(&headers))] {
        match (mcp::parse(body, mirrors, BATCH_LENGTH), &sent) {
            (Body::One(Err(rejected)), _) => check_rejection(&rejected),
            (_, None) => panic!("a body that is not plain JSON was accepted"),
            (Body::One(Ok(message)), Some(sent)) => {
                check_message(&message, sent, mirrors);
                if mirrors.is_none() {
                    check_true_mirrors_pass(&message, body);
                }
            }
            (Body::Batch(messages), Some(sent)) => check_batch(&messages, sent, mirrors),
        }
    }
});

fn split(input: &[u8]) -> (HeaderMap, &[u8]) {
    let Some(end) = input.windows(2).position(|pair| pair == b"\n\n") else {
        return (HeaderMap::new(), input);
    };
    let header = |line: &[u8]| {
        let colon = line.iter().position(|byte| *byte == b':')?;
        let name = HeaderName::from_bytes(&line[..colon]).ok()?;
        Some((name, HeaderValue::from_bytes(&line[colon + 1..]).ok()?))
    };
    (input[..end].split(|byte| *byte == b'\n').filter_map(header).collect(), &input[end + 2..])
}

/// The body's value, if `json::check` passes it. That verdict is checked against serde_json.
fn strictly_read(body: &[u8]) -> Option<Value> {
    let text = json::text(body)?;
    // serde_json keeps one of two equal keys, which leaves fewer members than there were colons.
    let value = serde_json::from_str(text)
        .ok()
        .filter(|value| members(value) == colons(text) && depth(value) <= Bounds::BODY.depth);
    if let Err(flaw) = json::check(text, Bounds::BODY) {
        assert!(value.is_none() || flaw.to_string().ends_with("is reserved"), "{flaw}");
        return None;
    }
    let value = value.expect("malformed, too deep, or with a duplicate key");
    assert_eq!(value, serde_json::from_str::<Value>(&json::compact(text)).unwrap());
    Some(value)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    members.chain(value.as_array().into_iter().flatten())
}

fn members(value: &Value) -> usize {
    value.as_object().map_or(0, |it| it.len()) + children(value).map(members).sum::<usize>()
}

fn depth(value: &Value) -> usize {
    usize::from(value.is_object() || value.is_array())
        + children(value).map(depth).max().unwrap_or(0)
}

fn colons(text: &str) -> usize {
    let unescaped = text.replace(r"\\", "").replace(r#"\""#, "");
    unescaped.split('"').step_by(2).map(|outside| outside.matches(':').count()).sum()
}

fn check_rejection(rejected: &Rejected) {
    let reply = Reply::error(rejected.id.as_deref(), &rejected.error);
    serde_json::from_slice::<Raw>(&reply.json).expect("the error is not JSON");
}

fn check_batch(messages: &[Result<Message, Rejected>], sent: &Value, mirrors: Option<Mirrors>) {
    let sent = sent.as_array().unwrap();
    assert!(messages.len() == sent.len() && (1..=BATCH_LENGTH).contains(&sent.len()));
    for (message, sent) in messages.iter().zip(sent) {
        match message {
            Ok(message) => check_message(message, sent, mirrors),
            Err(rejected) => check_rejection(rejected),
        }
        if let Ok(Message::Request(request)) = message {
            assert!(request.version == Version::March2025 && request.method != Method::Initialize);
        }
    }
}

/// What the gate will judge is what any other reader finds in the body.
fn check_message(message: &Message, sent: &Value, mirrors: Option<Mirrors>) {
    assert_eq!(sent["jsonrpc"], "2.0");
    let Message::Request(request) = message else {
        return assert!(sent.get("id").is_none(), "a request was ignored");
    };
    if request.id.is_none() {
        return assert!(matches!(request.method, Method::Respond | Method::Cancel));
    }
    let read = |raw: &Option<Raw>| {
        raw.as_ref().map_or(Value::Null, |raw| serde_json::from_str(raw.get()).unwrap())
    };
    let params = &sent["params"];
    assert_eq!(sent["id"], read(&request.id));
    assert_eq!(sent["method"], request.method.as_str());
    assert_eq!(params["arguments"], read(&request.arguments));
    assert_eq!(params["_meta"][meta::ENVELOPE], read(&request.envelope));
    assert!(request.meta.get(meta::ENVELOPE).is_none(), "the envelope would be passed on");
    assert!(request.method.name_key().is_none_or(|key| params[key] == *request.name));
    assert_eq!(request.version.is_modern(), params["_meta"].get(meta::VERSION).is_some());
    for (name, value) in mirrored(request) {
        assert!(mirrors.is_none_or(|it| it.decoded(name).flatten().as_deref() == Some(value)));
    }
}

fn check_true_mirrors_pass(message: &Message, body: &[u8]) {
    let Message::Request(request) = message else { return };
    let header = |(name, value)| {
        (HeaderName::from_static(name), HeaderValue::from_str(&Mirrors::encode(value)).unwrap())
    };
    let headers = mirrored(request).into_iter().map(header).collect();
    let again = mcp::parse(body, Some(Mirrors(&headers)), BATCH_LENGTH);
    assert!(again.request().is_some(), "headers that match the body were refused");
}

/// The headers that a request must come with.
fn mirrored(request: &Request) -> Vec<(&'static str, &str)> {
    let name = request.method.name_key().map(|_| (Mirrors::NAME, &*request.name));
    let others =
        [(Mirrors::VERSION, request.version.as_str()), (Mirrors::METHOD, request.method.as_str())];
    others.into_iter().chain(name).filter(|_| request.version.is_modern()).collect()
}
