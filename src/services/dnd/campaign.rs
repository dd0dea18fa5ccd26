//! A campaign, its revision and its dice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::rules::{
    dice::Dice,
    stream::{ALGORITHM, Stream},
    words::Edition,
};
use crate::{
    clock::Time,
    identity::Tenant,
    keyring::KeyRing,
    policy::Name,
    refusal::Refusal,
    store::{Db, FromRow, Json, Row, StoreError, stored_as_text},
};

pub const COLUMNS: &str = "id, owner, name, description, settings, branch, phase, revision, seed, \
    seeded, position, last_receipt";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, AsRefStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Lobby,
    Play,
    Combat,
}

stored_as_text!(Phase);

#[derive(Clone)]
pub struct Campaign {
    pub id: Uuid,
    pub owner: Name,
    pub name: String,
    pub description: String,
    pub settings: Settings,
    pub branch: Uuid,
    pub phase: Phase,
    pub revision: i64,
    pub sealed_seed: Vec<u8>,
    /// Whether the creator chose the seed, and so can foresee the dice.
    pub seeded: bool,
    pub position: i64,
    pub last_receipt: Option<StreamReceipt>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    pub edition: Edition,
    pub locale: String,
    pub advancement: Advancement,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Advancement {
    pub mode: AdvancementMode,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AdvancementMode {
    #[default]
    Milestone,
    Xp,
}

/// Which draws a call made.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct StreamReceipt {
    algorithm: String,
    seed_fingerprint: String,
    #[serde(flatten)]
    pub draws: Draws,
    idempotency_key: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Draws {
    position_before: i64,
    position_after: i64,
    draw_count: i64,
    operation: String,
}

impl Draws {
    /// For a roll with no dice in it, such as `3`. The Agent refuses one without a receipt.
    pub fn none(campaign: &Campaign, operation: &str) -> Self {
        let (at, operation) = (campaign.position, operation.into());
        Self { position_before: at, position_after: at, draw_count: 0, operation }
    }
}

impl FromRow for Campaign {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.get()?,
            owner: row.cell()?.text()?.into(),
            name: row.get()?,
            description: row.get()?,
            settings: row.json()?,
            branch: row.get()?,
            phase: row.get()?,
            revision: row.get()?,
            sealed_seed: row.get()?,
            seeded: row.get()?,
            position: row.get()?,
            last_receipt: row.json()?,
        })
    }
}

impl Campaign {
    pub fn insert(&self, db: &mut Db, tenant: &Tenant, now: Time) -> Result<(), StoreError> {
        db.insert_all(
            &format!("campaigns ({COLUMNS}, tenant, created_at)"),
            &[[
                &self.id,
                &&*self.owner,
                &self.name,
                &self.description,
                &Json(&self.settings),
                &self.branch,
                &self.phase,
                &self.revision,
                &self.sealed_seed,
                &self.seeded,
                &self.position,
                &Json(&self.last_receipt),
                tenant,
                &now,
            ]],
        )
    }

    /// Stores a change of state, as the next revision.
    pub fn commit(&mut self, db: &mut Db) -> Result<(), StoreError> {
        self.revision += 1;
        db.execute(
            "UPDATE campaigns SET phase = ?2, revision = ?3, position = ?4, last_receipt = ?5
             WHERE id = ?1",
            &[&self.id, &self.phase, &self.revision, &self.position, &Json(&self.last_receipt)],
        )
        .map(drop)
    }

    /// Stores what [`Self::commit`] leaves alone, since it seldom changes.
    pub fn save_details(&self, db: &mut Db) -> Result<(), StoreError> {
        db.execute(
            "UPDATE campaigns SET name = ?2, description = ?3, settings = ?4, branch = ?5
             WHERE id = ?1",
            &[&self.id, &self.name, &self.description, &Json(&self.settings), &self.branch],
        )
        .map(drop)
    }

    /// For an argument that may only repeat it.
    pub fn check_edition(
        &self,
        argument: &str,
        named: Option<Edition>,
    ) -> Result<Edition, Refusal> {
        match named.is_none_or(|named| named == self.settings.edition) {
            true => Ok(self.settings.edition),
            false => Err(Refusal::invalid(
                argument,
                format!("`{argument}` is not the campaign's edition."),
            )),
        }
    }

    /// For an argument that may only repeat it.
    pub fn check_branch(&self, argument: &str, named: Option<Uuid>) -> Result<(), Refusal> {
        named.is_none_or(|named| named == self.branch).ok_or_else(|| {
            let message = format!("`{argument}` is not the current branch, {}.", self.branch);
            Refusal::invalid(argument, message)
        })
    }

    pub fn dice(&self, ring: &KeyRing) -> Result<Dice, Refusal> {
        let seed = ring.unseal(self.id.as_bytes(), &self.sealed_seed);
        let seed = seed.ok_or_else(|| Refusal::internal("a campaign's seed does not open"))?;
        Ok(Dice::new(Stream::new(seed, self.position)))
    }

    /// Takes the stream's new position. There is a receipt if anything was drawn.
    pub fn follow(
        &mut self,
        stream: &Stream,
        operation: &str,
        idempotency_key: &str,
    ) -> Option<StreamReceipt> {
        let before = std::mem::replace(&mut self.position, stream.position());
        let receipt = (self.position > before).then(|| StreamReceipt {
            algorithm: ALGORITHM.into(),
            seed_fingerprint: stream.fingerprint(),
            draws: Draws {
                position_before: before,
                position_after: self.position,
                draw_count: self.position - before,
                operation: operation.into(),
            },
            idempotency_key: idempotency_key.into(),
        })?;
        Some(self.last_receipt.insert(receipt).clone())
    }
}

pub fn has_campaigns(db: &mut Db) -> Result<bool, StoreError> {
    Ok(db.number("SELECT 1 FROM campaigns LIMIT 1", &[])? > 0)
}

/// After a restore, those who played since the backup would know the coming rolls.
pub fn skip_seen_rolls(db: &mut Db) -> Result<(), StoreError> {
    let far: i64 = rand::random_range(1 << 32..1 << 40);
    db.execute("UPDATE campaigns SET position = position + ?1 WHERE seeded = 0", &[&far]).map(drop)
}
