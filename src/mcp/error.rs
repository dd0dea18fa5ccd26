//! JSON-RPC errors, and the HTTP status that each travels with.

use http::StatusCode;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Code(pub i64);

impl Code {
    pub const PARSE: Self = Self(-32700);
    pub const INVALID_REQUEST: Self = Self(-32600);
    pub const UNKNOWN_METHOD: Self = Self(-32601);
    pub const INVALID_PARAMS: Self = Self(-32602);
    pub const INTERNAL: Self = Self(-32603);
    pub const HEADER_MISMATCH: Self = Self(-32020);
    pub const UNSUPPORTED_VERSION: Self = Self(-32022);
    /// Ours, outside the range that JSON-RPC reserves.
    pub const REFUSED: Self = Self(-31000);
}

#[derive(Clone, Debug, Serialize)]
pub struct RpcError {
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
    #[serde(skip)]
    pub status: StatusCode,
}

impl RpcError {
    /// An error about a well-formed request, which travels with status 200.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None, status: StatusCode::OK }
    }

    pub fn malformed(code: Code, message: impl Into<String>) -> Self {
        Self::new(code, message).with_status(StatusCode::BAD_REQUEST)
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }
}
