//! Granting and revoking membership, and rights over actors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::Principal,
    policy::Name,
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        access::{ActorGrant, Membership, Role, Seat},
        arguments::{Aim, GRANTOR},
        character,
        shapes::{Facade, actions},
    },
};

/// Gives a principal a role in the campaign (scope `campaign`), or gives a member rights over one
/// character (scope `actor`). For a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessGrant {
    /// What is granted.
    scope: Reach,
    /// The campaign.
    campaign_id: Uuid,
    /// Who is given the access.
    principal_id: Principal,
    /// The role, or the character and the rights over it.
    #[serde(default)]
    payload: Payload,
}

actions!(Reach: Campaign Actor);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For scope `campaign`. The default is `player`. A campaign has one owner, its creator.
    role: Option<Role>,
    /// For scope `actor`, with one or both flags. A flag that is left out keeps its value.
    actor_id: Option<Uuid>,
    /// Act as the character.
    can_control: Option<bool>,
    /// See its whole sheet.
    can_view_private: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Granted {
    campaign_id: Uuid,
    principal_id: Principal,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(flatten)]
    actor: Option<ActorGrant>,
}

impl Tool for AccessGrant {
    type Domain = Dnd;
    type Output = Facade<Granted>;

    const NAME: &str = "access_grant";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[GRANTOR];
    const ACTIONS: &[&str] = Reach::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let Payload { role, actor_id, can_control, can_view_private } = &mut self.payload;
        let has_a_flag = can_control.or(*can_view_private).is_some();
        let takes = match self.scope {
            Reach::Campaign if actor_id.is_none() && !has_a_flag => {
                role.get_or_insert(Role::Player);
                return Ok(());
            }
            Reach::Actor if role.is_none() && actor_id.is_some() && has_a_flag => return Ok(()),
            Reach::Campaign => "Scope `campaign` takes only `payload.role`.",
            Reach::Actor => {
                "Scope `actor` takes `payload.actor_id`, with `can_control`, `can_view_private` or \
                 both."
            }
        };
        Err(Refusal::invalid("payload", takes))
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.scope.into())
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let Self { campaign_id, payload: Payload { role, actor_id, .. }, .. } = *self;
        let target = target(context, &self.principal_id);
        let mut membership = match (Membership::find(context.db, campaign_id, &target)?, role) {
            (held, Some(role)) => {
                check_change(context, held.as_ref(), Some(role))?;
                held.unwrap_or(Membership::new(role))
            }
            (Some(held), None) => held,
            (None, None) => {
                let message = "That principal is not a member. Grant scope `campaign` first.";
                return Err(Refusal::invalid("principal_id", message));
            }
        };
        membership.role = role.unwrap_or(membership.role);
        let actor = actor_id.map(|actor| self.grant_on(context, &membership, actor)).transpose()?;
        actor.into_iter().for_each(|grant| membership.set_grant(grant));
        membership.save(context.db, campaign_id, &target)?;
        refresh_own_seat(context, campaign_id)?;
        let principal_id = self.principal_id.clone();
        Ok(Facade::ok(self.scope, Granted { campaign_id, principal_id, role, actor }))
    }
}

impl AccessGrant {
    fn grant_on(
        &self,
        context: &mut Context<Dnd>,
        membership: &Membership,
        actor_id: Uuid,
    ) -> Result<ActorGrant, Refusal> {
        if character::campaign_of(context.db, actor_id)? != Some(self.campaign_id) {
            return Err(character::not_found(actor_id));
        }
        let held = membership.grant_on(actor_id);
        Ok(ActorGrant {
            actor_id,
            can_control: self.payload.can_control.unwrap_or(held.can_control),
            can_view_private: self.payload.can_view_private.unwrap_or(held.can_view_private),
        })
    }
}

/// Removes a member from the campaign, with all their rights over characters. For a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessRevoke {
    /// The campaign.
    campaign_id: Uuid,
    /// Who loses the access.
    principal_id: Principal,
}

#[derive(Serialize, JsonSchema)]
pub struct Revoked {
    campaign_id: Uuid,
    principal_id: Principal,
    previous_role: Option<Role>,
    revoked_actor_grants: usize,
    /// False if the principal was not a member.
    revoked: bool,
}

impl Tool for AccessRevoke {
    type Domain = Dnd;
    type Output = Facade<Revoked>;

    const NAME: &str = "access_revoke";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[GRANTOR];

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let target = target(context, &self.principal_id);
        let held = Membership::find(context.db, self.campaign_id, &target)?;
        check_change(context, held.as_ref(), None)?;
        Membership::delete(context.db, self.campaign_id, &target)?;
        let revoked = Revoked {
            campaign_id: self.campaign_id,
            principal_id: self.principal_id.clone(),
            previous_role: held.as_ref().map(|held| held.role),
            revoked_actor_grants: held.as_ref().map_or(0, |held| held.grants().len()),
            revoked: held.is_some(),
        };
        Ok(Facade::ok(Reach::Campaign, revoked))
    }
}

/// A Host's `system:local` is its own user here too, not the gateway's local one.
fn target(context: &Context<Dnd>, named: &str) -> Name {
    let named = named.trim();
    context.caller.delegation().map_or_else(|| named.into(), |sent| sent.host.principal(named))
}

/// `to` is `None` for a removal.
fn check_change(
    context: &Context<Dnd>,
    held: Option<&Membership>,
    to: Option<Role>,
) -> Result<(), Refusal> {
    let (from, by) = (held.map(|held| held.role), context.scope.seat()?.membership.role);
    let why = match (from, to) {
        _ if from == to => return Ok(()),
        (Some(Role::Owner), _) => "The owner's role cannot be changed or revoked.",
        (_, Some(Role::Owner)) => "A campaign has one owner, its creator. Grant `dm` instead.",
        (Some(Role::Dm), _) if by != Role::Owner => "Only the owner can demote or remove a DM.",
        _ => return Ok(()),
    };
    Err(Kind::Forbidden.because(why).by("campaign roles"))
}

/// A DM may have granted something to itself, which its binding must show.
fn refresh_own_seat(context: &mut Context<Dnd>, campaign: Uuid) -> Result<(), Refusal> {
    let (tenant, principal) = (&context.caller.tenant, &context.scope.principal);
    context.scope.seat = Seat::find(context.db, tenant, principal, campaign)?;
    Ok(())
}

/// Lists a campaign's members and their grants, for a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessList {
    campaign_id: Uuid,
}

#[derive(Serialize, JsonSchema)]
pub struct Roster {
    members: Vec<Listed>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    principal_id: String,
    role: Role,
    actor_grants: Vec<ActorGrant>,
}

impl Tool for AccessList {
    type Domain = Dnd;
    type Output = Roster;

    const NAME: &str = "access_list";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Roster, Refusal> {
        let all = Membership::all(context.db, context.scope.dm()?.campaign.id)?.into_iter();
        let listed = |(principal_id, it): (_, Membership)| Listed {
            principal_id,
            role: it.role,
            actor_grants: it.grants().into(),
        };
        Ok(Roster { members: all.map(listed).collect() })
    }
}
