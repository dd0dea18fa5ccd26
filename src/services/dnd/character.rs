//! Characters, and how much of one each member sees.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::{
    SYSTEM,
    access::Seat,
    rules::{derived::Derived, sheet::Sheet},
};
use crate::{
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Json, Row, StoreError, stored_as_text},
};

const COLUMNS: &str = "id, campaign, character_type, name, player_name, summary, revision";

pub type Notes = Map<String, Value>;

#[derive(
    Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, AsRefStr, EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CharacterType {
    #[default]
    Pc,
    Npc,
    Monster,
}

stored_as_text!(CharacterType);

#[derive(Serialize, JsonSchema)]
pub struct Card {
    pub id: Uuid,
    pub campaign_id: Uuid,
    pub character_type: CharacterType,
    pub name: String,
    pub player_name: Option<String>,
    pub summary: String,
    pub revision: i64,
    pub system_id: &'static str,
}

/// A card and, for whoever may see it, what is behind it.
#[derive(Serialize, JsonSchema)]
pub struct Character {
    #[serde(flatten)]
    pub card: Card,
    #[serde(flatten)]
    private: Option<Private>,
}

#[derive(Serialize, JsonSchema)]
struct Private {
    template_id: Option<Uuid>,
    /// In the form that `character_create_from` takes.
    #[schemars(with = "Notes")]
    sheet: Sheet,
    notes: Notes,
    derived: Derived,
}

impl FromRow for Card {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, campaign_id, character_type), (name, player_name, summary, revision)) =
            row.get()?;
        let system_id = SYSTEM;
        Ok(Self {
            id,
            campaign_id,
            character_type,
            name,
            player_name,
            summary,
            revision,
            system_id,
        })
    }
}

impl Card {
    pub fn insert(&self, db: &mut Db, sheet: &Sheet, notes: &Notes) -> Result<(), Refusal> {
        let Self { id, campaign_id, character_type, name, player_name, summary, revision, .. } =
            self;
        let (sheet, notes) = (&Json(sheet), &Json(notes));
        let added = db.execute(
            &format!(
                "INSERT INTO characters ({COLUMNS}, sheet, notes)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO NOTHING"
            ),
            &[id, campaign_id, character_type, name, player_name, summary, revision, sheet, notes],
        )?;
        match added {
            0 => Err(Kind::IdConflict.because(format!("`{name}` is in this campaign already."))),
            _ => Ok(()),
        }
    }

    /// What an NPC really is, is for the DM to tell.
    fn shown_at(mut self, seat: &Seat) -> Self {
        if !is_known_at(seat, self.id, self.character_type) {
            self.summary.clear();
        }
        if !seat.sees_private(self.id) {
            self.player_name = None;
        }
        self
    }
}

pub fn campaign_of(db: &mut Db, character: Uuid) -> Result<Option<Uuid>, StoreError> {
    db.row("SELECT campaign FROM characters WHERE id = ?1", &[&character])
}

/// The party's own characters, and those that the member was granted.
fn is_known_at(seat: &Seat, id: Uuid, kind: CharacterType) -> bool {
    kind == CharacterType::Pc || seat.sees_private(id) || seat.membership.grant_on(id).can_control
}

/// The characters that the member knows of, by name.
pub fn known(db: &mut Db, seat: &Seat) -> Result<Vec<Uuid>, StoreError> {
    let sql = "SELECT id, character_type FROM characters WHERE campaign = ?1 ORDER BY name, id";
    let all = db.rows(sql, &[&seat.campaign.id])?.into_iter();
    Ok(all.filter(|&(id, kind)| is_known_at(seat, id, kind)).map(|(id, _)| id).collect())
}

pub fn card(db: &mut Db, seat: &Seat, id: Uuid) -> Result<Card, Refusal> {
    let sql = format!("SELECT {COLUMNS} FROM characters WHERE campaign = ?1 AND id = ?2");
    let card: Option<Card> = db.row(&sql, &[&seat.campaign.id, &id])?;
    Ok(card.ok_or_else(|| not_found(id))?.shown_at(seat))
}

pub fn get(db: &mut Db, seat: &Seat, id: Uuid) -> Result<Character, Refusal> {
    let sql =
        format!("SELECT {COLUMNS}, sheet, notes FROM characters WHERE campaign = ?1 AND id = ?2");
    let row: Option<(Card, Json<Sheet>, Json<Notes>)> = db.row(&sql, &[&seat.campaign.id, &id])?;
    let (card, Json(sheet), Json(mut notes)) = row.ok_or_else(|| not_found(id))?;
    if let Some(Value::Object(profile)) = notes.get_mut("profile").filter(|_| !seat.sees_all) {
        profile.shift_remove("dm_notes");
    }
    let private = || Private { template_id: None, derived: Derived::from(&sheet), sheet, notes };
    Ok(Character { card: card.shown_at(seat), private: seat.sees_private(id).then(private) })
}

pub fn not_found(id: impl std::fmt::Display) -> Refusal {
    Kind::NotFound.because(format!("This campaign has no character `{id}`."))
}
