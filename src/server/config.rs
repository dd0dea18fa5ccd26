//! `loregate.toml`.

use std::{
    collections::HashSet,
    env,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use anyhow::{bail, ensure};
use serde::Deserialize;
use toml::Spanned;

use crate::{
    audit::Retention,
    files::read_text,
    gate::Limits,
    identity::{Tenant, tenants::Slug, tokens},
    policy::{LoadError, Source},
    services::{
        dnd, upstream,
        worlds::{self, media::ShelfSettings},
    },
};

const SAGASMITH_PATH_VARIABLE: &str = "SAGASMITH_DND_MCP_HTTP_PATH";

/// The built-in services, and the first steps of the gateway's other paths.
const RESERVED: [&str; 6] = ["worlds", "dnd", "account", "api", "t", "console"];

#[derive(Default)]
pub struct Config {
    pub server: Server,
    pub limits: Limits,
    pub audit: Retention,
    pub files: ShelfSettings,
    pub upstreams: Vec<upstream::Settings>,
    pub bundles: Vec<upstream::BundleSettings>,
    pub issuers: Vec<tokens::Settings>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    server: Server,
    limits: Limits,
    audit: Retention,
    files: Option<Spanned<ShelfSettings>>,
    upstream: Vec<Spanned<upstream::Settings>>,
    bundle: Vec<Spanned<upstream::BundleSettings>>,
    issuer: Vec<Spanned<tokens::Settings>>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: SocketAddr,
    /// Names that a `Host` header may hold, beside `localhost` and IP addresses.
    pub allowed_hosts: Vec<String>,
    /// Pages that may call MCP endpoints, beside the gateway's own.
    pub allowed_origins: Vec<String>,
    /// The service at `/mcp`.
    pub default_service: DefaultService,
    /// One more path of `dnd`, from SagaSmith's own setting.
    #[serde(skip)]
    pub dnd_path: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DefaultService {
    Worlds,
    Dnd,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8767).into(),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            default_service: DefaultService::Worlds,
            dnd_path: None,
        }
    }
}

impl Config {
    /// A missing file means the defaults.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let text = if path.try_exists()? { read_text(path)? } else { String::new() };
        let mut config = Self::read(&Source::new(&path.display().to_string(), &text))?;
        let of_issuers =
            config.issuers.iter_mut().flat_map(|it| [&mut it.jwks_file, &mut it.ca_file]);
        for named in
            config.upstreams.iter_mut().flat_map(|it| it.paths()).chain(of_issuers.flatten())
        {
            *named = path.with_file_name(&*named);
        }
        if let Ok(path) = env::var(SAGASMITH_PATH_VARIABLE) {
            config.server.give_to_dnd(path.trim().trim_end_matches('/'))?;
        }
        Ok(config)
    }

    fn read(source: &Source) -> Result<Self, LoadError> {
        let File { server, limits, audit, files, upstream, bundle, issuer } = source.parse()?;
        let files =
            checked(source, Vec::from_iter(files), ShelfSettings::check)?.pop().unwrap_or_default();
        let mut services = HashSet::<(Tenant, Slug)>::new();
        let claim = |services: &mut HashSet<_>, tenant: &Tenant, name: &Slug| {
            ensure!(!RESERVED.contains(&name.as_str()), "the name `{name}` is the gateway's own");
            ensure!(
                services.insert((tenant.clone(), name.clone())),
                "the name `{name}` is there twice"
            );
            Ok(())
        };
        let upstreams = checked(source, upstream, |it| {
            it.check().and(claim(&mut services, &it.tenant, &it.name))
        })?;
        let only_upstreams = services.clone();
        let bundles = checked(source, bundle, |it| {
            for name in &it.upstreams {
                let is_known = only_upstreams.contains(&(it.tenant.clone(), name.clone()));
                ensure!(is_known, "the tenant `{}` has no upstream `{name}`", it.tenant);
            }
            it.check().and(claim(&mut services, &it.tenant, &it.name))
        })?;
        let mut names = HashSet::new();
        let issuers = checked(source, issuer, |it| {
            for name in it.services.iter().flatten().filter(|name| name.as_str() != dnd::SERVICE) {
                let is_known = services.contains(&(it.tenant.clone(), name.clone()));
                ensure!(
                    is_known,
                    "`{name}` is not `dnd`, or an upstream or bundle of `{}`",
                    it.tenant
                );
            }
            ensure!(
                names.insert((it.tenant.clone(), it.name.clone())),
                "the name `{}` is there twice",
                it.name
            );
            it.check()
        })?;
        Ok(Self { server, limits, audit, files, upstreams, bundles, issuers })
    }

    pub(super) fn needs_a_restart_after(&self, before: &Self) -> bool {
        let fixed =
            |it: &Self| (it.server.listen, it.limits.connections(), it.limits.read_timeout());
        fixed(self) != fixed(before) || self.files != before.files
    }
}

/// A fault is told with the line of its table.
fn checked<T>(
    source: &Source,
    tables: Vec<Spanned<T>>,
    mut check: impl FnMut(&T) -> anyhow::Result<()>,
) -> Result<Vec<T>, LoadError> {
    let checked = |table: Spanned<T>| match check(table.get_ref()) {
        Ok(()) => Ok(table.into_inner()),
        Err(fault) => Err(source.error(table.span(), fault)),
    };
    tables.into_iter().map(checked).collect()
}

impl Server {
    pub fn default_service(&self) -> &'static str {
        match self.default_service {
            DefaultService::Worlds => worlds::SERVICE,
            DefaultService::Dnd => dnd::SERVICE,
        }
    }

    fn give_to_dnd(&mut self, path: &str) -> anyhow::Result<()> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_".contains(&byte);
        let is_taken = ["/api/", "/t/", "/readyz/", "/worlds/", "/media/", "/join/"]
            .iter()
            .any(|taken| format!("{path}/").starts_with(taken));
        match path {
            "" | "/dnd/mcp" => {}
            "/mcp" => self.default_service = DefaultService::Dnd,
            _ if path.starts_with('/') && path.bytes().all(is_plain) && !is_taken => {
                self.dnd_path = Some(path.into());
            }
            _ => bail!("{SAGASMITH_PATH_VARIABLE} must be a free path such as /mcp, not `{path}`"),
        }
        Ok(())
    }
}
