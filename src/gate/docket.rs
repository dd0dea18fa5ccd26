//! One request's file. Each layer notes what it learnt, and the audit record is written from it.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::TryFutureExt;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::{Arrival, Budget, Door, Gate, Profile, Rates, crowd::Place};
use crate::{
    audit::{self, Delegated, Entry, Flood, Outcome, Record},
    clock::Time,
    identity::{Caller, Need, Tenant},
    mcp::{Method, Request, Trace},
    policy::{Name, Standing},
    refusal::{Kind, Refusal},
    store::Db,
};

/// Longer than any tool's name. An unknown name is the caller's text, and is cut here.
const OPERATION_CHARS: usize = 128;

pub struct Docket {
    pub gate: Arc<Gate>,
    pub profile: Arc<Profile>,
    pub arrival: Arc<Arrival>,
    pub request: Request,
    started_at: Instant,
    pub(super) rates: Arc<Rates>,
    /// The context of this call's own span, if it is traced.
    pub(super) own_trace: OnceLock<Box<Trace>>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// `None` until the database has been asked.
    pub tenant_exists: Option<bool>,
    pub caller: Option<Arc<Caller>>,
    /// Whether a credential's rate limit paid for this request.
    pub metered: bool,
    pub budget: Option<Budget>,
    pub place: Option<Place>,
    pub action: Option<String>,
    pub standing: Option<Standing>,
    pub rule: Option<Name>,
    subject: Option<String>,
    recorded: bool,
    is_under_way: bool,
}

impl Docket {
    pub fn new(
        gate: Arc<Gate>,
        profile: Arc<Profile>,
        arrival: Arc<Arrival>,
        request: Request,
    ) -> Arc<Self> {
        let (rates, started_at, notes) = (gate.rates(), Instant::now(), Mutex::default());
        let own_trace = OnceLock::new();
        Arc::new(Self { gate, profile, arrival, request, started_at, rates, own_trace, notes })
    }

    /// The file of work that this request set going, for the same caller.
    pub(super) fn sequel(&self, request: Request) -> Arc<Self> {
        let request = Request { trace: self.trace().clone(), ..request };
        let Self { gate, profile, arrival, .. } = self;
        let sequel = Self::new(gate.clone(), profile.clone(), arrival.clone(), request);
        let Notes { caller, action, standing, rule, .. } = &*self.notes();
        *sequel.notes() = Notes {
            caller: caller.clone(),
            tenant_exists: Some(true),
            metered: true,
            action: action.clone(),
            standing: standing.clone(),
            rule: rule.clone(),
            ..Notes::default()
        };
        sequel
    }

    /// What goes on to an upstream, and into the record.
    pub fn trace(&self) -> &Trace {
        self.own_trace.get().map_or(&self.request.trace, Box::as_ref)
    }

    /// Names in the record the task that the call is about, or what an operator changed.
    pub fn concerns(&self, subject: impl ToString) {
        self.notes().subject = Some(subject.to_string());
    }

    /// `own` is an upstream's timeout, if it has one.
    pub fn deadline(&self, own: Option<Duration>) -> Instant {
        self.started_at + own.unwrap_or(self.rates.limits.call_timeout())
    }

    /// Runs `work` until that deadline.
    pub fn within<T>(
        &self,
        own: Option<Duration>,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, Refusal>> {
        let deadline = self.deadline(own);
        tokio::time::timeout_at(deadline, work).map_err(move |_| {
            let setting = if own.is_some() { "timeout_seconds" } else { "call_timeout_seconds" };
            let message = format!(
                "No answer within {:?} (`{setting}`). A write may still be applied: repeat it \
                 with the same idempotency key, or read before you write again.",
                deadline - self.started_at
            );
            Kind::TimedOut.because(message).by(setting)
        })
    }

    /// Sends the caller a message before the answer. Returns whether it could be sent.
    pub async fn say(&self, message: Vec<u8>) -> bool {
        match &self.arrival.outlet {
            Some(outlet) => outlet.send(message).await.is_ok(),
            None => false,
        }
    }

    /// The caller as it would be found now, for a stream that outlives its admission.
    pub async fn verify_again(&self) -> Result<Caller, Refusal> {
        let (Arrival { tenant, presented, .. }, audience) =
            (&*self.arrival, &self.profile.audience);
        let (verifier, request) = (&self.gate.verifier, &self.request);
        let (envelope, need) = (request.envelope.as_deref(), Need::Optional);
        let credential = verifier.identify(tenant, audience, presented, envelope, need).await?;
        verifier.admit(tenant, audience, presented, &credential, request, need).await?;
        Ok(Caller { tenant: tenant.clone(), credential })
    }

    /// Records the decision before a call goes where it cannot be taken back.
    pub fn record_before_sending(&self) {
        self.record(Outcome::Allowed, None);
        self.notes().is_under_way = true;
    }

    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock()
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
    pub(super) fn record(&self, outcome: Outcome, refusal: Option<&Refusal>) {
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
