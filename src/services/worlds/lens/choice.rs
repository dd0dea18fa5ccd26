//! The lenses that each reader starts with.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::Lens;
use crate::{
    refusal::{Kind, Refusal},
    services::worlds::view::View,
    store::{Db, Json, StoreError},
};

const MOST_CHOSEN: usize = 20;

#[derive(Serialize, JsonSchema)]
pub struct Start {
    pub lenses: Vec<Uuid>,
    lenses_from: Basis,
}

#[derive(PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Basis {
    Chosen,
    /// It never chose, so it has the lenses that name a Title which its Character holds.
    Titles,
}

impl Start {
    pub fn is_chosen(&self) -> bool {
        self.lenses_from == Basis::Chosen
    }
}

/// Everyone's, as far as one caller sees them.
pub struct Choices {
    seen: HashSet<Uuid>,
    /// By member, with `None` for the owner.
    chosen: HashMap<Option<Uuid>, Vec<Uuid>>,
    /// By Character, the lenses that its Titles bring.
    brought: HashMap<Uuid, IndexSet<Uuid>>,
}

impl Choices {
    /// What Titles bring is worked out only for `characters`.
    pub fn load(db: &mut Db, view: &View, characters: &[Uuid]) -> Result<Self, StoreError> {
        let chosen: Vec<(Option<Uuid>, Json<Vec<Uuid>>)> = db.rows(
            "SELECT id, lenses FROM members
                 WHERE world = ?1 AND removed_at IS NULL AND lenses IS NOT NULL
             UNION ALL SELECT NULL, owner_lenses FROM worlds
                 WHERE key = ?1 AND owner_lenses IS NOT NULL",
            &[&view.world],
        )?;
        let lenses = Lens::ids(db, view)?;
        Ok(Self {
            chosen: chosen.into_iter().map(|(member, Json(ids))| (member, ids)).collect(),
            brought: brought(db, view, &lenses, characters)?,
            seen: lenses.into_iter().collect(),
        })
    }

    /// Whether or not they can still be seen.
    pub fn chosen_by(&self, member: Option<Uuid>) -> Option<&[Uuid]> {
        self.chosen.get(&member).map(Vec::as_slice)
    }

    pub fn start(&self, member: Option<Uuid>, character: Option<Uuid>) -> Start {
        if let Some(chosen) = self.chosen_by(member) {
            let lenses = chosen.iter().copied().filter(|id| self.seen.contains(id)).collect();
            return Start { lenses, lenses_from: Basis::Chosen };
        }
        let brought = character.and_then(|it| self.brought.get(&it)).into_iter().flatten();
        Start { lenses: brought.copied().take(MOST_CHOSEN).collect(), lenses_from: Basis::Titles }
    }
}

/// Lenses are read one at a time, so that nobody's large ones can fail another's `/me`.
fn brought(
    db: &mut Db,
    view: &View,
    lenses: &[Uuid],
    characters: &[Uuid],
) -> Result<HashMap<Uuid, IndexSet<Uuid>>, StoreError> {
    let characters = if lenses.is_empty() { &[] } else { characters };
    let mut holders = HashMap::<_, Vec<_>>::new();
    for edge in view.edges_to(db, characters)?.iter().filter(|edge| edge.field == "holders") {
        holders.entry(edge.source).or_default().push(edge.target);
    }
    let mut takers = HashMap::<_, HashSet<_>>::new();
    for edge in view.edges_to(db, &Vec::from_iter(holders.keys().copied()))? {
        let held = holders.get(&edge.target).filter(|_| edge.field == "titles");
        takers.entry(edge.source).or_default().extend(held.into_iter().flatten().copied());
    }
    let mut brought = HashMap::<_, IndexSet<_>>::new();
    for (id, takers) in lenses.iter().filter_map(|id| Some((*id, takers.remove(id)?))) {
        if Lens::find(db, view, id)?.is_some_and(|lens| !lens.is_template() && !lens.is_retired()) {
            takers.into_iter().for_each(|it| _ = brought.entry(it).or_default().insert(id));
        }
    }
    Ok(brought)
}

/// Stores the choice of the reader whose view this is. `None` goes back to its Titles.
pub fn choose(db: &mut Db, view: &View, lenses: Option<&IndexSet<Uuid>>) -> Result<(), Refusal> {
    if lenses.is_some_and(|lenses| lenses.len() > MOST_CHOSEN) {
        return Err(Refusal::invalid("lenses", format!("Choose at most {MOST_CHOSEN} lenses.")));
    }
    for &id in lenses.into_iter().flatten() {
        let (kind, why) = match Lens::find(db, view, id)? {
            None => (Kind::NotALens, "is not a lens"),
            Some(lens) if lens.is_template() => {
                (Kind::LensIsTemplate, "is a template. Copy it first")
            }
            Some(lens) if lens.0.element.hidden => (Kind::LensHidden, "is hidden"),
            Some(_) => continue,
        };
        return Err(kind.because(format!("'{id}' {why}.")).about("lenses"));
    }
    let sql = match view.member {
        Some(_) => "UPDATE members SET lenses = ?2 WHERE world = ?1 AND id = ?3",
        None => "UPDATE worlds SET owner_lenses = ?2 WHERE key = ?1",
    };
    db.execute(sql, &[&view.world, &lenses.map(Json), &view.member])?;
    Ok(())
}
