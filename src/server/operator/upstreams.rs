//! How the tenant's upstreams are doing, and the definitions that wait for approval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Nothing, Operator};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::tenants::Slug,
    policy::Area,
    refusal::{Kind, Refusal},
    services::upstream::{Health, pins::Pins},
};

/// For each upstream. The rest come into view as these are approved.
const MOST_DIFFS: usize = 20;

/// Lists the upstreams as this replica last saw them. Their addresses and failures are left to the
/// log, since they are the machine's and not the tenant's.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListUpstreams {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Upstreams {
    pub upstreams: Vec<Report>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub name: Slug,
    pub health: Health,
    pub tools: usize,
    /// `None` if its definitions are not pinned.
    pub pinned: Option<usize>,
    pub withheld: usize,
    pub changes: Vec<Change>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub tool: String,
    pub is_new: bool,
    pub diff: String,
    pub fingerprint: String,
}

impl Tool for ListUpstreams {
    type Domain = Operator;
    type Output = Upstreams;

    const NAME: &str = "list_upstreams";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let (wiring, tenant) = (context.domain.wiring.load_full(), &context.caller.tenant);
        let mut upstreams = Vec::new();
        for upstream in wiring.names(tenant).filter_map(|name| wiring.upstream(tenant, name)) {
            let name = upstream.settings().name.clone();
            let pins = Pins::load(context.db, tenant, &name)?;
            let pinned = pins.as_ref().map(|it| it.approved.len());
            let pins = pins.unwrap_or_default();
            let offered = upstream.last_offered();
            let change = |tool: &String| Change {
                tool: tool.clone(),
                is_new: !pins.approved.contains_key(tool),
                diff: pins.diff(tool),
                fingerprint: pins.waiting(tool).unwrap_or_default(),
            };
            upstreams.push(Report {
                name,
                health: upstream.health(),
                tools: offered.iter().filter(|(area, _)| *area == Area::Tool).count(),
                pinned,
                withheld: pins.pending.len(),
                changes: pins.pending.keys().take(MOST_DIFFS).map(change).collect(),
            });
        }
        Ok(Upstreams { upstreams })
    }
}

/// Approves the very definition of a tool that the operator was shown.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ApproveDefinition {
    upstream: Slug,
    fingerprint: String,
}

impl Tool for ApproveDefinition {
    type Domain = Operator;
    type Output = Nothing;

    const NAME: &str = "approve_definition";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        context.require_presence()?;
        let (db, tenant) = (&mut *context.db, &context.caller.tenant);
        let mut pins = Pins::load(db, tenant, &self.upstream)?.unwrap_or_default();
        let is_shown = |tool: &&String| pins.waiting(tool).as_ref() == Some(&self.fingerprint);
        let message =
            "That definition is no longer waiting. It has been approved, or has changed again.";
        let tool = pins.pending.keys().find(is_shown).cloned();
        pins.approve(&tool.ok_or_else(|| Kind::StaleRevision.because(message))?);
        pins.save_approved(db, tenant, &self.upstream)?;
        context.docket.concerns(&self.upstream);
        Ok(Nothing {})
    }
}
