//! From a docket's notes to its audit record.

use super::{Docket, Notes};
use crate::{
    audit::{self, Delegated, Entry, Flood, Outcome, Record},
    clock::Time,
    gate::Door,
    identity::{Caller, Tenant},
    mcp::{Method, Request},
    policy::Standing,
    refusal::Refusal,
    store::Db,
};

/// Longer than any tool's name. An unknown name is the caller's text, and is cut here.
const OPERATION_CHARS: usize = 128;

impl Docket {
    /// Records the decision before a call goes where it cannot be taken back.
    pub fn record_before_sending(&self) {
        self.record(Outcome::Allowed, None);
        self.notes().is_under_way = true;
    }

    /// Stores the record in the transaction of the write that it describes.
    pub fn record_with(&self, db: &mut Db) -> Result<(), Refusal> {
        // The notes are not held over the statement, which can wait as long as the database does.
        let record = self.describe(&self.notes(), Outcome::Allowed, None)?;
        audit::append(db, &self.gate.ring, &self.arrival.tenant, &[record])?;
        self.gate.trail.touch(&self.arrival.tenant);
        self.notes().recorded = true;
        Ok(())
    }

    /// A refusal is recorded even after [`Self::record_with`], whose transaction may have failed.
    pub(in crate::gate) fn record(&self, outcome: Outcome, refusal: Option<&Refusal>) {
        let (mut notes, trail) = (self.notes(), &self.gate.trail);
        if std::mem::replace(&mut notes.recorded, true) && refusal.is_none() {
            return;
        }
        let outcome = if notes.is_under_way { Outcome::Failed } else { outcome };
        let fallback = (notes.tenant_exists != Some(true)).then(Tenant::default_tenant);
        let tenant = fallback.as_ref().unwrap_or(&self.arrival.tenant);
        let flood = || Flood {
            service: self.profile.audience.service.as_str().into(),
            credential_id: notes.caller.as_ref().and_then(|caller| caller.credential_id()),
            outcome,
            refusal: refusal.map(Refusal::kind),
        };
        if notes.tenant_exists.is_none() && *tenant != self.arrival.tenant {
            // Its tenant may be made up, or be one that `default` must not learn of.
            trail.count(tenant, flood());
        } else if notes.metered || !trail.absorb(tenant, flood()) {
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
        // So that a world's owner is shown the refusals of its keys too.
        let world = || Some(caller?.key()?.grant.world?.to_string().into());
        let unresolved = notes.standing.is_none().then(|| Standing {
            resource: world(),
            ..caller.map(Caller::standing).unwrap_or_default()
        });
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
        let Request { method, name, arguments, .. } = &self.request;
        // A URI or a task's id can hold what an argument can.
        let is_by_name = matches!(method, Method::CallTool | Method::GetPrompt);
        let sent = if is_by_name || name.is_empty() {
            arguments.as_ref().map(|it| it.get())
        } else {
            Some(&**name)
        };
        let digest = sent.map(|sent| {
            let digest = self.gate.ring.digest("arguments", &[tenant.as_bytes(), sent.as_bytes()]);
            const_hex::encode(digest.split_at(16).0)
        });
        let unknown_tenant = (notes.tenant_exists == Some(false)).then_some("unknown tenant");
        let entry = Entry {
            at: Time::now(),
            service: &self.profile.audience.service,
            operation: cut(self.request.operation()),
            prompt: (*method == Method::GetPrompt).then(|| cut(name)),
            action: notes.action.as_deref(),
            outcome,
            refusal: refusal.map(Refusal::kind),
            rule: unknown_tenant.or(refusal.and_then(Refusal::rule)).or(notes.rule.as_deref()),
            standing,
            credential_id: caller.and_then(Caller::credential_id),
            delegation,
            arguments_digest: digest.as_deref(),
            address: self.arrival.address,
            trace_id: self.trace().id(),
            subject: notes.subject.as_deref(),
            for_page: self.arrival.door == Door::ConsolePage && outcome == Outcome::Allowed,
            ..Entry::default()
        };
        entry.seal()
    }
}

fn cut(name: &str) -> &str {
    name.char_indices().nth(OPERATION_CHARS).and_then(|(end, _)| name.get(..end)).unwrap_or(name)
}

/// A caller who hangs up does not escape the record.
impl Drop for Docket {
    fn drop(&mut self) {
        self.record(Outcome::Abandoned, None);
    }
}
