//! A conversation that is open. Once it ends, only its event remains.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Map;
use uuid::Uuid;

use super::{
    event::{Audience, NewEvent},
    kept,
    line::{Line, Participant},
};
use crate::{
    clock::Time,
    gate::builtin::Context,
    refusal::{Kind, Refusal},
    services::dnd::{Dnd, access::Seat, character},
    store::{Db, FromRow, Json, Row, StoreError},
};

const MOST_OPEN: usize = 10;
const MOST_LINES: usize = 200;
const MOST_BYTES: usize = 262_144;
const OF_CAMPAIGN: &str =
    "SELECT id, campaign, revision, talk FROM conversations WHERE campaign = ?1";

pub struct Conversation {
    pub id: Uuid,
    pub campaign: Uuid,
    pub revision: i64,
    pub talk: Talk,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Talk {
    pub participants: Vec<Participant>,
    pub lines: Vec<Line>,
    /// The NPCs who were called on, and have not answered.
    pub awaited: BTreeSet<Uuid>,
}

impl FromRow for Conversation {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (id, campaign, revision) = row.get()?;
        Ok(Self { id, campaign, revision, talk: row.json()? })
    }
}

/// For a change that would pull the scene away from under a conversation.
pub fn check_nobody_is_talking(context: &mut Context<Dnd>) -> Result<(), Refusal> {
    let message =
        "An NPC conversation is open. `close` or `abort` it first, with npc_conversation.";
    match count(context.db, context.scope.seat()?.campaign.id)? {
        0 => Ok(()),
        _ => Err(Kind::Invalid.because(message).by("conversation")),
    }
}

fn count(db: &mut Db, campaign: Uuid) -> Result<usize, StoreError> {
    Ok(db.number("SELECT count(*) FROM conversations WHERE campaign = ?1", &[&campaign])? as usize)
}

impl Conversation {
    pub fn open(db: &mut Db, seat: &Seat, actors: &[Uuid], now: Time) -> Result<Self, Refusal> {
        let (id, campaign, mut talk) = (Uuid::new_v4(), seat.campaign.id, Talk::default());
        if count(db, campaign)? >= MOST_OPEN {
            let message = format!("{MOST_OPEN} conversations can be open. Close or abort one.");
            return Err(Kind::TooLarge.because(message));
        }
        for &actor_id in indexmap::IndexSet::<_>::from_iter(actors) {
            let character::Card { name, character_type: kind, .. } =
                character::card(db, seat, actor_id)?;
            talk.participants.push(Participant { actor_id, name, kind });
        }
        if !talk.participants.iter().any(Participant::is_npc) {
            let message = "A conversation needs an NPC or a monster among its participants.";
            return Err(Refusal::invalid("payload.participant_actor_ids", message));
        }
        let revision = 0;
        db.insert_all(
            "conversations (id, campaign, revision, created_at, talk)",
            &[[&id, &campaign, &revision, &now, &Json(&talk)]],
        )?;
        Ok(Self { id, campaign, revision, talk })
    }

    /// Oldest first.
    pub fn all(db: &mut Db, campaign: Uuid) -> Result<Vec<Self>, StoreError> {
        db.rows(&format!("{OF_CAMPAIGN} ORDER BY created_at, id"), &[&campaign])
    }

    pub fn find(db: &mut Db, campaign: Uuid, id: Uuid) -> Result<Self, Refusal> {
        db.row(&format!("{OF_CAMPAIGN} AND id = ?2"), &[&campaign, &id])?.ok_or_else(|| {
            Kind::NotFound.because(format!(
                "This campaign has no open conversation `{id}`. `list` gives those that are open, \
                 and campaign_event has those that were closed."
            ))
        })
    }

    pub fn add(&mut self, db: &mut Db, line: Line) -> Result<(), Refusal> {
        self.talk.awaited.extend(&line.audience_facts.response_actor_ids);
        self.talk.awaited.retain(|actor| Some(*actor) != line.speaker_actor_id);
        self.talk.lines.push(line);
        let talk = Json(&self.talk).text()?;
        if self.talk.lines.len() > MOST_LINES || talk.len() > MOST_BYTES {
            return Err(Kind::TooLarge.because(format!(
                "A conversation holds {MOST_LINES} lines and {MOST_BYTES} bytes at most. Close \
                 it, and open another."
            )));
        }
        self.revision += 1;
        let sql = "UPDATE conversations SET revision = ?2, talk = ?3 WHERE id = ?1";
        db.execute(sql, &[&self.id, &self.revision, &talk])?;
        Ok(())
    }

    pub fn end(&self, db: &mut Db) -> Result<(), StoreError> {
        kept::CONVERSATIONS.note_revisions(db, self.campaign)?;
        db.execute("DELETE FROM conversations WHERE id = ?1", &[&self.id]).map(drop)
    }

    /// For the audience `actor`, its actors are those who noticed any of it. Otherwise they are all
    /// who took part, and a line is open to everyone only if each of them understood it.
    pub fn into_event(self, summary: &str, audience: Audience) -> NewEvent {
        let noticed = self.talk.lines.iter().flat_map(|it| &it.audience_facts.perceived_actor_ids);
        let actors = match audience {
            Audience::Actor => BTreeSet::from_iter(noticed.copied()).into_iter().collect(),
            _ => self.talk.participants.iter().map(|it| it.actor_id).collect(),
        };
        NewEvent {
            event_type: "npc_conversation".into(),
            summary: summary.into(),
            audience,
            payload: Map::from_iter([("conversation_id".into(), self.id.to_string().into())]),
            actors,
            transcript: self.talk.lines,
        }
    }
}
