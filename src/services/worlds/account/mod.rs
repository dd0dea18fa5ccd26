//! What an account can do: its PIN and tokens, its worlds, and their keys and members.

mod keys;
mod links;
mod mail;
mod members;
mod profile;
mod seats;
mod sessions;
mod tokens;
mod transfer;
mod worlds;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use sessions::Session;
use uuid::Uuid;
pub use worlds::Place;

use super::{
    domain::standing_in,
    members::{Role, of_account},
    registry::{self, World},
    replay::{self, IdempotencyKey},
    tools::values::{Done, List},
    view::Viewer,
};
use crate::{
    gate::{
        Data,
        builtin::{About, Context, Domain, Routed, Spec, ToolCall, routes},
        dialect::Dialect,
    },
    identity::{Caller, accounts},
    policy::Standing,
    refusal::{Kind, Refusal},
    store::Db,
};

pub struct Accounts;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Common {
    idempotency_key: Option<IdempotencyKey>,
}

#[derive(Clone)]
pub struct Scope {
    account: Uuid,
    /// In the world that the route names, if it names one.
    place: Option<Viewer>,
}

impl Domain for Accounts {
    const ABOUT: About = About {
        service: accounts::SERVICE,
        title: "account",
        instructions: "",
        credential_hint: accounts::NO_TOKEN,
        envelope_target: None,
        dialect: Dialect::OnlyWorlds,
        roles: &["owner", "co_builder", "contributor", "guest"],
        phases: &[],
        policy: include_str!("../../../../policies/account.toml"),
        policy_cases: include_str!("../../../../policies/account.test.toml"),
    };

    type Common = Common;
    /// The world.
    type Aim = Option<Uuid>;
    type Scope = Scope;

    fn routes() -> Vec<Routed<Self>> {
        routes! {
            GET    "/account"                                => profile::GetAccount, OK;
            PATCH  "/account"                                => profile::UpdateAccount, OK;
            PUT    "/account/pin"                            => profile::SetPin, NO_CONTENT;
            POST   "/account/unlock"                         => profile::Unlock, OK;
            GET    "/account/tokens"                         => tokens::ListTokens, OK;
            POST   "/account/tokens"                         => tokens::CreateToken, CREATED;
            DELETE "/account/tokens/{token_id}"              => tokens::RevokeToken, NO_CONTENT;
            POST   "/account/join"                           => members::JoinWorld, CREATED;
            GET    "/account/worlds"                         => worlds::ListWorlds, OK;
            POST   "/account/worlds"                         => worlds::CreateWorld, CREATED;
            POST   "/account/worlds/handover"                => worlds::HandOver, CREATED;
            PATCH  "/account/worlds/{world_id}"              => worlds::SetSwitches, OK;
            DELETE "/account/worlds/{world_id}"              => worlds::RemoveWorld, NO_CONTENT;
            POST   "/account/worlds/{world_id}/leave"        => members::LeaveWorld, NO_CONTENT;
            POST   "/account/worlds/{world_id}/messages"     => mail::SendMessage, CREATED;
            POST   "/account/worlds/{world_id}/read"         => mail::MarkRead, OK;
            POST   "/account/worlds/{world_id}/legacy-key"   => keys::AdoptLegacyKey, CREATED;
            GET    "/account/worlds/{world_id}/keys"         => keys::ListKeys, OK;
            POST   "/account/worlds/{world_id}/keys"         => keys::CreateKey, CREATED;
            DELETE "/account/worlds/{world_id}/keys/{key_id}" => keys::RevokeKey, NO_CONTENT;
            GET    "/account/worlds/{world_id}/links"        => links::ListLinks, OK;
            POST   "/account/worlds/{world_id}/links"        => links::CreateLink, CREATED, "link";
            DELETE "/account/worlds/{world_id}/links/{link_id}" => links::RevokeLink, NO_CONTENT;
            GET    "/account/worlds/{world_id}/seats"        => seats::ListSeats, OK;
            POST   "/account/worlds/{world_id}/seats"        => seats::CreateSeat, CREATED;
            DELETE "/account/worlds/{world_id}/seats/{seat_id}" => seats::RemoveSeat, NO_CONTENT;
            POST   "/account/worlds/{world_id}/seats/{seat_id}/key"
                => seats::ReplaceSeatKey, CREATED;
            GET    "/account/worlds/{world_id}/members"      => members::ListMembers, OK;
            PATCH  "/account/worlds/{world_id}/members/{member_id}"
                => members::UpdateMember, OK, "changes";
            DELETE "/account/worlds/{world_id}/members/{member_id}"
                => members::RemoveMember, NO_CONTENT;
        }
    }

    fn unlisted() -> Vec<Spec<Self>> {
        vec![
            Spec::of::<sessions::SignIn>(),
            Spec::of::<sessions::GetSession>(),
            Spec::of::<sessions::SignOut>(),
            Spec::of::<worlds::GetPlace>(),
            Spec::of::<transfer::BeginImport>(),
            Spec::of::<transfer::ImportWorld>(),
            Spec::of::<transfer::ExportWorld>(),
        ]
    }

    fn resolve(
        &self,
        db: &mut Db,
        caller: &Caller,
        call: &ToolCall<Self>,
    ) -> Result<(Standing, Scope), Refusal> {
        let account = caller.key().and_then(|token| token.grant.holder);
        let account = account.ok_or_else(|| Kind::Unauthenticated.because(accounts::NO_TOKEN))?;
        let Some(world) = call.aim() else {
            return Ok((caller.standing(), Scope { account, place: None }));
        };
        let world = registry::find(db, &caller.tenant, world)?;
        let place = place_of(db, world, account)?;
        let standing = Standing {
            roles: vec![place.role.as_ref().into()],
            ..standing_in(&place.world, caller)
        };
        Ok((standing, Scope { account, place: Some(place) }))
    }

    fn run(context: &mut Context<Self>) -> Result<Data, Refusal> {
        replay::run(context, context.call().common.idempotency_key.as_ref())
    }
}

/// To a stranger, the world does not exist.
fn place_of(db: &mut Db, world: World, account: Uuid) -> Result<Viewer, Refusal> {
    match of_account(db, world.key, account)? {
        None if world.owner != account => Err(registry::not_found().by("membership")),
        member => Ok(Viewer::of(world, member)),
    }
}

fn place(context: &Context<Accounts>) -> Result<Viewer, Refusal> {
    context.scope.place.clone().ok_or_else(registry::not_found)
}

fn owner(context: &Context<Accounts>) -> Result<Viewer, Refusal> {
    let place = place(context)?;
    let refusal =
        || Kind::Forbidden.because("Only the world's owner can do this.").by("owner only");
    if place.role == Role::Owner { Ok(place) } else { Err(refusal()) }
}

/// An account route always comes by a socket.
fn site(context: &Context<Accounts>) -> String {
    context.docket.arrival.site("")
}
