//! `world`.

use anyhow::ensure;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Context, from_environment, members, transfer};
use crate::{
    identity::{
        accounts,
        keys::{Grant, Minted, Scope},
    },
    json::Text,
    server::Change,
    services::worlds::{members::MemberKind, registry},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a world, and show a write key to it
    Create {
        name: Text<1, 255>,
        /// The name or id of the account that owns it, which needs a PIN
        #[arg(long)]
        owner: String,
    },
    /// List the worlds
    List,
    /// Turn a world's switches on or off
    Set {
        world: Uuid,
        /// Let anyone read it, with no key. `false` also retires its demo keys
        #[arg(long, value_name = "BOOL")]
        public: Option<bool>,
        /// Hold agent seats' writes for a keeper
        #[arg(long, value_name = "BOOL")]
        proposals: Option<bool>,
        /// Let an agent seat narrate only as its own Character
        #[arg(long, value_name = "BOOL")]
        narrator_rule: Option<bool>,
    },
    /// Make a world from an export file or a world folder, and show a write key to it
    Import(transfer::Import),
    /// Write a world out, with its hidden elements marked
    Export(transfer::Export),
    /// Mint a key to a world
    Key(NewKey),
    /// Take on a 10-digit key: the owner's legacy key, or a demo key, 0000000000 to 0000000009,
    /// which lets anyone read the world
    AdoptKey {
        world: Uuid,
        /// Read the key from this variable
        #[arg(long, value_name = "VAR")]
        key_env: String,
    },
    /// Delete a world with its elements, members and keys
    Remove {
        world: Uuid,
        /// Confirm the deletion
        #[arg(long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct NewKey {
    world: Uuid,
    /// `read` or `write`
    #[arg(long, default_value = "write")]
    scope: Scope,
    /// Let the owner's read key see hidden elements
    #[arg(long, conflicts_with = "member")]
    see_hidden: bool,
    /// The member whose key it is [default: the owner]
    #[arg(long, value_name = "ID")]
    member: Option<Uuid>,
    /// A label
    #[arg(long)]
    name: Option<Text<0, 80>>,
}

impl Command {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        let (home, tenant, out) = (&context.home, context.tenant.clone(), context.out);
        match self {
            Self::Import(import) => import.run(context).await,
            Self::Export(export) => export.run(context).await,
            Self::Set { world, public, proposals, narrator_rule } => {
                let set = move |change: &mut Change| {
                    change.concerns(world);
                    let world = registry::find(change.db, change.tenant, world)?;
                    Ok(world.switch(change.db, public, narrator_rule, proposals)?)
                };
                out.show(home.change(&tenant, "world set", set).await?)
            }
            Self::Create { name, owner } => {
                let create = move |change: &mut Change| create(change, &name, &owner);
                out.show(home.change(&tenant, "world create", create).await?)
            }
            Self::List => {
                out.show(home.read(&tenant, |db, _, tenant| Ok(registry::list(db, tenant)?)).await?)
            }
            Self::Key(key) => out.show(home.change(&tenant, "world key", |it| key.mint(it)).await?),
            Self::AdoptKey { world, key_env } => {
                let digits = from_environment(&key_env)?;
                let adopt = move |change: &mut Change| {
                    let world = registry::find(change.db, change.tenant, world)?;
                    let key = world.adopt_key(change.db, change.ring, digits.trim())?.key;
                    change.concerns(key.id);
                    Ok(json!({ "id": key.id, "kind": key.grant.kind }))
                };
                out.show(home.change(&tenant, "world adopt-key", adopt).await?)
            }
            Self::Remove { world, yes } => {
                let remove = move |change: &mut Change| {
                    let found = registry::find(change.db, change.tenant, world)?;
                    ensure!(yes, "this deletes `{}` for good. Add --yes to go on", found.name);
                    change.concerns(world);
                    Ok(found.remove(change.db)?)
                };
                home.change(&tenant, "world remove", remove).await?;
                out.show(json!({ "removed": world }))
            }
        }
    }
}

fn create(change: &mut Change, name: &str, owner: &str) -> anyhow::Result<Value> {
    let owner = accounts::find(change.db, change.tenant, owner)?.id;
    let world = registry::create(change.db, change.tenant, owner, name)?;
    let key = world.mint_key(change.db, change.ring, &world.grant(None, Scope::Write), "")?;
    change.concerns(world.id);
    Ok(json!({ "id": world.id, "key": key.secret }))
}

impl NewKey {
    fn mint(self, change: &mut Change) -> anyhow::Result<Value> {
        let world = registry::find(change.db, change.tenant, self.world)?;
        let member = self.member.map(|id| members::find(change.db, &world, id)).transpose()?;
        match member.as_ref().map(|member| member.kind) {
            Some(MemberKind::Agent) => {
                anyhow::bail!("a seat's sponsor replaces its key, over the API")
            }
            Some(MemberKind::Player) => {
                ensure!(self.scope == Scope::Read, "a player needs --scope read")
            }
            _ => {}
        }
        let grant =
            Grant { see_hidden: self.see_hidden, ..world.grant(member.as_ref(), self.scope) };
        let name = self.name.unwrap_or_default();
        let Minted { key, secret } = world.mint_key(change.db, change.ring, &grant, &name)?;
        change.concerns(key.id);
        Ok(json!({ "id": key.id, "key": secret }))
    }
}
