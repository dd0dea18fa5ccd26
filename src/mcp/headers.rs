//! The HTTP headers that the protocol gives a meaning.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{
    HeaderMap,
    header::{ACCEPT, AsHeaderName, CONTENT_TYPE},
};

use super::{Code, RpcError};

/// Headers that repeat parts of the body. They are checked against it, and never decide anything.
#[derive(Clone, Copy)]
pub struct Mirrors<'a>(pub &'a HeaderMap);

impl<'a> Mirrors<'a> {
    pub const VERSION: &'static str = "mcp-protocol-version";
    pub const METHOD: &'static str = "mcp-method";
    pub const NAME: &'static str = "mcp-name";
    pub const PARAM_PREFIX: &'static str = "mcp-param-";
    pub const SESSION: &'static str = "mcp-session-id";

    /// The `Mcp-Param-*` headers.
    pub fn params(self) -> HeaderMap {
        let params =
            self.0.iter().filter(|(name, _)| name.as_str().starts_with(Self::PARAM_PREFIX));
        params.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The text of a header that may be in Base64. The inner `None` is for one that is malformed.
    pub fn decoded(self, name: impl AsHeaderName) -> Option<Option<Cow<'a, str>>> {
        self.value(name).map(|value| decode(value).filter(|_| value != "\n"))
    }

    /// An unreadable or repeated header counts as present, and equal to nothing.
    pub(super) fn value(self, name: impl AsHeaderName) -> Option<&'a str> {
        let mut values = self.0.get_all(name).iter();
        let first = values.next()?.to_str().ok().filter(|_| values.next().is_none());
        Some(first.unwrap_or("\n").trim_matches([' ', '\t']))
    }

    pub(super) fn expect(self, name: &'static str, in_body: &str) -> Result<(), RpcError> {
        let mismatch =
            |how| RpcError::malformed(Code::HEADER_MISMATCH, format!("The {name} header {how}."));
        let value = self.value(name).ok_or_else(|| mismatch("is missing"))?;
        let value = if name == Self::NAME { decode(value) } else { Some(value.into()) };
        match value.ok_or_else(|| mismatch("is not valid Base64 of UTF-8"))? {
            value if value == in_body && value != "\n" => Ok(()),
            _ => Err(mismatch("differs from the body")),
        }
    }

    /// `text` in the form that `Mcp-Name` and `Mcp-Param-*` must take.
    pub fn encode(text: &str) -> Cow<'_, str> {
        let plain = text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
        match plain && text.trim() == text && encoded(text).is_none() {
            true => text.into(),
            false => format!("=?base64?{}?=", STANDARD.encode(text)).into(),
        }
    }
}

fn encoded(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

fn decode(value: &str) -> Option<Cow<'_, str>> {
    match encoded(value) {
        Some(payload) => String::from_utf8(STANDARD.decode(payload).ok()?).ok().map(Cow::Owned),
        None => Some(value.into()),
    }
}

/// A form that an answer can take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    EventStream,
    Html,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::EventStream => "text/event-stream",
            Self::Html => "text/html",
        }
    }

    /// Whether the message with these headers is in this format.
    pub fn is_content_of(self, headers: &HeaderMap) -> bool {
        let sent =
            headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        sent.is_some_and(|name| name.trim().eq_ignore_ascii_case(self.media_type()))
    }

    /// JSON if the client takes it, else a stream of one event.
    pub fn for_reply(headers: &HeaderMap) -> Option<Self> {
        let accepted =
            |format: &Self| format.quality(headers).is_some_and(|(_, weight)| weight > 0.0);
        match headers.get(ACCEPT).is_none_or(|accept| accept.is_empty()) {
            true => Some(Self::Json),
            false => [Self::Json, Self::EventStream].into_iter().find(accepted),
        }
    }

    /// Whether the client asks for this format by name, not by wildcard.
    pub fn is_named_in(self, headers: &HeaderMap) -> bool {
        self.quality(headers).is_some_and(|(exactness, weight)| exactness == 2 && weight > 0.0)
    }

    /// The exactness and weight of the `Accept` range that fits best.
    fn quality(self, headers: &HeaderMap) -> Option<(u8, f32)> {
        let (family, _) = self.media_type().split_once('/')?;
        let fit = |range: &str| {
            let mut parts = range.split(';').map(str::trim);
            let exactness = match parts.next()? {
                name if name.eq_ignore_ascii_case(self.media_type()) => 2,
                name if name
                    .strip_suffix("/*")
                    .is_some_and(|name| name.eq_ignore_ascii_case(family)) =>
                {
                    1
                }
                "*/*" => 0,
                _ => return None,
            };
            Some((
                exactness,
                parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0),
            ))
        };
        let lines = headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
        lines
            .flat_map(|line| line.split(','))
            .filter_map(fit)
            .max_by_key(|(exactness, _)| *exactness)
    }
}
