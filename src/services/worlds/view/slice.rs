//! A guest's slice of a world, and the Charter that every guest is shown.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use uuid::Uuid;

use super::{View, with_id};
use crate::{
    services::worlds::{
        badge::{Badge, CIRCLE},
        membership::Role,
    },
    store::{Db, Json, Params, StoreError},
};

/// Objects that a Charter can name.
const SKILLS: usize = 5;

/// It is small, however much the guest sees. The rest is looked up for each element.
pub struct Slice {
    /// Beside those of its circles.
    pub badges: Vec<Badge>,
    pub plays: Option<Badge>,
    /// The Characters that are played, the Charter, and the Objects that it names. Sorted.
    pub whole: Vec<Uuid>,
    /// Its Character, whose links it knows of, unless that is hidden from it.
    pub knower: Option<Uuid>,
}

impl Slice {
    /// `view` has no slice yet, so it sees what is open and what its member made.
    pub(super) fn load(db: &mut Db, view: &View) -> Result<Self, StoreError> {
        let View { world, member, character, .. } = *view;
        let played = format!(
            "SELECT e.id FROM (
                 SELECT plays AS id FROM members WHERE world = ?1 AND removed_at IS NULL
                 UNION SELECT owner_character FROM worlds WHERE key = ?1 UNION SELECT ?2
             ) played CROSS JOIN elements e WHERE {} AND {}",
            with_id("?1", "played.id"),
            view.open()
        );
        let mut whole = db.rows(&played, &[&world, &character])?;
        if let Some((charter, skills)) = view.charter(db)? {
            whole.extend(skills.into_iter().chain([charter]));
        }
        whole.sort_unstable();
        let knower = match character {
            Some(id) if whole.contains(&id) => character,
            _ => view.if_seen(db, character)?,
        };
        let plays = character.map(Badge::Plays);
        let badges = [member.map(Badge::Author), plays, Some(Badge::Guest)];
        Ok(Self { badges: badges.into_iter().flatten().collect(), plays, whole, knower })
    }

    /// `OFFSET` keeps PostgreSQL from reading a whole table to answer for one element.
    pub(super) fn grade<'a>(&'a self, role: Role, params: &mut Params<'a>) -> String {
        let any = |rows: String| format!("EXISTS (SELECT 1 FROM {rows} LIMIT 1 OFFSET 0)");
        let badges = Vec::from_iter(self.badges.iter().map(|badge| params.of(*badge))).join(", ");
        let is_granted = any(format!("grants WHERE element = e.key AND badge IN ({badges})"));
        let is_open = if role == Role::Public { "AND is_proposed = 0" } else { "" };
        let is_own_circle = any(format!(
            "grants WHERE badge = {} AND element = (SELECT key FROM elements
                 WHERE world = e.world AND id = SUBSTR(held.badge, LENGTH('{CIRCLE}') + 1)
                     {is_open})",
            params.of(self.plays)
        ));
        let is_in_a_circle = any(format!(
            "grants held WHERE held.element = e.key AND held.badge LIKE '{CIRCLE}%'
                 AND {is_own_circle}"
        ));
        let is_known = any(format!(
            "links INDEXED BY links_by_target
             WHERE world = e.world AND target = e.id AND source = {}",
            params.of(self.knower)
        ));
        format!(
            "CASE WHEN {is_granted} OR (e.type = 'narrative' AND {is_in_a_circle})
                 OR e.id IN {} THEN 2 WHEN e.hidden = 0 AND {is_known} THEN 1 ELSE 0 END",
            params.list(&self.whole)
        )
    }

    /// `FROM` and `WHERE` of the Collectives that list its Character.
    pub(super) fn circles_sql(&self, world: &str, params: &mut Params) -> String {
        format!(
            "FROM grants INDEXED BY grants_by_change
             WHERE world = {world} AND badge = {} AND type = 'collective'",
            params.of(self.plays)
        )
    }

    pub(super) fn circles(&self, db: &mut Db, view: &View) -> Result<Vec<Badge>, StoreError> {
        let params = &mut Params::default();
        let sql = format!("SELECT id {}", self.circles_sql(&params.of(view.world), params));
        Ok(db.rows(&sql, &params.values())?.into_iter().map(Badge::Circle).collect())
    }
}

impl View {
    /// The newest Charter that the caller may read, and the Objects that it names. One that is
    /// only proposed binds nobody yet.
    pub fn charter(&self, db: &mut Db) -> Result<Option<(Uuid, Vec<Uuid>)>, StoreError> {
        let open = if self.role.is_keeper() { "true" } else { self.open() };
        let newest = format!(
            "SELECT e.id, e.mentions FROM elements e WHERE e.world = ?1
                 AND e.type = 'law' AND e.is_aid = 1 AND e.is_proposed = 0 AND {open}
             ORDER BY e.created_at DESC, e.id LIMIT 1"
        );
        let newest: Option<(Uuid, Json<Vec<Uuid>>)> = db.row(&newest, &[&self.world])?;
        let Some((id, Json(mentions))) = newest else { return Ok(None) };
        let objects = format!(
            "SELECT e.id FROM json_each(json(?2)) named CROSS JOIN elements e
             WHERE {} AND e.type = 'object' AND e.is_proposed = 0 AND {open}",
            with_id("?1", "named.value")
        );
        let objects: Vec<Uuid> = db.rows(&objects, &[&self.world, &Json(&mentions)])?;
        let skills = IndexSet::<Uuid>::from_iter(mentions).into_iter();
        Ok(Some((id, skills.filter(|id| objects.contains(id)).take(SKILLS).collect())))
    }

    /// The badges whose shifts change this view, and the elements that it has without any badge.
    pub fn basis(&self, db: &mut Db) -> Result<(Vec<Badge>, [Vec<Uuid>; 2]), StoreError> {
        let Some(slice) = &self.slice else {
            let own = self.member.map_or(Badge::Borrower, Badge::Contributor);
            let badge = if self.role == Role::Public { Badge::Public } else { own };
            return Ok((vec![badge], <_>::default()));
        };
        let known = self.edges_from(db, slice.knower.as_slice())?.into_iter().map(|it| it.target);
        let known = Vec::from_iter(BTreeSet::from_iter(known));
        let badges = [slice.badges.clone(), slice.circles(db, self)?].concat();
        Ok((badges, [slice.whole.clone(), known]))
    }
}
