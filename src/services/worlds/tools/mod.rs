//! The operations. Where MCP and REST differ in arguments or paging there are two of one name,
//! so that one rule of a policy speaks of both.

pub mod about;
mod agents;
pub mod bulk;
pub mod bytes;
pub mod draught;
pub mod feed;
pub mod files;
pub mod join;
pub mod keeping;
pub mod lenses;
mod outline;
pub mod pages;
pub mod proposals;
mod read;
mod schema;
pub mod search;
mod shape;
pub mod values;
pub mod world;
pub mod write;

use std::sync::Arc;

use super::{
    Worlds,
    edit::Editor,
    element::Hand,
    members::{self, Role},
    registry,
    types::Type,
    view::{View, Viewer},
};
use crate::{
    clock::Time,
    gate::{
        Arrival, Door,
        builtin::{Context, Domain, Resource, Spec, Tool},
    },
    refusal::{Kind, Refusal},
};

/// What an MCP read takes beside its own arguments.
const WORLD: &[&str] = &["world"];
/// What a REST write takes that can be repeated safely.
const REPEATABLE: &[&str] = &["world", "idempotency_key"];

pub const RESOURCES: &[Resource] = &[
    Resource {
        uri: "onlyworlds://schema",
        name: "element_types",
        description: "The 22 element types.",
        operation: schema::ListElementTypes::NAME,
    },
    Resource {
        uri: "onlyworlds://schema/{type}",
        name: "element_schema",
        description: "The fields of one element type.",
        operation: schema::GetElementSchema::NAME,
    },
    Resource {
        uri: "onlyworlds://world",
        name: "world_index",
        description: "The names and ids of your world's elements, by type. It needs a key.",
        operation: read::GetWorldIndex::NAME,
    },
    Resource {
        uri: "onlyworlds://element/{type}/{id}",
        name: "element",
        description: "One element. It needs a key.",
        operation: read::GetElement::NAME,
    },
];

pub fn listed() -> Vec<Spec<Worlds>> {
    vec![
        Spec::of::<schema::ListElementTypes>(),
        Spec::of::<schema::GetElementSchema>(),
        Spec::of::<schema::SearchSchema>(),
        Spec::of::<about::ListWorlds>(),
        Spec::of::<about::GetMe>(),
        Spec::of::<read::ListElements>(),
        Spec::of::<read::CountElements>(),
        Spec::of::<read::GetElement>(),
        Spec::of::<draught::GetDraught>(),
        Spec::of::<search::SearchElements>(),
        Spec::of::<files::ListFiles>(),
        Spec::of::<files::ReadFile>(),
        Spec::of::<feed::GetChanges>(),
        Spec::of::<write::CreateElement>(),
        Spec::of::<write::UpdateElement>(),
        Spec::of::<write::EditLinks>(),
        Spec::of::<bulk::BulkApply>(),
        Spec::of::<files::GetImageUploadTicket>(),
    ]
}

pub fn unlisted() -> Vec<Spec<Worlds>> {
    vec![
        Spec::of::<read::GetWorldIndex>(),
        Spec::of::<bytes::BeginUpload>(),
        Spec::of::<bytes::FinishUpload>(),
        Spec::of::<bytes::DownloadFile>(),
        Spec::of::<bytes::ViewImage>(),
        Spec::of::<bytes::RemoveImage>(),
        Spec::for_rest::<outline::CountElements>(),
        Spec::for_rest::<outline::NameElements>(),
        Spec::for_rest::<agents::ListAgentChanges>(),
        Spec::for_rest::<agents::ListAgentCalls>(),
        Spec::of::<join::SignUp>(),
    ]
}

fn viewer(context: &Context<Worlds>) -> Result<Arc<Viewer>, Refusal> {
    context.scope.clone().ok_or_else(registry::not_found)
}

fn view(context: &mut Context<Worlds>) -> Result<View, Refusal> {
    Ok(viewer(context)?.view(context.db)?)
}

/// The caller's own view or, for the owner, that of a member, a Character or `public`.
fn view_as(context: &mut Context<Worlds>, who: Option<&str>) -> Result<View, Refusal> {
    let own = view(context)?;
    let Some(who) = who else { return Ok(own) };
    if own.role != Role::Owner {
        let message = "`as` is for the owner's keys that see hidden elements.";
        return Err(Kind::ViewAsOwnerOnly.because(message).about("as").by("owner only"));
    }
    let db = &mut *context.db;
    let unknown = "`as` is a membership id, a Character's id, or `public`.";
    if who == "public" {
        return Ok(View::new(db, own.world, Role::Public, None, None)?);
    }
    let id = who.parse().map_err(|_| Refusal::invalid("as", unknown))?;
    Ok(match members::find(db, own.world, id)? {
        Some(member) => View::new(db, own.world, member.role, Some(id), member.plays)?,
        None if own.types(db, [id])?.get(&id) == Some(&Type::Character) => own.through(db, id)?,
        None => return Err(Refusal::invalid("as", unknown)),
    })
}

fn edit<T>(
    context: &mut Context<Worlds>,
    change: impl FnOnce(&mut Editor) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let viewer = viewer(context)?;
    edit_as(context, &viewer, change)
}

pub fn edit_as<D: Domain, T>(
    context: &mut Context<D>,
    viewer: &Viewer,
    change: impl FnOnce(&mut Editor) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let hand = hand(viewer, &context.docket.arrival, context.now);
    change(&mut Editor::new(context.db, viewer, hand)?)
}

/// `seat`, `mcp` and `declared` all say that an agent wrote.
fn hand(viewer: &Viewer, arrival: &Arrival, at: Time) -> Hand {
    let via = match arrival.door {
        _ if viewer.is_seat() => "seat",
        Door::Mcp => "mcp",
        Door::Rest if arrival.declares_agent => "declared",
        Door::Rest | Door::ConsoleForm | Door::ConsolePage => "api",
    };
    Hand { member: viewer.member_id(), via: via.into(), client: arrival.client.clone(), at }
}

fn members_only() -> Refusal {
    Kind::NotFound.because("This is not among what the public is shown.").by("members only")
}

fn is_rest(context: &Context<Worlds>) -> bool {
    context.docket.arrival.door != Door::Mcp
}

fn site(context: &Context<Worlds>) -> String {
    context.docket.arrival.site(&context.domain.usual_origin)
}
