//! Any JSON-RPC message, read just far enough to pass it on.

use serde::{Deserialize, Serialize};

use super::RpcError;
use crate::json::{Fields, Raw, RawValue, to_raw_value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    #[serde(skip_deserializing)]
    pub jsonrpc: Two,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Raw>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Fields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Fields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Fields>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub enum Two {
    #[default]
    #[serde(rename = "2.0")]
    Zero,
}

/// A response's `result`, or its `error`.
pub type Response = Result<Fields, Fields>;

impl Frame {
    pub fn notification(method: &str, params: Fields) -> Self {
        Self { method: Some(method.into()), params: Some(params), ..Self::default() }
    }

    pub fn response(id: Option<Raw>, response: Response) -> Self {
        match response {
            Ok(result) => Self { id, result: Some(result), ..Self::default() },
            Err(error) => Self { id, error: Some(error), ..Self::default() },
        }
    }

    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or_default()
    }

    pub fn param(&self, key: &str) -> Option<&RawValue> {
        self.params.as_ref()?.get(key)
    }

    pub fn params_mut(&mut self) -> &mut Fields {
        self.params.get_or_insert_default()
    }

    pub fn is_request(&self) -> bool {
        self.method.is_some() && self.id.is_some()
    }

    pub fn is_response(&self) -> bool {
        self.method.is_none() && (self.result.is_some() || self.error.is_some())
    }

    pub fn into_response(self) -> Response {
        self.error.map_or(Ok(self.result.unwrap_or_default()), Err)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = [&self.params, &self.result].into_iter().flatten().flat_map(Fields::iter);
        let size: usize = parts.map(|(_, value)| value.get().len()).sum();
        let mut bytes = Vec::with_capacity(size + 256);
        serde_json::to_writer(&mut bytes, self).map(|()| bytes).unwrap_or_default()
    }
}

impl From<RpcError> for Fields {
    fn from(error: RpcError) -> Self {
        to_raw_value(&error).ok().and_then(|json| Self::of(&json)).unwrap_or_default()
    }
}

/// A message as one line. In JSON, a line break can only be white space between tokens.
pub fn line(mut json: Vec<u8>) -> Vec<u8> {
    if json.contains(&b'\n') || json.contains(&b'\r') {
        json.retain(|byte| !matches!(byte, b'\n' | b'\r'));
    }
    json.push(b'\n');
    json
}

/// A message as a server-sent event. No message makes a comment, which keeps a stream open.
pub fn event(json: Vec<u8>) -> Vec<u8> {
    match json.is_empty() {
        true => b":\n\n".into(),
        false => [b"event: message\ndata: ", &line(json)[..], b"\n"].concat(),
    }
}
