//! The one way in: the layers that every request passes, and the stack that orders them.

mod arrival;
mod backend;
pub mod builtin;
mod challenge;
mod crowd;
pub mod dialect;
mod docket;
mod endpoint;
pub mod layers;
mod limits;
mod policies;
pub mod rates;
pub mod receipt;
mod replies;
mod step;
pub mod tasks;

use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
pub use arrival::{Arrival, Door};
pub use backend::{Backend, Data, Delivery, Fixed, Outcome, Profile};
pub use challenge::Challenge;
use crowd::Crowd;
pub use docket::Docket;
pub use endpoint::{Answer, Endpoint};
use layers::{Bind, Decide, Describe, Dispatch, Limit, Observe, Record, Resolve, Throttle, Verify};
pub use limits::Limits;
pub use policies::Policies;
use rates::Ledger;
pub use rates::{Budget, Rates};
pub use step::{Next, Step, StepLayer, step};
use tokio_util::task::TaskTracker;
use tower::{ServiceBuilder, util::BoxCloneSyncService};

use crate::{
    audit::Trail,
    identity::{Nonces, Verifier, hosts::Secret, tokens::Issuers},
    keyring::KeyRing,
    refusal::Refusal,
    store::Store,
    telemetry::Telemetry,
};

/// What the layers of all services share.
pub struct Gate {
    pub store: Store,
    pub ring: Arc<KeyRing>,
    pub trail: Arc<Trail>,
    /// The work of tasks, which outlives the requests that began it.
    pub workers: TaskTracker,
    pub crowd: Arc<Crowd>,
    pub ledger: Arc<Ledger>,
    pub telemetry: OnceLock<Telemetry>,
    rates: ArcSwap<Rates>,
    verifier: Verifier,
    nonces: Nonces,
}

pub type Stack = BoxCloneSyncService<Arc<Docket>, Outcome, Refusal>;

impl Gate {
    /// With the default limits, and no issuers.
    pub fn new(store: Store, ring: Arc<KeyRing>, host_secret: Option<Secret>) -> Arc<Self> {
        let ledger = Ledger::new(&ring);
        Arc::new(Self {
            trail: Trail::start(&store, &ring),
            workers: TaskTracker::new(),
            crowd: Arc::default(),
            telemetry: OnceLock::new(),
            rates: ArcSwap::from_pointee(Rates::new(Limits::default(), &ledger)),
            verifier: Verifier::new(&store, &ring, host_secret),
            nonces: Nonces::start(&store),
            ledger,
            store,
            ring,
        })
    }

    /// The limits in force, and their counters.
    pub fn rates(&self) -> Arc<Rates> {
        self.rates.load_full()
    }

    pub fn issuers(&self) -> Arc<Issuers> {
        self.verifier.issuers.load_full()
    }

    /// A limit that changes starts its counters afresh.
    pub fn configure(&self, limits: &Limits, issuers: Issuers) {
        self.rates.store(Arc::new(Rates::new(limits.clone(), &self.ledger)));
        self.verifier.issuers.store(Arc::new(issuers));
    }

    /// Puts `backend` behind the gate.
    pub fn guard<B: Backend>(self: &Arc<Self>, backend: Arc<B>) -> Endpoint {
        let stack = ServiceBuilder::new()
            .layer(step(Observe(backend.clone())))
            // Before any check, so that it sees every refusal, and signs the receipt last.
            .layer(step(Record))
            .layer(step(Verify(backend.clone())))
            // After `Verify`, so that nobody can use up a budget that is not theirs.
            .layer(step(Limit))
            // A built-in service's handshakes and listings end here. They reach no handler.
            .layer(step(Describe))
            // After `Limit`, so that a flood costs no disk writes. Before `Decide`, so that an
            // envelope that is refused today cannot be kept for tomorrow.
            .layer(step(Bind(backend.clone())))
            .layer(step(Resolve(backend.clone())))
            .layer(step(Decide(backend.clone())))
            // After `Decide`, so that a refused call does not count against its tool.
            .layer(step(Throttle))
            .service(Dispatch(backend.clone()));
        Endpoint::new(self.clone(), backend.profile().clone(), Stack::new(stack))
    }
}
