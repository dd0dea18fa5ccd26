//! The people in a world: joining, leaving, and what the owner does about members.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, List, owner, place};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    identity::accounts,
    refusal::{Kind, Refusal},
    services::worlds::{
        invitations, lens,
        members::{self, Casting, Member, MemberKind, Role},
        registry::{self, World},
        view::Viewer,
    },
    store::Db,
};

fn member(db: &mut Db, world: &World, id: Uuid) -> Result<Member, Refusal> {
    members::find(db, world.key, id)?.ok_or_else(|| Kind::NotFound.because("Member not found."))
}

/// Joins a world, with the code of a person's link.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JoinWorld {
    code: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Membership {
    #[serde(flatten)]
    member: Member,
    world_id: Uuid,
    world_name: String,
}

impl Tool for JoinWorld {
    type Domain = Accounts;
    type Output = Membership;

    const NAME: &str = "join_world";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let (db, tenant) = (&mut *context.db, &context.caller.tenant);
        let link = invitations::find_for(
            db,
            &context.docket.gate.ring,
            tenant,
            &self.code,
            context.scope.account,
        )?;
        link.spend(db)?;
        let world = registry::by_key(db, tenant, link.world)?;
        let member = members::add_person(db, &world, context.scope.account, link.terms.role())?;
        Ok(Membership { member, world_id: world.id, world_name: world.name })
    }
}

/// Leaves a world. Your keys and seats there stop at once.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaveWorld {
    world_id: Uuid,
}

impl Tool for LeaveWorld {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "leave_world";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let Viewer { world, member, .. } = place(context)?;
        let member =
            member.ok_or_else(|| Kind::Invalid.because("The owner cannot leave its own world."))?;
        members::remove(context.db, &world, &member)?;
        Ok(Done {})
    }
}

/// Lists a world's members, for its owner.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListMembers {
    world_id: Uuid,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    #[serde(flatten)]
    member: Member,
    /// Of a person. Only the owner is told it.
    #[serde(skip_serializing_if = "Option::is_none")]
    account_name: Option<String>,
}

impl Tool for ListMembers {
    type Domain = Accounts;
    type Output = List<Listed>;

    const NAME: &str = "list_members";
    const HINTS: Hints = Hints::READS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let (world, db) = (owner(context)?.world, &mut *context.db);
        let all = members::list(db, world.key)?.into_iter().map(|member| {
            let account = member.account.map(|id| accounts::get(db, &world.tenant, id));
            Ok(Listed { account_name: account.transpose()?.map(|it| it.name), member })
        });
        Ok(List { data: all.collect::<Result<_, Refusal>>()? })
    }
}

/// Changes a member's role, Character or lenses. Lowering a role lowers the member's seats too.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateMember {
    world_id: Uuid,
    member_id: Uuid,
    changes: Changes,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Changes {
    role: Option<Role>,
    /// Null takes it away. A seat may change the Character that it is given.
    #[serde(default, deserialize_with = "sent")]
    character: Option<Option<Uuid>>,
    /// Null goes back to those that its Character's Titles bring.
    #[serde(default, deserialize_with = "sent")]
    lenses: Option<Option<IndexSet<Uuid>>>,
}

/// Tells null from nothing.
fn sent<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl Tool for UpdateMember {
    type Domain = Accounts;
    type Output = Member;

    const NAME: &str = "update_member";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let owner = owner(context)?;
        context.require_presence()?;
        let db = &mut *context.db;
        let id = self.member_id;
        let world = &owner.world;
        let Changes { role, character, lenses } = &self.changes;
        if let Some(role) = *role {
            let member = member(db, world, id)?;
            members::set_role(db, world.key, &member, role)?;
        }
        if let Some(character) = *character {
            let (member, view) = (member(db, world, id)?, owner.view(db)?);
            if let Some(new) = character.filter(|new| member.plays != Some(*new)) {
                view.playable(db, new, "character")?;
                if member.kind != MemberKind::Agent {
                    members::check_is_free(db, world, new, "character")?;
                }
            }
            members::set_character(db, world.key, &member, character, Casting::Given)?;
        }
        let member = member(db, world, id)?;
        if let Some(lenses) = lenses {
            let view = Viewer::of(world.clone(), Some(member.clone())).view(db)?;
            lens::choose(db, &view, lenses.as_ref())?;
        }
        Ok(member)
    }
}

/// Removes a member, with its keys and seats.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveMember {
    world_id: Uuid,
    member_id: Uuid,
}

impl Tool for RemoveMember {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "remove_member";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let world = owner(context)?.world;
        context.require_presence()?;
        let member = member(context.db, &world, self.member_id)?;
        members::remove(context.db, &world, &member)?;
        Ok(Done {})
    }
}
