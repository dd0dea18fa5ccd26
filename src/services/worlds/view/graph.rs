//! Elements without their bodies, and the links between them, for readings that weigh many
//! elements and show few.

use uuid::Uuid;

use super::{Filter, STUB, View, with_id};
use crate::{
    clock::Time,
    services::worlds::types::Type,
    store::{Db, FromRow, Params, Row, StoreError},
};

#[derive(Clone)]
pub struct Card {
    pub id: Uuid,
    pub of: Type,
    pub name: String,
    /// Folded, as `subtype` is.
    pub supertype: String,
    pub subtype: String,
    pub date: Option<i64>,
    pub created_at: Time,
    pub updated_at: Time,
    pub hidden: bool,
    pub is_room: bool,
    pub is_proposed: bool,
    pub known_of: bool,
}

const COLUMNS: &str = "e.id, e.type, e.name, e.folded_supertype, e.folded_subtype, e.world_date, \
    e.created_at, e.updated_at, e.hidden, e.is_room, e.is_proposed";

impl FromRow for Card {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, of, name, supertype, subtype), (date, created_at, updated_at)) = row.get()?;
        let (hidden, is_room, is_proposed) = row.get()?;
        let known_of = row.get::<i64>()? == STUB;
        Ok(Self {
            id,
            of,
            name,
            supertype,
            subtype,
            date,
            created_at,
            updated_at,
            hidden,
            is_room,
            is_proposed,
            known_of,
        })
    }
}

impl Card {
    pub fn is(&self, of: Type, folded_supertype: &str) -> bool {
        self.of == of && self.supertype == folded_supertype
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub source: Uuid,
    pub field: String,
    pub target: Uuid,
}

impl FromRow for Edge {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (source, field, target) = row.get()?;
        Ok(Self { source, field, target })
    }
}

impl View {
    /// In no order.
    pub fn cards(&self, db: &mut Db, filter: &Filter) -> Result<Vec<Card>, StoreError> {
        self.all(db, filter, |grade| format!("{COLUMNS}, {grade}"), "")
    }

    /// In no order. `OFFSET` keeps each element from being graded twice.
    pub fn cards_of(&self, db: &mut Db, ids: &[Uuid]) -> Result<Vec<Card>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let params = &mut Params::default();
        let (ids, world) = (params.table(ids), params.of(self.world));
        let sql = format!(
            "SELECT * FROM (
                 SELECT {COLUMNS}, {} AS grade
                 FROM (SELECT DISTINCT value FROM {ids}) s CROSS JOIN elements e WHERE {}
                 LIMIT {} OFFSET 0
             ) graded WHERE grade > 0",
            self.grade(params),
            with_id(&world, "s.value"),
            i64::MAX
        );
        db.rows(&sql, &params.values())
    }

    /// The links from those of `sources` that the caller sees whole, to what it sees.
    pub fn edges_from(&self, db: &mut Db, sources: &[Uuid]) -> Result<Vec<Edge>, StoreError> {
        let graded: Vec<(Uuid, i64)> = self.rows(db, "e.id", sources)?;
        let whole = graded.into_iter().filter(|(_, grade)| *grade > STUB).map(|(id, _)| id);
        self.edges(db, &Vec::from_iter(whole), ["source", "target"], STUB)
    }

    /// As `edges_from`, for cards that this view made, whose grades are known already.
    pub fn edges_from_cards<'a>(
        &self,
        db: &mut Db,
        sources: impl Iterator<Item = &'a Card>,
    ) -> Result<Vec<Edge>, StoreError> {
        let whole = sources.filter(|card| !card.known_of).map(|card| card.id);
        self.edges(db, &Vec::from_iter(whole), ["source", "target"], STUB)
    }

    /// The links to `targets` from what the caller sees whole.
    pub fn edges_to(&self, db: &mut Db, targets: &[Uuid]) -> Result<Vec<Edge>, StoreError> {
        self.edges(db, targets, ["target", "source"], STUB + 1)
    }

    fn edges(
        &self,
        db: &mut Db,
        ids: &[Uuid],
        [near, far]: [&str; 2],
        least_grade: i64,
    ) -> Result<Vec<Edge>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let params = &mut Params::default();
        let ids = params.table(ids);
        let world = params.of(self.world);
        let grade = self.grade(params);
        let sql = format!(
            "SELECT l.source, l.field, l.target
             FROM (SELECT DISTINCT value FROM {ids}) s CROSS JOIN links l CROSS JOIN elements e
             WHERE l.world = {world} AND l.{near} = s.value AND {} AND {grade} >= {least_grade}",
            with_id(&world, &format!("l.{far}"))
        );
        let mut edges: Vec<Edge> = db.rows(&sql, &params.values())?;
        edges.sort_unstable();
        Ok(edges)
    }
}
