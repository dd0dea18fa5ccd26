//! What a caller may know of hiding and deleting.

use uuid::Uuid;

use super::{Position, View, with_id};
use crate::{
    clock::Time,
    services::worlds::{membership::Role, storage::Act, types::Type},
    store::{Db, Params, StoreError, ToParam},
};

/// The next `most` rows of the feed after `after`, of those made since some time.
#[derive(Clone, Copy)]
pub struct Span {
    pub after: Position,
    pub since: Option<Time>,
    pub most: usize,
}

impl View {
    /// The deletion of an element that the caller would have seen.
    pub fn grave(&self, db: &mut Db, of: Type, id: Uuid) -> Result<Option<Act>, StoreError> {
        let params = &mut Params::default();
        let graves = self.graves_from(params);
        let of = params.of(of);
        let id = params.of(id);
        let sql = format!("SELECT {} {graves} AND a.id = {id} AND a.type = {of}", Act::COLUMNS);
        db.row(&sql, &params.values())
    }

    pub fn graves(&self, db: &mut Db, span: Span) -> Result<Vec<Act>, StoreError> {
        let params = &mut Params::default();
        let graves = self.graves_from(params);
        let within = span.sql("a.id", params);
        db.rows(&format!("SELECT {} {graves} {within}", Act::COLUMNS), &params.values())
    }

    fn graves_from(&self, params: &mut Params) -> String {
        let is_seen = match self.role {
            Role::Owner | Role::CoBuilder => "true".into(),
            Role::Contributor => format!("(a.hidden = 0 OR a.author = {})", params.of(self.member)),
            Role::Guest | Role::Public => "false".into(),
        };
        let world = params.of(self.world);
        format!("FROM acts a WHERE a.world = {world} AND a.kind = 'grave' AND {is_seen}")
    }

    /// The hides by which a contributor, whose view began at `start`, lost sight of an element.
    pub fn hides(&self, db: &mut Db, start: i64, span: Span) -> Result<Vec<Act>, StoreError> {
        let params = &mut Params::default();
        let lost = self.lost(start, params);
        let within = span.sql("a.id", params);
        db.rows(
            &format!("SELECT {} FROM acts a WHERE {lost} {within}", Act::COLUMNS),
            &params.values(),
        )
    }

    /// The elements that those hides took a link out of, each at its hide's sequence number, and
    /// with its size.
    pub fn trimmed_by_hides(
        &self,
        db: &mut Db,
        start: i64,
        span: Span,
    ) -> Result<Vec<(i64, Uuid, i64)>, StoreError> {
        let params = &mut Params::default();
        let lost = self.lost(start, params);
        let grade = self.grade(params);
        let sql = format!(
            "SELECT DISTINCT a.seq, e.id, e.size
             FROM acts a CROSS JOIN links l INDEXED BY links_by_target CROSS JOIN elements e
             WHERE {lost} AND l.world = a.world AND l.target = a.id AND {}
                 AND e.feed_seq < a.seq AND {grade} > 0 {}",
            with_id("a.world", "l.source"),
            span.sql("e.id", params)
        );
        db.rows(&sql, &params.values())
    }

    fn lost(&self, start: i64, params: &mut Params) -> String {
        let (world, start) = (params.of(self.world), params.of(start));
        let is_contributor = self.role == Role::Contributor;
        let own = params.of(self.member);
        format!(
            "{is_contributor} AND a.world = {world} AND a.kind = 'mark' AND a.hidden = 1
             AND a.seq > {start} AND (a.author IS NULL OR {own} IS NULL OR a.author <> {own})"
        )
    }

    /// The last hide or unhide of an element that the caller sees whole.
    pub fn mark(&self, db: &mut Db, id: Uuid) -> Result<Option<Act>, StoreError> {
        Ok(self.marks_where(db, "a.id", id)?.pop())
    }

    /// Of the hidden elements that the caller sees, newest first.
    pub fn hidden(&self, db: &mut Db) -> Result<Vec<Act>, StoreError> {
        self.marks_where(db, "a.hidden", true)
    }

    fn marks_where(
        &self,
        db: &mut Db,
        column: &str,
        value: impl ToParam,
    ) -> Result<Vec<Act>, StoreError> {
        let params = &mut Params::default();
        let world = params.of(self.world);
        let value = params.of(value);
        let grade = self.grade(params);
        let sql = format!(
            "SELECT {} FROM acts a CROSS JOIN elements e
             WHERE a.world = {world} AND a.kind = 'mark' AND {column} = {value}
                 AND {} AND e.type = a.type AND {grade} = 2
             ORDER BY a.done_at DESC, a.id",
            Act::COLUMNS,
            with_id("a.world", "a.id")
        );
        db.rows(&sql, &params.values())
    }
}

impl Span {
    fn sql(self, id: &str, params: &mut Params) -> String {
        let seq = params.of(self.after.seq);
        let after = params.of(self.after.id);
        let since = params.of(self.since.unwrap_or(Time(i64::MIN)));
        let most = params.of(self.most as i64);
        format!(
            "AND a.seq >= {seq} AND (a.seq, {id}) > ({seq}, {after}) AND a.done_at >= {since}
             ORDER BY a.seq, {id} LIMIT {most}"
        )
    }
}
