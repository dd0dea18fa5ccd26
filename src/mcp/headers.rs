//! The HTTP headers that the protocol gives a meaning.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue};

use super::{Code, RpcError};

/// Each value of the header `name`. A request has few headers, and looking at each is quicker than
/// hashing a name that is not a standard one.
pub fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a HeaderValue> {
    headers
        .iter()
        .filter(move |(other, _)| other.as_str().eq_ignore_ascii_case(name))
        .map(|(_, value)| value)
}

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
    pub fn decoded(self, name: &str) -> Option<Option<Cow<'a, str>>> {
        self.value(name).map(|value| decode(value).filter(|_| value != "\n"))
    }

    /// An unreadable or repeated header counts as present, and equal to nothing.
    pub fn value(self, name: &str) -> Option<&'a str> {
        let mut values = values(self.0, name);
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
