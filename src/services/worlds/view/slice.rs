//! A guest's slice of a world, and the Charter that every guest is shown.

use uuid::Uuid;

use super::{View, with_id};
use crate::{
    services::worlds::{badge::Badge, types::Type},
    store::{Db, Json, Params, StoreError},
};

/// Objects that a Charter can name.
const SKILLS: usize = 5;

/// It stays small, however much its badges are granted. The lists are sorted.
pub struct Slice {
    pub badges: Vec<Badge>,
    /// The Characters that are played, the Charter, and the Objects that it names.
    pub whole: Vec<Uuid>,
    /// What its Character links to.
    pub known: Vec<Uuid>,
}

impl Slice {
    /// `view` has no slice yet, so it sees what is open and what its member made.
    pub(super) fn load(db: &mut Db, view: &View) -> Result<Self, StoreError> {
        let (View { world, member, character, .. }, open) = (view, view.open());
        let circles = format!(
            "SELECT e.id FROM grants g INDEXED BY grants_by_change CROSS JOIN elements e
             WHERE g.world = ?1 AND g.badge = ?2 AND g.type = 'collective' AND e.key = g.element
                 AND {open} ORDER BY e.id"
        );
        let circles = db.rows(&circles, &[world, &character.map(Badge::Plays)])?;
        let own = [member.map(Badge::Author), character.map(Badge::Plays), Some(Badge::Guest)];
        let badges = own.into_iter().flatten().chain(circles.into_iter().map(Badge::Circle));

        let played = format!(
            "SELECT e.id FROM (
                 SELECT plays AS id FROM members WHERE world = ?1 AND removed_at IS NULL
                 UNION SELECT owner_character FROM worlds WHERE key = ?1 UNION SELECT ?2
             ) played CROSS JOIN elements e WHERE {} AND {open}",
            with_id("?1", "played.id")
        );
        let mut whole = db.rows(&played, &[world, character])?;
        if let Some((charter, skills)) = charter(db, view, open)? {
            whole.extend(skills.into_iter().chain([charter]));
        }
        whole.sort_unstable();

        // The links of a Character that is hidden from its player are hidden with it.
        let known = format!(
            "SELECT DISTINCT e.id FROM links l CROSS JOIN elements e
             WHERE l.world = ?1 AND l.source = ?2 AND {} AND {open}
                 AND EXISTS (SELECT 1 FROM elements
                     WHERE world = ?1 AND id = ?2 AND (hidden = 0 OR created_by = ?3))
             ORDER BY e.id",
            with_id("?1", "l.target")
        );
        let known = db.rows(&known, &[world, character, member])?;
        Ok(Self { badges: badges.collect(), whole, known })
    }

    /// `OFFSET` keeps PostgreSQL from reading every grant to answer for one element.
    pub(super) fn grade<'a>(&'a self, params: &mut Params<'a>) -> String {
        let (badges, whole) = (params.list(&self.badges), params.list(&self.whole));
        format!(
            "CASE WHEN EXISTS (SELECT 1 FROM grants WHERE element = e.key AND badge IN {badges}
                     LIMIT 1 OFFSET 0)
                 OR e.id IN {whole} THEN 2 WHEN e.id IN {} THEN 1 ELSE 0 END",
            params.list(&self.known)
        )
    }
}

impl View {
    /// The newest Charter that the caller may read, and the Objects that it names.
    pub fn charter(&self, db: &mut Db) -> Result<Option<(Uuid, Vec<Uuid>)>, StoreError> {
        charter(db, self, if self.role.is_keeper() { "true" } else { self.open() })
    }
}

/// A Charter that is only proposed binds nobody yet.
fn charter(db: &mut Db, view: &View, open: &str) -> Result<Option<(Uuid, Vec<Uuid>)>, StoreError> {
    let newest = format!(
        "SELECT e.id, e.mentions FROM elements e
         WHERE e.world = ?1 AND e.type = 'law' AND e.is_aid = 1 AND e.is_proposed = 0 AND {open}
         ORDER BY e.created_at DESC, e.id LIMIT 1"
    );
    let Some((id, Json(mentions))) = db.row::<(Uuid, Json<Vec<Uuid>>)>(&newest, &[&view.world])?
    else {
        return Ok(None);
    };
    let objects = format!(
        "SELECT e.id FROM json_each(json(?2)) named CROSS JOIN elements e
         WHERE {} AND e.type = ?3 AND {open}",
        with_id("?1", "named.value")
    );
    let objects: Vec<Uuid> = db.rows(&objects, &[&view.world, &Json(&mentions), &Type::Object])?;
    let skills = indexmap::IndexSet::<Uuid>::from_iter(mentions).into_iter();
    Ok(Some((id, skills.filter(|id| objects.contains(id)).take(SKILLS).collect())))
}
