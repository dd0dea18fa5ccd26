//! Lists and counts. Each is read in the order of an index, so a page costs what it holds.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::{Filter, PAGE_BYTES, Position, Presence, View, source::Source};
use crate::{
    services::worlds::{body::Body, types::Type},
    store::{Db, FromRow, Params, Row, StoreError},
};

/// Ties go by id. Each is named as its indexes are.
#[derive(Clone, Copy, PartialEq, strum::AsRefStr)]
pub enum Order {
    #[strum(serialize = "age")]
    Newest,
    #[strum(serialize = "name")]
    Name,
    #[strum(serialize = "change")]
    Changed,
    #[strum(serialize = "feed")]
    Feed,
}

/// An element's place in a list. Slots sort as their list does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    name: String,
    pub at: Position,
    /// Of the stored element.
    pub bytes: usize,
}

impl FromRow for Slot {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (name, seq, id, bytes): (_, _, _, i64) = row.get()?;
        Ok(Self { name, at: Position { seq, id }, bytes: bytes as usize })
    }
}

impl View {
    /// The first `most` elements in `order`. By name, `after` must be an element that is seen.
    pub fn slots(
        &self,
        db: &mut Db,
        filter: &Filter,
        order: Order,
        after: Option<Position>,
        most: usize,
    ) -> Result<Vec<Slot>, StoreError> {
        let mut slots = BTreeSet::new();
        for source in Source::of(db, self, filter)?.in_order(db, self, filter.of, order)? {
            let params = &mut Params::default();
            let row = source.sorted_table();
            let mut rest = source.clauses(self, filter, Some(order), params);
            let (name, seq, sort) = match order {
                Order::Newest => ("''", "-e.created_at", "created_at DESC"),
                Order::Name => ("e.folded_name", "0", "folded_name"),
                Order::Changed => ("''", "e.change_seq", "change_seq"),
                Order::Feed => ("''", "e.feed_seq", "feed_seq"),
            };
            if let Some(Position { seq, id }) = after {
                let id = params.of(id);
                let seq = match order {
                    Order::Name => format!(
                        "(SELECT folded_name FROM elements WHERE world = {} AND id = {id})",
                        params.of(self.world)
                    ),
                    _ => params.of(seq),
                };
                rest += &format!(" AND ({row}.{sort}, {row}.id) > ({seq}, {id})");
            }
            let most = params.of(i64::try_from(most).unwrap_or(i64::MAX));
            let sql = format!(
                "SELECT {name}, {seq}, e.id, e.size {rest}
                 ORDER BY {row}.{sort}, {row}.id LIMIT {most}"
            );
            slots.extend(db.rows::<Slot>(&sql, &params.values())?);
        }
        Ok(slots.into_iter().take(most).collect())
    }

    pub fn ids(
        &self,
        db: &mut Db,
        filter: &Filter,
        order: Order,
        most: usize,
    ) -> Result<Vec<Uuid>, StoreError> {
        Ok(self.slots(db, filter, order, None, most)?.iter().map(|slot| slot.at.id).collect())
    }

    /// Newest first.
    pub fn list(&self, db: &mut Db, filter: &Filter, most: usize) -> Result<Vec<Body>, StoreError> {
        let ids = self.ids(db, filter, Order::Newest, most)?;
        self.get_all(db, &ids)
    }

    /// How many there are of each type that has any.
    pub fn count(&self, db: &mut Db, filter: &Filter) -> Result<BTreeMap<Type, i64>, StoreError> {
        let counts = self.all(db, filter, |_| "e.type, COUNT(*)".into(), "GROUP BY e.type")?;
        Ok(counts.into_iter().collect())
    }

    pub fn total(&self, db: &mut Db, filter: &Filter) -> Result<i64, StoreError> {
        Ok(self.count(db, filter)?.values().sum())
    }

    pub fn proposed_left_out(&self, db: &mut Db, filter: &Filter) -> Result<i64, StoreError> {
        match filter.proposed {
            Presence::LeftOut => self.total(db, &Filter { proposed: Presence::Only, ..*filter }),
            _ => Ok(0),
        }
    }

    /// A query over all that passes the filter. `columns` is given the grade.
    pub(super) fn all<T: FromRow>(
        &self,
        db: &mut Db,
        filter: &Filter,
        columns: impl FnOnce(&str) -> String,
        ending: &str,
    ) -> Result<Vec<T>, StoreError> {
        let source = Source::of(db, self, filter)?;
        let params = &mut Params::default();
        let columns = columns(&self.grade(params));
        let rest = source.clauses(self, filter, None, params);
        db.rows(&format!("SELECT {columns} {rest} {ending}"), &params.values())
    }
}

/// How many of the first `most` items make one answer. It is never none of them.
pub fn fitting(sizes: impl Iterator<Item = usize>, most: usize) -> usize {
    let totals = sizes.scan(0, |total, size| {
        *total += size;
        Some(*total)
    });
    totals.take(most).take_while(|total| *total <= PAGE_BYTES / 2).count().max(1)
}
