//! `account` and `pin`.

use anyhow::{anyhow, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Context, from_environment};
use crate::{
    identity::{
        Principal, accounts,
        pins::{self, Pin},
    },
    json::Text,
    server::Change,
    services::worlds::{members, registry},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an account, and show its token for /api/v2/account
    Create { name: Text<1, 150> },
    /// List the accounts
    List,
    /// Give an account one more token. `key revoke` ends one
    Token {
        /// Its name or id
        account: String,
    },
    /// Let an account run its tenant from the console: Hosts, service keys, policy and the trail
    Operator {
        /// Its name or id
        account: String,
        /// Take that away
        #[arg(long)]
        revoke: bool,
    },
    /// Say who an account is at the tenant's campaigns, for the console
    Link {
        /// Its name or id
        account: String,
        /// Such as user:ada
        #[arg(required_unless_present = "revoke")]
        principal: Option<Principal>,
        /// Take the link away
        #[arg(long, conflicts_with = "principal")]
        revoke: bool,
    },
    /// Remove an account that owns no world, with its keys, memberships and seats
    Remove {
        /// Its name or id
        account: String,
    },
}

#[derive(clap::Subcommand)]
pub enum PinCommand {
    /// Set an account's PIN: a random one, which is shown, unless you give one
    Set {
        /// Its name or id
        account: String,
        /// Four digits, 1000 to 9999
        #[arg(long, conflicts_with = "pin_env")]
        pin: Option<Pin>,
        /// Read the PIN from this variable
        #[arg(long, value_name = "VAR")]
        pin_env: Option<String>,
    },
    /// Lift a lock on an account and its seats, and reinstate suspended keys
    Unlock {
        /// Its name or id
        account: String,
    },
}

impl Command {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        match self {
            Self::Create { name } => {
                let create = move |change: &mut Change| {
                    let account = accounts::create(change.db, change.tenant, name.trim())?;
                    new_token(change, account)
                };
                out.show(home.change(&tenant, "account create", create).await?)
            }
            Self::List => {
                out.show(home.read(&tenant, |db, _, tenant| Ok(accounts::list(db, tenant)?)).await?)
            }
            Self::Token { account } => {
                let mint = move |change: &mut Change| {
                    find(change, &account).and_then(|account| new_token(change, account))
                };
                out.show(home.change(&tenant, "account token", mint).await?)
            }
            Self::Operator { account, revoke } => {
                let set = move |change: &mut Change| {
                    let id = find(change, &account)?;
                    accounts::set_operator(change.db, id, !revoke)?;
                    Ok(accounts::get(change.db, change.tenant, id)?)
                };
                let operation =
                    if revoke { "account operator --revoke" } else { "account operator" };
                out.show(home.change(&tenant, operation, set).await?)
            }
            Self::Link { account, principal, .. } => {
                let link = move |change: &mut Change| {
                    let id = find(change, &account)?;
                    accounts::link(change.db, id, principal.as_deref())?;
                    Ok(accounts::get(change.db, change.tenant, id)?)
                };
                out.show(home.change(&tenant, "account link", link).await?)
            }
            Self::Remove { account } => {
                let remove = move |change: &mut Change| remove(change, &account);
                out.show(home.change(&tenant, "account remove", remove).await?)
            }
        }
    }
}

impl PinCommand {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        match self {
            Self::Set { account, pin, pin_env } => {
                let read =
                    |name| from_environment(name)?.trim().parse().map_err(|why| anyhow!("{why}"));
                let given = pin_env.as_deref().map(read).transpose()?.or(pin);
                let pin = given.unwrap_or_else(Pin::random);
                let set = move |change: &mut Change| {
                    let id = find(change, &account)?;
                    pins::set(change.db, change.ring, change.tenant, id, &pin.to_string())?;
                    Ok(json!({ "id": id, "pin": given.is_none().then_some(pin) }))
                };
                out.show(home.change(&tenant, "pin set", set).await?)
            }
            Self::Unlock { account } => {
                let unlock = move |change: &mut Change| {
                    let id = find(change, &account)?;
                    let reinstated = registry::unlock(change.db, change.tenant, id)?;
                    Ok(json!({ "id": id, "reinstated_keys": reinstated }))
                };
                out.show(home.change(&tenant, "pin unlock", unlock).await?)
            }
        }
    }
}

fn find(change: &mut Change, account: &str) -> anyhow::Result<Uuid> {
    let id = accounts::find(change.db, change.tenant, account)?.id;
    change.concerns(id);
    Ok(id)
}

fn new_token(change: &mut Change, account: Uuid) -> anyhow::Result<Value> {
    change.concerns(account);
    let token = accounts::mint_token(change.db, change.ring, change.tenant, account, "")?;
    Ok(json!({ "id": account, "token": token.secret }))
}

fn remove(change: &mut Change, account: &str) -> anyhow::Result<Value> {
    let id = find(change, account)?;
    for world in registry::of_account(change.db, change.tenant, id)? {
        ensure!(world.owner != id, "it owns the world {}. See `loregate world remove`", world.id);
        if let Some(member) = members::of_account(change.db, world.key, id)? {
            members::remove(change.db, &world, &member)?;
        }
    }
    accounts::remove(change.db, id)?;
    Ok(json!({ "removed": id }))
}
