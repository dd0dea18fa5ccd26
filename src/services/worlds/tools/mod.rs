//! The tools. Each is thin over [`Viewer`] or [`Editor`](super::edit::Editor).

mod read;
mod schema;
mod write;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Worlds, registry, view::Viewer};
use crate::{
    gate::builtin::{Context, Spec},
    refusal::Refusal,
};

pub fn all() -> Vec<Spec<Worlds>> {
    vec![
        Spec::of::<schema::ListElementTypes>(),
        Spec::of::<schema::GetElementSchema>(),
        Spec::of::<schema::SearchSchema>(),
        Spec::of::<read::ListWorlds>(),
        Spec::of::<read::GetMe>(),
        Spec::of::<read::ListElements>(),
        Spec::of::<read::GetElement>(),
        Spec::of::<write::CreateElement>(),
        Spec::of::<write::UpdateElement>(),
        Spec::of::<write::EditLinks>(),
    ]
}

/// An element's id.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Id(Uuid);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        id.parse().map(Self).map_err(|_| format!("id must be a UUID; got '{id:.100}'."))
    }
}

/// The caller's view. `world` is the argument of that name, which can only repeat the key's own.
fn viewer(context: &Context<Worlds>, world: Option<&str>) -> Result<Arc<Viewer>, Refusal> {
    let viewer = context.scope.clone().ok_or_else(registry::not_found)?;
    if world.is_some_and(|world| world.parse() != Ok(viewer.world)) {
        let message = "A key opens one world. Leave `world` out, or give the id from list_worlds.";
        return Err(Refusal::invalid("world", message));
    }
    Ok(viewer)
}
