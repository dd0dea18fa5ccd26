//! What a transport hands the gate, beside the request itself.

use std::net::IpAddr;

use http::HeaderMap;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::identity::{Presented, Tenant};

/// What the transport knows of a request.
pub struct Arrival {
    pub tenant: Tenant,
    pub presented: Presented,
    pub address: Option<IpAddr>,
    pub door: Door,
    /// The tool that the caller says it is. It is written beside edits, and grants nothing.
    pub client: Option<String>,
    /// Whether the caller says that it is an AI.
    pub declares_agent: bool,
    /// The gateway's origin as this caller reached it.
    pub origin: Option<String>,
    /// The `Mcp-Param-*` headers. `None` where the transport has no headers.
    pub mirrored: Option<HeaderMap>,
    /// The legacy session that the caller names, or that `initialize` has just opened.
    pub session: Mutex<Option<String>>,
    /// Takes messages that go before the answer, if the caller can be sent any.
    pub outlet: Option<mpsc::Sender<Vec<u8>>>,
}

impl Arrival {
    /// A request that came from no socket.
    pub fn local(tenant: Tenant, presented: Presented) -> Self {
        Self {
            tenant,
            presented,
            address: None,
            door: Door::Mcp,
            client: None,
            declares_agent: false,
            origin: None,
            mirrored: None,
            session: Mutex::default(),
            outlet: None,
        }
    }

    /// Where this tenant's paths start, for a caller who came by `origin` or else by no socket.
    pub fn site(&self, usual_origin: &str) -> String {
        self.tenant.site(self.origin.as_deref().unwrap_or(usual_origin))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Door {
    Mcp,
    Rest,
    /// A form that a person sent.
    ConsoleForm,
    /// A read that a page needs.
    ConsolePage,
}
