//! Who is in a world, as one caller sees it.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    lens::{Choices, Start},
    membership::{self, Member, MemberKind, Role},
    types::Type,
    view::View,
    world::World,
};
use crate::store::{Db, StoreError};

#[derive(Serialize, JsonSchema)]
pub struct RosterRow {
    /// Null for the owner.
    pub id: Option<Uuid>,
    pub kind: MemberKind,
    pub role: Role,
    pub character: Option<Uuid>,
    /// `active` or `removed`.
    status: &'static str,
    /// Of an agent or a player.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(flatten)]
    pub start: Start,
}

/// The owner, the active members by when they joined, and then those who were removed.
pub fn rows(db: &mut Db, world: &World, view: &View) -> Result<Vec<RosterRow>, StoreError> {
    let (active, removed) = (membership::list(db, world.key)?, membership::removed(db, world.key)?);
    let played =
        Vec::from_iter(active.iter().filter_map(|it| it.plays).chain(world.owner_character));
    let once_played = removed.iter().filter_map(|member| member.plays);
    let seen = view.types(db, once_played.chain(played.iter().copied()))?;
    let choices = Choices::load(db, view, &played)?;
    let row = |id, kind, role, plays: Option<Uuid>, name, is_active: bool| {
        let character = plays.filter(|id| seen.get(id) == Some(&Type::Character));
        let start = choices.start(id, character.filter(|_| is_active));
        let status = if is_active { "active" } else { "removed" };
        RosterRow { id, kind, role, character, status, name, start }
    };
    let mut rows =
        vec![row(None, MemberKind::Owner, Role::Owner, world.owner_character, None, true)];
    for (members, is_active) in [(active, true), (removed, false)] {
        for Member { id, kind, role, plays, name, .. } in members {
            rows.push(row(Some(id), kind, role, plays, name, is_active));
        }
    }
    Ok(rows)
}
