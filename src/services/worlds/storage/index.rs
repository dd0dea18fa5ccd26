//! The tables that derive from an element: its links, its words, and who is granted it.

use std::collections::{BTreeSet, HashSet};

use uuid::Uuid;

use crate::{
    services::worlds::{
        badge::Badge,
        element::Element,
        words::{self, Place},
        world::WorldKey,
    },
    store::{Db, Json, StoreError, ToParam},
};

/// `None` is before an element is made, or after it is deleted. Only what differs is written.
pub fn update(
    db: &mut Db,
    world: WorldKey,
    key: i64,
    before: Option<&Element>,
    after: Option<&Element>,
) -> Result<(), StoreError> {
    links(db, world, before, after)?;
    words(db, world, key, before, after)?;
    grants(db, world, key, before, after)
}

/// A row of `words`. These sort as that table does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting {
    word: String,
    element: i64,
    place: i64,
}

/// Indexes a new element, but for its words, which are returned for [`post`].
pub fn add_but_words(
    db: &mut Db,
    world: WorldKey,
    key: i64,
    element: &Element,
) -> Result<Vec<Posting>, StoreError> {
    links(db, world, None, Some(element))?;
    grants(db, world, key, None, Some(element))?;
    let posting = |(word, place): (_, Place)| Posting { word, element: key, place: place as i64 };
    Ok(words::index(element).into_iter().map(posting).collect())
}

pub fn post(db: &mut Db, world: WorldKey, postings: &[Posting]) -> Result<(), StoreError> {
    let rows = postings.iter().map(|it| [&world as &dyn ToParam, &it.word, &it.element, &it.place]);
    db.insert_all("words (world, word, element, place)", &Vec::from_iter(rows))
}

fn links(
    db: &mut Db,
    world: WorldKey,
    before: Option<&Element>,
    after: Option<&Element>,
) -> Result<(), StoreError> {
    let remove = "DELETE FROM links WHERE world = ?1 AND source = ?2 AND field = ?3
        AND target IN (SELECT value FROM json_each(json(?4)))";
    let add = "INSERT INTO links SELECT ?1, ?2, ?3, value FROM json_each(json(?4))";
    for (sql, holder, other) in [(remove, before, after), (add, after, before)] {
        let Some(holder) = holder else { continue };
        for field in holder.fields.keys() {
            let shared: HashSet<_> = other.iter().flat_map(|other| other.links(field)).collect();
            let ids = Vec::from_iter(holder.links(field).iter().filter(|id| !shared.contains(id)));
            if !ids.is_empty() {
                db.execute(sql, &[&world, &holder.id, field, &Json(ids)])?;
            }
        }
    }
    Ok(())
}

fn words(
    db: &mut Db,
    world: WorldKey,
    key: i64,
    before: Option<&Element>,
    after: Option<&Element>,
) -> Result<(), StoreError> {
    if before.zip(after).is_some_and(|(old, new)| words::searched(old).eq(words::searched(new))) {
        return Ok(());
    }
    let remove = "DELETE FROM words WHERE world = ?1 AND element = ?2
        AND word IN (SELECT value FROM json_each(json(?3)))";
    let add = "INSERT INTO words SELECT ?1, value, ?2, ?3 FROM json_each(json(?4))";
    let [before, after] = [before, after].map(|it| it.map(words::index).unwrap_or_default());
    let gone = before.iter().filter(|(word, at)| after.get(*word) != Some(at));
    let gone = Vec::from_iter(gone.map(|(word, _)| word));
    if !gone.is_empty() {
        db.execute(remove, &[&world, &key, &Json(gone)])?;
    }
    for place in [Place::Name, Place::KeptByAStub, Place::Anywhere] {
        let new = after.iter().filter(|(word, at)| **at == place && before.get(*word) != Some(at));
        let new = Vec::from_iter(new.map(|(word, _)| word));
        if !new.is_empty() {
            db.execute(add, &[&world, &key, &(place as i64), &Json(new)])?;
        }
    }
    Ok(())
}

fn grants(
    db: &mut Db,
    world: WorldKey,
    key: i64,
    before: Option<&Element>,
    after: Option<&Element>,
) -> Result<(), StoreError> {
    let [old, new] = [before, after].map(|it| it.map(Element::audience).unwrap_or_default());
    if !old.is_empty() {
        db.execute("DELETE FROM grants WHERE element = ?1", &[&key])?;
    }
    if !new.is_empty() {
        db.execute(
            "INSERT INTO grants
             SELECT e.key, badge.value, e.world, e.id, e.type, e.created_at, e.change_seq,
                 e.feed_seq
             FROM elements e CROSS JOIN json_each(json(?2)) badge WHERE e.key = ?1",
            &[&key, &Json(&new)],
        )?;
    }
    // A new element reaches its readers through the feed, with no reset.
    let Some(before) = before else { return Ok(()) };
    let public =
        (before.is_public() != after.is_some_and(Element::is_public)).then_some(Badge::Public);
    shift(db, world, old.symmetric_difference(&new).copied().chain(public))
}

/// Resets the feed of whoever has one of these badges.
pub fn shift(
    db: &mut Db,
    world: WorldKey,
    badges: impl Iterator<Item = Badge>,
) -> Result<(), StoreError> {
    let badges = BTreeSet::from_iter(badges);
    if !badges.is_empty() {
        db.execute(
            "INSERT INTO shifts SELECT ?1, value, 1 FROM json_each(json(?2)) WHERE true
             ON CONFLICT (world, badge) DO UPDATE SET times = shifts.times + 1",
            &[&world, &Json(badges)],
        )?;
    }
    Ok(())
}

/// All but an element's `author`, who never lost sight of it.
pub fn shift_contributors(
    db: &mut Db,
    world: WorldKey,
    author: Option<Uuid>,
) -> Result<(), StoreError> {
    let sql =
        "SELECT id FROM members WHERE world = ?1 AND removed_at IS NULL AND role = 'contributor'";
    let others = db.rows(sql, &[&world])?.into_iter().filter(|id| Some(*id) != author);
    shift(db, world, others.map(Badge::Contributor).chain([Badge::Borrower]))
}
