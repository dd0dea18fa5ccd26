//! The scenes of the modules in use, and how much of one each member sees.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    book::{Book, Details},
    progress::{Progress, Scope},
};
use crate::{
    refusal::{Kind, Refusal},
    services::dnd::{access::Seat, markdown},
    store::{Db, Json, StoreError, ToParam},
};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    #[default]
    Restricted,
    Group,
    Public,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    pub scene_id: Uuid,
    pub title: String,
    pub chapter: String,
    pub visibility: Visibility,
}

/// For DMs alone, since it tells of the scenes around it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub stable_key: String,
    pub chapter_ordinal: usize,
    pub scene_ordinal: usize,
    pub content_checksum: String,
}

pub struct Scene {
    pub card: Card,
    pub place: Place,
    pub content: String,
}

/// A scene as an index lists it.
#[derive(Serialize, JsonSchema)]
pub struct Entry {
    #[serde(flatten)]
    card: Card,
    #[serde(flatten)]
    place: Option<Place>,
    module_id: Uuid,
    module: String,
}

/// Whose progress is shown.
#[derive(Serialize, JsonSchema)]
pub struct Origin {
    scope_id: Scope,
    requested_scope_id: Scope,
    inherited_from_party: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum SceneView {
    Open {
        campaign_id: Uuid,
        #[serde(flatten)]
        entry: Box<Entry>,
        content: String,
        #[serde(flatten)]
        origin: Option<Origin>,
        progress: Option<Box<Progress>>,
    },
    Secret {
        campaign_id: Uuid,
        scene_id: Uuid,
        redacted: bool,
        content: &'static str,
    },
}

impl Card {
    fn is_secret(&self) -> bool {
        self.visibility == Visibility::Restricted
    }
}

pub fn store(db: &mut Db, module: &Book, scenes: &[Scene]) -> Result<(), StoreError> {
    let stored = Vec::from_iter((0_i64..).zip(scenes).map(|(ordinal, scene)| {
        (scene, ordinal, scene.card.is_secret(), Json((&scene.card, &scene.place)))
    }));
    let rows = stored.iter().map(|(scene, ordinal, is_secret, card)| {
        [&module.id as &dyn ToParam, &scene.card.scene_id, ordinal, is_secret, card, &scene.content]
    });
    db.insert_all("scenes (book, id, ordinal, is_secret, card, content)", &Vec::from_iter(rows))
}

/// Of a final module, in order.
pub fn places(db: &mut Db, module: &Book) -> Result<Vec<Place>, StoreError> {
    let sql = "SELECT card FROM scenes WHERE book = ?1 ORDER BY ordinal";
    let cards: Vec<Json<(Card, Place)>> = db.rows(sql, &[&module.id])?;
    Ok(cards.into_iter().map(|Json((_, place))| place).collect())
}

/// The module's scenes that the member may see, in order.
pub fn known(db: &mut Db, seat: &Seat, module: &Book) -> Result<Vec<Uuid>, StoreError> {
    let sql = "SELECT id FROM scenes WHERE book = ?1 AND is_secret <= ?2 ORDER BY ordinal";
    db.rows(sql, &[&module.id, &seat.sees_all])
}

fn find(db: &mut Db, seat: &Seat, id: Uuid) -> Result<Option<Entry>, StoreError> {
    let row: Option<(_, _, Json<Details>)> = db.row(
        "SELECT s.card, b.id, b.details FROM active_books a CROSS JOIN scenes s CROSS JOIN books b
         WHERE a.campaign = ?1 AND s.book = a.book AND s.id = ?2 AND b.id = s.book",
        &[&seat.campaign.id, &id],
    )?;
    Ok(row.map(|(Json((card, place)), module_id, Json(details))| Entry {
        card,
        place: seat.sees_all.then_some(place),
        module_id,
        module: details.title,
    }))
}

/// It may be secret: [`known`] tells which are not, and [`Entry::read`] keeps the secret.
pub fn entry(db: &mut Db, seat: &Seat, id: Uuid) -> Result<Entry, Refusal> {
    find(db, seat, id)?.ok_or_else(|| {
        Kind::NotFound.because(format!(
            "No module in use here has a scene `{id}`. module_query `index` lists the scenes."
        ))
    })
}

impl Entry {
    /// The scope's own progress in the scene, or else the party's.
    pub fn progress(
        &self,
        db: &mut Db,
        seat: &Seat,
        scope: &Scope,
    ) -> Result<Option<(Origin, Progress)>, StoreError> {
        for owner in scope.and_party() {
            if let Some(progress) = Progress::find(db, seat, owner, self.card.scene_id)? {
                return Ok(Some((Origin::new(owner, scope), progress)));
            }
        }
        Ok(None)
    }

    pub fn read(
        self,
        db: &mut Db,
        seat: &Seat,
        progress: Option<(Origin, Progress)>,
    ) -> Result<SceneView, StoreError> {
        let (campaign_id, scene_id) = (seat.campaign.id, self.card.scene_id);
        if self.card.is_secret() && !seat.sees_all {
            let content = "Only a DM can read this scene.";
            return Ok(SceneView::Secret { campaign_id, scene_id, redacted: true, content });
        }
        let sql = "SELECT content FROM scenes WHERE book = ?1 AND id = ?2";
        let content: String = db.row(sql, &[&self.module_id, &scene_id])?.unwrap_or_default();
        let content = if seat.sees_all { content } else { markdown::without_comments(&content) };
        let (origin, progress) = progress.map(|(origin, it)| (origin, it.into())).unzip();
        Ok(SceneView::Open { campaign_id, entry: self.into(), content, origin, progress })
    }
}

impl Origin {
    fn new(owner: &Scope, asked: &Scope) -> Self {
        let (scope_id, requested_scope_id) = (owner.clone(), asked.clone());
        Self { scope_id, requested_scope_id, inherited_from_party: owner != asked }
    }
}

/// The scope's current scene, or else the party's.
pub fn current(db: &mut Db, seat: &Seat, scope: &Scope) -> Result<Option<SceneView>, StoreError> {
    for owner in scope.and_party() {
        if let Some(id) = owner.current(db, seat)?
            && let Some(entry) = find(db, seat, id)?
        {
            let progress = Progress::find(db, seat, owner, id)?;
            let progress = progress.map(|progress| (Origin::new(owner, scope), progress));
            return entry.read(db, seat, progress).map(Some);
        }
    }
    Ok(None)
}

/// The party's current scene, as the member may see it.
pub fn current_scene(db: &mut Db, seat: &Seat) -> Result<Option<SceneView>, StoreError> {
    current(db, seat, &Scope::default())
}
