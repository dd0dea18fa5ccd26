//! A reader's messages, and which of them it has read.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{Cut, MailRule};
use crate::{
    clock::Time,
    refusal::Refusal,
    services::worlds::{
        body::{Shaped, Shaper},
        membership::Who,
        types::Type,
        view::{Card, Filter, Presence, Seen, View},
    },
    store::{Db, StoreError},
};

const DAYS: i64 = 30;

/// Oldest first.
#[derive(Default, Serialize, JsonSchema)]
pub struct Mail {
    unread: Vec<Uuid>,
    read: Vec<Uuid>,
    rows: Vec<Shaped>,
    cut: BTreeMap<Cut, usize>,
    totals: Totals,
}

#[derive(Default, Serialize, JsonSchema)]
struct Totals {
    unread: usize,
    read: usize,
}

impl Mail {
    pub(super) fn read(
        db: &mut Db,
        view: &View,
        rule: MailRule,
        budget: usize,
        shaper: &mut Shaper,
    ) -> Result<Self, Refusal> {
        let Some(character) = view.character else { return Ok(Self::default()) };
        let all = received(db, view, character)?;
        let mark = read_mark(db, view)?;
        let marked = mark.iter().flat_map(|mark| mark.element.links("narratives"));
        let marked: HashSet<_> = marked.copied().collect();
        let is_read = |id: &Uuid| marked.contains(id);
        let read = all.iter().filter(|card| is_read(&card.id)).count();

        let oldest = Time::now().plus_days(-DAYS);
        let recent =
            Vec::from_iter(all.iter().filter(|card| card.created_at >= oldest).map(|card| card.id));
        let (over_budget, kept) = recent.split_at(recent.len().saturating_sub(budget));
        let cut = [(Cut::Budget, over_budget.len()), (Cut::Window, all.len() - recent.len())];
        let mut mail = Self {
            totals: Totals { unread: all.len() - read, read },
            cut: cut.into_iter().filter(|(_, count)| *count > 0).collect(),
            ..Self::default()
        };
        (mail.read, mail.unread) = kept.iter().copied().partition(is_read);
        for body in view.get_all(db, kept)? {
            let mut row = shaper.shape(&body)?;
            if rule != MailRule::All && is_read(&body.element.id) {
                row.0.retain(|key, _| matches!(key, "id" | "name" | "narrator" | "created_at"));
            }
            mail.rows.push(row);
        }
        Ok(mail)
    }

    pub(super) fn holds(&self, id: Uuid) -> bool {
        self.unread.contains(&id) || self.read.contains(&id)
    }
}

/// To the Character or to everyone, and not sent by the reader itself.
fn received(db: &mut Db, view: &View, character: Uuid) -> Result<Vec<Card>, StoreError> {
    let messages =
        Filter { proposed: Presence::LeftOut, ..Filter::kind(Type::Narrative, "message") };
    let mut all =
        view.cards(db, &Filter { links_to: Some(("characters", character)), ..messages })?;
    for card in view.cards(db, &Filter { is_to_everyone: true, ..messages })? {
        let is_for_all = |seen: Seen| seen.element.is_to_everyone();
        if !card.hidden || view.find_any(db, card.id)?.is_some_and(is_for_all) {
            all.push(card);
        }
    }
    let own = Filter {
        links_to: Some(("narrator", character)),
        created_by: Some(Who(view.member)),
        ..messages
    };
    let own: HashSet<_> = view.cards(db, &own)?.iter().map(|card| card.id).collect();
    all.retain(|card| !own.contains(&card.id));
    all.sort_unstable_by_key(|card| (card.created_at, card.id));
    Ok(all)
}

/// The reader's own Relation that lists the messages which it has read.
pub fn read_mark(db: &mut Db, view: &View) -> Result<Option<Seen>, StoreError> {
    let Some(character) = view.character else { return Ok(None) };
    let links_to = Some(("actor", character));
    let created_by = Some(Who(view.member));
    let marks =
        view.cards(db, &Filter { links_to, created_by, ..Filter::kind(Type::Relation, "read") })?;
    let newest = marks.into_iter().max_by_key(|card| (card.updated_at, card.id));
    newest.map_or(Ok(None), |card| view.find_any(db, card.id))
}
