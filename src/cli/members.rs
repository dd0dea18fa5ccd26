//! `member`.

use anyhow::Context as _;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Context;
use crate::{
    identity::{Tenant, accounts},
    json::Text,
    keyring::KeyRing,
    server::Change,
    services::worlds::{
        members::{self, Member, Role},
        registry::{self, World},
    },
    store::Db,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an account a member. It can then mint its own keys, and make seats
    Add {
        world: Uuid,
        /// The account's name or id
        account: String,
        /// `co_builder`, `contributor` or `guest`
        #[arg(long, default_value = "contributor")]
        role: Role,
    },
    /// Add a player: a guest with a Character and a read key, and no account
    AddPlayer { world: Uuid, name: Text<1, 80> },
    /// List a world's members
    List { world: Uuid },
    /// Change a member's role. Lowering it lowers the member's seats too
    SetRole {
        world: Uuid,
        member: Uuid,
        /// `co_builder`, `contributor` or `guest`
        role: Role,
    },
    /// Remove a member, with its keys and seats
    Remove { world: Uuid, member: Uuid },
}

impl Command {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        let shown = match self {
            Self::Add { world, account, role } => {
                home.change(&tenant, "member add", move |it| add(it, world, &account, role)).await
            }
            Self::AddPlayer { world, name } => {
                home.change(&tenant, "member add", move |it| add_player(it, world, &name)).await
            }
            Self::List { world } => {
                let list = move |db: &mut Db, _: &KeyRing, tenant: &Tenant| {
                    let world = registry::find(db, tenant, world)?;
                    Ok(members::list(db, world.key)?.iter().map(row).collect())
                };
                home.read(&tenant, list).await
            }
            Self::SetRole { world, member, role } => {
                let set = move |change: &mut Change| {
                    let (world, member) = target(change, world, member)?;
                    members::set_role(change.db, world.key, &member, role)?;
                    Ok(row(&Member { role, ..member }))
                };
                home.change(&tenant, "member set-role", set).await
            }
            Self::Remove { world, member } => {
                let remove = move |change: &mut Change| {
                    let (world, member) = target(change, world, member)?;
                    members::remove(change.db, &world, &member)?;
                    Ok(json!({ "removed": member.id }))
                };
                home.change(&tenant, "member remove", remove).await
            }
        };
        out.show(shown?)
    }
}

pub fn find(db: &mut Db, world: &World, id: Uuid) -> anyhow::Result<Member> {
    members::find(db, world.key, id)?.context("there is no such member. See `loregate member list`")
}

fn target(change: &mut Change, world: Uuid, id: Uuid) -> anyhow::Result<(World, Member)> {
    change.concerns(id);
    let world = registry::find(change.db, change.tenant, world)?;
    find(change.db, &world, id).map(|member| (world, member))
}

fn row(Member { id, kind, role, account, sponsor, name, plays, .. }: &Member) -> Value {
    json!({
        "id": id, "kind": kind, "role": role, "name": name,
        "account": account, "sponsor": sponsor, "character": plays,
    })
}

fn add(change: &mut Change, world: Uuid, account: &str, role: Role) -> anyhow::Result<Value> {
    let world = registry::find(change.db, change.tenant, world)?;
    let account = accounts::find(change.db, change.tenant, account)?;
    let member = members::add_person(change.db, &world, account.id, role)?;
    change.concerns(member.id);
    Ok(row(&member))
}

fn add_player(change: &mut Change, world: Uuid, name: &str) -> anyhow::Result<Value> {
    let world = registry::find(change.db, change.tenant, world)?;
    let (player, key) = world.add_player(change.db, change.ring, name, None)?;
    change.concerns(player.id);
    Ok(json!({ "id": player.id, "character": player.plays, "key": key }))
}
