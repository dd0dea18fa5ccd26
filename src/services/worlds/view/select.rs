//! Lists and counts. Each is read in the order of an index, so a page costs what it holds.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::{PAGE_BYTES, View};
use crate::{
    clock::Time,
    services::worlds::{badge::Badge, body::Body, element::fold, members::Who, types::Type},
    store::{Db, FromRow, Params, Row, StoreError},
};

/// What a list is narrowed to. The default is all that the caller sees.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub of: Option<Type>,
    pub name: Option<&'a str>,
    pub name_contains: Option<&'a str>,
    pub supertype: Option<&'a str>,
    pub subtype: Option<&'a str>,
    pub image_url_ends: Option<&'a str>,
    pub ids: Option<&'a [Uuid]>,
    pub created_by: Option<Who>,
    /// A field, and an id that it must hold.
    pub links_to: Option<(&'a str, Uuid)>,
    /// A link field that must be empty, even of what the caller cannot see.
    pub without: Option<&'a str>,
    /// Written, hidden or unhidden at or after this time.
    pub touched_since: Option<Time>,
    pub room: Presence,
    pub proposed: Presence,
    pub aids: Presence,
}

impl<'a> Filter<'a> {
    /// What MCP shows unless it is asked for more.
    pub fn lore(with_rooms: bool, with_proposed: bool) -> Self {
        let presence = |is_wanted| if is_wanted { Presence::Included } else { Presence::LeftOut };
        Self { room: presence(with_rooms), proposed: presence(with_proposed), ..Self::default() }
    }

    pub fn kind(of: Type, supertype: &'a str) -> Self {
        Self { of: Some(of), supertype: Some(supertype), ..Self::default() }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Presence {
    #[default]
    Included,
    LeftOut,
    Only,
}

/// Ties go by id.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Newest,
    Name,
    Changed,
    Feed,
}

/// A place in the order of changes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub seq: i64,
    pub id: Uuid,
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

/// Where a query starts. This only spares it the rest of the world: the grade decides.
#[derive(Clone, Copy)]
enum Source<'a> {
    World,
    Ids(&'a [Uuid]),
    LinksTo(&'a str, Uuid),
    Granted(Badge),
    /// All of a guest's slice, in no order.
    Slice,
}

impl View {
    /// The first `most` elements in `order`. `after` is for the orders of changes.
    pub fn slots(
        &self,
        db: &mut Db,
        filter: &Filter,
        order: Order,
        after: Option<Position>,
        most: usize,
    ) -> Result<Vec<Slot>, StoreError> {
        let sources = match (self.source(db, filter)?, &self.slice) {
            (Source::Slice, Some(slice)) if order != Order::Name => {
                let lists = [Source::Ids(&slice.whole), Source::Ids(&slice.known)];
                slice.badges.iter().copied().map(Source::Granted).chain(lists).collect()
            }
            (source, _) => vec![source],
        };
        let mut slots = BTreeSet::new();
        for source in sources {
            let params = &mut Params::default();
            let mut rest = self.from_where(source, filter, params);
            let row = if matches!(source, Source::Granted(_)) { "g" } else { "e" };
            let (name, seq, sort) = match order {
                Order::Newest => ("''", "-e.created_at", "created_at DESC"),
                Order::Name => ("e.folded_name", "0", "folded_name"),
                Order::Changed => ("''", "e.change_seq", "change_seq"),
                Order::Feed => ("''", "e.feed_seq", "feed_seq"),
            };
            if let Some(Position { seq, id }) = after {
                let (seq, id) = (params.of(seq), params.of(id));
                rest += &format!(" AND ({row}.{sort}, {row}.id) > ({seq}, {id})");
            }
            let most = params.of(i64::try_from(most).unwrap_or(i64::MAX));
            let sql = format!(
                "SELECT {name}, {seq}, e.id, e.size {rest} ORDER BY {row}.{sort}, {row}.id LIMIT {most}"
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
        let (source, params) = (self.source(db, filter)?, &mut Params::default());
        let (columns, rest) =
            (columns(&self.grade(params)), self.from_where(source, filter, params));
        db.rows(&format!("SELECT {columns} {rest} {ending}"), &params.values())
    }

    fn source<'a>(&self, db: &mut Db, filter: &Filter<'a>) -> Result<Source<'a>, StoreError> {
        let is_rare = [filter.proposed, filter.aids].contains(&Presence::Only);
        Ok(match (filter.ids, filter.links_to) {
            // Nothing links to what the caller cannot see.
            (_, Some((_, target))) if self.if_seen(db, Some(target))?.is_none() => Source::Ids(&[]),
            (Some(ids), _) => Source::Ids(ids),
            (_, Some((field, target))) => Source::LinksTo(field, target),
            _ if self.slice.is_some() && !is_rare => Source::Slice,
            _ => Source::World,
        })
    }

    /// `CROSS JOIN` makes SQLite read the tables in the order written.
    #[allow(clippy::wrong_self_convention, reason = "it is named for the two clauses")]
    fn from_where<'a>(
        &'a self,
        source: Source<'a>,
        filter: &Filter<'a>,
        params: &mut Params<'a>,
    ) -> String {
        let world = params.of(self.world);
        let (first, joined) = match (source, &self.slice) {
            (Source::Ids(ids), _) => {
                (format!("(SELECT DISTINCT value FROM {}) s", params.table(ids)), BY_VALUE.into())
            }
            (Source::LinksTo(field, target), _) => {
                let (field, target) = (params.of(field), params.of(target));
                let link =
                    format!("l.world = {world} AND l.target = {target} AND l.field = {field}");
                ("links l".into(), format!("{link} AND e.id = l.source"))
            }
            (Source::Granted(badge), _) => {
                let of = filter.of.map(|of| format!("AND g.type = {}", params.of(of)));
                let (badge, of) = (params.of(badge), of.unwrap_or_default());
                let grant = format!("g.world = {world} AND g.badge = {badge} {of}");
                ("grants g".into(), format!("{grant} AND e.key = g.element"))
            }
            (Source::Slice, Some(slice)) => {
                let of = filter.of.map(|of| format!("AND type = {}", params.of(of)));
                let (badges, of) = (params.list(&slice.badges), of.unwrap_or_default());
                let (whole, known) = (params.table(&slice.whole), params.table(&slice.known));
                let ids = format!(
                    "(SELECT id AS value FROM grants WHERE world = {world} AND badge IN {badges} {of}
                      UNION SELECT value FROM {whole} UNION SELECT value FROM {known}) s"
                );
                (ids, BY_VALUE.into())
            }
            (Source::World | Source::Slice, _) => ("(SELECT 1) s".into(), "true".to_owned()),
        };
        let terms = self.terms(filter, params).join(" AND ");
        format!(
            "FROM {first} CROSS JOIN elements e WHERE {joined} AND e.world = {world} AND {terms}"
        )
    }

