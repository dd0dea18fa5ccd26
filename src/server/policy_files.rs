//! `policies/<tenant>/<service>.toml`: finding the files, and putting changes into force.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail};
use walkdir::WalkDir;

use super::{Gateway, read_text};
use crate::{
    gate::Endpoint,
    identity::Tenant,
    policy::{Policy, Source},
};

const POLL: Duration = Duration::from_millis(250);
pub const CASES_SUFFIX: &str = ".test.toml";

/// What is in the `policies` folder.
#[derive(Default)]
pub struct Listing {
    pub policies: Stamps,
    pub cases: Vec<PathBuf>,
}

/// Files, each with the time and size by which a change shows.
type Stamps = BTreeMap<PathBuf, (SystemTime, u64)>;

/// A policy file, and what it is for.
pub struct PolicyFile<'a> {
    pub path: &'a Path,
    pub tenant: Tenant,
    pub endpoint: &'a Endpoint,
}

/// The files as they were when they were last put into force.
#[derive(Default)]
pub(super) struct PolicyFiles(Stamps);

/// Takes in anything that looks meant as a policy, so that a wrong name is reported, not ignored.
pub fn list(gateway: &Gateway, only: Option<&Tenant>) -> anyhow::Result<Listing> {
    let root = gateway.home.path.join("policies");
    let folder = only.map_or(root.clone(), |tenant| root.join(tenant.as_str()));
    let walk = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
    let is_wanted = |path: &Path| path.starts_with(&folder) && !is_clutter(path);
    let mut listing = Listing::default();
    for entry in walk.into_iter().filter_entry(|entry| is_wanted(entry.path())) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(CASES_SUFFIX) {
            listing.cases.push(entry.into_path());
        } else if name.ends_with(".toml") || name.ends_with(".toml.txt") {
            let metadata = entry.metadata()?;
            listing.policies.insert(entry.into_path(), (metadata.modified()?, metadata.len()));
        }
    }
    Ok(listing)
}

fn is_clutter(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

impl<'a> PolicyFile<'a> {
    pub fn at(gateway: &'a Gateway, path: &'a Path) -> anyhow::Result<Self> {
        let place = || {
            let name = path.strip_prefix(gateway.home.path.join("policies")).ok()?.to_str()?;
            let (tenant, service) =
                name.strip_suffix(CASES_SUFFIX).or(name.strip_suffix(".toml"))?.split_once('/')?;
            Some(Self { path, tenant: tenant.parse().ok()?, endpoint: gateway.endpoint(service)? })
        };
        place().with_context(|| {
            let services: Vec<_> = gateway.endpoints().iter().map(Endpoint::name).collect();
            format!(
                "{}: a policy belongs in policies/<tenant>/<service>.toml, in lower case. The \
                 services are {}",
                path.display(),
                services.join(", ")
            )
        })
    }

    /// A rule is known by this name and its line, in errors and in the audit trail.
    pub fn name(&self) -> String {
        format!("policies/{}/{}.toml", self.tenant, self.endpoint.name())
    }

    pub fn compile(&self) -> anyhow::Result<Policy> {
        let text = read_text(self.path)?;
        Ok(self.endpoint.profile.policies.compile(&Source::new(&self.name(), &text))?)
    }
}

impl PolicyFiles {
    /// At start there is no last good policy to fall back on, so any fault is fatal.
    pub async fn load_all(&mut self, gateway: &Gateway) -> anyhow::Result<()> {
        let faults = self.apply(gateway, list(gateway, None)?.policies).await;
        if !faults.is_empty() {
            bail!(Vec::from_iter(faults.iter().map(|fault| format!("{fault:#}"))).join("\n"));
        }
        Ok(())
    }

    /// A change counts once it has held still for one poll, so a file that is half written, or
    /// gone for the moment of a save, is never in force.
    pub async fn watch(mut self, gateway: Arc<Gateway>) {
        let mut last_seen = Ok(self.0.clone());
        loop {
            tokio::time::sleep(POLL).await;
            let seen = tokio::task::block_in_place(|| list(&gateway, None));
            let seen = seen.map(|listing| listing.policies).map_err(|fault| format!("{fault:#}"));
            match &seen {
                Ok(listing) if seen == last_seen && *listing != self.0 => {
                    for fault in self.apply(&gateway, listing.clone()).await {
                        tracing::error!("{fault:#}. The last good policy stays in force.");
                    }
                }
                Err(fault) if seen != last_seen => {
                    tracing::error!("policies stay as they are: {fault}")
                }
                _ => {}
            }
            last_seen = seen;
        }
    }

    async fn apply(&mut self, gateway: &Gateway, now: Stamps) -> Vec<anyhow::Error> {
        let before = std::mem::replace(&mut self.0, now);
        let gone = before.keys().filter(|path| !self.0.contains_key(*path));
        for file in gone.filter_map(|path| PolicyFile::at(gateway, path).ok()) {
            file.endpoint.profile.policies.install(&file.tenant, None);
            tracing::info!("{} is gone, and no longer in force", file.name());
        }
        let mut faults = Vec::new();
        for (path, _) in self.0.iter().filter(|(path, stamp)| before.get(*path) != Some(stamp)) {
            faults.extend(install(gateway, path).await.err());
        }
        faults
    }
}

pub async fn install(gateway: &Gateway, path: &Path) -> anyhow::Result<()> {
    let file = PolicyFile::at(gateway, path)?;
    file.endpoint.profile.policies.install(&file.tenant, Some(file.compile()?));
    // A misspelt folder would leave the real tenant with no restrictions.
    gateway.home.require(&file.tenant).await.with_context(|| file.name())?;
    tracing::info!("{} is in force", file.name());
    Ok(())
}
