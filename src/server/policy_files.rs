//! `policies/<tenant>/<service>.toml`: finding the files, and compiling them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use walkdir::WalkDir;

use super::{Gateway, layout::POLICIES};
use crate::{
    files::{self, Stamp, read_text},
    gate::Endpoint,
    identity::Tenant,
    keyring::sha256_hex,
    policy::{Name, Policy, Source},
};

pub const CASES_SUFFIX: &str = ".test.toml";

/// What is in the `policies` folder.
#[derive(Default)]
pub struct Listing {
    pub policies: Stamps,
    pub cases: Vec<PathBuf>,
}

pub type Stamps = BTreeMap<PathBuf, Stamp>;

/// A policy file, and what it is for.
pub struct PolicyFile<'a> {
    pub path: &'a Path,
    pub tenant: Tenant,
    pub endpoint: Endpoint,
}

/// Takes in anything that looks meant as a policy, so that a wrong name is reported, not ignored.
pub fn list(gateway: &Gateway, only: Option<&Tenant>) -> anyhow::Result<Listing> {
    let root = gateway.home.path.join(POLICIES);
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
            let stamp =
                files::stamp(entry.path()).with_context(|| entry.path().display().to_string())?;
            listing.policies.insert(entry.into_path(), stamp);
        }
    }
    Ok(listing)
}

/// The same for replicas whose policy files are the same.
pub(super) fn digest(home: &Path, files: &Stamps) -> String {
    let of_file = |path: &PathBuf| {
        let name = path.strip_prefix(home).unwrap_or(path).display();
        sha256_hex(format!("{name}\n{}", read_text(path).unwrap_or_default()))
    };
    sha256_hex(String::from_iter(files.keys().map(of_file))).chars().take(16).collect()
}

fn is_clutter(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

impl<'a> PolicyFile<'a> {
    pub fn at(gateway: &Gateway, path: &'a Path) -> anyhow::Result<Self> {
        let place = || {
            let name = path.strip_prefix(gateway.home.path.join(POLICIES)).ok()?.to_str()?;
            let (tenant, service) =
                name.strip_suffix(CASES_SUFFIX).or(name.strip_suffix(".toml"))?.split_once('/')?;
            Some((tenant.parse().ok()?, service))
        };
        let file = place().context("it is in the wrong place").and_then(|(tenant, service)| {
            Ok(Self { path, endpoint: governed(gateway, &tenant, service)?, tenant })
        });
        file.with_context(|| {
            format!(
                "{}: a policy belongs in policies/<tenant>/<service>.toml, in lower case",
                path.display()
            )
        })
    }

    pub fn name(&self) -> String {
        name(&self.tenant, self.endpoint.name())
    }
}

/// A service that has a policy of its own.
pub fn governed(gateway: &Gateway, tenant: &Tenant, service: &str) -> anyhow::Result<Endpoint> {
    let is_bundle = gateway.wiring().served(tenant, service).is_some_and(|it| it.relay.is_bundle());
    ensure!(
        !is_bundle,
        "`{service}` is a bundle, which follows the policy of each of its upstreams"
    );
    gateway.endpoint(tenant, service)
}

/// A rule is known by this name and its line, in errors and in the audit trail.
pub fn name(tenant: &Tenant, service: &str) -> String {
    format!("{POLICIES}/{tenant}/{service}.toml")
}

pub fn path(gateway: &Gateway, tenant: &Tenant, service: &str) -> PathBuf {
    gateway.home.path.join(name(tenant, service))
}

/// The roles that the tenant's file for `service` knows. None if it is missing or broken.
pub fn roles(gateway: &Gateway, tenant: &Tenant, service: &str) -> Vec<Name> {
    let endpoint = gateway.endpoint(tenant, service);
    let policy = endpoint.and_then(|it| compile(&it, &path(gateway, tenant, service), service));
    policy.map(|policy| policy.roles).unwrap_or_default()
}

pub fn compile(endpoint: &Endpoint, path: &Path, name: &str) -> anyhow::Result<Policy> {
    Ok(endpoint.profile.policies.compile(&Source::new(name, &read_text(path)?))?)
}

pub async fn install(gateway: &Gateway, path: &Path) -> anyhow::Result<()> {
    let file = PolicyFile::at(gateway, path)?;
    let policy = compile(&file.endpoint, path, &file.name())?;
    file.endpoint.profile.policies.install(&file.tenant, Some(policy));
    // A misspelt folder would leave a built-in service's real tenant with no restrictions.
    if !file.endpoint.relays() {
        gateway.home.require(&file.tenant).await.with_context(|| file.name())?;
    }
    tracing::info!("{} is in force", file.name());
    Ok(())
}
