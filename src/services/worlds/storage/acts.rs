//! What is remembered of hiding, unhiding and deleting.

use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use crate::{
    services::worlds::{
        element::{Element, Hand},
        types::Type,
        world::WorldKey,
    },
    store::{Db, FromRow, Row, StoreError, stored_as_text},
};

#[derive(Clone, Copy, PartialEq, AsRefStr, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ActKind {
    /// The last hide or unhide. It outlives its element, for readers who have yet to hear of it.
    Mark,
    Grave,
}

stored_as_text!(ActKind);

pub struct Act {
    pub kind: ActKind,
    pub of: Type,
    pub id: Uuid,
    /// Whether the element was hidden after it, or when it was deleted.
    pub hidden: bool,
    pub author: Option<Uuid>,
    pub seq: i64,
    pub hand: Hand,
}

impl FromRow for Act {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((kind, of, id), (hidden, author, seq), (at, member, via, client)) = row.get()?;
        Ok(Self { kind, of, id, hidden, author, seq, hand: Hand { member, via, client, at } })
    }
}

impl Act {
    /// Of `acts a`.
    pub const COLUMNS: &str =
        "a.kind, a.type, a.id, a.hidden, a.author, a.seq, a.done_at, a.done_by, a.via, a.client";

    pub(super) fn new(kind: ActKind, element: &Element, seq: i64, hand: &Hand) -> Self {
        let Element { of, id, hidden, .. } = *element;
        Self { kind, of, id, hidden, author: element.stamp.created_by, seq, hand: hand.clone() }
    }

    pub(super) fn save(&self, db: &mut Db, world: WorldKey) -> Result<(), StoreError> {
        let Self { kind, of, id, hidden, author, seq, hand: Hand { member, via, client, at } } =
            self;
        let sql = "DELETE FROM acts WHERE world = ?1 AND id = ?2 AND type = ?3 AND kind = ?4";
        db.execute(sql, &[&world, id, of, kind])?;
        db.insert_all(
            "acts (world, id, kind, type, hidden, author, seq, done_at, done_by, via, client)",
            &[[&world, id, kind, of, hidden, author, seq, at, member, via, client]],
        )
    }
}

/// For an element that is made again. Returns whether it had a past. What had its id under another
/// type stays dead, for mirrors that file elements by type.
pub(super) fn forget(db: &mut Db, world: WorldKey, element: &Element) -> Result<bool, StoreError> {
    let sql = "DELETE FROM acts WHERE world = ?1 AND id = ?2 AND type = ?3";
    Ok(db.execute(sql, &[&world, &element.id, &element.of])? > 0)
}
