//! The command line as an MCP client.

use std::{path::Path, sync::Arc};

use anyhow::Context;
use http::{HeaderMap, HeaderName};
use http_body_util::BodyExt;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    identity::Presented,
    json::Raw,
    mcp::{Method, Mirrors, Version, meta},
    outbound::{Pool, Url},
};

/// A request of the modern era.
pub struct Message<'a> {
    method: Method,
    tool: Option<&'a str>,
    pub body: String,
}

#[derive(Serialize)]
struct Params<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Raw>,
    _meta: Value,
}

impl<'a> Message<'a> {
    pub fn plain(method: Method) -> serde_json::Result<Self> {
        Self::new(method, Params { name: None, arguments: None, _meta: meta(None) })
    }

    pub fn call(
        tool: &'a str,
        arguments: Raw,
        envelope: Option<Value>,
    ) -> serde_json::Result<Self> {
        let params = Params { name: Some(tool), arguments: Some(arguments), _meta: meta(envelope) };
        Self::new(Method::CallTool, params)
    }

    fn new(method: Method, params: Params<'a>) -> serde_json::Result<Self> {
        let (name, text) = (method.as_str(), serde_json::to_string(&params)?);
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{name}","params":{text}}}"#);
        Ok(Self { method, tool: params.name, body })
    }
}

fn meta(envelope: Option<Value>) -> Value {
    json!({ meta::VERSION: Version::Modern, meta::CAPABILITIES: {}, meta::ENVELOPE: envelope })
}

/// An MCP endpoint, and the credentials to show it.
pub struct Remote {
    pool: Arc<Pool>,
    presented: Presented,
}

impl Remote {
    pub fn new(url: &Url, ca_file: Option<&Path>, presented: Presented) -> anyhow::Result<Self> {
        Ok(Self { pool: Pool::new(url, ca_file, usize::MAX)?, presented })
    }

    /// Returns the answer's body, whatever its status.
    pub async fn send(
        &self,
        Message { method, tool, body }: Message<'_>,
    ) -> anyhow::Result<Vec<u8>> {
        let Presented { key, pin, bearer, .. } = &self.presented;
        let (tool, bearer) =
            (tool.map(Mirrors::encode), bearer.as_ref().map(|it| format!("Bearer {it}")));
        let mut headers = HeaderMap::new();
        for (name, value) in [
            ("content-type", Some("application/json")),
            ("accept", Some("application/json")),
            (Mirrors::VERSION, Some(Version::Modern.as_str())),
            (Mirrors::METHOD, Some(method.as_str())),
            (Mirrors::NAME, tool.as_deref()),
            ("api-key", key.as_deref()),
            ("api-pin", pin.as_deref()),
            ("authorization", bearer.as_deref()),
        ] {
            let value =
                value.map(str::parse).transpose().with_context(|| format!("cannot send {name}"))?;
            headers.extend(value.map(|value| (HeaderName::from_static(name), value)));
        }
        let response = self.pool.send(http::Method::POST, headers, body.into()).await;
        let response = response.context("no answer. See --url, and --ca-file for a private CA")?;
        Ok(response.collect().await?.to_bytes().into())
    }
}

/// The result in a reply, or else what the reply says went wrong.
pub fn result(reply: &Value) -> anyhow::Result<&Value> {
    let text =
        |at| reply.pointer(at).and_then(Value::as_str).unwrap_or("the answer has no message");
    let result = reply.get("result").with_context(|| text("/error/message").to_owned())?;
    let has_failed = result.get("isError") == Some(&Value::Bool(true));
    anyhow::ensure!(!has_failed, "{}", text("/result/content/0/text"));
    Ok(result)
}
