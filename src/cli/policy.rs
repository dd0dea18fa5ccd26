//! `policy`.

use std::{path::Path, sync::Arc};

use anyhow::ensure;
use serde::Serialize;

use super::{Context, output};
use crate::{
    gate::Endpoint,
    identity::Tenant,
    policy::{Case, Cases, Policy, Source},
    server::{
        Gateway,
        policy_files::{self, CASES_SUFFIX, PolicyFile},
        read_text,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the configuration and the policy files: every tenant's, unless one is named
    Check,
    /// Check them, then run the cases in each policies/<tenant>/<service>.test.toml, and those of
    /// the built-in policies
    Test,
}

/// What came of one file.
#[derive(Serialize)]
struct Checked {
    file: String,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cases: Option<usize>,
}

impl Command {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        let only = context.names_tenant.then_some(&context.tenant);
        context.home.require(&context.tenant).await?;
        let gateway = Gateway::new(context.home.clone())?;
        let mut checked = check(&gateway, only).await?;
        if matches!(self, Self::Test) && checked.iter().all(|file| file.ok) {
            checked = test(&gateway, only)?;
        }
        context.out.show(&checked)?;
        let faulty = checked.iter().filter(|file| !file.ok).count();
        ensure!(faulty == 0, "{faulty} file(s) need mending, as shown above");
        Ok(())
    }
}

/// Puts each good file into force, in this process alone.
async fn check(gateway: &Gateway, only: Option<&Tenant>) -> anyhow::Result<Vec<Checked>> {
    let built_in = |endpoint: &Endpoint| format!("built-in {}.toml", endpoint.name());
    let built_in = gateway.endpoints().iter().map(built_in);
    let mut checked = Vec::from_iter(built_in.map(|file| Checked { file, ok: true, cases: None }));
    for path in policy_files::list(gateway, only)?.policies.keys() {
        let outcome = policy_files::install(gateway, path).await;
        checked.push(report(path.display().to_string(), outcome.map(|()| None)));
    }
    Ok(checked)
}

fn test(gateway: &Gateway, only: Option<&Tenant>) -> anyhow::Result<Vec<Checked>> {
    let mut checked = Vec::new();
    for endpoint in gateway.endpoints() {
        let (name, profile) =
            (format!("built-in {}{CASES_SUFFIX}", endpoint.name()), &endpoint.profile);
        let source = Source::new(&name, profile.policy_cases);
        let outcome = run_cases(&source, endpoint, profile.policies.built_in());
        checked.push(report(name.clone(), outcome));
    }
    for path in policy_files::list(gateway, only)?.cases {
        checked.push(report(path.display().to_string(), run_file(gateway, &path)));
    }
    Ok(checked)
}

fn run_file(gateway: &Gateway, path: &Path) -> anyhow::Result<Option<usize>> {
    let PolicyFile { tenant, endpoint, .. } = PolicyFile::at(gateway, path)?;
    let (name, text) = (path.display().to_string(), read_text(path)?);
    run_cases(&Source::new(&name, &text), endpoint, &endpoint.profile.policies.of(&tenant))
}

fn run_cases(
    source: &Source,
    endpoint: &Endpoint,
    policy: &Arc<Policy>,
) -> anyhow::Result<Option<usize>> {
    let Cases(cases) = Cases::load(source, &endpoint.profile.policies.vocabulary)?;
    let failed = |case: &Case| Some(format!("{}: {}", case.place, case.run(policy).err()?));
    let failures: Vec<_> = cases.iter().filter_map(failed).collect();
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(Some(cases.len()))
}

fn report(file: String, outcome: anyhow::Result<Option<usize>>) -> Checked {
    let outcome = outcome.inspect_err(|fault| output::note(format_args!("{fault:#}")));
    Checked { file, ok: outcome.is_ok(), cases: outcome.ok().flatten() }
}
