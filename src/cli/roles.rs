//! `role`: the membership lists of upstreams and bundles.

use anyhow::{Context as _, ensure};
use serde_json::json;

use super::{Context, output};
use crate::{
    identity::{Principal, Tenant, tenants::Slug},
    json::Text,
    policy::Name,
    server::{Change, Gateway, policy_files},
    services::upstream::roster::{self, Member},
};

pub type Role = Text<1, 100>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a principal these roles on a service, in place of any that it had
    Set {
        service: Slug,
        principal: Principal,
        #[arg(required = true)]
        roles: Vec<Role>,
    },
    /// List who has which roles
    List {
        /// Only on this service
        service: Option<Slug>,
    },
    /// Take a principal off a service's list. It falls back to the `default_role`, if there is one
    Remove { service: Slug, principal: Principal },
}

impl Command {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        match self {
            Self::Set { service, principal, roles } => {
                let gateway = Gateway::new(home.clone())?;
                gateway
                    .wiring()
                    .served(&tenant, service.as_str())
                    .with_context(|| format!("`{service}` is not an upstream or a bundle"))?;
                let member = Member {
                    roles: named(&gateway, &tenant, &service, &roles),
                    principal: principal.trim().into(),
                    service,
                };
                let set = move |change: &mut Change| {
                    roster::set(change.db, change.tenant, &member)?;
                    change.concerns(format_args!("{} {}", member.service, member.principal));
                    Ok(member)
                };
                out.show(home.change(&tenant, "role set", set).await?)
            }
            Self::List { service } => {
                let mut all =
                    home.read(&tenant, |db, _, tenant| Ok(roster::list(db, tenant)?)).await?;
                all.retain(|member| service.as_ref().is_none_or(|only| member.service == *only));
                out.show(all)
            }
            Self::Remove { service, principal } => {
                let remove = move |change: &mut Change| {
                    let was_there =
                        roster::remove(change.db, change.tenant, &service, principal.trim())?;
                    ensure!(
                        was_there,
                        "`{principal}` has no role on `{service}`. See `loregate role list`"
                    );
                    change.concerns(format_args!("{service} {principal}"));
                    Ok(json!({ "removed": principal }))
                };
                out.show(home.change(&tenant, "role remove", remove).await?)
            }
        }
    }
}

/// The roles, with a note on any that the service's policies do not know.
pub fn named(gateway: &Gateway, tenant: &Tenant, service: &Slug, roles: &[Role]) -> Vec<Name> {
    let roles = Vec::from_iter(roles.iter().map(|role| Name::from(role.trim())));
    let wiring = gateway.wiring();
    let upstreams =
        wiring.served(tenant, service.as_str()).into_iter().flat_map(|it| it.relay.upstreams());
    let names = upstreams.map(|upstream| upstream.settings().name.as_str());
    let known = Vec::from_iter(names.flat_map(|name| policy_files::roles(gateway, tenant, name)));
    for role in roles.iter().filter(|role| !known.is_empty() && !known.contains(role)) {
        output::note(format_args!(
            "No rule names the role `{role}`. The policy knows: {}.",
            known.join(", ")
        ));
    }
    roles
}
