//! `policy matrix` and `policy diff`.

use std::path::PathBuf;

use anyhow::Context as _;
use serde_json::{Map, Value};

use crate::{
    cli::{Context, output},
    policy::{Area, CredentialKind, Grid, Name, Operation, Outlook, Standing},
    server::{Gateway, policy_files},
};

const NO_ROLE: &str = "(no role)";

#[derive(clap::Args)]
pub struct Matrix {
    service: String,
    /// Show this file, and not the policy in force
    #[arg(long)]
    file: Option<PathBuf>,
    /// Show only this phase
    #[arg(long)]
    phase: Option<Name>,
}

#[derive(clap::Args)]
pub struct Diff {
    old: PathBuf,
    new: PathBuf,
    /// The service that both are for [default: the one that either file is named after]
    #[arg(long)]
    service: Option<String>,
}

impl Matrix {
    pub async fn run(
        self,
        gateway: &Gateway,
        Context { tenant, out, .. }: &Context,
    ) -> anyhow::Result<()> {
        let endpoint = policy_files::governed(gateway, tenant, &self.service)?;
        let policy = super::load(gateway, tenant, &endpoint, self.file.as_deref())?;
        let offered = super::offered(gateway, tenant, &endpoint).await?.unwrap_or_default();
        super::check_phase(&policy, self.phase.as_ref())?;
        let mut grid = Grid::over(&[&policy], &offered, endpoint.relays());
        grid.phases.retain(|phase| self.phase.is_none() || *phase == self.phase);
        let mut rows = Vec::new();
        for (situation, kind) in grid.situations() {
            for call in &grid.calls {
                let mut row = heading(call, &situation, kind, !policy.phases.is_empty());
                for role in &grid.roles {
                    let standing =
                        Standing { roles: Vec::from_iter(role.clone()), ..situation.clone() };
                    let cell = match policy.outlook(call, &standing) {
                        Outlook::When(_) if !out.json => "if".into(),
                        outlook => word(&outlook),
                    };
                    row.insert(role.as_deref().unwrap_or(NO_ROLE).into(), cell.into());
                }
                rows.push(row);
            }
        }
        out.show(rows)
    }
}

impl Diff {
    pub async fn run(
        self,
        gateway: &Gateway,
        Context { tenant, out, .. }: &Context,
    ) -> anyhow::Result<()> {
        let named_after = |file: &PathBuf| {
            policy_files::governed(gateway, tenant, file.file_name()?.to_str()?.split('.').next()?)
                .ok()
        };
        let endpoint = match &self.service {
            Some(service) => policy_files::governed(gateway, tenant, service)?,
            None => named_after(&self.old)
                .or(named_after(&self.new))
                .context("say which --service they are for")?,
        };
        let load = |file: &PathBuf| super::load(gateway, tenant, &endpoint, Some(file));
        let (old, new) = (load(&self.old)?, load(&self.new)?);
        let offered = super::offered(gateway, tenant, &endpoint).await?.unwrap_or_default();
        let grid = Grid::over(&[&old, &new], &offered, endpoint.relays());
        let mut rows = Vec::new();
        for (situation, kind) in grid.situations() {
            for call in &grid.calls {
                for (roles, before, after) in grid.changes(&old, &new, call, &situation) {
                    let change = match (&before, &after) {
                        (Outlook::Never, _) | (_, Outlook::Always) => "gains",
                        (Outlook::Always, _) | (_, Outlook::Never) => "loses",
                        _ => "changes",
                    };
                    let roles = if roles.is_empty() { NO_ROLE.into() } else { roles.join(" + ") };
                    let cell = |(key, value): (&str, String)| (key.to_owned(), Value::from(value));
                    let mut row =
                        Map::from_iter([("role", roles), ("change", change.into())].map(cell));
                    row.extend(heading(call, &situation, kind, !old.phases.is_empty()));
                    row.extend([("before", word(&before)), ("after", word(&after))].map(cell));
                    rows.push(row);
                }
            }
        }
        if rows.is_empty() && !out.json {
            output::line("Nobody gains or loses.")
        } else {
            out.show(rows)
        }
    }
}

/// The cells that say which call a row is about, and in which situation.
fn heading(
    call: &Operation,
    situation: &Standing,
    kind: Option<CredentialKind>,
    has_phases: bool,
) -> Map<String, Value> {
    let area = if call.area == Area::Tool { String::new() } else { format!("{} ", call.area) };
    let action = call.action.as_ref().map(|action| format!(" ({action})")).unwrap_or_default();
    let cells = [
        has_phases.then(|| ("phase", Value::from(situation.phase.as_deref()))),
        kind.map(|kind| ("credential", <&str>::from(kind).into())),
        Some(("call", format!("{area}{}{action}", call.name).into())),
    ];
    cells.into_iter().flatten().map(|(key, value)| (key.into(), value)).collect()
}

fn word(outlook: &Outlook) -> String {
    match outlook {
        Outlook::Never => "no".into(),
        Outlook::Always => "yes".into(),
        Outlook::When(all) => {
            format!("if {}", Vec::from_iter(all.iter().map(String::as_str)).join(", and "))
        }
    }
}
