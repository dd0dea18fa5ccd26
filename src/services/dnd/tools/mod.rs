//! The tools, and the shapes that their answers share.

mod access;
mod campaigns;
mod characters;
mod dice;
mod exposure;
mod phase;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Dnd,
    paging::{Cursor, Limit, Offset, Paged, Query, Window},
};
use crate::gate::builtin::Spec;

pub fn all() -> Vec<Spec<Dnd>> {
    vec![
        Spec::of::<campaigns::CampaignCreate>(),
        Spec::of::<campaigns::CampaignQuery>(),
        Spec::of::<access::AccessGrant>(),
        Spec::of::<access::AccessRevoke>(),
        Spec::of::<phase::GamePhase>(),
        Spec::of::<characters::CharacterCreateFrom>(),
        Spec::of::<characters::CharacterQuery>(),
        Spec::of::<dice::DiceRoll>(),
        Spec::of::<dice::DndCheck>(),
        Spec::of::<exposure::ExposureTool>(),
    ]
}

/// The answer of a tool that has several actions.
#[derive(Serialize, JsonSchema)]
pub struct Facade<T> {
    /// Not a success flag: `isError` is.
    status: &'static str,
    action: &'static str,
    result: T,
    #[serde(flatten)]
    paged: Option<Paged>,
}

impl<T> Facade<T> {
    fn ok(action: impl Into<&'static str>, result: T) -> Self {
        Self { status: "ok", action: action.into(), result, paged: None }
    }

    fn paged(self, paged: Paged) -> Self {
        Self { paged: Some(paged), ..self }
    }
}

/// What a query is about. Its paging may be given here too.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct QueryPayload {
    /// With an envelope, it can be left out.
    campaign_id: Option<Uuid>,
    /// `player` has a DM answered as a player would be.
    audience: Option<Audience>,
    query: Option<Query>,
    limit: Option<Limit>,
    offset: Option<Offset>,
    cursor: Option<Cursor>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Audience {
    Dm,
    Player,
}

impl QueryPayload {
    /// Takes in the paging that was given beside the payload.
    fn gather(&mut self, query: &Query, limit: Limit, cursor: &Option<Cursor>) {
        self.query.get_or_insert_with(|| query.clone());
        self.limit.get_or_insert(limit);
        self.cursor = self.cursor.take().or_else(|| cursor.clone());
    }

    fn window(&self) -> Window<'_> {
        Window {
            query: self.query.as_deref().unwrap_or_default(),
            limit: self.limit.unwrap_or_default().get(),
            offset: self.offset.unwrap_or_default().get(),
            cursor: self.cursor.as_deref(),
        }
    }

    fn is_for_a_player(&self) -> bool {
        self.audience == Some(Audience::Player)
    }
}
