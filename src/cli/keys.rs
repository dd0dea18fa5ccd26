//! `key`.

use anyhow::{Context as _, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Context, output};
use crate::{
    identity::{
        Principal,
        keys::{self, Grant, Key, KeyKind},
    },
    json::Text,
    server::Change,
    services::dnd,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a service key, with which any MCP client calls one service as one principal
    Create {
        #[arg(long)]
        service: String,
        /// Whom the key stands for, such as user:ada
        #[arg(long)]
        principal: Principal,
        /// A role for the service's policy. On `dnd` the role comes from the campaign. Repeatable
        #[arg(long = "role", value_name = "ROLE")]
        roles: Vec<Text<1, 100>>,
        /// A label
        #[arg(long)]
        name: Option<Text<0, 80>>,
    },
    /// List every key and account token, without their secrets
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
                ensure!(
                    service == dnd::SERVICE,
                    "service keys are for `dnd`. For a world, see `loregate world key`"
                );
                if !roles.is_empty() {
                    output::note(
                        "On `dnd` the role comes from the campaign: --role has no effect.",
                    );
                }
                let grant = Grant::new(KeyKind::Service, &service, principal.trim().into());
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
                    let key = keys::find(change.db, change.tenant, id)?;
                    let key = key.context("there is no such key. See `loregate key list`")?;
                    change.concerns(id);
                    Ok(keys::revoke(change.db, &key)?)
                };
                home.change(&tenant, "key revoke", revoke).await?;
                out.show(json!({ "revoked": id }))
            }
        }
    }
}

fn row(key: &Key) -> Value {
    let Grant { kind, service, principal, scope, world, .. } = &key.grant;
    let state = match key {
        Key { revoked: true, .. } => "revoked",
        Key { suspended: true, .. } => "suspended",
        _ => "active",
    };
    json!({
        "id": key.id, "kind": kind, "service": service, "principal": principal, "world": world,
        "scope": scope, "name": key.name, "last4": key.last4, "state": state,
    })
}
