//! Where a query starts. This only spares it the rest of the world: the grade decides what is seen.
//!
//! SQLite has no statistics here and guesses badly, so each query names its index, and `CROSS JOIN`
//! keeps its tables in the order written.

use uuid::Uuid;

use super::{Filter, Order, Presence, Slice, View, with_id};
use crate::{
    services::worlds::{
        badge::{Badge, CIRCLE},
        types::Type,
    },
    store::{Db, Params, StoreError},
};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    World,
    Ids(&'a [Uuid]),
    LinksTo(&'a str, Uuid),
    LinkedFrom(Uuid),
    Granted(Badge),
    /// All of it, in no order.
    Slice(&'a Slice),
}

impl<'a> Source<'a> {
    /// The narrowest.
    pub fn of(db: &mut Db, view: &'a View, filter: &Filter<'a>) -> Result<Self, StoreError> {
        let is_rare = [filter.proposed, filter.aids].contains(&Presence::Only);
        Ok(match (filter.ids, filter.links_to, &view.slice) {
            // Nothing links to what the caller cannot see.
            (_, Some((_, target)), _) if view.if_seen(db, Some(target))?.is_none() => {
                Self::Ids(&[])
            }
            (Some(ids), ..) => Self::Ids(ids),
            (_, Some((field, target)), _) => Self::LinksTo(field, target),
            (.., Some(slice)) if !is_rare => Self::Slice(slice),
            _ => Self::World,
        })
    }

    /// Parts that together hold all of it, and can each be read in `order` from an index.
    pub fn in_order(
        self,
        db: &mut Db,
        view: &View,
        of: Option<Type>,
        order: Order,
    ) -> Result<Vec<Self>, StoreError> {
        let (Self::Slice(slice), false) = (self, order == Order::Name) else {
            return Ok(vec![self]);
        };
        let mut badges = slice.badges.clone();
        if of.is_none_or(|of| of == Type::Narrative) {
            badges.extend(slice.circles(db, view)?);
        }
        let rest = [Some(Self::Ids(&slice.whole)), slice.knower.map(Self::LinkedFrom)];
        Ok(badges.into_iter().map(Self::Granted).chain(rest.into_iter().flatten()).collect())
    }

    /// The table whose sort keys its index has.
    pub fn sorted_table(self) -> &'static str {
        if matches!(self, Self::Granted(_)) { "g" } else { "e" }
    }

    /// `FROM` and `WHERE`, with the element as `e`.
    pub fn clauses(
        self,
        view: &'a View,
        filter: &Filter<'a>,
        order: Option<Order>,
        params: &mut Params<'a>,
    ) -> String {
        let world = params.of(view.world);
        let of = filter.of.map(|of| format!("AND g.type = {}", params.of(of))).unwrap_or_default();
        let by_value = with_id(&world, "s.value");
        let start = match self {
            Self::World => {
                format!("elements e INDEXED BY {} WHERE e.world = {world}", index(filter, order))
            }
            Self::Ids(ids) => format!(
                "(SELECT DISTINCT value FROM {}) s CROSS JOIN elements e WHERE {by_value}",
                params.table(ids)
            ),
            Self::LinksTo(field, target) => format!(
                "links l INDEXED BY links_by_target CROSS JOIN elements e WHERE l.world = {world}
                     AND l.target = {} AND l.field = {} AND {}",
                params.of(target),
                params.of(field),
                with_id(&world, "l.source")
            ),
            Self::Granted(badge) => format!(
                "grants g INDEXED BY grants_by_{} CROSS JOIN elements e WHERE g.world = {world}
                     AND g.badge = {} {of} AND e.key = g.element",
                order.unwrap_or(Order::Changed).as_ref(),
                params.of(badge)
            ),
            Self::LinkedFrom(holder) => format!(
                "({}) s CROSS JOIN elements e WHERE {by_value}",
                targets(&world, &params.of(holder))
            ),
            Self::Slice(slice) => format!(
                "(SELECT g.id AS value FROM
                      (SELECT value FROM {} UNION ALL SELECT '{CIRCLE}' || id {}) own
                      CROSS JOIN grants g INDEXED BY grants_by_change
                      WHERE g.world = {world} AND g.badge = own.value {of}
                  UNION SELECT value FROM {} UNION {}) s
                 CROSS JOIN elements e WHERE {by_value}",
                params.table(&slice.badges),
                slice.circles_sql(&world, params),
                params.table(&slice.whole),
                targets(&world, &params.of(slice.knower))
            ),
        };
        format!("FROM {start} AND {}", filter.sql(view, params))
    }
}

/// `|| ''` keeps SQLite from reading all of the world's links to get these in order.
fn targets(world: &str, holder: &str) -> String {
    let links = format!("FROM links WHERE world = {world} AND source = {holder}");
    format!("SELECT DISTINCT target || '' AS value {links}")
}

fn index(filter: &Filter, order: Option<Order>) -> String {
    let has_supertype = filter.supertype.is_some_and(|it| !it.trim().is_empty());
    match order {
        _ if filter.proposed == Presence::Only => "elements_in_review".into(),
        _ if filter.aids == Presence::Only => "reading_aids".into(),
        _ if filter.name.is_some() => "elements_by_name".into(),
        None | Some(Order::Newest) if has_supertype => "elements_by_supertype".into(),
        order => format!("elements_by_{}", order.unwrap_or(Order::Changed).as_ref()),
    }
}
