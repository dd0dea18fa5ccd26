//! The elements around a Character: which section each belongs in, and how they rank there.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use uuid::Uuid;

use super::policy::{Component, Mode, Policy};
use crate::{
    services::worlds::{
        lens::Undated,
        types::Type,
        view::{Card, View},
    },
    store::{Db, StoreError},
};

pub struct Neighbour {
    pub card: Card,
    pub ties: Ties,
    /// The other elements of the packet that link to it.
    pub her_links: usize,
    links: usize,
    /// The latest date among what it links to.
    near_date: Option<i64>,
}

/// How an element and the Character are linked.
#[derive(Default)]
pub struct Ties {
    /// Its fields that hold the Character.
    pub inward: BTreeSet<String>,
    /// The Character's fields that hold it.
    pub outward: BTreeSet<String>,
    /// The Character's circles that hold it.
    pub circles: Vec<Uuid>,
}

/// Each in the order that it is served, and the least wanted are cut first.
pub type Sections = BTreeMap<Component, Vec<Neighbour>>;

/// `Proposed` is there even if it is not wanted, so that it can be counted.
pub fn sections(
    db: &mut Db,
    view: &View,
    character: Uuid,
    policy: &Policy,
) -> Result<Sections, StoreError> {
    let mut around = gather(db, view, character)?;
    let styles =
        around.iter().filter(|it| it.is_style() && !it.card.is_proposed && !it.is_beyond(policy));
    let style = styles.max_by_key(|it| (it.card.updated_at, it.card.id)).map(|it| it.card.id);
    around.retain(|it| !it.is_beyond(policy) && it.section(policy, style).is_some());
    weigh(db, view, character, &mut around)?;
    let mut sections = Sections::new();
    for neighbour in around {
        if let Some(section) = neighbour.section(policy, style) {
            sections.entry(section).or_default().push(neighbour);
        }
    }
    sections.iter_mut().for_each(|(section, rows)| rank(*section, rows));
    Ok(sections)
}

fn gather(db: &mut Db, view: &View, character: Uuid) -> Result<Vec<Neighbour>, StoreError> {
    let mut ties = HashMap::<Uuid, Ties>::new();
    for edge in view.edges_to(db, &[character])? {
        ties.entry(edge.source).or_default().inward.insert(edge.field);
    }
    for edge in view.edges_from(db, &[character])? {
        ties.entry(edge.target).or_default().outward.insert(edge.field);
    }
    ties.remove(&character);
    let mut cards = view.cards_of(db, &Vec::from_iter(ties.keys().copied()))?;
    let circles = cards.iter().filter(|card| card.of == Type::Collective).map(|card| card.id);
    let held = view.edges_to(db, &Vec::from_iter(circles))?;
    let held = Vec::from_iter(held.into_iter().filter(|edge| edge.field == "collectives"));
    let mut stories = view.cards_of(db, &Vec::from_iter(held.iter().map(|edge| edge.source)))?;
    stories.retain(|card| card.of == Type::Narrative && !ties.contains_key(&card.id));
    cards.extend(stories);
    held.iter().for_each(|edge| ties.entry(edge.source).or_default().circles.push(edge.target));
    let neighbour = |card: Card| {
        let mut ties = ties.remove(&card.id).unwrap_or_default();
        ties.circles.retain(|_| card.of == Type::Narrative);
        Neighbour { card, ties, her_links: 0, links: 0, near_date: None }
    };
    Ok(cards.into_iter().map(neighbour).collect())
}

fn weigh(
    db: &mut Db,
    view: &View,
    character: Uuid,
    around: &mut [Neighbour],
) -> Result<(), StoreError> {
    let served = around.iter().map(|it| &it.card).filter(|card| !card.is_proposed);
    let edges = view.edges_from_cards(db, served)?.into_iter();
    let edges = edges.chain(view.edges_from(db, &[character])?);
    let pairs: BTreeSet<_> =
        edges.map(|it| (it.source, it.target)).filter(|(from, to)| from != to).collect();
    let mut by_id: HashMap<_, _> = around.iter_mut().map(|it| (it.card.id, it)).collect();
    let is_undated = |id| by_id.get(id).is_some_and(|it| it.card.date.is_none());
    let of_undated = pairs.iter().filter(|(from, _)| is_undated(from)).map(|(_, to)| *to);
    let of_undated = Vec::from_iter(BTreeSet::from_iter(of_undated));
    let dated = view.cards_of(db, &of_undated)?.into_iter().filter(|card| !card.known_of);
    let dates: HashMap<_, _> = dated.filter_map(|card| Some((card.id, card.date?))).collect();
    for (from, to) in pairs {
        if let Some(target) = by_id.get_mut(&to) {
            target.her_links += 1;
        }
        if let Some(source) = by_id.get_mut(&from) {
            source.links += 1;
            source.near_date = source.near_date.max(dates.get(&to).copied());
        }
    }
    Ok(())
}

