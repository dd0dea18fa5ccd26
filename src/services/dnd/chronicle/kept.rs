//! The tables that a snapshot keeps, and how their rows are copied out and back.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::store::{Cell, Db, FromRow, Param, Row, StoreError, ToParam};

/// Members and their grants are not here, so a restore never undoes a revocation.
pub const TABLES: [Kept; 6] = [
    CHARACTERS,
    Kept::new("campaign_states", "world, encounter"),
    EVENT_SPANS,
    CONVERSATIONS,
    Kept::new("active_books", "book"),
    SCENE_PROGRESS,
];

pub const CHARACTERS: Kept = Kept::new(
    "characters",
    "id, character_type, name, player_name, summary, revision, sheet, notes, has_effects",
)
.guarded("id", "revision");
pub const EVENT_SPANS: Kept = Kept::new("event_spans", "oldest, newest");
pub const CONVERSATIONS: Kept =
    Kept::new("conversations", "id, revision, created_at, talk").guarded("id", "revision");
pub const SCENE_PROGRESS: Kept =
    Kept::new("scene_progress", "scope, scene, status, state_version, progress")
        .guarded("scene || scope", "state_version");

/// A table with a `campaign` column.
pub struct Kept {
    pub table: &'static str,
    /// All the others. None is a `BLOB`.
    columns: &'static str,
    /// For rows that count their own revisions: what tells them apart, and the counter.
    pub guard: Option<(&'static str, &'static str)>,
}

/// By column, without the nulls. So a column that is added later takes its default.
pub type Record = IndexMap<String, Scalar>;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    Integer(i64),
    Text(String),
}

impl ToParam for Scalar {
    fn to_param(&self) -> Result<Param<'_>, StoreError> {
        match self {
            Self::Integer(number) => number.to_param(),
            Self::Text(text) => text.to_param(),
        }
    }
}

/// A row whose first cell says how many follow.
struct Cells(Vec<Option<Scalar>>);

impl FromRow for Cells {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let cells = (0..row.get::<i64>()?).map(|_| match row.cell()? {
            Cell::Null => Ok(None),
            Cell::Integer(number) => Ok(Some(Scalar::Integer(number))),
            other => Ok(Some(Scalar::Text(other.text()?.into()))),
        });
        cells.collect::<Result<_, _>>().map(Self)
    }
}

impl Kept {
    const fn new(table: &'static str, columns: &'static str) -> Self {
        Self { table, columns, guard: None }
    }

    const fn guarded(self, key: &'static str, counter: &'static str) -> Self {
        Self { guard: Some((key, counter)), ..self }
    }

    fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.columns.split(", ")
    }

    pub fn read(
        &self,
        db: &mut Db,
        campaign: Uuid,
        bytes: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let (Self { table, columns, .. }, count) = (self, self.columns().count());
        let sql = format!(
            "SELECT {count}, {columns} FROM {table} WHERE campaign = ?1 ORDER BY {columns}"
        );
        let record = |Cells(cells)| {
            let named = self.columns().zip(cells);
            named.filter_map(|(column, cell)| Some((column.into(), cell?))).collect()
        };
        Ok(db.rows_within(bytes, &sql, &[&campaign])?.into_iter().map(record).collect())
    }

    /// Each row comes back at a revision that it never had, so that no stale guard passes.
    pub fn replace(&self, db: &mut Db, campaign: Uuid, rows: &[Record]) -> Result<(), StoreError> {
        let table = self.table;
        self.note_revisions(db, campaign)?;
        db.execute(&format!("DELETE FROM {table} WHERE campaign = ?1"), &[&campaign])?;
        for row in rows {
            let cells = self.columns().filter_map(|name| Some((name, row.get(name)? as _)));
            let (names, values): (Vec<_>, Vec<&dyn ToParam>) =
                cells.chain([("campaign", &campaign as &dyn ToParam)]).unzip();
            let places = Vec::from_iter((1..=names.len()).map(|place| format!("?{place}")));
            let (names, places) = (names.join(", "), places.join(", "));
            db.execute(&format!("INSERT INTO {table} ({names}) VALUES ({places})"), &values)?;
        }
        let Some((key, counter)) = self.guard else { return Ok(()) };
        let sql = format!(
            "UPDATE {table} SET {counter} = 1 + coalesce(
                 (SELECT highest FROM past_revisions WHERE campaign = ?1 AND subject = {key}),
                 {counter})
             WHERE campaign = ?1"
        );
        db.execute(&sql, &[&campaign]).map(drop)
    }

    /// Call before rows are deleted.
    pub fn note_revisions(&self, db: &mut Db, campaign: Uuid) -> Result<(), StoreError> {
        let Self { table, guard: Some((key, counter)), .. } = self else { return Ok(()) };
        let sql = format!(
            "INSERT INTO past_revisions (campaign, subject, highest)
             SELECT campaign, {key}, {counter} FROM {table} WHERE campaign = ?1
             ON CONFLICT (campaign, subject) DO UPDATE SET highest = excluded.highest
             WHERE excluded.highest > past_revisions.highest"
        );
        db.execute(&sql, &[&campaign]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::services::dnd::MIGRATIONS;

    #[test]
    fn a_kept_table_keeps_every_column() {
        let db = rusqlite::Connection::open_in_memory().unwrap();
        db.execute_batch("CREATE TABLE tenants (id TEXT PRIMARY KEY)").unwrap();
        db.execute_batch(&MIGRATIONS.steps.concat()).unwrap();
        for kept in super::TABLES {
            let all = db.prepare(&format!("SELECT * FROM {}", kept.table)).unwrap();
            let declared = BTreeSet::from_iter(kept.columns().chain(["campaign"]));
            assert_eq!(BTreeSet::from_iter(all.column_names()), declared);
        }
    }
}
