//! All that the gate knows about a service.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures_util::future::BoxFuture;
use http::StatusCode;

use super::{
    Docket, Policies,
    builtin::{Resource, Route},
    dialect::Dialect,
    layers::Permitted,
    tasks::Report,
};
use crate::{
    identity::{
        Audience, Caller, Need,
        envelope::{Envelope, Fault},
    },
    json::Raw,
    mcp::{Reply, ServerInfo},
    policy::{self, Operation, Permit, Policy, Standing},
    refusal::Refusal,
};

pub trait Backend: Send + Sync + 'static {
    /// A request as this service understands it.
    type Call: policy::Call + Send + Sync + 'static;
    /// What resolving found, for the handler to use.
    type Scope: Send + 'static;

    fn profile(&self) -> &Arc<Profile>;

    fn need(&self, docket: &Docket) -> Need;

    /// The operation's name, if it is one of the gateway's own and so fit for a metric.
    fn tool(&self, _: &Docket) -> Option<&'static str> {
        None
    }

    fn read(
        &self,
        docket: &Arc<Docket>,
        caller: &Caller,
    ) -> impl Future<Output = Result<Self::Call, Refusal>> + Send;

    /// Whether the envelope was signed for this call's campaign, revision and principal.
    fn check_bindings(&self, call: &Self::Call, envelope: &Envelope) -> Result<(), Fault>;

    fn resolve(
        &self,
        caller: &Arc<Caller>,
        call: &Self::Call,
    ) -> impl Future<Output = Result<(Standing, Self::Scope), Refusal>> + Send;

    /// The rules that decide this call.
    fn policy(&self, caller: &Caller, _: &Self::Call) -> Arc<Policy> {
        self.profile().policies.of(&caller.tenant)
    }

    fn run(
        self: &Arc<Self>,
        job: Permitted<Self::Call, Self::Scope>,
    ) -> impl Future<Output = Result<Outcome, Refusal>> + Send;
}

/// How a service presents itself.
pub struct Profile {
    pub audience: Audience,
    pub dialect: Dialect,
    pub server: ServerInfo,
    /// What a caller is told who brings no credential.
    pub credential_hint: &'static str,
    pub policies: Arc<Policies>,
    /// What each of its upstreams has in place of `call_timeout_seconds`. The longest counts.
    pub timeouts: Vec<Option<Duration>>,
    /// `None` for a service that answers handshakes and listings by itself.
    pub fixed: Option<Fixed>,
}

/// What a built-in service tells everyone.
pub struct Fixed {
    pub instructions: &'static str,
    /// The array of `tools/list`, which no command but `tools` waits for. `None` if MCP has none.
    pub tools: Option<LazyLock<Raw, Box<dyn FnOnce() -> Raw + Send>>>,
    pub resources: &'static [Resource],
    /// The media type of every resource.
    pub resource_type: &'static str,
    pub runs_tasks: bool,
    pub routes: Vec<Arc<Route>>,
    /// The test cases of the built-in policy.
    pub policy_cases: &'static str,
}

pub enum Outcome {
    /// There is nothing to answer, or the answer is [`Fixed`].
    Done,
    Data(Data),
    Task(Box<Report>),
    /// An answer that is whole already.
    Relayed(Reply),
    /// Work that outlasts the deadline. It speaks through [`Docket::say`] until it ends.
    Stream(BoxFuture<'static, Option<Reply>>),
    /// For a handler outside the stack.
    Passed(Arc<Permit<Operation>>),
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
    pub delivery: Delivery,
    /// A PNG, which MCP shows after the text.
    pub picture: Option<Vec<u8>>,
}

/// What REST says about a result, beside its body.
#[derive(Default)]
pub struct Delivery {
    /// In place of the route's usual one.
    pub status: Option<StatusCode>,
    pub etag: Option<String>,
    pub is_replay: bool,
    /// Says so to caches, beside the `no-store` that every answer has.
    pub is_private: bool,
}

impl From<Raw> for Data {
    fn from(json: Raw) -> Self {
        let (revision, committed_revision, receipt, delivery, picture) = <_>::default();
        Self { json, revision, committed_revision, receipt, delivery, picture }
    }
}
