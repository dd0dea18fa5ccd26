//! Elements to and from their rows. Nothing here asks who is calling.

use indexmap::IndexSet;
use uuid::Uuid;

use super::{
    element::{Element, Stamp, fold},
    types::Type,
};
use crate::store::{Db, FromRow, Json, Row, StoreError, ToParam};

pub const COLUMNS: &str = "type, id, fields, extensions, hidden, created_at, updated_at, \
    change_seq, created_by, changed_by, changed_via, changed_client";

/// Objects that a Charter can name.
const SKILLS: usize = 5;

impl FromRow for Element {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            of: row.get()?,
            id: row.get()?,
            fields: row.json()?,
            extensions: row.json()?,
            hidden: row.get()?,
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

pub fn type_of(db: &mut Db, world: Uuid, id: Uuid) -> Result<Option<Type>, StoreError> {
    db.row("SELECT type FROM elements WHERE world = ?1 AND id = ?2", &[&world, &id])
}

/// Stores the element under the world's next sequence number.
pub fn save(db: &mut Db, world: Uuid, element: &mut Element) -> Result<(), StoreError> {
    element.stamp.change_seq = db.number(
        "UPDATE worlds SET change_seq = change_seq + 1 WHERE id = ?1 RETURNING change_seq",
        &[&world],
    )?;
    let Element { of, id, fields, extensions, hidden, stamp } = &*element;
    db.execute("DELETE FROM elements WHERE world = ?1 AND id = ?2", &[&world, id])?;
    db.insert_all(
        &format!(
            "elements ({COLUMNS}, world, folded_name, folded_supertype, is_room, is_proposed, \
             is_charter)"
        ),
        &[[
            of,
            id,
            &Json(fields),
            &Json(extensions),
            hidden,
            &stamp.created_at,
            &stamp.updated_at,
            &stamp.change_seq,
            &stamp.created_by,
            &stamp.changed_by,
            &stamp.changed_via,
            &stamp.changed_client,
            &world,
            &fold(element.text("name")),
            &fold(element.text("supertype").trim()),
            &element.is_room(),
            &element.is_proposed(),
            &element.is_charter(),
        ]],
    )?;
    index_links(db, world, element)
}

/// Deletes an element that is as it was made, unless something links to it.
pub fn delete_if_untouched(db: &mut Db, world: Uuid, id: Uuid) -> Result<(), StoreError> {
    let sql = "DELETE FROM elements WHERE world = ?1 AND id = ?2 AND changed_via = 'server'
        AND NOT EXISTS (SELECT 1 FROM links WHERE world = ?1 AND target = ?2)";
    db.execute(sql, &[&world, &id]).map(drop)
}

fn index_links(db: &mut Db, world: Uuid, element: &Element) -> Result<(), StoreError> {
    let skills = charter_skills(db, world, element)?.into_iter().map(|id| ("charter_skill", id));
    let links: Vec<_> = element.all_links().chain(skills).collect();
    let rows: Vec<[&dyn ToParam; 4]> = (links.iter())
        .map(|(field, target)| [&world as _, &element.id as _, field as _, target as _])
        .collect();
    db.execute("DELETE FROM links WHERE world = ?1 AND source = ?2", &[&world, &element.id])?;
    db.insert_all("links (world, source, field, target)", &rows)
}

/// The first Objects whose ids are in a Charter's description.
fn charter_skills(db: &mut Db, world: Uuid, law: &Element) -> Result<IndexSet<Uuid>, StoreError> {
    let description = if law.is_charter() { law.text("description") } else { "" };
    let words = description.split(|letter: char| !letter.is_ascii_hexdigit() && letter != '-');
    let mut skills = IndexSet::new();
    for id in words.filter_map(|word| word.parse().ok()) {
        if skills.len() < SKILLS && type_of(db, world, id)? == Some(Type::Object) {
            skills.insert(id);
        }
    }
    Ok(skills)
}
