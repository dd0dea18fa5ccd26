//! An upstream's cursors, task ids and request states, wrapped so that each works only for the
//! caller it was given to. Nothing is stored, so they outlive the process.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Relay;
use crate::{
    identity::{Caller, tenants::Slug},
    keyring::KeyRing,
    mcp::Request,
    refusal::{Kind, Refusal},
};

const SEAL_BYTES: usize = 16;

pub struct Tickets<'a> {
    pub ring: &'a KeyRing,
    /// Tenant, service and principal.
    pub holder: [&'a str; 3],
}

/// A cursor or a state works only for the method and name of the request that it was given for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Cursor(&'a Request),
    State(&'a Request),
    Task,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub upstream: Slug,
    pub tool: String,
    /// The upstream's own.
    pub id: String,
}

impl Relay {
    pub(super) fn tickets<'a>(&'a self, caller: &'a Caller) -> Tickets<'a> {
        let principal = caller.principal().map_or("", |principal| principal);
        let holder = [caller.tenant.as_str(), &self.profile.audience.service, principal];
        Tickets { ring: &self.commons.ring, holder }
    }

    /// The place of the task's upstream, and the task.
    pub(super) fn open_task(&self, caller: &Caller, id: &str) -> Result<(usize, Task), Refusal> {
        let task: Task = self.tickets(caller).open(Purpose::Task, id)?;
        let member = self.upstreams().position(|it| it.settings().name == task.upstream);
        Ok((member.ok_or_else(|| Purpose::Task.unknown())?, task))
    }
}

impl Tickets<'_> {
    pub fn wrap(&self, purpose: Purpose, content: &impl Serialize) -> String {
        let content = BASE64.encode(serde_json::to_vec(content).unwrap_or_default());
        let seal = self.ring.digest("ticket", &self.sealed(purpose, &content));
        format!("{content}.{}", BASE64.encode(seal.split_at(SEAL_BYTES).0))
    }

    pub fn open<T: DeserializeOwned>(&self, purpose: Purpose, ticket: &str) -> Result<T, Refusal> {
        let content = || {
            let (content, seal) = ticket.split_once('.')?;
            let seal: [u8; SEAL_BYTES] = BASE64.decode(seal).ok()?.try_into().ok()?;
            let is_genuine = self.ring.honours(&seal, "ticket", &self.sealed(purpose, content));
            let content = BASE64.decode(content).ok().filter(|_| is_genuine)?;
            serde_json::from_slice(&content).ok()
        };
        content().ok_or_else(|| purpose.unknown())
    }

    /// The ticket in its request's parameter, if that has one.
    pub fn sent<T: DeserializeOwned>(&self, purpose: Purpose) -> Result<Option<T>, Refusal> {
        let (Purpose::Cursor(request) | Purpose::State(request)) = purpose else { return Ok(None) };
        let ticket = || request.params.text(purpose.parameter()).unwrap_or_default();
        request.params.has(purpose.parameter()).then(|| self.open(purpose, &ticket())).transpose()
    }

    fn sealed<'a>(&'a self, purpose: Purpose<'a>, content: &'a str) -> [&'a [u8]; 7] {
        let (method, name) = match purpose {
            Purpose::Cursor(request) | Purpose::State(request) => {
                (request.method.as_str(), &*request.name)
            }
            Purpose::Task => ("", ""),
        };
        let [tenant, service, principal] = self.holder;
        [tenant, service, principal, purpose.parameter(), method, name, content].map(str::as_bytes)
    }
}

impl Purpose<'_> {
    fn parameter(self) -> &'static str {
        match self {
            Self::Cursor(_) => "cursor",
            Self::State(_) => "requestState",
            Self::Task => "taskId",
        }
    }

    fn unknown(self) -> Refusal {
        let message =
            format!("Unknown `{}`: it was not given to you, for this request.", self.parameter());
        Kind::InvalidParams.because(message).by("ticket")
    }
}
