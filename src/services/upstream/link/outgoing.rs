//! A request to an upstream. It is built fresh, so it holds nothing that was not put in it.

use http::HeaderMap;
use serde::Serialize;
use tokio::time::Instant;

use crate::{
    json::{Fields, RawValue},
    mcp::{Method, Version, meta},
};

#[derive(Clone)]
pub struct Outgoing<'a> {
    pub method: Method,
    /// The tool, prompt, resource or task, as the upstream knows it.
    pub name: &'a str,
    pub arguments: Option<&'a RawValue>,
    pub params: Fields,
    pub meta: Fields,
    /// What a modern caller declares.
    pub capabilities: Option<&'a RawValue>,
    pub headers: HeaderMap,
    /// When the caller stops waiting.
    pub deadline: Option<Instant>,
}

#[derive(Serialize)]
struct Sent<'a> {
    jsonrpc: &'static str,
    id: u64,
    method: &'static str,
    params: Params<'a>,
}

#[derive(Serialize)]
struct Params<'a> {
    #[serde(flatten)]
    name: Option<Named<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a RawValue>,
    #[serde(flatten)]
    rest: &'a Fields,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Meta<'a>>,
}

struct Named<'a>(&'static str, &'a str);

impl Serialize for Named<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(self.0, self.1)])
    }
}

#[derive(Serialize)]
struct Meta<'a> {
    #[serde(flatten)]
    modern: Option<Modern<'a>>,
    #[serde(flatten)]
    rest: &'a Fields,
}

#[derive(Serialize)]
struct Modern<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: Version,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Capabilities<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Capabilities<'a> {
    Declared(&'a RawValue),
    None {},
}

impl Outgoing<'_> {
    pub fn new(method: Method, params: Fields, headers: HeaderMap) -> Self {
        let meta = Fields::default();
        Self {
            method,
            name: "",
            arguments: None,
            params,
            meta,
            capabilities: None,
            headers,
            deadline: None,
        }
    }

    pub(super) fn body(&self, id: u64, version: Version) -> Vec<u8> {
        let capabilities = self.capabilities.map_or(Capabilities::None {}, Capabilities::Declared);
        let modern = version.is_modern().then_some(Modern { version, capabilities });
        let has_meta = modern.is_some() || !self.meta.is_empty();
        let params = Params {
            name: self.method.name_key().map(|key| Named(key, self.name)),
            arguments: self.arguments,
            rest: &self.params,
            meta: has_meta.then_some(Meta { modern, rest: &self.meta }),
        };
        let sent = Sent { jsonrpc: "2.0", id, method: self.method.as_str(), params };
        let mut body = Vec::with_capacity(self.arguments.map_or(0, |it| it.get().len()) + 384);
        serde_json::to_writer(&mut body, &sent).map(|()| body).unwrap_or_default()
    }

    /// Callers share a child, so its progress token is the request's id. And it is told of no
    /// roots: they would name the gateway's own files.
    pub(super) fn body_for_a_child(&self, id: u64, version: Version) -> Vec<u8> {
        let mut declared = self.capabilities.and_then(Fields::of).unwrap_or_default();
        declared.remove(&["roots"]);
        let declared = crate::json::to_raw_value(&declared).ok();
        let mut outgoing = Outgoing { capabilities: declared.as_deref(), ..self.clone() };
        if outgoing.meta.has(meta::PROGRESS) {
            outgoing.meta.set(meta::PROGRESS, id);
        }
        outgoing.body(id, version)
    }
}
