//! How far the party, a group or one character has come in each scene.

use std::{iter, sync::LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{scenes, within};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, Text},
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        access::Seat,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Revision},
        character::{self, Notes},
        chronicle::check_nobody_is_talking,
        retries::check_revision,
    },
    store::{Db, Json, StoreError},
};

const MOST_RECORDS: usize = 5000;
const MOST_STATE_BYTES: usize = 16_384;

const CURRENT: &str = "current";
const PREVIOUS: &str = "previous";

type ScopeText = Text<1, 100>;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "ScopeText")]
pub struct Scope(String);

impl Default for Scope {
    fn default() -> Self {
        Self("party".into())
    }
}

impl TryFrom<ScopeText> for Scope {
    type Error = &'static str;

    fn try_from(text: ScopeText) -> Result<Self, Self::Error> {
        let scope = Self(text.trim().to_lowercase());
        let is_a_group = scope.0.strip_prefix("group:").is_some_and(|name| !name.is_empty());
        match scope.character() {
            Some(id) => Ok(Self(format!("player:{id}"))),
            None if is_a_group || scope == Self::default() => Ok(scope),
            None => Err("expected `party`, `group:<name>` or `player:<character id>`"),
        }
    }
}

impl Scope {
    fn character(&self) -> Option<Uuid> {
        self.0.strip_prefix("player:")?.parse().ok()
    }

    /// Itself, and then the party if it is not that.
    pub fn and_party(&self) -> impl Iterator<Item = &Self> {
        static PARTY: LazyLock<Scope> = LazyLock::new(Scope::default);
        iter::once(self).chain((*self != *PARTY).then_some(&*PARTY))
    }

    /// Where those who split from the party went is not for the rest to know.
    pub fn check(&self, db: &mut Db, seat: &Seat) -> Result<(), Refusal> {
        match self.character() {
            Some(id) if seat.sees_private(id) => character::card(db, seat, id).map(drop),
            None if seat.sees_all || *self == Self::default() => Ok(()),
            _ => Err(Kind::Forbidden
                .because(
                    "You may read the scope `party`, and `player:<id>` of a character on which a \
                     DM granted you `can_view_private`.",
                )
                .by("scene scope")),
        }
    }

    pub fn current(&self, db: &mut Db, seat: &Seat) -> Result<Option<Uuid>, StoreError> {
        let sql =
            "SELECT scene FROM scene_progress WHERE campaign = ?1 AND scope = ?2 AND status = ?3";
        db.row(sql, &[&seat.campaign.id, &self.0, &CURRENT])
    }

