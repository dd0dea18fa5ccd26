//! Holding a conversation with NPCs.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::Text,
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, IDENTITY, Revision},
        character::Notes,
        chronicle::{
            conversation::{Conversation, Talk},
            event::{Audience, Event},
            line::{Actors, AudienceFacts, Line, Participant, Said, Words, among},
            log,
        },
        retries::check_revision,
        rules::remarks::Remarks,
        shapes::{actions, needed},
    },
    store::Db,
};

const GUARD: &str = "payload.expected_conversation_revision";

/// Holds a conversation with NPCs, and keeps track of who heard what. For a DM, in play. `open` it
/// with its participants. `ingest` what a player's character says or does, and `publish` each
/// reply that you write for an NPC. `close` logs it as an event, and `abort` discards it. `list`
/// gives the open ones, and `get` one with its transcript. While one is open, no fight can start
/// and the campaign stays in play.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NpcConversation {
    /// The campaign that it is held in.
    campaign_id: Uuid,
    /// The step to take.
    action: Action,
    /// The action's arguments. It is `{}` for `list`.
    payload: Payload,
}

actions!(Action: Open List Get Ingest Publish Close Abort);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For all but `list` and `get`: text that is new for each step, and the same for its retries.
    idempotency_key: Option<Text<1, 256>>,
    /// For `open`: every character who takes part or listens, with at least one NPC or monster.
    participant_actor_ids: Option<Actors>,
    /// For all but `open` and `list`: the id that `open` gave.
    conversation_id: Option<Uuid>,
    /// For `ingest`, `publish`, `close` and `abort`: the last `conversation_revision` you got.
    expected_conversation_revision: Option<Revision>,
    /// For `ingest` and `publish`: what is said or done.
    event: Option<Said>,
    /// For `ingest` and `publish`: who hears it. Leave it out if all participants do.
    audience_facts: Option<AudienceFacts>,
    /// For `get`: gives `heard`, which is only what this participant got, in place of `transcript`.
    actor_id: Option<Uuid>,
    /// For `close`: what came of it. The event's whole audience reads this.
    summary: Option<Text<1, 4000>>,
    /// For `close`: who may read the event. With `actor`, the default, it is the participants'
    /// players, whose view has what their characters heard. `party`, `public` and `player` are
    /// every member, with the lines that all understood. `dm` is DMs alone.
    audience_scope: Option<Audience>,
    /// If given, it must be the campaign's current branch.
    branch_id: Option<Uuid>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    _remarks: Remarks,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Open(Status),
    Listed {
        campaign_id: Uuid,
        count: usize,
        /// Each as `open` gives it.
        #[schemars(with = "Vec<Notes>")]
        conversations: Vec<Status>,
    },
    Ended {
        conversation_id: Uuid,
        status: &'static str,
        /// As campaign_event gives it. Null for `abort`.
        #[schemars(with = "Option<Notes>")]
        event: Option<Box<Event>>,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    conversation_id: Uuid,
    campaign_id: Uuid,
    status: &'static str,
    conversation_revision: i64,
    participants: Vec<Participant>,
    /// The NPCs who were called on, and have not answered.
    awaiting_actor_ids: BTreeSet<Uuid>,
    line_count: usize,
    #[serde(flatten)]
    lines: Option<Lines>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Lines {
    Transcript(#[schemars(with = "Vec<Notes>")] Vec<Line>),
    Heard(#[schemars(with = "Vec<Notes>")] Vec<Words>),
    /// The line that was just added.
    Event(#[schemars(with = "Notes")] Box<Line>),
}

impl Status {
    fn of(conversation: Conversation, show: impl FnOnce(Vec<Line>) -> Option<Lines>) -> Self {
        let Talk { participants, lines, awaited } = conversation.talk;
        Self {
            conversation_id: conversation.id,
            campaign_id: conversation.campaign,
            status: "open",
            conversation_revision: conversation.revision,
            participants,
            awaiting_actor_ids: awaited,
            line_count: lines.len(),
            lines: show(lines),
        }
    }
}

impl Tool for NpcConversation {
    type Domain = Dnd;
    type Output = Answer;

    const NAME: &str = "npc_conversation";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        if self.access() == Access::Write {
            needed(self.payload.idempotency_key.as_ref(), self.action, "payload.idempotency_key")?;
        }
        Ok(())
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn access(&self) -> Access {
        if matches!(self.action, Action::List | Action::Get) { Access::Scan } else { Access::Write }
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Answer, Refusal> {
        let (seat, db) = (context.scope.dm()?, &mut *context.db);
        let Self { campaign_id, action, ref payload } = *self;
        seat.campaign.check_branch("payload.branch_id", payload.branch_id)?;
        let brief = |conversation| Status::of(conversation, |_| None);
        Ok(match action {
            Action::Open => {
                let actors = payload.participant_actor_ids.as_deref();
                let actors = needed(actors, action, "payload.participant_actor_ids")?;
                Answer::Open(brief(Conversation::open(db, seat, actors, context.now)?))
            }
            Action::List => {
                let all =
                    Vec::from_iter(Conversation::all(db, campaign_id)?.into_iter().map(brief));
                Answer::Listed { campaign_id, count: all.len(), conversations: all }
            }
            Action::Get => Answer::Open(self.get(db)?),
            Action::Ingest | Action::Publish => Answer::Open(self.add_line(db)?),
            Action::Close | Action::Abort => {
                let conversation = self.find(db)?;
                let conversation_id = conversation.id;
                conversation.end(db)?;
                if action == Action::Abort {
                    return Ok(Answer::Ended { conversation_id, status: "aborted", event: None });
                }
                // It names nobody, since a participant may be listening in secret.
                let summary = payload.summary.as_deref().unwrap_or("A conversation was held.");
                let audience = payload.audience_scope.unwrap_or(Audience::Actor);
                let event = conversation.into_event(summary.trim(), audience);
                let event = Some(log::add(db, campaign_id, context.now, event)?.into());
                Answer::Ended { conversation_id, status: "closed", event }
            }
        })
    }
}

impl NpcConversation {
    /// For a write, it must be at the expected revision.
    fn find(&self, db: &mut Db) -> Result<Conversation, Refusal> {
        let id = needed(self.payload.conversation_id, self.action, "payload.conversation_id")?;
        let conversation = Conversation::find(db, self.campaign_id, id)?;
        if self.access() == Access::Write {
            let expected = self.payload.expected_conversation_revision;
            check_revision(GUARD, expected, "conversation", conversation.revision)?;
        }
        Ok(conversation)
    }

    fn get(&self, db: &mut Db) -> Result<Status, Refusal> {
        let conversation = self.find(db)?;
        let Some(actor) = self.payload.actor_id else {
            return Ok(Status::of(conversation, |lines| Some(Lines::Transcript(lines))));
        };
        among(&conversation.talk.participants, actor)?;
        let heard = conversation.talk.lines.iter().filter_map(|line| line.heard(&[actor], false));
        let heard = Lines::Heard(heard.collect());
        Ok(Status::of(conversation, |_| Some(heard)))
    }

    fn add_line(&self, db: &mut Db) -> Result<Status, Refusal> {
        let mut conversation = self.find(db)?;
        let said = needed(self.payload.event.as_ref(), self.action, "payload.event")?;
        let (facts, participants) =
            (self.payload.audience_facts.clone(), &conversation.talk.participants);
        let line = Line::new(said, facts.unwrap_or_default(), participants)?;
        let speaks = |it: &Participant| it.is_npc() && Some(it.actor_id) == said.speaker_actor_id;
        if self.action == Action::Publish && !participants.iter().any(speaks) {
            let message = "`publish` is for what an NPC or a monster says. Use `ingest`.";
            return Err(Refusal::invalid("payload.event.speaker_actor_id", message));
        }
        conversation.add(db, line)?;
        Ok(Status::of(conversation, |mut lines| Some(Lines::Event(lines.pop()?.into()))))
    }
}
