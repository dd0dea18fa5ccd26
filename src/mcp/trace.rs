//! W3C trace context, which may arrive in HTTP headers or in `_meta`.

use http::HeaderMap;
use serde::Serialize;

use crate::json::{self, Members};

/// A longer value is dropped.
const VALUE_BYTES: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Trace {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracestate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baggage: Option<String>,
}

impl Trace {
    pub const KEYS: [&str; 3] = ["traceparent", "tracestate", "baggage"];

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let values = [&self.traceparent, &self.tracestate, &self.baggage];
        Self::KEYS.into_iter().zip(values).filter_map(|(key, value)| Some((key, value.as_deref()?)))
    }

    pub fn from_headers(headers: &HeaderMap) -> Self {
        Self::gather(|name| Some(super::values(headers, name).next()?.to_str().ok()?.to_owned()))
    }

    pub(super) fn from_meta(meta: &Members) -> Self {
        Self::gather(|name| json::string(meta.get(name)?).map(String::from))
    }

    fn gather(find: impl Fn(&str) -> Option<String>) -> Self {
        let find = |name| find(name).filter(|value| (1..=VALUE_BYTES).contains(&value.len()));
        let [traceparent, tracestate, baggage] = Self::KEYS.map(find);
        Self { traceparent, tracestate, baggage }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The 32 hex digits that name the trace, if `traceparent` is well formed.
    pub fn id(&self) -> Option<&str> {
        let id = self.traceparent.as_deref()?.split('-').nth(1)?;
        (id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(id)
    }
}