    /// What a stub withholds matches nothing.
    pub(super) fn terms<'a>(&'a self, filter: &Filter<'a>, params: &mut Params<'a>) -> Vec<String> {
        let grade = self.grade(params);
        let mut terms = vec![format!("{grade} > 0")];
        terms.extend(filter.of.map(|of| format!("e.type = {}", params.of(of))));
        terms.extend(filter.name.map(|name| {
            format!("e.folded_name = {} AND e.name = {}", params.of(fold(name)), params.of(name))
        }));
        let literal =
            |text: &str| text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        let patterns = [
            ("folded_name", filter.name_contains.map(|part| format!("%{}%", literal(&fold(part))))),
            ("image_url", filter.image_url_ends.map(|end| format!("%{}", literal(end)))),
        ];
        for (column, pattern) in patterns {
            terms
                .extend(pattern.map(|it| format!(r"e.{column} LIKE {} ESCAPE '\'", params.of(it))));
        }
        for (column, value) in [("supertype", filter.supertype), ("subtype", filter.subtype)] {
            terms.extend(value.map(|value| match fold(value.trim()) {
                value if value.is_empty() => format!("e.folded_{column} = ''"),
                value => {
                    format!("e.folded_{column} = {} AND e.folded_{column} <> ''", params.of(value))
                }
            }));
        }
        terms.extend(filter.created_by.map(|Who(author)| match author {
            Some(member) => format!("{grade} = 2 AND e.created_by = {}", params.of(member)),
            None => format!("{grade} = 2 AND e.created_by IS NULL"),
        }));
        terms.extend(filter.links_to.map(|(field, target)| {
            let (field, target) = (params.of(field), params.of(target));
            format!(
                "{grade} = 2 AND EXISTS (SELECT 1 FROM links
                     WHERE world = e.world AND source = e.id AND field = {field} AND target = {target})"
            )
        }));
        terms.extend(filter.without.map(|field| {
            format!(
                "{grade} = 2 AND NOT EXISTS
                     (SELECT 1 FROM links WHERE world = e.world AND source = e.id AND field = {})",
                params.of(field)
            )
        }));
        terms.extend(filter.touched_since.map(|time| format!("e.feed_at >= {}", params.of(time))));
        for (column, presence) in
            [("room", filter.room), ("proposed", filter.proposed), ("aid", filter.aids)]
        {
            terms.extend(match presence {
                Presence::Included => None,
                Presence::LeftOut => Some(format!("e.is_{column} = 0")),
                Presence::Only => Some(format!("e.is_{column} = 1")),
            });
        }
        terms
    }
}

const BY_VALUE: &str = "e.id = s.value";

/// How many of the first `most` items make one answer. It is never none of them.
pub fn fitting(sizes: impl Iterator<Item = usize>, most: usize) -> usize {
    let totals = sizes.scan(0, |total, size| {
        *total += size;
        Some(*total)
    });
    totals.take(most).take_while(|total| *total <= PAGE_BYTES / 2).count().max(1)
}
