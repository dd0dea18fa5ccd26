//! All that the gate knows about a service.

use std::sync::Arc;

use super::{Docket, Policies, dialect::Dialect, layers::Permitted};
use crate::{
    identity::{
        Audience, Caller, Need,
        envelope::{Envelope, Fault},
    },
    json::Raw,
    mcp::ServerInfo,
    policy::{self, Standing},
    refusal::Refusal,
};

pub trait Backend: Send + Sync + 'static {
    /// A request as this service understands it.
    type Call: policy::Call + Send + Sync + 'static;
    /// What resolving found, for the handler to use.
    type Scope: Send + 'static;

    fn profile(&self) -> &Arc<Profile>;

    fn need(&self, docket: &Docket) -> Need;

    fn read(&self, docket: &Docket, caller: &Caller) -> Result<Self::Call, Refusal>;

    /// Whether the envelope was signed for this call's campaign, revision and principal.
    fn check_bindings(&self, call: &Self::Call, envelope: &Envelope) -> Result<(), Fault>;

    fn resolve(
        &self,
        caller: &Arc<Caller>,
        call: &Self::Call,
    ) -> impl Future<Output = Result<(Standing, Self::Scope), Refusal>> + Send;

    fn run(
        &self,
        job: Permitted<Self::Call, Self::Scope>,
    ) -> impl Future<Output = Result<Outcome, Refusal>> + Send;
}

/// How a service presents itself.
pub struct Profile {
    pub audience: Audience,
    pub dialect: Dialect,
    pub server: ServerInfo,
    pub instructions: &'static str,
    /// What a caller is told who brings no credential.
    pub credential_hint: &'static str,
    /// The array of `tools/list`.
    pub tools: Raw,
    pub policies: Policies,
    /// The test cases of the built-in policy.
    pub policy_cases: &'static str,
}

pub enum Outcome {
    /// A handshake or a listing may be answered from the [`Profile`].
    Described,
    Data(Data),
}

/// A tool's result.
pub struct Data {
    /// A compact object.
    pub json: Raw,
    /// The revision of what the result shows.
    pub revision: Option<i64>,
    /// The campaign revision that this very call, or the one that it repeats, committed.
    pub committed_revision: Option<i64>,
    pub receipt: Option<Raw>,
}

impl From<Raw> for Data {
    fn from(json: Raw) -> Self {
        Self { json, revision: None, committed_revision: None, receipt: None }
    }
}
