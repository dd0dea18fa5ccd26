//! The one way in: the layers that every request passes, and the stack that orders them.

mod backend;
pub mod builtin;
pub mod dialect;
mod docket;
mod endpoint;
pub mod layers;
mod limits;
mod policies;
mod rates;
pub mod receipt;
mod step;

use std::sync::Arc;

pub use backend::{Backend, Data, Outcome, Profile};
pub use docket::{Arrival, Docket, Door};
pub use endpoint::{Answer, Endpoint};
use layers::{Bind, Decide, Describe, Dispatch, Limit, Record, Resolve, Verify};
pub use limits::Limits;
pub use policies::Policies;
pub use rates::{Budget, Rates};
pub use step::{Next, Step, StepLayer, step};
use tower::{ServiceBuilder, util::BoxCloneSyncService};

use crate::{
    audit::Trail,
    identity::{Nonces, Verifier, hosts::Secret},
    keyring::KeyRing,
    refusal::Refusal,
    store::Store,
};

/// What the layers of all services share.
pub struct Gate {
    pub store: Store,
    pub ring: Arc<KeyRing>,
    pub limits: Limits,
    pub trail: Arc<Trail>,
    pub rates: Rates,
    verifier: Verifier,
    nonces: Nonces,
}

pub type Stack = BoxCloneSyncService<Arc<Docket>, Outcome, Refusal>;

impl Gate {
    pub fn new(
        store: Store,
        ring: Arc<KeyRing>,
        limits: Limits,
        host_secret: Option<Secret>,
    ) -> Arc<Self> {
        Arc::new(Self {
            trail: Trail::start(&store, &ring),
            rates: Rates::new(&limits),
            verifier: Verifier::new(&store, &ring, host_secret),
            nonces: Nonces::start(&store),
            store,
            ring,
            limits,
        })
    }

    /// Puts `backend` behind the gate.
    pub fn guard<B: Backend>(self: &Arc<Self>, backend: B) -> Endpoint {
        let backend = Arc::new(backend);
        let stack = ServiceBuilder::new()
            // Outermost, so that it sees every refusal, and signs the receipt last.
            .layer(step(Record))
            .layer(step(Verify(backend.clone())))
            // After `Verify`, so that nobody can use up a budget that is not theirs.
            .layer(step(Limit))
            // Handshakes and listings end here. They reach no handler.
            .layer(step(Describe))
            // After `Limit`, so that a flood costs no disk writes. Before `Decide`, so that an
            // envelope that is refused today cannot be kept for tomorrow.
            .layer(step(Bind(backend.clone())))
            .layer(step(Resolve(backend.clone())))
            .layer(step(Decide))
            .service(Dispatch(backend.clone()));
        Endpoint::new(self.clone(), backend.profile().clone(), Stack::new(stack))
    }
}
