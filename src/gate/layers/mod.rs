//! The steps of the stack, and the types by which each proves its work to the next.

mod authorize;
mod bind;
mod limit;
mod observe;
mod record;
mod verify;

use std::sync::Arc;

pub use authorize::{Decide, Dispatch, Resolve};
pub use bind::{Bind, Describe};
pub use limit::{Limit, Throttle};
pub use observe::Observe;
pub use record::Record;
pub use verify::Verify;

use super::Docket;
use crate::{
    identity::{Caller, Need},
    policy::{Permit, Standing},
};

/// The credential is good for this operation.
pub struct Verified {
    docket: Arc<Docket>,
    caller: Arc<Caller>,
    need: Need,
}

/// The caller is within its rate limits.
pub struct Admitted(Verified);

/// The arguments are understood, and any envelope is bound to them and spent.
pub struct Bound<C> {
    verified: Verified,
    call: C,
}

/// The caller's standing is known.
pub struct Resolved<C, S> {
    bound: Bound<C>,
    standing: Standing,
    scope: S,
}

/// What a handler is given.
pub struct Permitted<C, S> {
    pub docket: Arc<Docket>,
    pub caller: Arc<Caller>,
    pub permit: Permit<C>,
    pub scope: S,
}
