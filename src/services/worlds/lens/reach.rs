//! Which elements a lens arrives at.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use indexmap::IndexMap;
use uuid::Uuid;

use super::{Cut, Lens, Reader, Recipe, Show};
use crate::{
    services::worlds::{
        types::Type,
        view::{Card, Filter, Presence, View},
    },
    store::{Db, StoreError},
};

/// Lenses that one reading enters, its own included.
const MOST_ENTERED: usize = 32;

pub struct Kept {
    pub card: Card,
    pub show: Show,
    pub note: Option<String>,
}

pub struct Reach<'a> {
    reader: Reader<'a>,
    entered: HashSet<Uuid>,
    /// In the order of the rows.
    pub kept: IndexMap<Uuid, Kept>,
    pub cut: IndexMap<Uuid, (Cut, Card)>,
}

impl<'a> Reach<'a> {
    pub fn of(
        db: &mut Db,
        lens: &Lens,
        recipe: &Recipe,
        reader: Reader<'a>,
    ) -> Result<Self, StoreError> {
        let entered = [lens.id()].into();
        let kept = IndexMap::new();
        let cut = IndexMap::new();
        let mut reach = Self { reader, entered, kept, cut };
        reach.enter(db, lens, recipe)?;
        reach.kept.retain(|id, _| !reach.entered.contains(id));
        reach.cut.retain(|id, _| !reach.entered.contains(id));
        Ok(reach)
    }

    fn enter(&mut self, db: &mut Db, lens: &Lens, recipe: &Recipe) -> Result<(), StoreError> {
        let Reader { view, owner, as_of } = self.reader;
        let Some(named) = lens.anchors() else {
            for of in recipe.types() {
                let filter =
                    Filter { of: Some(of), proposed: Presence::LeftOut, ..Filter::default() };
                let selected =
                    view.cards(db, &filter)?.into_iter().filter(|card| recipe.takes(card));
                self.sift(selected.collect(), recipe);
            }
            return Ok(());
        };
        let seen = view.cards_of(db, &named)?.into_iter().filter(|card| !card.is_proposed);
        let mut seen: HashMap<_, _> = seen.map(|card| (card.id, card)).collect();
        if let Some(owner) = owner {
            let unseen =
                owner.cards_of(db, &named)?.into_iter().filter(|it| !seen.contains_key(&it.id));
            unseen.for_each(|card| self.leave_out(card, Cut::AnchorNotVisible));
        }
        let (children, anchors): (Vec<_>, Vec<_>) = (named.iter().filter_map(|id| seen.remove(id)))
            .partition(|card| card.is(Type::Construct, "lens"));
        for card in anchors.iter().cloned() {
            let note = recipe.notes.get(&card.id.to_string()).cloned();
            match recipe.fence(&card, as_of) {
                Some(why) => self.leave_out(card, why),
                None => self.keep(card, recipe.show, note),
            }
        }
        if recipe.depth.get() > 0 {
            self.go_out(db, &anchors, named.into_iter().collect(), recipe)?;
        }
        for child in children {
            if self.entered.len() < MOST_ENTERED
                && self.entered.insert(child.id)
                && let Some(child) = Lens::find(db, owner.unwrap_or(view), child.id)?
                && let (Ok(recipe), false) = (child.recipe(), child.is_template())
            {
                self.enter(db, &child, &recipe)?;
            }
        }
        Ok(())
    }

    /// The first hop is served. A second is only counted.
    fn go_out(
        &mut self,
        db: &mut Db,
        anchors: &[Card],
        mut passed: HashSet<Uuid>,
        recipe: &Recipe,
    ) -> Result<(), StoreError> {
        passed.extend(&self.entered);
        let near = hop(db, self.reader.view, anchors, &passed, is_open)?;
        passed.extend(near.iter().map(|card| card.id));
        if let Some(owner) = self.reader.owner {
            let unseen = hop(db, owner, anchors, &passed, |_| true)?;
            unseen.into_iter().for_each(|card| self.leave_out(card, Cut::NotVisible));
        }
        if recipe.depth.get() > 1 {
            let far = hop(db, self.reader.view, &near, &passed, is_open)?;
            far.into_iter().for_each(|card| self.leave_out(card, Cut::HopsNotServed));
        }
        self.sift(near, recipe);
        Ok(())
    }

    fn sift(&mut self, mut cards: Vec<Card>, recipe: &Recipe) {
        cards.sort_unstable_by_key(|card| (card.of, Reverse(card.updated_at), card.id));
        for card in cards {
            match recipe.cuts(&card, self.reader.as_of) {
                Some(why) => self.leave_out(card, why),
                None => self.keep(card, recipe.show, None),
            }
        }
    }

    fn keep(&mut self, card: Card, show: Show, note: Option<String>) {
        self.kept.entry(card.id).or_insert(Kept { card, show, note });
    }

    fn leave_out(&mut self, card: Card, why: Cut) {
        self.cut.entry(card.id).or_insert((why, card));
    }
}

fn is_open(card: &Card) -> bool {
    !card.hidden && !card.is_proposed
}

/// One step along links in both directions, and on through each Relation to its parties.
fn hop(
    db: &mut Db,
    view: &View,
    from: &[Card],
    passed: &HashSet<Uuid>,
    may_land: fn(&Card) -> bool,
) -> Result<Vec<Card>, StoreError> {
    let leavable = |cards: &[Card], of: Option<Type>| {
        let cards = cards
            .iter()
            .filter(|it| !it.known_of && !it.is_room && of.is_none_or(|of| it.of == of));
        Vec::from_iter(cards.map(|card| card.id))
    };
    let mut reached = HashSet::new();
    let mut land = |db: &mut Db, mut ids: Vec<Uuid>| {
        ids.retain(|id| !passed.contains(id) && reached.insert(*id));
        view.cards_of(db, &ids).map(|cards| Vec::from_iter(cards.into_iter().filter(may_land)))
    };
    let from = leavable(from, None);
    let outward = view.edges_from(db, &from)?.into_iter().map(|edge| edge.target);
    let ids =
        outward.chain(view.edges_to(db, &from)?.into_iter().map(|edge| edge.source)).collect();
    let mut landed = land(db, ids)?;
    let parties = view.edges_from(db, &leavable(&landed, Some(Type::Relation)))?;
    landed.extend(land(db, parties.into_iter().map(|edge| edge.target).collect())?);
    landed.sort_unstable_by_key(|card| card.id);
    Ok(landed)
}
