//! An `[[issuer]]` of the configuration.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::ensure;
use jsonwebtoken::Algorithm;
use serde::Deserialize;

use crate::{
    identity::{Tenant, tenants::Slug},
    json::Text,
    outbound::Url,
    policy::Name,
};

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub name: Slug,
    #[serde(default = "Tenant::default_tenant")]
    pub tenant: Tenant,
    /// What `iss` must be.
    pub issuer: Text<1, 2000>,
    /// What `aud` must hold. `{service}` stands for the service that is called.
    pub audience: Text<1, 2000>,
    pub jwks_url: Option<Url>,
    pub jwks_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    #[serde(default = "usual_algorithms")]
    pub algorithms: Vec<Algorithm>,
    /// Where its tokens are taken. Without it: the tenant's upstreams and bundles.
    pub services: Option<Vec<Slug>>,
    pub principal_claim: Option<String>,
    pub principal_prefix: Option<String>,
    pub roles_claim: Option<String>,
    /// From a value of the roles claim to a role. Without it, the values are the roles.
    pub roles: Option<BTreeMap<String, Name>>,
    /// From a scope to a role.
    #[serde(default)]
    pub scopes: BTreeMap<String, Name>,
}

fn usual_algorithms() -> Vec<Algorithm> {
    vec![Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA]
}

impl Settings {
    pub fn check(&self) -> anyhow::Result<()> {
        use Algorithm::{HS256, HS384, HS512};
        ensure!(
            self.jwks_url.is_some() != self.jwks_file.is_some(),
            "give one of `jwks_url` and `jwks_file`"
        );
        ensure!(
            self.jwks_url.iter().all(|url| url.is_secure() || url.is_loopback()),
            "`jwks_url` must be https, unless it is on this machine"
        );
        let is_shared_secret = |it: &Algorithm| matches!(it, HS256 | HS384 | HS512);
        ensure!(
            !self.algorithms.is_empty() && !self.algorithms.iter().any(is_shared_secret),
            "`algorithms` must name public-key algorithms, such as RS256"
        );
        ensure!(
            self.principal_prefix.is_some() || !["user", "account"].contains(&self.name.as_str()),
            "with this name, its subjects could pose as a Host's users. Choose another, or say \
             that it is meant with `principal_prefix`"
        );
        ensure!(self.roles.is_none() || self.roles_claim.is_some(), "`roles` needs `roles_claim`");
        // Scopes are written into a header, between quotes.
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
        ensure!(
            self.scopes.keys().all(|scope| !scope.is_empty() && scope.bytes().all(is_plain)),
            "a scope cannot hold a space, a quote or a backslash"
        );
        Ok(())
    }
}
