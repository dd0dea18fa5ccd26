//! `policy check` and `policy test`.

use std::path::Path;

use anyhow::ensure;
use serde::Serialize;

use super::offered;
use crate::{
    cli::{Context, output},
    files::read_text,
    gate::Endpoint,
    identity::Tenant,
    policy::{Area, Case, Cases, Policy, Source, ToolWords},
    server::{
        Gateway,
        policy_files::{self, CASES_SUFFIX, PolicyFile},
    },
};

/// What came of one file.
#[derive(Serialize)]
struct Checked {
    file: String,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cases: Option<usize>,
}

pub async fn run(gateway: &Gateway, context: &Context, runs_cases: bool) -> anyhow::Result<()> {
    let only = context.names_tenant.then_some(&context.tenant);
    let mut checked = check(gateway, only).await?;
    if runs_cases && checked.iter().all(|file| file.ok) {
        checked = test(gateway, &context.tenant, only).await?;
    }
    context.out.show(&checked)?;
    let faulty = checked.iter().filter(|file| !file.ok).count();
    ensure!(faulty == 0, "{faulty} file(s) need mending, as shown above");
    Ok(())
}

/// Puts each good file into force, in this process alone.
async fn check(gateway: &Gateway, only: Option<&Tenant>) -> anyhow::Result<Vec<Checked>> {
    let built_in = |endpoint: &Endpoint| format!("built-in {}.toml", endpoint.name());
    let built_in = gateway.built_in().iter().map(built_in);
    let mut checked = Vec::from_iter(built_in.map(|file| Checked { file, ok: true, cases: None }));
    for path in policy_files::list(gateway, only)?.policies.keys() {
        checked.push(report(
            path.display().to_string(),
            check_file(gateway, path).await.map(|()| None),
        ));
    }
    for settings in gateway
        .wiring()
        .config
        .upstreams
        .iter()
        .filter(|it| only.is_none_or(|only| it.tenant == *only))
    {
        if !policy_files::path(gateway, &settings.tenant, settings.name.as_str()).exists() {
            let name = &settings.name;
            output::note(format_args!(
                "`{name}` has no policy, so it allows nothing. See `loregate policy init {name}`."
            ));
        }
    }
    Ok(checked)
}

/// A name that matches nothing fails the check if a typo in it would open access.
async fn check_file(gateway: &Gateway, path: &Path) -> anyhow::Result<()> {
    policy_files::install(gateway, path).await?;
    let PolicyFile { tenant, endpoint, .. } = PolicyFile::at(gateway, path)?;
    let offered = offered(gateway, &tenant, &endpoint).await?.filter(|_| endpoint.relays());
    let doubts =
        offered.map(|it| endpoint.profile.policies.of(&tenant).doubts(&it)).unwrap_or_default();
    let (grave, harmless): (Vec<_>, Vec<_>) =
        doubts.into_iter().partition(|doubt| doubt.opens_access);
    harmless.into_iter().for_each(|doubt| output::note(doubt.message));
    ensure!(
        grave.is_empty(),
        Vec::from_iter(grave.into_iter().map(|doubt| doubt.message)).join("\n")
    );
    Ok(())
}

async fn test(
    gateway: &Gateway,
    tenant: &Tenant,
    only: Option<&Tenant>,
) -> anyhow::Result<Vec<Checked>> {
    let mut checked = Vec::new();
    for endpoint in gateway.built_in() {
        let (name, profile) =
            (format!("built-in {}{CASES_SUFFIX}", endpoint.name()), &endpoint.profile);
        let source = Source::new(&name, profile.fixed.as_ref().map_or("", |it| it.policy_cases));
        let offered = offered(gateway, tenant, endpoint).await?;
        checked
            .push(report(name.clone(), run_cases(&source, profile.policies.built_in(), offered)));
    }
    for path in policy_files::list(gateway, only)?.cases {
        checked.push(report(path.display().to_string(), run_file(gateway, &path).await));
    }
    Ok(checked)
}

async fn run_file(gateway: &Gateway, path: &Path) -> anyhow::Result<Option<usize>> {
    let PolicyFile { tenant, endpoint, .. } = PolicyFile::at(gateway, path)?;
    let (name, text) = (path.display().to_string(), read_text(path)?);
    let offered = offered(gateway, &tenant, &endpoint).await?;
    run_cases(&Source::new(&name, &text), &endpoint.profile.policies.of(&tenant), offered)
}

fn run_cases(
    source: &Source,
    policy: &Policy,
    offered: Option<Vec<(Area, ToolWords)>>,
) -> anyhow::Result<Option<usize>> {
    let Cases(cases) = Cases::load(source, policy, offered.as_deref())?;
    let failed = |case: &Case| Some(format!("{}: {}", case.place, case.run(policy).err()?));
    let failures: Vec<_> = cases.iter().filter_map(failed).collect();
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(Some(cases.len()))
}

fn report(file: String, outcome: anyhow::Result<Option<usize>>) -> Checked {
    let outcome = outcome.inspect_err(|fault| output::note(format_args!("{fault:#}")));
    Checked { file, ok: outcome.is_ok(), cases: outcome.ok().flatten() }
}
