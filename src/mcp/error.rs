//! JSON-RPC errors, and the HTTP status that each travels with.

use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::Version;
use crate::json::{Raw, to_raw_value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(pub i64);

impl Code {
    pub const PARSE: Self = Self(-32700);
    pub const INVALID_REQUEST: Self = Self(-32600);
    pub const UNKNOWN_METHOD: Self = Self(-32601);
    pub const INVALID_PARAMS: Self = Self(-32602);
    pub const INTERNAL: Self = Self(-32603);
    pub const HEADER_MISMATCH: Self = Self(-32020);
    pub const MISSING_CAPABILITY: Self = Self(-32021);
    pub const UNSUPPORTED_VERSION: Self = Self(-32022);
    /// These two exist only in the legacy revisions.
    pub const NO_SUCH_RESOURCE: Self = Self(-32002);
    pub const URL_ELICITATION: Self = Self(-32042);
    /// What SagaSmith's Hosts expect when they may not ask about a task.
    pub const TASK_REFUSED: Self = Self(-32001);
    /// Ours, outside the range that JSON-RPC reserves.
    pub const REFUSED: Self = Self(-31000);

    /// Whether only a server of 2026-07-28 sends it.
    pub fn is_modern(self) -> bool {
        [Self::HEADER_MISMATCH, Self::MISSING_CAPABILITY, Self::UNSUPPORTED_VERSION].contains(&self)
    }

    /// The status that it travels with, in answer to a well-formed request.
    pub fn status_in(self, version: Version) -> StatusCode {
        match self {
            // To a legacy client, 404 would mean that its session is gone.
            Self::UNKNOWN_METHOD if version.is_modern() => StatusCode::NOT_FOUND,
            _ if self.is_modern() && version.is_modern() => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct RpcError {
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Raw>,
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

    pub fn unknown_method(method: &str, version: Version) -> Self {
        Self::new(Code::UNKNOWN_METHOD, format!("Unknown method: `{method:.100}`."))
            .with_status(Code::UNKNOWN_METHOD.status_in(version))
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn with_data(self, data: impl Serialize) -> Self {
        Self { data: to_raw_value(&data).ok(), ..self }
    }
}
