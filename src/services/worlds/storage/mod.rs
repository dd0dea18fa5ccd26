//! Elements to and from their rows. Nothing here asks who is calling.

mod acts;
mod index;

pub use acts::{Act, ActKind};
pub use index::{Posting, post};
use uuid::Uuid;

use super::{
    badge::Badge,
    element::{Element, Hand, ORPHAN_MARK, SERVER, Stamp, fold},
    types::Type,
    world::WorldKey,
};
use crate::{
    clock::Time,
    json::RawValue,
    store::{Db, FromRow, Json, Row, StoreError},
};

/// Of `elements e`.
pub const COLUMNS: &str = "e.type, e.id, e.fields, e.extensions, e.hidden, e.adopted, \
    e.created_at, e.updated_at, e.change_seq, e.created_by, e.changed_by, e.changed_via, \
    e.changed_client";

/// Ids in a Charter's description that are looked at for the Objects that it names.
const MENTIONS: usize = 100;

impl FromRow for Element {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            of: row.get()?,
            id: row.get()?,
            fields: row.json()?,
            extensions: row.json()?,
            hidden: row.get()?,
            adopted: row.get()?,
            stamp: Stamp {
                created_at: row.get()?,
                updated_at: row.get()?,
                change_seq: row.get()?,
                created_by: row.get()?,
                changed_by: row.get()?,
                changed_via: row.get()?,
                changed_client: row.get()?,
            },
        })
    }
}

pub fn find(db: &mut Db, world: WorldKey, id: Uuid) -> Result<Option<Element>, StoreError> {
    db.row(
        &format!("SELECT {COLUMNS} FROM elements e WHERE world = ?1 AND id = ?2"),
        &[&world, &id],
    )
}

pub fn exists(db: &mut Db, world: WorldKey, id: Uuid) -> Result<bool, StoreError> {
    Ok(db.number("SELECT 1 FROM elements WHERE world = ?1 AND id = ?2", &[&world, &id])? == 1)
}

pub fn is_named_by_a_charter(db: &mut Db, world: WorldKey, id: Uuid) -> Result<bool, StoreError> {
    let sql = "SELECT COUNT(*) FROM elements INDEXED BY reading_aids
        WHERE world = ?1 AND type = 'law' AND is_aid = 1 AND mentions LIKE ?2";
    Ok(db.number(sql, &[&world, &format!("%{id}%")])? > 0)
}

/// The world's latest sequence number.
pub fn head(db: &mut Db, world: WorldKey) -> Result<i64, StoreError> {
    db.number("SELECT change_seq FROM worlds WHERE key = ?1", &[&world])
}

fn next_seq(db: &mut Db, world: WorldKey) -> Result<i64, StoreError> {
    let sql = "UPDATE worlds SET change_seq = change_seq + 1 WHERE key = ?1 RETURNING change_seq";
    db.number(sql, &[&world])
}

/// Stores a new state of an element under the world's next sequence number.
pub fn save(
    db: &mut Db,
    world: WorldKey,
    before: Option<&Element>,
    after: &mut Element,
) -> Result<(), StoreError> {
    after.stamp.change_seq = next_seq(db, world)?;
    match before {
        Some(before) => replace(db, world, before, after, None),
        None => {
            // Contributors who have not heard of the old one's end would never hear of it.
            if acts::forget(db, world, after)? && after.hidden {
                index::shift_contributors(db, world, after.stamp.created_by)?;
            }
            restore(db, world, after)
        }
    }
}

/// Stores and indexes an element that has no index yet, with the stamp that it has.
fn restore(db: &mut Db, world: WorldKey, element: &Element) -> Result<(), StoreError> {
    let key = insert(db, world, element)?;
    index::update(db, world, key, None, Some(element))
}

/// Restores many elements. No search finds them until what this returns is given to [`post`].
pub fn restore_all(
    db: &mut Db,
    world: WorldKey,
    elements: &[Element],
) -> Result<Vec<Posting>, StoreError> {
    let mut postings = Vec::new();
    for element in elements {
        let key = insert(db, world, element)?;
        postings.extend(index::add_but_words(db, world, key, element)?);
    }
    Ok(postings)
}

/// The element's own stamp stays.
pub fn set_hidden(
    db: &mut Db,
    world: WorldKey,
    before: &Element,
    hidden: bool,
    hand: &Hand,
) -> Result<(), StoreError> {
    let after = Element { hidden, ..before.clone() };
    let seq = next_seq(db, world)?;
    Act::new(ActKind::Mark, &after, seq, hand).save(db, world)?;
    if !hidden {
        index::shift_contributors(db, world, after.stamp.created_by)?;
    }
    replace(db, world, before, &after, Some((seq, hand.at)))
}