fn rank(section: Component, rows: &mut [Neighbour]) {
    use Component::*;
    let weight = |it: &Neighbour| Reverse((it.her_links, it.links, it.card.updated_at, it.card.id));
    match section {
        Events | Knowledge => rows.sort_unstable_by_key(|it| match it.card.date {
            Some(date) => (false, date, Reverse(None), weight(it)),
            None => (true, 0, Reverse(it.near_date), weight(it)),
        }),
        Names | Sheet => rows.sort_unstable_by_key(weight),
        _ => rows.sort_unstable_by_key(|it| (it.card.created_at, it.card.id)),
    }
}

/// Cuts a section down to `budget`, and returns how many that dropped.
pub fn cut(section: Component, rows: &mut Vec<Neighbour>, budget: usize) -> usize {
    use Component::*;
    let over = if matches!(section, Role | Work) { 0 } else { rows.len().saturating_sub(budget) };
    let oldest = match section {
        Events | Knowledge => over.min(rows.iter().filter(|it| it.card.date.is_some()).count()),
        Messages | Room | Proposed => over,
        _ => 0,
    };
    rows.truncate(rows.len() - (over - oldest));
    rows.drain(..oldest);
    if matches!(section, Room | Proposed) {
        rows.sort_by_key(|it| it.card.of);
    }
    over
}

impl Neighbour {
    fn holds_her_in(&self, field: &str) -> bool {
        self.ties.inward.contains(field)
    }

    fn is_style(&self) -> bool {
        self.card.is(Type::Construct, "working style") && self.holds_her_in("characters")
    }

    fn is_event(&self) -> bool {
        self.card.of == Type::Event && self.holds_her_in("characters")
    }

    fn is_known_story(&self) -> bool {
        self.card.of == Type::Narrative
            && (self.holds_her_in("narrator") || !self.ties.circles.is_empty())
    }

    fn is_beyond(&self, policy: &Policy) -> bool {
        let is_later = self.card.date.zip(policy.as_of).is_some_and(|(date, as_of)| date > as_of);
        let is_excluded =
            self.is_event() && self.card.date.is_none() && policy.undated == Undated::Exclude;
        is_excluded
            || (is_later
                && (policy.mode == Mode::Voice || self.is_event() || self.is_known_story()))
    }

    /// The most specific one that is wanted.
    fn section(&self, policy: &Policy, style: Option<Uuid>) -> Option<Component> {
        use Component::*;
        let Self { card, ties, .. } = self;
        let acts_in = |supertype| card.is(Type::Relation, supertype) && self.holds_her_in("actor");
        let is_message = card.is(Type::Narrative, "message");
        let is_work = acts_in("work item") && matches!(&*card.subtype, "open" | "taken");
        let is_role = (card.of == Type::Title && self.holds_her_in("holders"))
            || (card.of == Type::Collective && self.holds_her_in("characters"))
            || acts_in("tenure")
            || acts_in("membership");
        let is_lore = !card.is_room;
        let fits = [
            (Messages, is_message && !ties.inward.is_empty()),
            (Work, is_work),
            (Room, card.is_room && !is_message && !is_work),
            (Role, is_lore && is_role),
            (Style, style == Some(card.id)),
            (Events, is_lore && self.is_event()),
            (Knowledge, is_lore && self.is_known_story()),
            (Names, is_lore && !ties.inward.is_empty()),
            (Sheet, is_lore && !ties.outward.is_empty()),
        ];
        let wanted = fits.into_iter().find(|(section, fits)| *fits && policy.wants(*section));
        card.is_proposed.then_some(Proposed).or(wanted.map(|(section, _)| section))
    }
}
