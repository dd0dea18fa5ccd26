//! `key`.

use anyhow::{Context as _, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Context, output,
    roles::{self, Role},
};
use crate::{
    identity::{
        Principal, Tenant, accounts,
        keys::{self, Grant, Key},
        tenants::Slug,
    },
    json::Text,
    policy::Name,
    server::{Change, Gateway, operator},
    services::{dnd, worlds},
    store::Db,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a service key, with which any MCP client calls one service as one principal
    Create {
        /// `dnd`, an upstream or a bundle
        #[arg(long)]
        service: Slug,
        /// Whom the key stands for, such as user:ada
        #[arg(long)]
        principal: Principal,
        /// A role for the service's policy. On `dnd` the role comes from the campaign. Repeatable
        #[arg(long = "role", value_name = "ROLE")]
        roles: Vec<Role>,
        /// A label
        #[arg(long)]
        name: Option<Text<0, 80>>,
    },
    /// List every key, account token and console session, without their secrets
    List,
    /// Revoke a key or an account token. Once this returns, no request gets through with it
    Revoke { id: Uuid },
}

impl Command {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        match self {
            Self::Create { service, principal, roles, name } => {
                let roles = check_service(&Gateway::new(home.clone())?, &tenant, &service, &roles)?;
                let grant = Grant::of_a_service(service.as_str(), &principal, roles)?;
                let create = move |change: &mut Change| {
                    let name = name.unwrap_or_default();
                    let minted = keys::mint(change.db, change.ring, change.tenant, &grant, &name)?;
                    change.concerns(minted.key.id);
                    Ok(json!({ "id": minted.key.id, "key": minted.secret }))
                };
                out.show(home.change(&tenant, "key create", create).await?)
            }
            Self::List => {
                let keys = home.read(&tenant, |db, _, tenant| Ok(keys::list(db, tenant)?)).await?;
                out.show(Vec::from_iter(keys.iter().map(row)))
            }
            Self::Revoke { id } => {
                let revoke = move |change: &mut Change| {
                    let key = find(change.db, change.tenant, id)?;
                    change.concerns(id);
                    Ok(keys::revoke(change.db, &key)?)
                };
                home.change(&tenant, "key revoke", revoke).await?;
                out.show(json!({ "revoked": id }))
            }
        }
    }
}

pub fn find(db: &mut Db, tenant: &Tenant, id: Uuid) -> anyhow::Result<Key> {
    keys::find(db, tenant, id)?.context("there is no such key. See `loregate key list`")
}

/// Returns the roles that the key will carry.
fn check_service(
    gateway: &Gateway,
    tenant: &Tenant,
    service: &Slug,
    roles: &[Role],
) -> anyhow::Result<Vec<Name>> {
    ensure!(
        ![worlds::SERVICE, accounts::SERVICE, operator::SERVICE].contains(&service.as_str()),
        "service keys are for `dnd` and upstreams. For a world, see `loregate world key`"
    );
    if service.as_str() == dnd::SERVICE && !roles.is_empty() {
        output::note("On `dnd` the role comes from the campaign: --role has no effect.");
        return Ok(Vec::new());
    }
    if let Err(missing) = gateway.endpoint(tenant, service.as_str()) {
        output::note(format_args!("The key opens nothing yet: {missing}."));
    }
    Ok(roles::named(gateway, tenant, service, roles))
}

fn row(key: &Key) -> Value {
    let Grant { kind, service, principal, roles, scope, world, .. } = &key.grant;
    let state = match key {
        Key { revoked: true, .. } => "revoked",
        Key { suspended: true, .. } => "suspended",
        _ => "active",
    };
    json!({
        "id": key.id, "kind": kind, "service": service, "principal": principal, "roles": roles,
        "world": world, "scope": scope, "name": key.name, "last4": key.last4, "state": state,
    })
}