    /// The scenes that it has progress in, or that the party has.
    pub fn visited(&self, db: &mut Db, seat: &Seat) -> Result<Vec<Uuid>, StoreError> {
        let sql = "SELECT scene FROM scene_progress WHERE campaign = ?1 AND scope IN (?2, ?3)";
        db.rows(sql, &[&seat.campaign.id, &self.0, &Self::default().0])
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Progress {
    status: String,
    /// For DMs alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    state_version: Option<i64>,
    #[serde(flatten)]
    marks: Marks,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Marks {
    percent: i64,
    current_room: Option<String>,
    current_location_key: Option<String>,
    /// For DMs alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<Notes>,
}

impl Progress {
    /// As the member may see it.
    pub fn find(
        db: &mut Db,
        seat: &Seat,
        scope: &Scope,
        scene: Uuid,
    ) -> Result<Option<Self>, StoreError> {
        let row: Option<(String, i64, Json<Marks>)> = db.row(
            "SELECT status, state_version, progress FROM scene_progress
             WHERE campaign = ?1 AND scope = ?2 AND scene = ?3",
            &[&seat.campaign.id, &scope.0, &scene],
        )?;
        Ok(row.map(|(status, version, Json(marks))| Self {
            status,
            state_version: seat.sees_all.then_some(version),
            marks: Marks { state: marks.state.filter(|_| seat.sees_all), ..marks },
        }))
    }
}

/// Records progress in a scene, or makes it the current one. For a DM. What is left out keeps its
/// value.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModuleSetProgress {
    /// The campaign.
    campaign_id: Uuid,
    /// From module_query `index`.
    scene_id: Uuid,
    /// Whose progress: `party`, `group:<name>` or `player:<character id>`.
    #[serde(default)]
    scope_id: Scope,
    /// A word such as `current` or `completed`; at first, `current`. A scope has one current
    /// scene, so the one before becomes `previous`.
    status: Option<Text<1, 40>>,
    /// How much of the scene is done, in percent.
    progress: Option<Int<0, 100>>,
    /// The DM's own notes, in any shape, up to 16,384 bytes. They replace the notes before.
    state: Option<Notes>,
    /// The room that they are in. Players who may read the scene see it.
    current_room: Option<Text<0, 200>>,
    /// Your own key for that place. Players who may read the scene see it.
    current_location_key: Option<Text<0, 200>>,
    /// The `state_version` of this scope's own progress in the scene, or 0 if it has none.
    /// Required.
    expected_state_version: Option<Revision>,
    /// Refused: it cites a page of a PDF or a picture, and modules here are Markdown.
    spatial_review: Option<Notes>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recorded {
    campaign_id: Uuid,
    scene_id: Uuid,
    scope_id: Scope,
    /// The same as `percent`.
    progress: i64,
    #[serde(flatten)]
    record: Progress,
}

impl Tool for ModuleSetProgress {
    type Domain = Dnd;
    type Output = Recorded;

    const NAME: &str = "module_set_progress";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];

    fn normalise(&mut self) -> Result<(), Refusal> {
        if self.spatial_review.take().is_some_and(|review| !review.is_empty()) {
            let message = "`spatial_review` cites a PDF or a picture, and modules here are \
                           Markdown. Note the connections in `state`.";
            return Err(Refusal::invalid("spatial_review", message));
        }
        self.status.iter_mut().for_each(|status| {
            *status = status.trim().to_ascii_lowercase().parse().unwrap_or_default();
        });
        let bytes = serde_json::to_vec(&self.state)?.len();
        within(MOST_STATE_BYTES, bytes, "bytes in `state`", "Log the rest with campaign_event.")
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Recorded, Refusal> {
        check_nobody_is_talking(context)?;
        let (seat, db) = (context.scope.dm()?, &mut *context.db);
        let (campaign_id, scene_id, scope) = (seat.campaign.id, self.scene_id, &self.scope_id);
        scope.check(db, seat)?;
        scenes::entry(db, seat, scene_id)?;
        let before = Progress::find(db, seat, scope, scene_id)?;
        let before = before.unwrap_or(Progress { status: CURRENT.into(), ..<_>::default() });
        let (guard, version) = ("expected_state_version", before.state_version.unwrap_or(0));
        check_revision(guard, self.expected_state_version, "scope's progress here", version)?;
        if version == 0 {
            let sql = "SELECT COUNT(*) FROM scene_progress WHERE campaign = ?1";
            let records = db.number(sql, &[&campaign_id])? as usize + 1;
            let advice = "Use a scope that has progress in this scene.";
            within(MOST_RECORDS, records, "records of progress in a campaign", advice)?;
        }

        let given = |text: &Option<Text<0, 200>>| text.as_deref().map(String::from);
        let status = self.status.as_deref().map_or(before.status, String::from);
        let marks = Marks {
            percent: self.progress.map_or(before.marks.percent, Int::get),
            current_room: given(&self.current_room).or(before.marks.current_room),
            current_location_key: given(&self.current_location_key)
                .or(before.marks.current_location_key),
            state: Some(self.state.clone().or(before.marks.state).unwrap_or_default()),
        };
        if status == CURRENT {
            db.execute(
                "UPDATE scene_progress SET status = ?4
                 WHERE campaign = ?1 AND scope = ?2 AND status = ?3",
                &[&campaign_id, &scope.0, &CURRENT, &PREVIOUS],
            )?;
        }
        db.execute(
            "INSERT INTO scene_progress (campaign, scope, scene, status, state_version, progress)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (campaign, scope, scene)
             DO UPDATE SET status = ?4, state_version = ?5, progress = ?6",
            &[&campaign_id, &scope.0, &scene_id, &status, &(version + 1), &Json(&marks)],
        )?;
        let (scope_id, progress) = (scope.clone(), marks.percent);
        let record = Progress { status, state_version: Some(version + 1), marks };
        Ok(Recorded { campaign_id, scene_id, scope_id, progress, record })
    }
}
