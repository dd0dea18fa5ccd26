//! One request's file. Each layer notes what it learnt, and the audit record is written from it.

mod record;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::TryFutureExt;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::{Arrival, Budget, Gate, Profile, Rates, crowd::Place};
use crate::{
    identity::{Caller, Need},
    mcp::{Request, Trace},
    policy::{Name, Standing},
    refusal::{Kind, Refusal},
};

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

    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock()
    }
}
