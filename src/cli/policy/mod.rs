//! `policy`.

mod check;
mod explain;
mod init;
mod matrix;

use std::{path::Path, sync::Arc};

use super::{Context, output};
use crate::{
    gate::Endpoint,
    identity::Tenant,
    policy::{Area, Name, Policy, ToolWords},
    server::{Gateway, policy_files},
    services::upstream::{Definition, pins::Pins},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Draft an upstream's policy from the tools that it lists
    Init(init::Init),
    /// Check the configuration and the policy files: every tenant's, unless one is named
    Check,
    /// Check them, then run the cases in each policies/<tenant>/<service>.test.toml, and those of
    /// the built-in policies
    Test,
    /// Say why one caller is allowed or refused one call
    Explain(explain::Explain),
    /// Show who can do what, in which phase
    Matrix(matrix::Matrix),
    /// Show who gains and who loses between two policy files
    Diff(matrix::Diff),
}

impl Command {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        let run = async |gateway: &Gateway| match self {
            Self::Init(init) => init.run(gateway, &context).await,
            Self::Check => check::run(gateway, &context, false).await,
            Self::Test => check::run(gateway, &context, true).await,
            Self::Explain(explain) => explain.run(gateway, &context).await,
            Self::Matrix(matrix) => matrix.run(gateway, &context).await,
            Self::Diff(diff) => diff.run(gateway, &context).await,
        };
        context.with_gateway(run).await
    }
}

/// The policy in `file`, or else the tenant's own, or else the built-in one.
fn load(
    gateway: &Gateway,
    tenant: &Tenant,
    endpoint: &Endpoint,
    file: Option<&Path>,
) -> anyhow::Result<Arc<Policy>> {
    let own = policy_files::path(gateway, tenant, endpoint.name());
    let name = policy_files::name(tenant, endpoint.name());
    match file {
        Some(file) => {
            policy_files::compile(endpoint, file, &file.display().to_string()).map(Arc::new)
        }
        None if own.try_exists()? => policy_files::compile(endpoint, &own, &name).map(Arc::new),
        None => Ok(endpoint.profile.policies.built_in().clone()),
    }
}

fn check_phase(policy: &Policy, phase: Option<&Name>) -> anyhow::Result<()> {
    let is_known = phase.is_none_or(|phase| policy.phases.contains(phase));
    anyhow::ensure!(is_known, "there is no such phase. Known here: {}", policy.phases.join(", "));
    Ok(())
}

/// The service's tools and prompts. For an upstream that is away, its pinned tools if it has any.
async fn offered(
    gateway: &Gateway,
    tenant: &Tenant,
    endpoint: &Endpoint,
) -> anyhow::Result<Option<Vec<(Area, ToolWords)>>> {
    let as_tools =
        |tools: Vec<ToolWords>| tools.into_iter().map(|tool| (Area::Tool, tool)).collect();
    let Some(upstream) = gateway.wiring().upstream(tenant, endpoint.name()).cloned() else {
        return Ok(endpoint.profile.policies.vocabulary.tools.clone().map(as_tools));
    };
    let failure = match upstream.offered().await {
        Ok(offered) => return Ok(Some(offered)),
        Err(failure) => failure,
    };
    let (tenant, name) = (tenant.clone(), upstream.settings().name.clone());
    let pins = gateway.home.store.scan(move |db| Pins::load(db, &tenant, &name)).await?;
    let instead = if pins.is_some() {
        "Its pinned tools are used"
    } else {
        "The names of its tools are not checked"
    };
    output::note(format_args!(
        "The upstream `{}` is not available: {failure}. {instead}.",
        endpoint.name()
    ));
    Ok(pins.map(|pins| as_tools(pins.approved.iter().map(Definition::words_of).collect())))
}
