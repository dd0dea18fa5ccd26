//! The MCP wire, in both eras. Nothing here knows about authority.

mod error;
mod headers;
mod message;
mod reply;
mod trace;
mod version;

pub use error::{Code, RpcError};
pub use headers::{Format, Mirrors};
pub use message::{Body, Message, Method, Rejected, Request, parse};
pub use reply::{Reply, ServerInfo, ToolResult};
pub use trace::Trace;
pub use version::Version;

/// Keys of `_meta`.
pub mod meta {
    pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const ENVELOPE: &str = "sagasmith_auth_context";
}
