//! What a client sent, once it is read.

use serde_json::json;

use super::{Code, Method, RpcError, Trace, Version};
use crate::json::{Fields, Raw};

/// The name of the Tasks extension.
pub const TASKS: &str = "io.modelcontextprotocol/tasks";

pub enum Body {
    One(Result<Message, Rejected>),
    Batch(Vec<Result<Message, Rejected>>),
}

impl Body {
    /// What stands for a legacy session's `GET` or `DELETE`.
    pub fn about_the_session(method: Method) -> Self {
        Self::One(Ok(Request::bare(method, Version::November2025).into()))
    }

    pub fn opens_a_session(&self) -> bool {
        self.request().is_some_and(|request| request.method == Method::Initialize)
    }

    /// Its request, if it is just one.
    pub fn request(&self) -> Option<&Request> {
        if let Self::One(Ok(Message::Request(request))) = self { Some(request) } else { None }
    }
}

pub enum Message {
    Request(Box<Request>),
    /// A notification that changes nothing here.
    Ignored,
}

impl From<Request> for Message {
    fn from(request: Request) -> Self {
        Self::Request(Box::new(request))
    }
}

#[derive(Debug)]
pub struct Request {
    /// `None` for what gets no reply.
    pub id: Option<Raw>,
    /// For `initialize`, the version to answer with.
    pub version: Version,
    pub method: Method,
    /// The tool, prompt, resource or task. Empty for a method that names nothing.
    pub name: String,
    /// An object.
    pub arguments: Option<Raw>,
    pub envelope: Option<Raw>,
    pub trace: Trace,
    /// What a modern client declares.
    pub capabilities: Option<Raw>,
    /// The rest of `params`. For a client's response, the whole of it.
    pub params: Fields,
    /// The rest of `_meta`.
    pub meta: Fields,
}

impl Request {
    /// With no id and no parameters.
    pub fn bare(method: Method, version: Version) -> Self {
        Self {
            id: None,
            version,
            method,
            name: String::new(),
            arguments: None,
            envelope: None,
            trace: Trace::default(),
            capabilities: None,
            params: Fields::default(),
            meta: Fields::default(),
        }
    }

    /// A call that arrived in some other form than MCP.
    pub fn call(tool: &str, arguments: Raw) -> Self {
        let bare = Self::bare(Method::CallTool, Version::Modern);
        Self { name: tool.into(), arguments: Some(arguments), ..bare }
    }

    /// Whether the client has declared the Tasks extension.
    pub fn takes_tasks(&self) -> bool {
        let declared = || Fields::of(self.capabilities.as_ref()?)?.read::<Fields>("extensions");
        declared().is_some_and(|it| it.has(TASKS))
    }

    /// The error for a request about a task from a client that has not declared the extension.
    pub fn lacking(&self) -> Option<RpcError> {
        (self.method.is_about_a_task() && !self.takes_tasks()).then(|| {
            RpcError::malformed(Code::MISSING_CAPABILITY, "Declare the Tasks extension.")
                .with_data(json!({ "requiredCapabilities": { "extensions": { TASKS: {} } } }))
        })
    }

    /// What an envelope must allow: the tool, or else the method.
    pub fn operation(&self) -> &str {
        if self.method == Method::CallTool { &self.name } else { self.method.as_str() }
    }
}

/// A message that breaks the protocol, with its id if that could be read.
#[derive(Debug)]
pub struct Rejected {
    pub id: Option<Raw>,
    pub error: RpcError,
}
