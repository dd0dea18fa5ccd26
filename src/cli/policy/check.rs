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
    policy::{Area, Case, Cases, Doubt, Policy, Source, ToolWords},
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
    let wiring = gateway.wiring();
    for settings in &wiring.config.upstreams {
        let (tenant, name) = (&settings.tenant, &settings.name);
        let is_chosen = only.is_none_or(|only| only == tenant);
        if is_chosen && !policy_files::path(gateway, tenant, name.as_str()).exists() {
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
    let mut doubts =
        offered.map(|it| endpoint.profile.policies.of(&tenant).doubts(&it)).unwrap_or_default();
    doubts.extend(unknown_roles(gateway, &tenant, &endpoint));
    let (grave, harmless): (Vec<_>, Vec<_>) =
        doubts.into_iter().partition(|doubt| doubt.opens_access);
    harmless.into_iter().for_each(|doubt| output::note(doubt.message));
    ensure!(
        grave.is_empty(),
        Vec::from_iter(grave.into_iter().map(|doubt| doubt.message)).join("\n")
    );
    Ok(())
}

/// The roles that the configuration gives this upstream's callers, and that no policy knows.
fn unknown_roles(gateway: &Gateway, tenant: &Tenant, endpoint: &Endpoint) -> Vec<Doubt> {
    let (wiring, issuers) = (gateway.wiring(), gateway.gate.issuers());
    let Some(upstream) = wiring.upstream(tenant, endpoint.name()) else { return Vec::new() };
    // An issuer's roles may be meant for another upstream.
    let names = wiring.upstreams().map(|it| it.settings().name.as_str());
    let anywhere =
        Vec::from_iter(names.flat_map(|name| policy_files::roles(gateway, tenant, name)));
    let issuers = issuers.serving(tenant, &endpoint.profile.audience).map(|it| &it.settings);
    let mapped =
        issuers.flat_map(|it| it.roles.iter().flatten().chain(&it.scopes)).map(|(_, role)| role);
    let policy = upstream.policy();
    let default =
        upstream.settings().default_role.iter().filter(|role| !policy.roles.contains(role));
    let doubt = |role| Doubt {
        message: format!(
            "loregate.toml gives the role `{role}`, which `{}` does not know",
            endpoint.name()
        ),
        opens_access: policy.holds_roles_back(),
    };
    mapped.filter(|role| !anywhere.contains(role)).chain(default).map(doubt).collect()
}

async fn test(
    gateway: &Gateway,
    tenant: &Tenant,
    only: Option<&Tenant>,
) -> anyhow::Result<Vec<Checked>> {
    let mut checked = Vec::new();
    for endpoint in gateway.built_in() {
        let name = format!("built-in {}{CASES_SUFFIX}", endpoint.name());
        let profile = &endpoint.profile;
        let source = Source::new(&name, profile.fixed.as_ref().map_or("", |it| it.policy_cases));
        let offered = offered(gateway, tenant, endpoint).await?;
        let outcome = run_cases(&source, profile.policies.built_in(), offered);
        checked.push(report(name.clone(), outcome));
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
