//! What one caller sees of a world. Every read of an element goes through here.

use std::collections::HashSet;

use uuid::Uuid;

use super::{
    element::{Body, Element, Value, fold},
    members::{Member, Role},
    storage::COLUMNS,
    types::{ANY_ID, ANY_TYPE, Type},
};
use crate::{
    refusal::{Kind, Refusal},
    store::{Db, FromRow, StoreError, ToParam},
};

const PAGE_BYTES: usize = 32 << 20;

/// A caller in its world.
#[derive(Clone)]
pub struct Viewer {
    pub world: Uuid,
    /// `None` for the owner's own keys.
    pub member: Option<Member>,
    /// The role whose view and rights the caller has.
    pub role: Role,
}

const UNSEEN: i64 = 0;
const STUB: i64 = 1;

/// What a list is narrowed to.
pub struct Filter<'a> {
    pub of: Type,
    pub name_contains: Option<&'a str>,
    pub supertype: Option<&'a str>,
    pub include_room: bool,
}

impl Viewer {
    pub fn member_id(&self) -> Option<Uuid> {
        self.member.as_ref().map(|member| member.id)
    }

    pub fn character(&self) -> Option<Uuid> {
        self.member.as_ref()?.plays
    }

    /// How the caller sees the element `e`, in SQL: 0 not at all, 1 as a stub, 2 whole.
    /// `?1` is the world, `?2` the member and `?3` the member's Character.
    fn grade(&self) -> &'static str {
        match self.role {
            Role::Owner | Role::CoBuilder => "2",
            Role::Contributor => "CASE WHEN e.hidden = 0 OR e.created_by = ?2 THEN 2 ELSE 0 END",
            Role::Guest => include_str!("guest.sql"),
            Role::Public => "CASE WHEN e.hidden + e.is_room + e.is_proposed = 0 THEN 2 ELSE 0 END",
        }
    }

    /// Runs a query whose own parameters start at `?4`.
    fn query<T: FromRow>(
        &self,
        db: &mut Db,
        sql: &str,
        more: &[&dyn ToParam],
    ) -> Result<Vec<T>, StoreError> {
        let caller: [&dyn ToParam; 3] = [&self.world, &self.member_id(), &self.character()];
        db.rows_within(PAGE_BYTES, sql, &[&caller, more].concat())
    }

    /// The stored element, and whether the caller knows it only as a stub. What the caller cannot
    /// see is missing.
    pub fn find(&self, db: &mut Db, of: Type, id: Uuid) -> Result<(Element, bool), Refusal> {
        let grade = self.grade();
        let sql = format!("SELECT {COLUMNS}, {grade} FROM elements e WHERE world = ?1 AND id = ?4");
        match self.query::<(Element, i64)>(db, &sql, &[&id])?.pop() {
            Some((element, grade)) if element.of == of && grade != UNSEEN => {
                Ok((element, grade == STUB))
            }
            _ => Err(not_found(of, id)),
        }
    }

    pub fn get(&self, db: &mut Db, of: Type, id: Uuid) -> Result<Body, Refusal> {
        let (element, known_of) = self.find(db, of, id)?;
        Ok(self.show(db, element, known_of)?)
    }

    /// The type of an element, if the caller sees it.
    pub fn type_of(&self, db: &mut Db, id: Uuid) -> Result<Option<Type>, StoreError> {
        let grade = self.grade();
        let sql =
            format!("SELECT type FROM elements e WHERE world = ?1 AND id = ?4 AND {grade} > 0");
        Ok(self.query(db, &sql, &[&id])?.pop())
    }

    /// The ids that a stored element links to, and the caller cannot see.
    pub fn unseen_links(&self, db: &mut Db, of: &Element) -> Result<HashSet<Uuid>, StoreError> {
        if self.role.is_keeper() || of.all_links().next().is_none() {
            return Ok(HashSet::new());
        }
        let sql = format!(
            "SELECT e.id FROM links held CROSS JOIN elements e
             WHERE held.world = ?1 AND held.source = ?4 AND e.world = ?1 AND e.id = held.target
                 AND {} = 0",
            self.grade()
        );
        Ok(self.query(db, &sql, &[&of.id])?.into_iter().collect())
    }

    /// Newest first.
    pub fn list(
        &self,
        db: &mut Db,
        filter: &Filter,
        include_proposed: bool,
        (offset, limit): (i64, i64),
    ) -> Result<Vec<Body>, StoreError> {
        let (columns, rest) = (
            format!("{COLUMNS}, {}", self.grade()),
            "AND (?8 = 1 OR is_proposed = 0) ORDER BY created_at DESC, id LIMIT ?9 OFFSET ?10",
        );
        let rows: Vec<(Element, i64)> =
            self.filtered(db, &columns, filter, rest, &[&include_proposed, &limit, &offset])?;
        rows.into_iter().map(|(element, grade)| self.show(db, element, grade == STUB)).collect()
    }

    pub fn count_proposed(&self, db: &mut Db, filter: &Filter) -> Result<i64, StoreError> {
        let counts = self.filtered(db, "COUNT(*)", filter, "AND is_proposed = 1", &[])?;
        Ok(counts.into_iter().next().unwrap_or(0))
    }

    fn filtered<T: FromRow>(
        &self,
        db: &mut Db,
        columns: &str,
        filter: &Filter,
        rest: &str,
        more: &[&dyn ToParam],
    ) -> Result<Vec<T>, StoreError> {
        let sql = format!(
            r"SELECT {columns} FROM elements e WHERE world = ?1 AND type = ?4
                  AND (?5 IS NULL OR folded_name LIKE ?5 ESCAPE '\')
                  AND (?6 IS NULL OR folded_supertype = ?6) AND (?7 = 1 OR is_room = 0)
                  AND {} > 0 {rest}",
            self.grade()
        );
        let literal =
            |text| fold(text).replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        let name = filter.name_contains.map(|part| format!("%{}%", literal(part)));
        let supertype = filter.supertype.map(|supertype| fold(supertype.trim()));
        let own: [&dyn ToParam; 4] = [&filter.of, &name, &supertype, &filter.include_room];
        self.query(db, &sql, &[&own, more].concat())
    }

    /// Takes out of a stored element whatever the caller cannot see.
    pub fn show(&self, db: &mut Db, element: Element, known_of: bool) -> Result<Body, StoreError> {
        let mut element = if known_of { element.into_stub() } else { element };
        let (unseen, mut trimmed) = (self.unseen_links(db, &element)?, Vec::new());
        if unseen.is_empty() {
            return Ok(Body { element, known_of, trimmed });
        }
        for field in element.of.fields() {
            let ids = element.links(&field.name);
            let seen: Vec<_> = ids.iter().copied().filter(|id| !unseen.contains(id)).collect();
            if seen.len() < ids.len() {
                element.set(&field.name, Some(Value::Links(seen)));
                trimmed.push(field.name.clone());
            }
        }
        if element.links(ANY_ID).is_empty() {
            element.set(ANY_TYPE, None);
        }
        // A message with no recipients is for everyone, and a lens with no anchors reads all.
        let misleads =
            element.is(Type::Narrative, "message") || element.is(Type::Construct, "lens");
        trimmed.retain(|_| misleads && self.role != Role::Public);
        Ok(Body { element, known_of, trimmed })
    }
}

pub fn not_found(of: Type, id: Uuid) -> Refusal {
    Kind::NotFound.because(format!("{of} '{id}' not found."))
}
