//! Results and errors, as bytes.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::StatusCode;
use serde::Serialize;

use super::{RpcError, Version};
use crate::json::RawValue;

#[derive(Clone, Serialize)]
pub struct ServerInfo {
    pub name: String,
    pub version: &'static str,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultType {
    Complete,
    Task,
}

/// One JSON-RPC response.
pub struct Reply {
    pub status: StatusCode,
    pub json: Vec<u8>,
}

impl Reply {
    /// `body` and `meta` are structs, whose fields go into the result and its `_meta`.
    pub fn result(
        id: &RawValue,
        version: Version,
        server: &ServerInfo,
        body: impl Serialize,
        meta: Option<impl Serialize>,
    ) -> Self {
        Self::result_as(ResultType::Complete, id, version, server, body, meta)
    }

    pub fn result_as(
        kind: ResultType,
        id: &RawValue,
        version: Version,
        server: &ServerInfo,
        body: impl Serialize,
        meta: Option<impl Serialize>,
    ) -> Self {
        #[derive(Serialize)]
        struct Complete<'a, B, M> {
            #[serde(rename = "resultType", skip_serializing_if = "Option::is_none")]
            result_type: Option<ResultType>,
            #[serde(flatten)]
            body: B,
            #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
            meta: Option<Meta<'a, M>>,
        }

        #[derive(Serialize)]
        struct Meta<'a, M> {
            #[serde(rename = "io.modelcontextprotocol/serverInfo")]
            #[serde(skip_serializing_if = "Option::is_none")]
            server: Option<&'a ServerInfo>,
            #[serde(flatten)]
            rest: Option<M>,
        }

        let server = version.is_modern().then_some(server);
        let meta = (server.is_some() || meta.is_some()).then_some(Meta { server, rest: meta });
        let result = Complete { result_type: server.map(|_| kind), body, meta };
        Self::write(StatusCode::OK, Some(id), "result", result)
    }

    pub fn error(id: Option<&RawValue>, error: &RpcError) -> Self {
        Self::write(error.status, id, "error", error)
    }

    fn write(status: StatusCode, id: Option<&RawValue>, key: &str, value: impl Serialize) -> Self {
        let mut json = Vec::with_capacity(2048);
        let id = id.map_or([""; 2], |id| [r#","id":"#, id.get()]);
        for part in [r#"{"jsonrpc":"2.0""#].iter().chain(&id).chain(&[",\"", key, "\":"]) {
            json.extend(part.as_bytes());
        }
        if let Err(error) = serde_json::to_writer(&mut json, &value) {
            tracing::error!(%error, "a reply could not be written");
            return Self { status: StatusCode::INTERNAL_SERVER_ERROR, json: Vec::new() };
        }
        json.push(b'}');
        Self { status, json }
    }

    pub fn batch(replies: &[Self]) -> Self {
        let replies: Vec<_> = replies.iter().map(|reply| reply.json.as_slice()).collect();
        Self { status: StatusCode::OK, json: [b"[", &replies.join(&b',')[..], b"]"].concat() }
    }
}

/// A tool's result with one text block, whose own `_meta` is `M`, and perhaps a picture.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult<'a, M> {
    content: Content<'a, M>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<&'a RawValue>,
    is_error: bool,
}

#[derive(Serialize)]
struct Content<'a, M>(
    TextBlock<'a, M>,
    #[serde(skip_serializing_if = "Option::is_none")] Option<ImageBlock>,
);

#[derive(Serialize)]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
struct ImageBlock {
    data: String,
    mime_type: &'static str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct TextBlock<'a, M> {
    text: &'a str,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<M>,
}

impl<'a, M> ToolResult<'a, M> {
    pub fn success(data: &'a RawValue, meta: Option<M>) -> Self {
        let content = Content(TextBlock { text: data.get(), meta }, None);
        Self { content, structured_content: Some(data), is_error: false }
    }

    pub fn with_picture(mut self, png: Option<&[u8]>) -> Self {
        let block = |png| ImageBlock { data: STANDARD.encode(png), mime_type: "image/png" };
        self.content.1 = png.map(block);
        self
    }
}

impl<'a> ToolResult<'a, ()> {
    pub fn failure(message: &'a str, data: Option<&'a RawValue>) -> Self {
        let content = Content(TextBlock { text: message, meta: None }, None);
        Self { content, structured_content: data, is_error: true }
    }
}
