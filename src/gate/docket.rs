//! One request's file. Each layer notes what it learnt, and the audit record is written from it.

use std::{net::IpAddr, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

use super::{Budget, Gate, Profile};
use crate::{
    audit::{self, Delegated, Entry, Flood, Outcome, Record},
    clock::Time,
    identity::{Caller, Presented, Tenant},
    mcp::Request,
    policy::{Name, Standing},
    refusal::Refusal,
    store::Db,
};

/// Longer than any tool's name. An unknown name is the caller's text, and is cut here.
const OPERATION_CHARS: usize = 128;

/// What the transport knows of a request.
pub struct Arrival {
    pub tenant: Tenant,
    pub presented: Presented,
    pub address: Option<IpAddr>,
    pub door: Door,
    /// The tool that the caller says it is. It is written beside edits, and grants nothing.
    pub client: Option<String>,
    /// The URL of `/api/v2` as a REST caller reached it.
    pub api_base: Option<String>,
}

impl Arrival {
    /// A request that came from no socket.
    pub fn local(tenant: Tenant, presented: Presented) -> Self {
        Self { tenant, presented, address: None, door: Door::Mcp, client: None, api_base: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Door {
    Mcp,
    Rest,
}

pub struct Docket {
    pub gate: Arc<Gate>,
    pub profile: Arc<Profile>,
    pub arrival: Arc<Arrival>,
    pub request: Request,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub tenant_is_unknown: bool,
    pub caller: Option<Arc<Caller>>,
    /// Whether a credential's rate limit paid for this request.
    pub metered: bool,
    pub budget: Option<Budget>,
    pub action: Option<String>,
    pub standing: Option<Standing>,
    pub rule: Option<Name>,
    recorded: bool,
}

impl Docket {
    pub fn new(
        gate: Arc<Gate>,
        profile: Arc<Profile>,
        arrival: Arc<Arrival>,
        request: Request,
    ) -> Arc<Self> {
        Arc::new(Self { gate, profile, arrival, request, notes: Mutex::default() })
    }

    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock()
    }

    /// Stores the record in the transaction of the write that it describes.
    pub fn record_with(&self, db: &mut Db) -> Result<(), Refusal> {
        let mut notes = self.notes();
        let record = self.describe(&notes, Outcome::Allowed, None)?;
        audit::append(db, &self.gate.ring, &self.arrival.tenant, &[record])?;
        self.gate.trail.touch(&self.arrival.tenant);
        notes.recorded = true;
        Ok(())
    }

    /// A refusal is recorded even after [`Self::record_with`], whose transaction may have failed.
    pub(super) fn record(&self, outcome: Outcome, refusal: Option<&Refusal>) {
        let (mut notes, trail) = (self.notes(), &self.gate.trail);
        if std::mem::replace(&mut notes.recorded, true) && refusal.is_none() {
            return;
        }
        let fallback = notes.tenant_is_unknown.then(Tenant::default_tenant);
        let tenant = fallback.as_ref().unwrap_or(&self.arrival.tenant);
        let flood = || Flood {
            service: self.profile.audience.service.as_str().into(),
            credential_id: notes.caller.as_ref().and_then(|caller| caller.credential_id()),
            outcome,
            refusal: refusal.map(Refusal::kind),
        };
        if notes.metered || !trail.absorb(tenant, flood()) {
            match self.describe(&notes, outcome, refusal) {
                Ok(record) => trail.push(tenant, record),
                Err(error) => tracing::error!(%error, "an audit record could not be written"),
            }
        }
    }

    fn describe(
        &self,
        notes: &Notes,
        outcome: Outcome,
        refusal: Option<&Refusal>,
    ) -> serde_json::Result<Record> {
        let (caller, tenant) = (notes.caller.as_deref(), &self.arrival.tenant);
        let unresolved =
            notes.standing.is_none().then(|| caller.map(Caller::standing).unwrap_or_default());
        let standing = notes.standing.as_ref().or(unresolved.as_ref());
        let owner = standing.and_then(|standing| standing.owner.as_deref());
        let delegation = caller.and_then(Caller::delegation).map(|sent| Delegated {
            issuer: sent.envelope.issuer(),
            acting_host: sent.envelope.acting_host(),
            room_turn: sent.envelope.room_turn(),
            nonce: sent.envelope.nonce().1,
            claimed_owner: (sent.envelope.resource_owner()).filter(|claimed| {
                owner.is_some_and(|owner| *owner != *sent.host.principal(claimed))
            }),
        });
        let digest = self.request.arguments.as_ref().map(|arguments| {
            let digest = self
                .gate
                .ring
                .records
                .digest("arguments", &[tenant.as_bytes(), arguments.get().as_bytes()]);
            const_hex::encode(digest.split_at(16).0)
        });
        let operation = self.request.operation();
        let cut =
            operation.char_indices().nth(OPERATION_CHARS).and_then(|(end, _)| operation.get(..end));
        let unknown_tenant = notes.tenant_is_unknown.then_some("unknown tenant");
        let entry = Entry {
            at: Time::now(),
            service: &self.profile.audience.service,
            operation: cut.unwrap_or(operation),
            action: notes.action.as_deref(),
            outcome,
            refusal: refusal.map(Refusal::kind),
            rule: unknown_tenant.or(refusal.and_then(Refusal::rule)).or(notes.rule.as_deref()),
            standing,
            credential_id: caller.and_then(Caller::credential_id),
            delegation,
            arguments_digest: digest.as_deref(),
            address: self.arrival.address,
            trace_id: self.request.trace.id(),
            ..Entry::default()
        };
        entry.seal()
    }
}

/// A caller who hangs up does not escape the record.
impl Drop for Docket {
    fn drop(&mut self) {
        self.record(Outcome::Abandoned, None);
    }
}
