//! Making and reading characters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::Text,
    refusal::Refusal,
    services::dnd::{
        Dnd, SYSTEM,
        access::{Seat, not_a_member},
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Subject},
        campaign::Phase,
        character::{self, Card, Character, CharacterType, Notes},
        paging::{Cursor, Limit, Query},
        rules::{parts::are_distinct, sheet::Sheet},
        shapes::{Facade, QueryPayload, actions},
        sight::Sight,
        table,
    },
    store::Db,
};

const MOST_IN_A_BATCH: usize = 100;

/// Creates a character from a sheet. For a DM, in the lobby.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CharacterCreateFrom {
    /// `direct` takes a sheet as it is.
    mode: Mode,
    /// The character.
    payload: NewCharacter,
}

actions!(Mode: Direct);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewCharacter {
    /// With an envelope, it can be left out.
    campaign_id: Option<Uuid>,
    /// Unique in the campaign.
    name: Text<1, 256>,
    /// The default is `pc`.
    character_type: Option<CharacterType>,
    /// Who plays it.
    player_name: Option<Text<0, 256>>,
    /// Players see that of a `pc`, and of what they were granted.
    summary: Option<Text<0, 65_536>>,
    /// Whatever is left out takes its default.
    sheet: Option<Box<Sheet>>,
    /// Free-form. `profile.dm_notes` is shown to DMs alone.
    notes: Option<Notes>,
}

impl Tool for CharacterCreateFrom {
    type Domain = Dnd;
    type Output = Facade<Character>;

    const NAME: &str = "character_create_from";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];
    const ACTIONS: &[&str] = Mode::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.payload.character_type.get_or_insert_default();
        self.payload.name = self.payload.name.trim().parse().unwrap_or_default();
        Ok(())
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.mode.into())
    }

    fn aim(&self) -> Aim {
        Subject::Campaign(self.payload.campaign_id).into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let (new, seat) = (&self.payload, context.scope.seat()?);
        let sheet =
            completed(new.sheet.as_deref().cloned().unwrap_or_default(), seat, "payload.sheet")?;
        let card = Card {
            id: Uuid::new_v4(),
            campaign_id: seat.campaign.id,
            character_type: new.character_type.unwrap_or_default(),
            name: new.name.to_string(),
            player_name: new.player_name.as_deref().map(String::from),
            summary: new.summary.as_deref().unwrap_or_default().into(),
            revision: 1,
            system_id: SYSTEM,
        };
        card.insert(context.db, &sheet, &new.notes.clone().unwrap_or_default())?;
        Ok(Facade::ok(self.mode, character::get(context.db, seat, card.id)?))
    }
}

pub fn completed(sheet: Sheet, seat: &Seat, argument: &str) -> Result<Sheet, Refusal> {
    let sheet = sheet.complete(seat.campaign.settings.edition);
    sheet.map_err(|why| Refusal::invalid(argument, format!("Invalid `{argument}`: {why}.")))
}

/// Reads characters. `list` gives a campaign's, `get` the one in `payload.character_id`, and
/// `batch` those in `payload.character_ids`. A sheet is shown to DMs, and to members who were
/// granted `can_view_private`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CharacterQuery {
    /// What to read.
    #[serde(default)]
    view: View,
    /// What it is about.
    #[serde(default)]
    payload: Payload,
    /// For `list`: text that a character's card must contain.
    #[serde(default)]
    query: Query,
    /// The most items in a page.
    #[serde(default)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(View: List Get Batch);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Payload {
    /// For `get`.
    character_id: Option<Uuid>,
    /// For `batch`.
    #[schemars(length(max = MOST_IN_A_BATCH))]
    character_ids: Option<Vec<Uuid>>,
    #[serde(flatten)]
    shared: QueryPayload,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Found {
    One(Box<Character>),
    Batch(#[schemars(with = "Vec<Notes>")] Vec<Character>),
    List(Vec<Card>),
}

impl Tool for CharacterQuery {
    type Domain = Dnd;
    type Output = Facade<Found>;

    const NAME: &str = "character_query";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];
    const ACTIONS: &[&str] = View::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let Payload { character_id, character_ids, shared } = &mut self.payload;
        shared.gather(&self.query, self.limit, &self.cursor);
        let ids = character_ids.as_deref().unwrap_or_default();
        let needs = match self.view {
            View::Get if character_id.is_none() => "`get` needs `payload.character_id`.".into(),
            View::Batch if !(1..=MOST_IN_A_BATCH).contains(&ids.len()) || !are_distinct(ids) => {
                format!(
                    "`batch` needs 1 to {MOST_IN_A_BATCH} different ids in `payload.character_ids`."
                )
            }
            _ => return Ok(()),
        };
        Err(Refusal::invalid("payload", needs))
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.view.into())
    }

    fn access(&self) -> Access {
        if self.view == View::Get { Access::Read } else { Access::Scan }
    }

    fn aim(&self) -> Aim {
        let Payload { character_id, shared, .. } = &self.payload;
        let subject = match character_id.filter(|_| self.view == View::Get) {
            Some(character) => Subject::Character(character, shared.campaign_id),
            None => Subject::Campaign(shared.campaign_id),
        };
        Aim { subject, as_player: shared.is_for_a_player() }
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let Payload { character_id, character_ids, shared } = &self.payload;
        let (seat, db) = (context.scope.seat()?, &mut *context.db);
        let found = match self.view {
            View::Get => {
                let one = in_sight(db, seat, character_id.as_slice(), |_| not_a_member())?.pop();
                Found::One(one.ok_or_else(not_a_member)?.into())
            }
            View::Batch => {
                let ids = character_ids.as_deref().unwrap_or_default();
                Found::Batch(in_sight(db, seat, ids, character::not_found)?)
            }
            View::List => {
                let (known, seat) = (character::known(db, seat)?, seat.clone());
                let (cards, paged) = shared
                    .window()
                    .search(context, known, |db, id| character::card(db, &seat, id))?;
                return Ok(Facade::ok(self.view, Found::List(cards)).paged(paged));
            }
        };
        Ok(Facade::ok(self.view, found))
    }
}

/// In a fight, a member is told of the party, of their own, and of those whom they see. Any other
/// is refused with `unknown`, which is what the view answers for an id that is nobody's.
fn in_sight(
    db: &mut Db,
    seat: &Seat,
    ids: &[Uuid],
    unknown: impl Fn(Uuid) -> Refusal,
) -> Result<Vec<Character>, Refusal> {
    let are_all_granted = ids.iter().all(|id| character::is_granted(seat, *id));
    let fight = match seat.campaign.phase == Phase::Combat && !are_all_granted {
        true => table::fight_in_hand(db, seat.campaign.id)?,
        false => None,
    };
    let get = |&id: &Uuid| {
        let character = character::get(db, seat, id)?;
        let is_shown = character::is_known_at(seat, id, character.card.character_type)
            || fight.as_ref().is_none_or(|fight| Sight::of(seat).notices_id(fight, id));
        if is_shown { Ok(character) } else { Err(unknown(id)) }
    };
    ids.iter().map(get).collect()
}
