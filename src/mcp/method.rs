//! What a client can ask for.

use strum::{EnumString, IntoStaticStr};

use super::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
pub enum Method {
    #[strum(serialize = "tools/call")]
    CallTool,
    #[strum(serialize = "tools/list")]
    ListTools,
    #[strum(serialize = "initialize")]
    Initialize,
    #[strum(serialize = "ping")]
    Ping,
    #[strum(serialize = "server/discover")]
    Discover,
    #[strum(serialize = "prompts/list")]
    ListPrompts,
    #[strum(serialize = "prompts/get")]
    GetPrompt,
    #[strum(serialize = "resources/list")]
    ListResources,
    #[strum(serialize = "resources/templates/list")]
    ListTemplates,
    #[strum(serialize = "resources/read")]
    ReadResource,
    #[strum(serialize = "resources/subscribe")]
    Subscribe,
    #[strum(serialize = "resources/unsubscribe")]
    Unsubscribe,
    #[strum(serialize = "completion/complete")]
    Complete,
    #[strum(serialize = "logging/setLevel")]
    SetLevel,
    #[strum(serialize = "subscriptions/listen")]
    Listen,
    #[strum(serialize = "tasks/get")]
    GetTask,
    #[strum(serialize = "tasks/update")]
    UpdateTask,
    #[strum(serialize = "tasks/cancel")]
    CancelTask,

    // These are not JSON-RPC requests, and get no reply. They pass the gate all the same.
    #[strum(serialize = "notifications/cancelled")]
    Cancel,
    /// A legacy client's answer to a server's request.
    #[strum(serialize = "session/respond")]
    Respond,
    /// `GET` on a legacy session.
    #[strum(serialize = "session/stream")]
    OpenStream,
    /// `DELETE` on a legacy session.
    #[strum(serialize = "session/end")]
    EndSession,
}

impl Method {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub(super) fn is_request_in(self, version: Version) -> bool {
        use Method::*;
        match self {
            Initialize | Ping | Subscribe | Unsubscribe | SetLevel => !version.is_modern(),
            Discover | Listen | GetTask | UpdateTask | CancelTask => version.is_modern(),
            Cancel | Respond | OpenStream | EndSession => false,
            _ => true,
        }
    }

    pub fn is_handshake(self) -> bool {
        matches!(self, Self::Initialize | Self::Ping | Self::Discover)
    }

    pub fn is_about_a_task(self) -> bool {
        matches!(self, Self::GetTask | Self::UpdateTask | Self::CancelTask)
    }

    /// The parameter that names what the request is about, and that `Mcp-Name` mirrors.
    pub fn name_key(self) -> Option<&'static str> {
        match self {
            Self::CallTool | Self::GetPrompt => Some("name"),
            Self::ReadResource | Self::Subscribe | Self::Unsubscribe => Some("uri"),
            _ => self.is_about_a_task().then_some("taskId"),
        }
    }
}
