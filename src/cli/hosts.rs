//! `host`.

use anyhow::ensure;
use serde_json::{Value, json};

use super::{Context, from_environment, output};
use crate::{
    clock::SignedDuration,
    identity::{
        Tenant,
        hosts::{self, Host, Reach, Secret, find},
        tenants::Slug,
    },
    keyring::KeyRing,
    server::Change,
    services::dnd,
    store::Db,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a Host, and show the secret that it signs with
    Add {
        name: Slug,
        #[command(flatten)]
        secret: SecretSource,
        #[command(flatten)]
        reach: ReachOptions,
    },
    /// List the Hosts, and what each may vouch for
    List,
    /// Change what a Host may vouch for
    Set {
        /// Its name or id
        host: String,
        #[command(flatten)]
        reach: ReachOptions,
    },
    /// Give a Host a new secret. Its earlier ones go on working for a while
    Rotate {
        /// Its name or id
        host: String,
        #[command(flatten)]
        secret: SecretSource,
        /// How long the earlier secrets work, such as 30m. 0s ends them now
        #[arg(long, default_value = "24h")]
        overlap: SignedDuration,
    },
    /// Remove a Host. Its envelopes are refused at once
    Remove {
        /// Its name or id
        host: String,
    },
}

#[derive(clap::Args)]
pub struct SecretSource {
    /// Use the secret in this variable, not a random one
    #[arg(long, value_name = "VAR")]
    secret_env: Option<String>,
}

#[derive(clap::Args)]
pub struct ReachOptions {
    /// Call only this service: `dnd`, an upstream or a bundle. Repeatable [default at first: dnd]
    #[arg(long = "service", value_name = "SERVICE")]
    services: Vec<Slug>,
    /// Vouch only for principals that start with this, such as `user:`. Repeatable
    #[arg(long = "principal-prefix", value_name = "PREFIX")]
    prefixes: Vec<String>,
    /// Vouch for any principal
    #[arg(long, conflicts_with = "prefixes")]
    any_principal: bool,
    /// Sign only as this issuer (`host`, in a v1 envelope). Repeatable
    #[arg(long = "issuer", value_name = "ISSUER")]
    issuers: Vec<String>,
    /// Sign as any issuer
    #[arg(long, conflicts_with = "issuers")]
    any_issuer: bool,
    /// Whether v1 envelopes are taken. SagaSmith Web needs them
    #[arg(long, value_name = "BOOL")]
    v1: Option<bool>,
}

impl Command {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        let shown = match self {
            Self::Add { name, secret, reach } => {
                let add = move |change: &mut Change| {
                    let host = hosts::add(change.db, change.tenant, &name, dnd::SERVICE)?;
                    let host = reach.apply(change, host)?;
                    secret.install(change, &host, SignedDuration::ZERO)
                };
                home.change(&tenant, "host add", add).await
            }
            Self::List => {
                let list = |db: &mut Db, ring: &KeyRing, tenant: &Tenant| {
                    Ok(json!(hosts::list(db, ring, tenant, None)?))
                };
                home.read(&tenant, list).await
            }
            Self::Set { host, reach } => {
                let set = move |change: &mut Change| {
                    let host = find(change.db, change.ring, change.tenant, &host)?;
                    Ok(json!(reach.apply(change, host)?))
                };
                home.change(&tenant, "host set", set).await
            }
            Self::Rotate { host, secret, overlap } => {
                ensure!(!overlap.is_negative(), "--overlap cannot be negative");
                let rotate = move |change: &mut Change| {
                    let host = find(change.db, change.ring, change.tenant, &host)?;
                    secret.install(change, &host, overlap)
                };
                home.change(&tenant, "host rotate", rotate).await
            }
            Self::Remove { host } => {
                let remove = move |change: &mut Change| {
                    let id = find(change.db, change.ring, change.tenant, &host)?.id;
                    hosts::remove(change.db, id)?;
                    change.concerns(id);
                    Ok(json!({ "removed": id }))
                };
                home.change(&tenant, "host remove", remove).await
            }
        };
        out.show(shown?)
    }
}

impl SecretSource {
    fn install(
        self,
        change: &mut Change,
        host: &Host,
        overlap: SignedDuration,
    ) -> anyhow::Result<Value> {
        let given = self.secret_env.as_deref().map(from_environment).transpose()?;
        let secret = given.map_or_else(|| Ok(Secret::random()), Secret::new)?;
        hosts::rotate(change.db, change.ring, host.id, &secret, overlap)?;
        change.concerns(host.id);
        Ok(json!({ "id": host.id, "secret": secret.reveal() }))
    }
}

impl ReachOptions {
    fn apply(self, change: &mut Change, mut host: Host) -> anyhow::Result<Host> {
        let Reach { services, issuers, principal_prefixes, v1 } = &mut host.reach;
        if !self.services.is_empty() {
            *services = self.services.iter().map(Slug::to_string).collect();
        }
        ensure!(
            !self.prefixes.iter().any(String::is_empty),
            "for an empty prefix, use --any-principal"
        );
        for (limit, any, only) in [
            (principal_prefixes, self.any_principal, self.prefixes),
            (issuers, self.any_issuer, self.issuers),
        ] {
            if any || !only.is_empty() {
                *limit = (!any).then_some(only);
            }
        }
        *v1 = self.v1.unwrap_or(*v1);
        if host.reach.vouches_for_nobody() {
            output::note(format_args!(
                "This is not the tenant's first Host, so it vouches for nobody yet. Say for whom \
                 with `loregate host set {} --principal-prefix user:`, or --any-principal.",
                host.name
            ));
        }
        hosts::set_reach(change.db, &host)?;
        change.concerns(host.id);
        Ok(host)
    }
}
