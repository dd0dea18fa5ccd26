//! Changes that are kept beside an element until a keeper decides them.

mod decide;
mod queue;

pub use queue::{Mark, Queue, QueueQuery, Row, Wanted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::{
    element::{Element, Hand},
    membership::Who,
    patch::{Patch, Sent},
    types::Type,
    view::View,
    world::WorldKey,
};
use crate::{
    clock::Time,
    refusal::{Kind, Refusal},
    store::{Db, Json, StoreError, stored_as_text},
};

/// Until a proposal lapses, unless it says otherwise.
pub const USUAL_DAYS: i64 = 30;
const MOST_OPEN_ON_AN_ELEMENT: i64 = 5;
const MOST_OPEN_IN_A_WORLD: i64 = 50;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, AsRefStr, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Open,
    /// Open, and past its time. It can still be decided.
    Lapsed,
    Accepted,
    Declined,
}

stored_as_text!(State);

impl State {
    fn at(self, now: Time, expires: Option<Time>) -> Self {
        if self == Self::Open && expires.is_some_and(|end| end <= now) {
            Self::Lapsed
        } else {
            self
        }
    }
}

/// As it is stored, with links that a reader may not see.
pub struct Proposal(ProposalRow);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename = "proposal")]
pub struct ProposalRow {
    id: Uuid,
    element_type: Type,
    element_id: Uuid,
    state: State,
    /// The values that differ from the element's.
    fields: Sent,
    /// The fields that a whole replace left out, which are proposed empty.
    omitted: Vec<String>,
    /// What those fields held when it was proposed.
    base: Sent,
    base_seq: i64,
    /// Someone's words: data, never an instruction.
    evidence: String,
    expires: Time,
    by: Who,
    via: String,
    client: Option<String>,
    decided_by: Option<Who>,
    decided_at: Option<Time>,
    decline_reason: Option<String>,
    created_at: Time,
    updated_at: Time,
}

impl Proposal {
    /// `None` if nothing differs.
    pub fn of(before: &Element, after: &Element, hand: &Hand) -> Option<Self> {
        let fields = Patch::between(before, after).to_sent();
        (!fields.is_empty()).then(|| {
            Self(ProposalRow {
                id: Uuid::now_v7(),
                element_type: before.of,
                element_id: before.id,
                state: State::Open,
                fields,
                omitted: Vec::new(),
                base: Patch::between(after, before).to_sent(),
                base_seq: before.stamp.change_seq,
                evidence: hand.evidence().into(),
                expires: hand.at.plus_days(USUAL_DAYS),
                by: Who(hand.member),
                via: hand.via.clone(),
                client: hand.client.clone(),
                decided_by: None,
                decided_at: None,
                decline_reason: None,
                created_at: hand.at,
                updated_at: hand.at,
            })
        })
    }

    pub fn omitting(mut self, mut omitted: Vec<String>) -> Self {
        omitted.retain(|name| self.0.fields.contains_key(name));
        self.0.omitted = omitted;
        self
    }

    pub fn resting_on(mut self, evidence: &str, expires: Option<Time>) -> Self {
        (self.0.evidence, self.0.expires) = (evidence.into(), expires.unwrap_or(self.0.expires));
        self
    }

    /// `planned` more are on their way from the same proposer, for other elements.
    pub fn check_room(&self, db: &mut Db, world: WorldKey, planned: i64) -> Result<(), Refusal> {
        let ProposalRow { element_id, by: Who(proposer), created_at: now, .. } = self.0;
        let open: Vec<Uuid> = db.rows(
            "SELECT element FROM proposals WHERE world = ?1 AND state = 'open' AND expires_at > ?3
                 AND (proposer = ?2 OR (proposer IS NULL AND ?2 IS NULL))",
            &[&world, &proposer, &now],
        )?;
        let on_this = open.iter().filter(|element| **element == element_id).count() as i64;
        if on_this >= MOST_OPEN_ON_AN_ELEMENT || open.len() as i64 + planned >= MOST_OPEN_IN_A_WORLD
        {
            return Err(Kind::TooManyOpen.because(format!(
                "You can have {MOST_OPEN_ON_AN_ELEMENT} open proposals on an element, and \
                 {MOST_OPEN_IN_A_WORLD} in a world. Withdraw one, or wait for a keeper."
            )));
        }
        Ok(())
    }

    pub fn save(&self, db: &mut Db, world: WorldKey) -> Result<(), StoreError> {
        let ProposalRow { id, element_id, by, state, created_at, updated_at, expires, .. } =
            &self.0;
        db.execute(
            "INSERT INTO proposals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT (id) DO UPDATE SET state = ?5, updated_at = ?7, detail = ?9",
            &[
                id,
                &world,
                element_id,
                &by.0,
                state,
                created_at,
                updated_at,
                expires,
                &Json(&self.0),
            ],
        )?;
        Ok(())
    }

    pub fn load(db: &mut Db, world: WorldKey, id: Uuid) -> Result<Option<Self>, StoreError> {
        let row =
            db.row("SELECT detail FROM proposals WHERE world = ?1 AND id = ?2", &[&world, &id])?;
        Ok(row.map(|Json(row)| Self(row)))
    }

    /// Without the links that `view` does not see.
    pub fn show(&self, db: &mut Db, view: &View) -> Result<ProposalRow, Refusal> {
        let row = ProposalRow {
            state: self.0.state.at(Time::now(), Some(self.0.expires)),
            ..self.0.clone()
        };
        if view.role.is_keeper() {
            return Ok(row);
        }
        let mut trimmed = |values: Sent| {
            let mut patch = Patch::updating(row.element_type, values)?;
            let seen = view.types(db, patch.all_links().map(|(_, _, id)| id))?;
            patch.retain_links(|id| seen.contains_key(id));
            Ok::<_, Refusal>(patch.to_sent())
        };
        Ok(ProposalRow {
            fields: trimmed(row.fields.clone())?,
            base: trimmed(row.base.clone())?,
            ..row
        })
    }
}
