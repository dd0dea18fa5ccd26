//! `loregate.toml`.

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
};

use anyhow::{bail, ensure};
use ipnet::IpNet;
use serde::Deserialize;
use toml::Spanned;

use super::moving;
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

/// The built-in services, and the first steps of the gateway's other paths.
const RESERVED: [&str; 7] = ["worlds", "dnd", "account", "operator", "api", "t", "console"];

#[derive(Default)]
pub struct Config {
    pub server: Server,
    pub limits: Limits,
    pub audit: Retention,
    pub files: ShelfSettings,
    pub skills: dnd::Skills,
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
    skills: dnd::Skills,
    upstream: Vec<Spanned<upstream::Settings>>,
    bundle: Vec<Spanned<upstream::BundleSettings>>,
    issuer: Vec<Spanned<tokens::Settings>>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    /// Where `/metrics` is served, if anywhere.
    pub metrics_listen: Option<SocketAddr>,
    /// Those whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<Network>,
    /// How long it goes on serving once it is told to stop, while `/readyz` says that it is not.
    pub unready_seconds: u16,
    /// How long calls under way may then take to finish.
    pub drain_seconds: u16,
    /// Names that a `Host` header may hold, beside `localhost` and IP addresses.
    pub allowed_hosts: Vec<String>,
    /// Pages that may call MCP endpoints, beside the gateway's own.
    pub allowed_origins: Vec<String>,
    /// The service at `/mcp`.
    default_service: Option<DefaultService>,
    /// One more path of `dnd`, from SagaSmith's own setting.
    #[serde(skip)]
    pub dnd_path: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// A range of addresses, or one.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub IpNet);

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| "expected an address, or a range such as 10.0.0.0/8")
    }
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
            tls: None,
            metrics_listen: None,
            trusted_proxies: Vec::new(),
            unready_seconds: 0,
            drain_seconds: 30,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            default_service: None,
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
        let of_tls = config.server.tls.iter_mut().flat_map(|it| [&mut it.certificate, &mut it.key]);
        let of_upstreams = config.upstreams.iter_mut().flat_map(|it| it.paths());
        for named in of_upstreams.chain(of_issuers.flatten()).chain(of_tls) {
            *named = path.with_file_name(&*named);
        }
        config.skills.folder =
            moving::skills_folder().unwrap_or_else(|| path.with_file_name(&config.skills.folder));
        match moving::variable(moving::PATH) {
            Some(path) => config.server.give_to_dnd(path.trim_end_matches('/'))?,
            None if moving::expects_http() => {
                config.server.default_service.get_or_insert(DefaultService::Dnd);
            }
            None => {}
        }
        Ok(config)
    }

    fn read(source: &Source) -> Result<Self, LoadError> {
        let File { server, limits, audit, files, skills, upstream, bundle, issuer } =
            source.parse()?;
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
        Ok(Self { server, limits, audit, files, skills, upstreams, bundles, issuers })
    }

    pub(super) fn needs_a_restart_after(&self, before: &Self) -> bool {
        let fixed = |Self { server, limits, .. }: &Self| {
            let listeners = (server.listen, server.metrics_listen, server.tls.clone());
            (listeners, limits.connections(), limits.read_timeout())
        };
        fixed(self) != fixed(before) || self.files != before.files || self.skills != before.skills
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
    pub fn origin(&self, address: SocketAddr) -> String {
        format!("{}://{address}", if self.tls.is_some() { "https" } else { "http" })
    }

    pub fn default_service(&self) -> &'static str {
        match self.default_service {
            None | Some(DefaultService::Worlds) => worlds::SERVICE,
            Some(DefaultService::Dnd) => dnd::SERVICE,
        }
    }

    fn give_to_dnd(&mut self, path: &str) -> anyhow::Result<()> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_".contains(&byte);
        let is_taken = ["/api/", "/t/", "/readyz/", "/worlds/", "/media/", "/join/", "/console/"]
            .iter()
            .any(|taken| format!("{path}/").starts_with(taken));
        let is_rooted = path.is_empty() || path.starts_with('/');
        match path {
            "/dnd/mcp" => {}
            "/mcp" => self.default_service = Some(DefaultService::Dnd),
            _ if is_rooted && path.bytes().all(is_plain) && !is_taken => {
                self.dnd_path = Some(path.into());
            }
            _ => bail!("{} must be a free path such as /mcp, not `{path}`", moving::PATH),
        }
        Ok(())
    }
}
