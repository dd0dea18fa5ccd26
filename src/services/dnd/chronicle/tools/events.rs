//! Adding to the log of events, and reading it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::{List, Text},
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY},
        character,
        chronicle::{
            event::{Audience, Event, NewEvent, Reader},
            log,
        },
        paging::{Cursor, Limit, Paged, Query},
        shapes::{Facade, QueryPayload, actions, needed},
    },
};

const MOST_PAYLOAD_BYTES: usize = 16_384;
/// A page ends early once it holds this much, as one of long transcripts can.
const PAGE_BYTES: usize = 1 << 20;

/// The campaign's log of what happened. `add` records an event for an audience, and leaves the
/// campaign's revision alone. `list` gives the newest events, oldest first, and each further page
/// goes further back.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignEvent {
    /// The campaign whose log it is.
    campaign_id: Uuid,
    /// `add` needs `payload.summary` and `idempotency_key`.
    action: Action,
    /// The event to add, or whose events to list.
    #[serde(default)]
    payload: Payload,
    /// For `list`: text that an event must contain. It thins each page, so follow `next_cursor`
    /// even from an empty one.
    #[serde(default)]
    query: Query,
    /// For `list`: how many events a page covers.
    #[serde(default)]
    limit: Limit,
    /// For `list`: the `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(Action: Add List);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For `add`: what happened.
    summary: Option<Text<1, 4000>>,
    /// For `add`: any word for its kind. The default is `narrative`.
    event_type: Option<Text<1, 100>>,
    /// For `add`: who may read it. `dm`, the default, is DMs alone. `public`, `party` and `player`
    /// are every member. `actor` is DMs and whoever may view one of `known_by_actor_ids`.
    audience_scope: Option<Audience>,
    /// For `add`: any details, of up to 16,384 bytes. The whole audience sees them.
    payload: Option<Map<String, Value>>,
    /// For `add`: the characters who know of it.
    known_by_actor_ids: Option<List<Uuid, 100>>,
    /// For `list`: only what the player of this character may read.
    actor_id: Option<Uuid>,
    /// If given, it must be the campaign's current branch.
    branch_id: Option<Uuid>,
    #[serde(flatten)]
    shared: QueryPayload,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Events {
    Added(Box<Event>),
    Listed(Vec<Event>),
}

impl Tool for CampaignEvent {
    type Domain = Dnd;
    type Output = Facade<Events>;

    const NAME: &str = "campaign_event";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        match self.action {
            Action::Add => _ = self.payload.audience_scope.get_or_insert_default(),
            Action::List => self.payload.shared.gather(&self.query, self.limit, &self.cursor),
        }
        self.payload.shared.check_campaign(self.campaign_id)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn access(&self) -> Access {
        if self.action == Action::Add { Access::Write } else { Access::Scan }
    }

    fn aim(&self) -> Aim {
        let as_player = self.action == Action::List && self.payload.shared.is_for_a_player();
        Aim { as_player, ..self.campaign_id.into() }
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        context.scope.seat()?.campaign.check_branch("payload.branch_id", self.payload.branch_id)?;
        if self.action == Action::Add {
            return Ok(Facade::ok(self.action, Events::Added(self.add(context)?.into())));
        }
        let (events, paged) = self.list(context)?;
        Ok(Facade::ok(self.action, Events::Listed(events)).paged(paged))
    }
}

impl CampaignEvent {
    fn add(&self, context: &mut Context<Dnd>) -> Result<Event, Refusal> {
        let (seat, new) = (context.scope.dm()?, &self.payload);
        let event = NewEvent {
            event_type: new.event_type.as_deref().unwrap_or("narrative").trim().into(),
            summary: needed(new.summary.as_deref(), self.action, "payload.summary")?.trim().into(),
            audience: new.audience_scope.unwrap_or_default(),
            payload: new.payload.clone().unwrap_or_default(),
            actors: new.known_by_actor_ids.as_deref().unwrap_or_default().into(),
            transcript: Vec::new(),
        };
        if event.audience == Audience::Actor && event.actors.is_empty() {
            let message = "The audience `actor` needs `payload.known_by_actor_ids`.";
            return Err(Refusal::invalid("payload.known_by_actor_ids", message));
        }
        if serde_json::to_vec(&event.payload)?.len() > MOST_PAYLOAD_BYTES {
            let message = format!("`payload.payload` is over {MOST_PAYLOAD_BYTES} bytes. Trim it.");
            return Err(Kind::TooLarge.because(message));
        }
        event.actors.iter().try_for_each(|id| character::card(context.db, seat, *id).map(drop))?;
        log::add(context.db, self.campaign_id, context.now, event)
    }

    fn list(&self, context: &mut Context<Dnd>) -> Result<(Vec<Event>, Paged), Refusal> {
        let (campaign, window) = (self.campaign_id, self.payload.shared.window());
        let reader = self.reader(context)?;
        let before = match window.start(context)? {
            None => i64::MAX,
            Some(mark) => log::marked(context.db, campaign, mark)?.ok_or_else(|| {
                Refusal::invalid("cursor", "That cursor is from before a restore. Start again.")
            })?,
        };
        let (spans, skipped) = (log::spans(context.db, campaign, before)?, window.offset as usize);
        let end = skipped + window.limit as usize;
        let numbers = log::newest(context.db, campaign, &spans, &reader, end + 1)?;

        let (mut events, mut bytes, mut last, mut next) = (Vec::new(), 0, None, None);
        for (place, number) in numbers.into_iter().enumerate().skip(skipped) {
            if place == end || bytes > PAGE_BYTES {
                next = last;
                break;
            }
            let (mark, logged) = log::load(context.db, campaign, number)?;
            let event = reader.view(campaign, number, logged)?;
            (bytes, last) = (bytes + serde_json::to_vec(&event)?.len(), Some(mark));
            events.extend(window.admits(&event)?.then_some(event));
        }
        events.reverse();
        let paged = window.paged(context, events.len(), next)?;
        Ok((events, paged))
    }

    fn reader(&self, context: &mut Context<Dnd>) -> Result<Reader, Refusal> {
        let seat = context.scope.seat()?;
        let Some(actor) = self.payload.actor_id else { return Ok(seat.into()) };
        if !seat.sees_private(actor) {
            let message = "`payload.actor_id` needs `can_view_private`. A DM can grant it.";
            return Err(Kind::Forbidden.because(message).by("actor grant"));
        }
        Ok(Reader::Through(vec![character::card(context.db, seat, actor)?.id]))
    }
}
