//! Characters, and how much of one each member sees.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use uuid::Uuid;

pub use super::rules::game::CharacterType;
use super::{
    SYSTEM,
    access::Seat,
    rules::{derived::Derived, sheet::Sheet, words::find},
};
use crate::{
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Json, Row, StoreError, stored_as_text},
};

const COLUMNS: &str = "id, campaign, character_type, name, player_name, summary, revision";

const MOST_CHARACTERS: i64 = 2000;
const MOST_BYTES_IN_ALL: i64 = 32 << 20;
const MOST_SHEET_BYTES: usize = 2 << 20;

pub type Notes = Map<String, Value>;

impl std::str::FromStr for CharacterType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        find(text)
    }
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
        let (affected, sheet, notes) = (&!sheet.effects.is_empty(), &Json(sheet), &Json(notes));
        let added = db.execute(
            &format!(
                "INSERT INTO characters ({COLUMNS}, sheet, notes, has_effects)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO NOTHING"
            ),
            &[
                id,
                campaign_id,
                character_type,
                name,
                player_name,
                summary,
                revision,
                sheet,
                notes,
                affected,
            ],
        )?;
        match added {
            0 => Err(Kind::IdConflict.because(format!("`{name}` is in this campaign already."))),
            _ => check_room(db, *campaign_id),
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
pub fn is_known_at(seat: &Seat, id: Uuid, kind: CharacterType) -> bool {
    kind == CharacterType::Pc || is_granted(seat, id)
}

pub fn is_granted(seat: &Seat, id: Uuid) -> bool {
    seat.sees_private(id) || seat.membership.grant_on(id).can_control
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
    let row: Option<(Card, Sheet, Json<Notes>)> = db.row(&sql, &[&seat.campaign.id, &id])?;
    let (card, mut sheet, Json(mut notes)) = row.ok_or_else(|| not_found(id))?;
    hide_sources(&mut sheet, seat);
    if let Some(Value::Object(profile)) = notes.get_mut("profile").filter(|_| !seat.sees_all) {
        profile.shift_remove("dm_notes");
    }
    let private = || Private { template_id: None, derived: Derived::from(&sheet), sheet, notes };
    Ok(Character { card: card.shown_at(seat), private: seat.sees_private(id).then(private) })
}

/// An effect is felt, but its source may be one whom nobody has seen.
fn hide_sources(sheet: &mut Sheet, seat: &Seat) {
    for effect in sheet.effects.iter_mut() {
        if effect.source_actor_id.is_some_and(|source| !seat.sees_private(source)) {
            (effect.source_actor_id, effect.source_effect_id) = (None, None);
        }
    }
}

/// Stores it as the character's next revision.
pub fn save_sheet(db: &mut Db, id: Uuid, sheet: &Sheet) -> Result<(), Refusal> {
    let (text, has_effects) = (Json(sheet).text()?, !sheet.effects.is_empty());
    if text.len() > MOST_SHEET_BYTES {
        let message = format!("That would take a sheet past {MOST_SHEET_BYTES} bytes.");
        return Err(Kind::TooLarge.because(message));
    }
    let sql = "UPDATE characters SET sheet = ?2, has_effects = ?3, revision = revision + 1
               WHERE id = ?1";
    Ok(db.execute(sql, &[&id, &text, &has_effects]).map(drop)?)
}

/// Call after a sheet has grown. A rule may have to load them all.
pub fn check_room(db: &mut Db, campaign: Uuid) -> Result<(), Refusal> {
    let sql = "SELECT COUNT(*), CAST(COALESCE(SUM(octet_length(sheet)), 0) AS BIGINT)
               FROM characters WHERE campaign = ?1";
    let (characters, bytes): (i64, i64) = db.row(sql, &[&campaign])?.unwrap_or_default();
    if characters > MOST_CHARACTERS || bytes > MOST_BYTES_IN_ALL {
        return Err(Kind::TooLarge.because(format!(
            "A campaign has at most {MOST_CHARACTERS} characters, whose sheets take at most \
             {MOST_BYTES_IN_ALL} bytes."
        )));
    }
    Ok(())
}

pub fn save_notes(db: &mut Db, id: Uuid, notes: &Notes) -> Result<(), StoreError> {
    db.execute("UPDATE characters SET notes = ?2 WHERE id = ?1", &[&id, &Json(notes)]).map(drop)
}

pub fn not_found(id: impl std::fmt::Display) -> Refusal {
    Kind::NotFound.because(format!("This campaign has no character `{id}`."))
}
