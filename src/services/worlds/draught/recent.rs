//! What has changed around a Character.

use std::collections::HashSet;

use serde::Serialize;
use uuid::Uuid;

use crate::{
    clock::Time,
    refusal::Refusal,
    services::worlds::{
        feed::{Change, Cursor, Feed},
        membership::Who,
        types::Type,
    },
    store::Db,
};

/// Rows of the feed that one draught looks through.
const LOOKED_AT: usize = 1000;

#[derive(Serialize)]
pub struct Happening {
    /// `upsert` or `delete`.
    op: &'static str,
    r#type: Type,
    pub id: Uuid,
    when: Time,
    /// Null if the caller only knows of the element.
    pub who: Option<Who>,
    door: Option<String>,
}

pub struct Recent {
    pub rows: Vec<Happening>,
    pub cursor: String,
    pub has_more: bool,
}

impl Recent {
    /// The rows that are about one of `near`, or by one of `players`.
    pub fn read(
        db: &mut Db,
        feed: &Feed,
        since: &str,
        near: &HashSet<Uuid>,
        players: &[Who],
    ) -> Result<Self, Refusal> {
        let (cursor, time) = match (since.parse::<Cursor>(), since.parse()) {
            (Ok(cursor), _) => (cursor, None),
            (_, Ok(time)) => (Cursor::default(), Some(time)),
            _ => {
                return Err(Refusal::invalid(
                    "since",
                    "`since` is a cursor of the feed, or an ISO time.",
                ));
            }
        };
        let page = feed.page(db, cursor, time, LOOKED_AT)?;
        let mut rows: Vec<_> = page.changes.into_iter().map(Happening::from).collect();
        rows.retain(|row| {
            near.contains(&row.id) || row.who.is_some_and(|who| players.contains(&who))
        });
        // A time only filters, so the page's own cursor can be before rows that it passed over.
        let cursor = if page.has_more { page.cursor } else { feed.end()?.to_string() };
        Ok(Self { rows, cursor, has_more: page.has_more })
    }
}

impl From<Change> for Happening {
    fn from(change: Change) -> Self {
        match change {
            Change::Upsert { r#type, id, marked: Some(act), .. } => {
                let when = act.changed_at;
                let who = Some(Who(act.changed_by));
                let door = Some(act.changed_via);
                Self { op: "upsert", r#type, id, when, who, door }
            }
            Change::Upsert { r#type, id, updated_at, element: body, .. } => {
                let who = (!body.known_of).then_some(Who(body.element.stamp.changed_by));
                Self {
                    op: "upsert",
                    r#type,
                    id,
                    when: updated_at,
                    who,
                    door: body.element.stamp.changed_via,
                }
            }
            Change::Delete { r#type, id, deleted_at, deleted_by, deleted_via, .. } => {
                let (who, door) = (Some(Who(deleted_by)), Some(deleted_via));
                Self { op: "delete", r#type, id, when: deleted_at, who, door }
            }
        }
    }
}
