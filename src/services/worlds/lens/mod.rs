//! Lenses: saved ways of reading a world. A lens only narrows its reader's own view.

mod choice;
mod mail;
mod reach;
mod recipe;

use std::collections::BTreeMap;

pub use choice::{Choices, Start, choose};
use indexmap::{IndexMap, IndexSet};
use mail::Mail;
pub use mail::read_mark;
use reach::Reach;
use recipe::{MailRule, Show};
pub use recipe::{Recipe, Undated};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    body::{Body, Shaped, Shaper},
    types::{Kind, Type},
    view::{Card, Filter, Order, View},
};
use crate::{
    json::Fields,
    refusal::Refusal,
    store::{Db, StoreError},
};

const MOST_IN_A_WORLD: usize = 1000;
const MOST_NAMED_IN_A_CUT: usize = 100;

pub struct Lens(pub Body);

/// Why an element that a lens reached is not among its rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cut {
    Budget,
    Types,
    Window,
    Undated,
    AfterAsOf,
    AnchorNotVisible,
    NotVisible,
    HopsNotServed,
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub view: &'a View,
    /// The owner's view, if the owner is asking. Only it is told what the reader cannot see.
    pub owner: Option<&'a View>,
    pub as_of: Option<i64>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Reading {
    pub rows: Vec<Shaped>,
    pub cut: BTreeMap<Cut, usize>,
    pub mail: Option<Mail>,
}

/// A reading, with what someone who tunes the lens wants to know.
#[derive(Default, Serialize, JsonSchema)]
pub struct FullReading {
    #[serde(flatten)]
    pub reading: Reading,
    cut_rows: BTreeMap<Cut, Vec<Titled>>,
    reached: usize,
    notes_ignored: usize,
}

#[derive(Serialize, JsonSchema)]
struct Titled {
    id: Uuid,
    r#type: Type,
    name: String,
}

impl Lens {
    pub fn find(db: &mut Db, view: &View, id: Uuid) -> Result<Option<Self>, StoreError> {
        Ok(view.get_all(db, &[id])?.pop().filter(|body| body.element.is_lens()).map(Self))
    }

    /// Oldest first.
    fn ids(db: &mut Db, view: &View) -> Result<Vec<Uuid>, StoreError> {
        let lenses = Filter::kind(Type::Construct, "lens");
        Ok(view.ids(db, &lenses, Order::Newest, MOST_IN_A_WORLD)?.into_iter().rev().collect())
    }

    pub fn all(db: &mut Db, view: &View) -> Result<Vec<Self>, StoreError> {
        let ids = Self::ids(db, view)?;
        Ok(view.get_all(db, &ids)?.into_iter().map(Self).collect())
    }

    pub fn id(&self) -> Uuid {
        self.0.element.id
    }

    /// It reads nothing until it is copied.
    pub fn is_template(&self) -> bool {
        self.0.element.folded("subtype") == "template"
    }

    pub fn is_retired(&self) -> bool {
        self.0.element.folded("status") == "retired"
    }

    pub fn recipe(&self) -> Result<Recipe, &'static str> {
        Recipe::of(&self.0.element)
    }

    /// `None` if it names none, and so selects from the whole world.
    fn anchors(&self) -> Option<Vec<Uuid>> {
        let fields = Type::Construct.fields().iter();
        let fields =
            fields.filter(|field| matches!(field.kind, Kind::Links(_)) && field.name != "titles");
        let anchors: IndexSet<_> =
            fields.clone().flat_map(|it| self.0.element.links(&it.name)).collect();
        let has_unseen = fields.into_iter().any(|field| self.0.trimmed.contains(&&*field.name));
        (has_unseen || !anchors.is_empty()).then(|| anchors.into_iter().copied().collect())
    }

    pub fn read(
        &self,
        db: &mut Db,
        recipe: &Recipe,
        reader: Reader,
        shaper: &mut Shaper,
    ) -> Result<FullReading, Refusal> {
        if self.is_template() {
            return Ok(FullReading::default());
        }
        let Reach { mut kept, mut cut, .. } = Reach::of(db, self, recipe, reader)?;
        let budget = recipe.budget.get() as usize;
        let mail = match recipe.mail {
            MailRule::None => None,
            rule => Some(Mail::read(db, reader.view, rule, budget, shaper)?),
        };
        kept.retain(|id, _| mail.as_ref().is_none_or(|mail| !mail.holds(*id)));
        let over_budget = kept.split_off(budget.min(kept.len())).into_values();
        cut.extend(over_budget.map(|kept| (kept.card.id, (Cut::Budget, kept.card))));
        cut.retain(|id, _| !kept.contains_key(id));

        let bodies = reader.view.get_all(db, &Vec::from_iter(kept.keys().copied()))?;
        let rows = bodies.iter().zip(kept.into_values()).map(|(body, kept)| {
            let mut row = row(body, kept.show, shaper)?;
            kept.note.iter().for_each(|note| row.0.set("note", note));
            Ok::<_, Refusal>(row)
        });
        let reading = Reading { rows: rows.collect::<Result<_, _>>()?, cut: BTreeMap::new(), mail };
        let anchors: IndexSet<_> = self.anchors().into_iter().flatten().map(String::from).collect();
        let notes_ignored = recipe.notes.keys().filter(|id| !anchors.contains(*id)).count();
        Ok(FullReading { notes_ignored, ..FullReading::new(reading, cut) })
    }
}

impl FullReading {
    fn new(reading: Reading, cut: IndexMap<Uuid, (Cut, Card)>) -> Self {
        let mut full = Self { reached: reading.rows.len() + cut.len(), reading, ..Self::default() };
        for (why, Card { id, of, name, .. }) in cut.into_values() {
            *full.reading.cut.entry(why).or_default() += 1;
            let named = full.cut_rows.entry(why).or_default();
            named.extend((named.len() < MOST_NAMED_IN_A_CUT).then_some(Titled {
                id,
                r#type: of,
                name,
            }));
        }
        full
    }
}

fn row(body: &Body, show: Show, shaper: &mut Shaper) -> Result<Shaped, Refusal> {
    let element = &body.element;
    let titled = Fields::default()
        .with("id", element.id)
        .with("type", element.of)
        .with("name", element.name());
    match show {
        Show::Full => shaper.shape(body),
        Show::FirstLine => shaper.shape(&titled.with("description", element.first_line())),
        Show::Name => shaper.shape(&titled),
    }
}
