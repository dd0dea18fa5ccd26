//! The MCP wire, in both eras. Nothing here knows about authority.

mod error;
mod format;
mod frame;
mod headers;
mod message;
mod method;
mod parse;
mod reply;
mod trace;
mod version;

pub use error::{Code, RpcError};
pub use format::{Accept, Format};
pub use frame::{Frame, Response, event, line};
pub use headers::{Mirrors, values};
pub use message::{Body, Message, Rejected, Request, TASKS};
pub use method::Method;
pub use parse::parse;
pub use reply::{Reply, ResultType, ServerInfo, ToolResult};
pub use trace::Trace;
pub use version::Version;

/// Keys of `_meta`.
pub mod meta {
    pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
    pub const PROGRESS: &str = "progressToken";
    pub const ENVELOPE: &str = "sagasmith_auth_context";
}
