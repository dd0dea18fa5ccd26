//! From the parts of a REST request to the arguments of its operation.

use axum::extract::RawPathParams;
use http::{Method, request::Parts};

use super::{pages, request};
use crate::{
    gate::builtin::Route,
    json::{self, Bounds, Fields, Raw, to_raw_value},
    refusal::{Kind, Refusal},
    services::worlds::{STRICT, Type},
};

/// The arguments that REST takes as headers.
const HEADERS: [(&str, &str); 2] =
    [("idempotency_key", "Idempotency-Key"), ("if_match", "If-Match")];

pub fn header_for(argument: &str) -> Option<&'static str> {
    HEADERS.iter().find(|(name, _)| *name == argument).map(|(_, header)| *header)
}

/// The body, and over it the query, the headers and the path.
pub fn gather(
    route: &Route,
    parts: &Parts,
    path: &RawPathParams,
    body: &[u8],
) -> Result<Raw, Refusal> {
    if request::parameter(path, "type").is_some_and(|slug| slug.parse::<Type>().is_err()) {
        return Err(pages::nothing_here());
    }
    let takes = |name: &str| route.arguments.iter().any(|own| own == name);
    let is_read = route.method == Method::GET;
    let mut arguments = if is_read { Fields::default() } else { members(route, body)? };
    for (name, value) in form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
        if name == "as" && !takes("as") {
            return Err(Refusal::invalid("as", "`as` is for lists, single elements and search."));
        }
        let is_meant =
            STRICT.contains(&route.operation) || (takes(&name) && (is_read || name == "world"));
        if is_meant && (arguments.has(&name) || request::parameter(path, &name).is_some()) {
            return Err(Refusal::invalid(&name, format!("`{name:.100}` is given twice.")));
        }
        if is_meant {
            arguments.set(&name, value);
        }
    }
    for (name, header) in HEADERS.into_iter().filter(|(name, _)| takes(name)) {
        match (name, value_of(parts, header)?) {
            (_, "") | ("if_match", "*") => {}
            ("if_match", tag) => arguments.set(name, change_seq(tag)),
            (_, value) => arguments.set(name, value),
        }
    }
    path.iter()
        .filter(|(name, _)| *name != "tenant")
        .for_each(|(name, value)| arguments.set(name, value));
    Ok(to_raw_value(&arguments)?)
}

/// Empty if the header is not sent.
fn value_of<'a>(parts: &'a Parts, header: &str) -> Result<&'a str, Refusal> {
    let mut values = parts.headers.get_all(header).iter().map(|value| value.to_str());
    match (values.next().unwrap_or(Ok("")), values.next()) {
        (Ok(value), None) => Ok(value.trim()),
        _ => Err(Refusal::invalid(header, format!("Send one {header} header, in ASCII."))),
    }
}

/// A tag that is no number matches nothing, which is not the same as a bad request.
fn change_seq(tag: &str) -> i64 {
    tag.trim_start_matches("W/").trim_matches('"').parse().unwrap_or(-1)
}

fn members(route: &Route, body: &[u8]) -> Result<Fields, Refusal> {
    let refused =
        |why: &dyn std::fmt::Display| Kind::Invalid.because(format!("The body is refused: {why}."));
    let text = json::text(body).ok_or_else(|| refused(&"it is not UTF-8"))?;
    let text = if text.trim().is_empty() { "{}" } else { text };
    json::check(text, Bounds::BODY).map_err(|flaw| refused(&flaw))?;
    let members: Fields =
        serde_json::from_str(text).map_err(|_| refused(&"it is not an object"))?;
    Ok(match route.body {
        Some(name) => Fields::default().with(name, members),
        None => members,
    })
}

/// Names what is at fault as the caller sent it.
pub fn in_http_terms(route: &Route, refusal: Refusal) -> Refusal {
    let renamed = refusal.param().and_then(|param| {
        header_for(param)
            .or_else(|| param.strip_prefix(route.body?)?.strip_prefix('.'))
            .map(String::from)
    });
    if let Some(param) = renamed { refusal.about(&param) } else { refusal }
}
