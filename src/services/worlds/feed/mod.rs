//! The change feed: each element once, at its latest state, and what is gone.

mod cursor;

use std::collections::{BTreeMap, HashMap};

pub use cursor::{Cursor, Epoch, Reason};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    body::Body,
    storage::{self, Act, ActKind},
    types::Type,
    view::{Filter, Order, Position, Span, View, fitting},
};
use crate::{clock::Time, keyring::KeyRing, refusal::Refusal, store::Db};

#[derive(Serialize, JsonSchema)]
pub struct Page {
    /// Where the next page starts. Keep it for your next visit.
    pub cursor: String,
    pub changes: Vec<Change>,
    pub has_more: bool,
    #[serde(flatten)]
    pub tip: Tip,
}

#[derive(Serialize, JsonSchema)]
pub struct Tip {
    /// The world's latest sequence number.
    pub head: i64,
    /// Null for those who see everything. For others, it moves when their view does.
    pub epoch: Option<i64>,
    epoch_reason: Option<Reason>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Change {
    Upsert {
        r#type: Type,
        id: Uuid,
        change_seq: i64,
        updated_at: Time,
        element: Box<Body>,
        /// Of the hide or unhide that this row is for.
        #[serde(flatten)]
        marked: Option<Marked>,
    },
    Delete {
        r#type: Type,
        id: Uuid,
        change_seq: i64,
        deleted_at: Time,
        deleted_by: Option<Uuid>,
        deleted_via: String,
        deleted_client: Option<String>,
        /// `deleted`, or `hidden`.
        reason: &'static str,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct Marked {
    pub changed_at: Time,
    pub changed_by: Option<Uuid>,
    pub changed_via: String,
}

/// A row before its body is read.
enum Entry {
    Element { bytes: usize },
    Gone(Act),
}

/// One reader's feed, as it is now.
pub struct Feed<'a> {
    ring: &'a KeyRing,
    view: &'a View,
    epoch: Option<Epoch>,
    head: i64,
}

impl<'a> Feed<'a> {
    pub fn open(db: &mut Db, ring: &'a KeyRing, view: &'a View) -> Result<Self, Refusal> {
        Ok(Self { ring, view, epoch: Epoch::of(db, view)?, head: storage::head(db, view.world)? })
    }

    pub fn tip(&self) -> Tip {
        let (epoch, epoch_reason) = self.epoch.map(|it| (it.number, it.reason())).unzip();
        Tip { head: self.head, epoch, epoch_reason }
    }

    /// A cursor with nothing after it.
    pub fn end(&self) -> Result<Cursor, Refusal> {
        Ok(self.check(Cursor::default())?.moved_to(Position::after(self.head)))
    }

    fn check(&self, cursor: Cursor) -> Result<Cursor, Refusal> {
        cursor.checked(self.ring, self.view, self.epoch, self.head)
    }

    /// `since` keeps the rows made at or after that time.
    pub fn page(
        &self,
        db: &mut Db,
        cursor: Cursor,
        since: Option<Time>,
        most: usize,
    ) -> Result<Page, Refusal> {
        let cursor = self.check(cursor)?;
        let entries = self.entries(db, cursor, Span { after: cursor.at, since, most: most + 1 })?;
        let sizes = entries.values().map(|entry| match entry {
            Entry::Element { bytes } => *bytes,
            Entry::Gone(_) => 0,
        });
        let (taken, found) = (fitting(sizes, most), entries.len());
        let entries = Vec::from_iter(entries.into_iter().take(taken));
        let cursor = entries.last().map_or(cursor, |(at, _)| cursor.moved_to(*at)).to_string();

        let live = entries.iter().filter(|(_, entry)| matches!(entry, Entry::Element { .. }));
        let ids = Vec::from_iter(indexmap::IndexSet::<Uuid>::from_iter(live.map(|(at, _)| at.id)));
        let bodies = self.view.get_all(db, &ids)?.into_iter();
        let mut bodies: HashMap<_, _> = bodies.map(|body| (body.element.id, body)).collect();
        let mut changes = Vec::new();
        // From the end, so that an element that is here twice keeps its later row.
        for (at, entry) in entries.into_iter().rev() {
            changes.extend(match entry {
                Entry::Gone(act) => Some(gone(act)),
                _ => bodies.remove(&at.id).map(|body| self.upsert(db, at.seq, body)).transpose()?,
            });
        }
        changes.reverse();
        Ok(Page { cursor, changes, has_more: found > taken, tip: self.tip() })
    }

    fn entries(
        &self,
        db: &mut Db,
        cursor: Cursor,
        span: Span,
    ) -> Result<BTreeMap<Position, Entry>, Refusal> {
        let view = self.view;
        let filter = Filter { touched_since: span.since, ..Filter::default() };
        let slots = view.slots(db, &filter, Order::Feed, Some(span.after), span.most)?.into_iter();
        let mut entries: BTreeMap<_, _> =
            slots.map(|slot| (slot.at, Entry::Element { bytes: slot.bytes })).collect();
        for (seq, id, bytes) in view.trimmed_by_hides(db, cursor.start(), span)? {
            entries.insert(Position { seq, id }, Entry::Element { bytes: bytes as usize });
        }
        for act in view.graves(db, span)?.into_iter().chain(view.hides(db, cursor.start(), span)?) {
            entries.insert(Position { seq: act.seq, id: act.id }, Entry::Gone(act));
        }
        Ok(entries)
    }

    fn upsert(&self, db: &mut Db, seq: i64, body: Body) -> Result<Change, Refusal> {
        let r#type = body.element.of;
        let id = body.element.id;
        let stamp = &body.element.stamp;
        let mark = if seq == stamp.change_seq { None } else { self.view.mark(db, id)? };
        let marked = mark.filter(|mark| mark.seq == seq).map(|Act { hand, .. }| Marked {
            changed_at: hand.at,
            changed_by: hand.member,
            changed_via: hand.via,
        });
        let (updated_at, element) = (stamp.updated_at, Box::new(body));
        Ok(Change::Upsert { r#type, id, change_seq: seq, updated_at, element, marked })
    }
}

fn gone(Act { kind, of, id, seq, hand, .. }: Act) -> Change {
    let is_deleted = kind == ActKind::Grave;
    Change::Delete {
        r#type: of,
        id,
        change_seq: seq,
        deleted_at: hand.at,
        deleted_by: hand.member,
        deleted_via: hand.via,
        deleted_client: hand.client.filter(|_| is_deleted),
        reason: if is_deleted { "deleted" } else { "hidden" },
    }
}
