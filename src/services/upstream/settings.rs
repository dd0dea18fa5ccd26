//! An `[[upstream]]` or a `[[bundle]]` of the configuration.

use std::{collections::BTreeMap, env, num::NonZero, path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use crate::{
    files::read_text,
    identity::{Tenant, tenants::Slug},
    outbound::Url,
    policy::Name,
};

const PREFIX_CHARS: usize = 32;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub name: Slug,
    #[serde(default = "Tenant::default_tenant")]
    pub tenant: Tenant,

    pub url: Option<Url>,
    pub ca_file: Option<PathBuf>,

    pub command: Option<Vec<String>>,
    pub directory: Option<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Variables of the gateway's own environment that the child gets too.
    #[serde(default)]
    pub pass_env: Vec<String>,

    /// Whether callers with no session may share a legacy session or child.
    #[serde(default)]
    pub stateless: bool,
    pub credential: Option<Credential>,
    #[serde(default)]
    pub open_listing: bool,
    pub default_role: Option<Name>,
    pub envelope_target: Option<String>,
    timeout_seconds: Option<NonZero<u32>>,
    max_sessions: Option<NonZero<u16>>,
    result_bytes: Option<NonZero<usize>>,
}

/// What the upstream is given in place of the caller's credential.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Credential {
    Secret { secret_env: Option<String>, secret_file: Option<PathBuf>, header: Option<String> },
    Jwt { audience: Option<String>, issuer: Option<String>, header: Option<String> },
    Envelope { secret_env: Option<String>, secret_file: Option<PathBuf>, service: String },
}

/// One endpoint over several upstreams of a tenant.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BundleSettings {
    pub name: Slug,
    #[serde(default = "Tenant::default_tenant")]
    pub tenant: Tenant,
    pub upstreams: Vec<Slug>,
    /// In place of an upstream's name. An empty one leaves its names bare.
    #[serde(default)]
    prefixes: BTreeMap<Slug, String>,
    #[serde(default)]
    pub open_listing: bool,
    pub default_role: Option<Name>,
    pub envelope_target: Option<String>,
}

impl Settings {
    pub fn check(&self) -> anyhow::Result<()> {
        let is_for_a_child =
            self.directory.is_some() || !self.env.is_empty() || !self.pass_env.is_empty();
        match (&self.url, &self.command) {
            (Some(_), None) => {
                ensure!(!is_for_a_child, "`env`, `pass_env` and `directory` go with `command`")
            }
            (None, Some(command)) => {
                ensure!(!command.is_empty(), "`command` must name a program");
                ensure!(
                    matches!(self.credential, None | Some(Credential::Envelope { .. })),
                    "a child is sent no headers. Give it a secret with `pass_env`"
                );
            }
            _ => bail!("give one of `url` and `command`"),
        }
        ensure!(
            self.ca_file.is_none() || self.url.as_ref().is_some_and(Url::is_secure),
            "`ca_file` goes with an https `url`"
        );
        ensure!(
            self.secret_source().is_none_or(|(env, file)| env.is_some() != file.is_some()),
            "give the credential one of `secret_env` and `secret_file`"
        );
        Ok(())
    }

    /// The paths in it, which the configuration resolves from the home.
    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let secret = match &mut self.credential {
            Some(
                Credential::Secret { secret_file, .. } | Credential::Envelope { secret_file, .. },
            ) => secret_file.as_mut(),
            _ => None,
        };
        [self.ca_file.as_mut(), self.directory.as_mut(), secret].into_iter().flatten()
    }

    fn secret_source(&self) -> Option<(&Option<String>, &Option<PathBuf>)> {
        match self.credential.as_ref()? {
            Credential::Secret { secret_env, secret_file, .. }
            | Credential::Envelope { secret_env, secret_file, .. } => {
                Some((secret_env, secret_file))
            }
            Credential::Jwt { .. } => None,
        }
    }

    /// Empty where the credential needs none.
    pub(super) fn secret(&self) -> anyhow::Result<String> {
        let secret = match self.secret_source() {
            Some((Some(name), _)) => {
                env::var(name).ok().with_context(|| format!("the variable {name} is not set"))?
            }
            Some((_, Some(file))) => read_text(file)?.trim().to_owned(),
            _ => return Ok(String::new()),
        };
        ensure!(!secret.is_empty(), "its secret is empty");
        Ok(secret)
    }

    /// The name that callers' envelopes must target.
    pub(super) fn envelope_target(&self) -> &str {
        match (&self.envelope_target, &self.credential) {
            (Some(target), _) | (None, Some(Credential::Envelope { service: target, .. })) => {
                target
            }
            _ => self.name.as_str(),
        }
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.timeout_seconds.map(|seconds| Duration::from_secs(seconds.get().into()))
    }

    /// A session with a child is a process.
    pub(super) fn max_sessions(&self) -> usize {
        self.max_sessions
            .map_or(if self.command.is_some() { 32 } else { 1000 }, |most| most.get().into())
    }

    pub(super) fn result_bytes(&self) -> usize {
        self.result_bytes.map_or(32 << 20, NonZero::get)
    }
}

impl BundleSettings {
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(!self.upstreams.is_empty(), "`upstreams` is empty");
        if let Some(stray) = self.prefixes.keys().find(|name| !self.upstreams.contains(name)) {
            bail!("`{stray}` has a prefix, and is not among its `upstreams`");
        }
        for (place, upstream) in self.upstreams.iter().enumerate() {
            let prefix = self.prefix(upstream);
            ensure!(
                prefix.len() <= PREFIX_CHARS && prefix.chars().all(is_portable),
                "the prefix `{prefix}` must be at most {PREFIX_CHARS} letters, digits, `_` and `-`"
            );
            let clashes =
                |other| other == upstream || (!prefix.is_empty() && self.prefix(other) == prefix);
            ensure!(
                !self.upstreams.iter().take(place).any(clashes),
                "`{upstream}`, or its prefix, is there twice"
            );
        }
        Ok(())
    }

    pub(super) fn prefix<'a>(&'a self, upstream: &'a Slug) -> &'a str {
        self.prefixes.get(upstream).map_or(upstream.as_str(), String::as_str)
    }
}

/// Whether every host takes it in a tool's name.
pub(super) fn is_portable(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}
