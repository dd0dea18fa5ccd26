//! Counts and names without bodies, which the console's pages are made of.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{values::List, view_as};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        types::Type,
        view::{Card, Filter},
    },
};

/// Counts all the elements that you see, by type.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CountElements {
    /// Read as a membership, a Character's guest, or `public`. For the owner.
    r#as: Option<String>,
}

impl Tool for CountElements {
    type Domain = Worlds;
    type Output = BTreeMap<Type, i64>;

    const NAME: &str = "count_elements";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        Ok(view_as(context, self.r#as.as_deref())?.count(context.db, &Filter::default())?)
    }
}

/// Names those of some elements that you see.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NameElements {
    ids: json::List<Uuid, 1000>,
    /// Read as a membership, a Character's guest, or `public`. For the owner.
    r#as: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Label {
    r#type: Type,
    id: Uuid,
    name: String,
    hidden: bool,
}

impl From<Card> for Label {
    fn from(Card { of, id, name, hidden, known_of, .. }: Card) -> Self {
        Self { r#type: of, id, name, hidden: hidden && !known_of }
    }
}

impl Tool for NameElements {
    type Domain = Worlds;
    type Output = List<Label>;

    const NAME: &str = "name_elements";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let cards = view_as(context, self.r#as.as_deref())?.cards_of(context.db, &self.ids)?;
        Ok(List { data: cards.into_iter().map(Label::from).collect() })
    }
}