/// Each element that linked to it takes a new sequence number, and stays its last writer's work.
pub fn delete(db: &mut Db, world: WorldKey, gone: &Element, hand: &Hand) -> Result<(), StoreError> {
    let id = gone.id;
    for holder in holders(db, world, id)? {
        if let Some(before) = find(db, world, holder)? {
            let mut after = before.clone();
            after.retain_links(|target| *target != id);
            if after.is_to_everyone() && !before.is_to_everyone() {
                after.extensions.insert(ORPHAN_MARK.into(), RawValue::TRUE.to_owned());
            }
            after.stamp.updated_at = hand.at;
            save(db, world, Some(&before), &mut after)?;
        }
    }
    let key = db.number("SELECT key FROM elements WHERE world = ?1 AND id = ?2", &[&world, &id])?;
    index::update(db, world, key, Some(gone), None)?;
    for sql in [
        "DELETE FROM elements WHERE world = ?1 AND id = ?2",
        "DELETE FROM proposals WHERE world = ?1 AND element = ?2 AND state = 'open'",
        "UPDATE uploads SET world = NULL WHERE world = ?1 AND element = ?2",
    ] {
        db.execute(sql, &[&world, &id])?;
    }
    Act::new(ActKind::Grave, gone, next_seq(db, world)?, hand).save(db, world)
}

/// Deletes an element that is as the server made it, unless something links to it.
pub fn delete_if_untouched(db: &mut Db, world: WorldKey, id: Uuid) -> Result<(), StoreError> {
    let is_untouched = |it: &Element| it.stamp.changed_via.as_deref() == Some(SERVER);
    let has_files = "SELECT 1 FROM uploads WHERE world = ?1 AND element = ?2 LIMIT 1";
    match find(db, world, id)?.filter(is_untouched) {
        Some(it)
            if holders(db, world, id)?.is_empty() && db.number(has_files, &[&world, &id])? == 0 =>
        {
            delete(db, world, &it, &Hand::of_the_server(None))
        }
        _ => Ok(()),
    }
}

/// Builds what derives from the elements of worlds that a migration left without it.
pub fn index_where_needed(db: &mut Db) -> Result<(), StoreError> {
    for world in db.rows::<WorldKey>("SELECT key FROM worlds WHERE state = 'unindexed'", &[])? {
        for id in db.rows("SELECT id FROM elements WHERE world = ?1", &[&world])? {
            find(db, world, id)?.iter().try_for_each(|element| restore(db, world, element))?;
        }
        db.execute("UPDATE worlds SET state = 'ready' WHERE key = ?1", &[&world])?;
    }
    Ok(())
}

fn holders(db: &mut Db, world: WorldKey, id: Uuid) -> Result<Vec<Uuid>, StoreError> {
    let sql = "SELECT DISTINCT source FROM links INDEXED BY links_by_target
        WHERE world = ?1 AND target = ?2 AND source <> ?2";
    db.rows(sql, &[&world, &id])
}

/// Returns its key.
fn insert(db: &mut Db, world: WorldKey, element: &Element) -> Result<i64, StoreError> {
    if element.hidden {
        let Stamp { created_by, created_at, .. } = element.stamp;
        let hand = Hand { at: created_at, ..Hand::of_the_server(created_by) };
        Act::new(ActKind::Mark, element, 0, &hand).save(db, world)?;
    }
    put(db, world, element, None)
}

fn replace(
    db: &mut Db,
    world: WorldKey,
    before: &Element,
    after: &Element,
    marked: Option<(i64, Time)>,
) -> Result<(), StoreError> {
    let key = put(db, world, after, marked)?;
    // Who has authorship of a hidden element has sight of it.
    if after.hidden && before.stamp.created_by != after.stamp.created_by {
        let authors = [before.stamp.created_by, after.stamp.created_by].into_iter().flatten();
        index::shift(db, world, authors.map(Badge::Contributor))?;
    }
    index::update(db, world, key, Some(before), Some(after))
}

/// Writes an element's row, and returns its key. `marked` is its place in the feed, if that is a
/// hide's or an unhide's and not its own.
fn put(
    db: &mut Db,
    world: WorldKey,
    element: &Element,
    marked: Option<(i64, Time)>,
) -> Result<i64, StoreError> {
    let Element { of, id, hidden, adopted, stamp, .. } = element;
    let (feed_seq, feed_at) = marked.unwrap_or((stamp.change_seq, stamp.updated_at));
    let fields = Json(&element.fields).text()?;
    let extensions = Json(&element.extensions).text()?;
    db.number(
        include_str!("put.sql"),
        &[
            &world,
            id,
            of,
            hidden,
            adopted,
            &stamp.created_at,
            &stamp.updated_at,
            &stamp.change_seq,
            &stamp.created_by,
            &stamp.changed_by,
            &stamp.changed_via,
            &stamp.changed_client,
            &feed_seq,
            &feed_at,
            &element.name(),
            &fold(element.name()),
            &element.folded("supertype"),
            &element.folded("subtype"),
            &element.date(),
            &element.is_room(),
            &element.is_proposed(),
            &element.is_aid(),
            &((fields.len() + extensions.len()) as i64),
            &mentions(element).map(Json),
            &fields,
            &extensions,
            &element.text("image_url"),
        ],
    )
}

fn mentions(law: &Element) -> Option<Vec<Uuid>> {
    let is_part = |letter: char| letter.is_ascii_hexdigit() || letter == '-';
    let ids = law.text("description").split(move |letter| !is_part(letter));
    let ids = ids.filter_map(|word| word.trim_matches('-').parse().ok()).take(MENTIONS);
    (law.of == Type::Law && law.is_aid()).then(|| ids.collect())
}
