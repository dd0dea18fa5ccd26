//! An upstream's cursors, task ids and request states, wrapped so that each works only for the
//! caller it was given to. Nothing is stored, so they outlive the process.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use subtle::ConstantTimeEq;

use super::Relay;
use crate::{
    identity::{Caller, tenants::Slug},
    keyring::DigestKey,
    refusal::{Kind, Refusal},
};

pub struct Tickets<'a> {
    key: &'a DigestKey,
    /// Tenant, service and principal.
    holder: [&'a [u8]; 3],
}

/// What a ticket is for: the parameter that it travels in, and the request that it belongs to.
#[derive(Clone, Copy)]
pub struct Use<'a>(pub &'static str, pub &'a str);

#[derive(Serialize, Deserialize)]
pub struct Task(pub Slug, /* tool */ pub String, /* the upstream's id */ pub String);

impl Task {
    pub const USE: Use<'static> = Use("taskId", "");
}

impl Relay {
    pub(super) fn tickets<'a>(&'a self, caller: &'a Caller) -> Tickets<'a> {
        let principal = caller.principal().map_or("", |principal| principal);
        let holder = [caller.tenant.as_str(), &self.profile.audience.service, principal];
        Tickets { key: &self.commons.ring.records, holder: holder.map(str::as_bytes) }
    }

    /// The task's upstream, and the task.
    pub(super) fn open_task(&self, caller: &Caller, id: &str) -> Result<(usize, Task), Refusal> {
        let task: Task = self.tickets(caller).open(Task::USE, id)?;
        let member = self.upstreams().position(|upstream| upstream.settings().name == task.0);
        Ok((member.ok_or_else(|| unknown(Task::USE))?, task))
    }
}

impl Tickets<'_> {
    pub fn wrap(&self, purpose: Use, content: &impl Serialize) -> String {
        let content = BASE64.encode(serde_json::to_vec(content).unwrap_or_default());
        format!("{content}.{}", self.seal(purpose, &content))
    }

    pub fn open<T: DeserializeOwned>(&self, purpose: Use, ticket: &str) -> Result<T, Refusal> {
        let content = || {
            let (content, seal) = ticket.split_once('.')?;
            bool::from(self.seal(purpose, content).as_bytes().ct_eq(seal.as_bytes()))
                .then_some(())?;
            serde_json::from_slice(&BASE64.decode(content).ok()?).ok()
        };
        content().ok_or_else(|| unknown(purpose))
    }

    fn seal(&self, Use(parameter, request): Use, content: &str) -> String {
        let parts = [&self.holder[..], &[parameter, request, content].map(str::as_bytes)].concat();
        BASE64.encode(self.key.digest("ticket", &parts).split_at(16).0)
    }
}

fn unknown(Use(parameter, _): Use) -> Refusal {
    let message = format!("Unknown `{parameter}`: it was not given to you, for this request.");
    Kind::InvalidParams.because(message).by("ticket")
}
