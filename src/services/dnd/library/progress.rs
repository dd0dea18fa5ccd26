//! How far the party, a group or one character has come in each scene.

use std::{iter, sync::LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::within;
use crate::{
    json::Text,
    refusal::{Kind, Refusal},
    services::dnd::{
        access::Seat,
        character::{self, Notes},
    },
    store::{Db, Json, StoreError},
};

const MOST_RECORDS: usize = 5000;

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

#[derive(Serialize, JsonSchema)]
pub struct Progress {
    pub status: String,
    /// For DMs alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_version: Option<i64>,
    #[serde(flatten)]
    pub marks: Marks,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Marks {
    pub percent: i64,
    pub current_room: Option<String>,
    pub current_location_key: Option<String>,
    /// For DMs alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Notes>,
}

impl Progress {
    pub fn begun() -> Self {
        Self { status: CURRENT.into(), state_version: None, marks: Marks::default() }
    }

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

    /// Stores it as its next version. A scope has one current scene.
    pub fn commit(
        &mut self,
        db: &mut Db,
        campaign: Uuid,
        scope: &Scope,
        scene: Uuid,
    ) -> Result<(), Refusal> {
        let version = self.state_version.unwrap_or(0) + 1;
        if version == 1 {
            let sql = "SELECT COUNT(*) FROM scene_progress WHERE campaign = ?1";
            let records = db.number(sql, &[&campaign])? as usize + 1;
            let advice = "Use a scope that has progress in this scene.";
            within(MOST_RECORDS, records, "records of progress in a campaign", advice)?;
        }
        if self.status == CURRENT {
            db.execute(
                "UPDATE scene_progress SET status = ?4
                 WHERE campaign = ?1 AND scope = ?2 AND status = ?3",
                &[&campaign, &scope.0, &CURRENT, &PREVIOUS],
            )?;
        }
        db.execute(
            "INSERT INTO scene_progress (campaign, scope, scene, status, state_version, progress)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (campaign, scope, scene)
             DO UPDATE SET status = ?4, state_version = ?5, progress = ?6",
            &[&campaign, &scope.0, &scene, &self.status, &version, &Json(&self.marks)],
        )?;
        self.state_version = Some(version);
        Ok(())
    }
}
