//! What changed between a snapshot and its parent, in terms that the party may hear.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use uuid::Uuid;

use super::{
    event::Reader,
    kept::{CHARACTERS, EVENT_SPANS, Kept, Record, SCENE_PROGRESS, Scalar},
    log,
    snapshot::Content,
};
use crate::{refusal::Refusal, services::dnd::character::CharacterType, store::Db};

const MOST_EVENTS: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct Recap {
    summary: String,
    /// The ids of scenes whose progress changed.
    plot_progress: BTreeSet<String>,
    /// Player characters that are new or changed.
    characters: BTreeSet<String>,
    removed_characters: BTreeSet<String>,
    /// The newest 100 that every member may read, oldest first.
    events: Vec<String>,
}

#[derive(Deserialize)]
struct Actor {
    id: Uuid,
    name: String,
    character_type: CharacterType,
}

#[derive(Deserialize)]
struct Progress {
    scene: String,
}

#[derive(Deserialize)]
struct Span {
    oldest: i64,
    newest: i64,
}

impl Recap {
    pub fn of(
        db: &mut Db,
        campaign: Uuid,
        parent: Option<&Content>,
        content: &Content,
    ) -> Result<Self, Refusal> {
        let then = |kept| parent.map_or(&[][..], |parent| parent.rows(kept));
        let changed = |kept| differing(kept, content.rows(kept), then(kept));
        let pcs = |actors: Vec<Actor>| {
            let pcs = actors.into_iter().filter(|actor| actor.character_type == CharacterType::Pc);
            BTreeSet::from_iter(pcs.map(|actor| actor.name))
        };
        let present: Vec<Actor> = typed(content.rows(&CHARACTERS))?;
        let mut gone: Vec<Actor> = typed(then(&CHARACTERS))?;
        gone.retain(|old| present.iter().all(|actor| actor.id != old.id));
        let scenes: Vec<Progress> = typed(&changed(&SCENE_PROGRESS))?;

        let told = typed::<Span>(then(&EVENT_SPANS))?.last().map_or(0, |span| span.newest);
        let spans = typed::<Span>(content.rows(&EVENT_SPANS))?.into_iter().rev();
        let spans = Vec::from_iter(spans.map(|span| (span.oldest.max(told + 1), span.newest)));
        let numbers = log::newest(db, campaign, &spans, &Reader::Through(vec![]), MOST_EVENTS)?;
        let summary = |number| Ok(log::load(db, campaign, number)?.1.event.summary);

        let events: Vec<_> =
            numbers.into_iter().rev().map(summary).collect::<Result<_, Refusal>>()?;
        let plot_progress = BTreeSet::from_iter(scenes.into_iter().map(|progress| progress.scene));
        let characters = pcs(typed(&changed(&CHARACTERS))?);
        let summary = format!(
            "Since {}. Events: {}. Player characters changed: {}. Scenes changed: {}.",
            if parent.is_some() { "the snapshot before" } else { "the campaign began" },
            events.len(),
            characters.len(),
            plot_progress.len(),
        );
        Ok(Self { summary, plot_progress, characters, removed_characters: pcs(gone), events })
    }
}

fn differing(kept: &Kept, now: &[Record], then: &[Record]) -> Vec<Record> {
    let then = HashSet::<_>::from_iter(then.iter().map(|row| substance(kept, row)));
    now.iter().filter(|row| !then.contains(&substance(kept, row))).cloned().collect()
}

/// A restore moves every revision, so that alone is no change.
fn substance<'a>(kept: &Kept, row: &'a Record) -> BTreeMap<&'a String, &'a Scalar> {
    let is_counter = |column: &str| kept.guard.is_some_and(|(_, counter)| counter == column);
    row.iter().filter(|(column, _)| !is_counter(column)).collect()
}

fn typed<T: DeserializeOwned>(rows: &[Record]) -> serde_json::Result<Vec<T>> {
    serde_json::from_value(serde_json::to_value(rows)?)
}
