//! What an account token can do: its PIN, its worlds, and their keys and seats.

mod keys;
mod profile;
mod seats;
mod worlds;

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    members::{self, Member, Role},
    registry::{self, World},
};
use crate::{
    gate::{
        builtin::{About, Context, Domain, NoCommon, Spec, ToolCall},
        dialect::Dialect,
    },
    identity::{Caller, accounts},
    policy::Standing,
    refusal::{Kind, Refusal},
    store::Db,
};

const HINT: &str = "No valid account token. Send one as `Authorization: Bearer ow_a_…`.";

pub struct Accounts;

#[derive(Clone)]
pub struct Scope {
    account: Uuid,
    /// In the world that the route names, if it names one.
    place: Option<Place>,
}

/// An account in a world.
#[derive(Clone)]
struct Place {
    world: World,
    /// `None` for the owner.
    member: Option<Member>,
}

impl Domain for Accounts {
    const ABOUT: About = About {
        service: accounts::SERVICE,
        title: "account",
        instructions: "",
        credential_hint: HINT,
        envelope_target: None,
        dialect: Dialect::OnlyWorlds,
        roles: &["owner", "co_builder", "contributor", "guest"],
        phases: &[],
        policy: include_str!("../../../../policies/account.toml"),
        policy_cases: include_str!("../../../../policies/account.test.toml"),
    };

    type Common = NoCommon;
    /// The world.
    type Aim = Option<Uuid>;
    type Scope = Scope;

    fn tools() -> Vec<Spec<Self>> {
        vec![
            Spec::of::<profile::GetAccount>(),
            Spec::of::<profile::SetPin>(),
            Spec::of::<profile::Unlock>(),
            Spec::of::<worlds::ListWorlds>(),
            Spec::of::<worlds::CreateWorld>(),
            Spec::of::<worlds::RemoveWorld>(),
            Spec::of::<keys::ListKeys>(),
            Spec::of::<keys::CreateKey>(),
            Spec::of::<keys::RevokeKey>(),
            Spec::of::<seats::ListSeats>(),
            Spec::of::<seats::CreateSeat>(),
            Spec::of::<seats::RemoveSeat>(),
            Spec::of::<seats::ReplaceSeatKey>(),
        ]
    }

    fn resolve(
        &self,
        db: &mut Db,
        caller: &Caller,
        call: &ToolCall<Self>,
    ) -> Result<(Standing, Scope), Refusal> {
        let account = caller.key().and_then(|token| token.grant.holder);
        let account = account.ok_or_else(|| Kind::Unauthenticated.because(HINT))?;
        let Some(world) = call.aim() else {
            return Ok((caller.standing(), Scope { account, place: None }));
        };
        let world = registry::find(db, &caller.tenant, world)?;
        let place = Place::of(db, world, account)?;
        let standing = Standing {
            resource: Some(place.world.id.to_string().into()),
            owner: Some(accounts::principal(place.world.owner)),
            roles: vec![place.role().as_ref().into()],
            ..caller.standing()
        };
        Ok((standing, Scope { account, place: Some(place) }))
    }
}

impl Place {
    /// To a stranger, the world does not exist.
    fn of(db: &mut Db, world: World, account: Uuid) -> Result<Self, Refusal> {
        match members::of_account(db, world.id, account)? {
            None if world.owner != account => Err(registry::not_found().by("membership")),
            member => Ok(Self { world, member }),
        }
    }

    fn role(&self) -> Role {
        self.member.as_ref().map_or(Role::Owner, |member| member.role)
    }

    fn member_id(&self) -> Option<Uuid> {
        self.member.as_ref().map(|member| member.id)
    }
}

fn place(context: &Context<Accounts>) -> Result<Place, Refusal> {
    context.scope.place.clone().ok_or_else(registry::not_found)
}

#[derive(Serialize, JsonSchema)]
pub struct List<T> {
    data: Vec<T>,
}

/// The answer of a route that has no body.
#[derive(Serialize, JsonSchema)]
pub struct Done {}
