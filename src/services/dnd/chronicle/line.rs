//! One line of a conversation, and who heard it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    json::{List, Text},
    refusal::Refusal,
    services::dnd::{character::CharacterType, rules::remarks::Remarks},
};

pub type Actors = List<Uuid, 20>;
type Renditions = BTreeMap<Uuid, Text<1, 2000>>;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Participant {
    pub actor_id: Uuid,
    pub name: String,
    pub kind: CharacterType,
}

impl Participant {
    pub fn is_npc(&self) -> bool {
        self.kind != CharacterType::Pc
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Said {
    /// The default is `speech`. A `scene_prompt` is narration, and a `resolution` says how a check
    /// came out. Those two need no speaker.
    r#type: Option<Manner>,
    /// The participant who speaks or acts. For `publish`, an NPC or a monster.
    pub speaker_actor_id: Option<Uuid>,
    /// The words, or what happens.
    content: Text<1, 6000>,
    /// Such as `Elvish`.
    language: Option<Text<0, 100>>,
    /// How it is said, such as `in a whisper`.
    delivery: Option<Text<0, 500>>,
    /// The participants that it is meant for. This does not decide who hears it.
    declared_target_actor_ids: Option<Actors>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Manner {
    #[default]
    Speech,
    Action,
    ScenePrompt,
    Resolution,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AudienceFacts {
    /// Who notices it. The default is those named in the other fields if `understood_actor_ids`
    /// is given, and else every participant.
    perceived_actor_ids: Option<Actors>,
    /// Who gets all of it. The default is all who notice it and have no partial rendition.
    understood_actor_ids: Option<Actors>,
    /// The NPCs who should answer. They stay in `awaiting_actor_ids` until they have.
    response_actor_ids: Option<Actors>,
    /// By actor id, what someone makes of it who notices and does not understand it.
    partial_renditions: Option<Renditions>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    _remarks: Remarks,
}

#[derive(Serialize, Deserialize)]
pub struct Line {
    #[serde(flatten)]
    words: Words,
    pub(super) speaker_actor_id: Option<Uuid>,
    declared_target_actor_ids: Vec<Uuid>,
    pub(super) audience_facts: Hearers,
}

/// All that a hearer gets of a line.
#[derive(Clone, Serialize, Deserialize)]
pub struct Words {
    r#type: Manner,
    speaker: Option<String>,
    /// Null for someone who noticed it and made nothing of it.
    content: Option<String>,
    language: Option<String>,
    delivery: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Hearers {
    pub perceived_actor_ids: BTreeSet<Uuid>,
    understood_actor_ids: BTreeSet<Uuid>,
    pub response_actor_ids: BTreeSet<Uuid>,
    partial_renditions: Renditions,
}

impl Line {
    pub(super) fn new(
        said: &Said,
        facts: AudienceFacts,
        participants: &[Participant],
    ) -> Result<Self, Refusal> {
        let (manner, speaker_actor_id) = (said.r#type.unwrap_or_default(), said.speaker_actor_id);
        if speaker_actor_id.is_none() && matches!(manner, Manner::Speech | Manner::Action) {
            let message = "Speech or an action needs `payload.event.speaker_actor_id`.";
            return Err(Refusal::invalid("payload.event.speaker_actor_id", message));
        }
        let targets = said.declared_target_actor_ids.as_deref().unwrap_or_default();
        targets.iter().try_for_each(|id| among(participants, *id).map(drop))?;
        let speaker = speaker_actor_id.map(|id| among(participants, id)).transpose()?;
        Ok(Self {
            words: Words {
                r#type: manner,
                speaker: speaker.map(|speaker| speaker.name.clone()),
                content: Some(said.content.trim().into()),
                language: said.language.as_deref().map(String::from),
                delivery: said.delivery.as_deref().map(String::from),
            },
            speaker_actor_id,
            declared_target_actor_ids: targets.into(),
            audience_facts: Hearers::new(facts, speaker_actor_id, participants)?,
        })
    }

    pub(super) fn reached_all(&self, actors: &[Uuid]) -> bool {
        actors.iter().all(|actor| self.audience_facts.understood_actor_ids.contains(actor))
    }

    /// The most that any of these actors got of it. Anyone gets all of an open line.
    pub(super) fn heard(&self, actors: &[Uuid], is_open: bool) -> Option<Words> {
        let facts = &self.audience_facts;
        let any_in = |set: &BTreeSet<Uuid>| actors.iter().any(|actor| set.contains(actor));
        if is_open || any_in(&facts.understood_actor_ids) {
            return Some(self.words.clone());
        }
        let partial = actors.iter().find_map(|actor| facts.partial_renditions.get(actor));
        any_in(&facts.perceived_actor_ids).then(|| Words {
            content: partial.map(Text::to_string),
            language: None,
            delivery: None,
            ..self.words.clone()
        })
    }
}

impl Hearers {
    fn new(
        facts: AudienceFacts,
        speaker: Option<Uuid>,
        participants: &[Participant],
    ) -> Result<Self, Refusal> {
        let set = |ids: Option<Actors>| ids.map(|ids| BTreeSet::from_iter(ids.iter().copied()));
        let partial_renditions = facts.partial_renditions.unwrap_or_default();
        let partly = BTreeSet::from_iter(partial_renditions.keys().copied());
        let (understood, responders) =
            (set(facts.understood_actor_ids), set(facts.response_actor_ids).unwrap_or_default());
        let named: BTreeSet<_> =
            understood.iter().flatten().chain(&partly).chain(&responders).copied().collect();
        let mut perceived = set(facts.perceived_actor_ids).unwrap_or_else(|| match understood {
            Some(_) => named.clone(),
            None => participants.iter().map(|participant| participant.actor_id).collect(),
        });
        let mut understood = understood.unwrap_or_else(|| &perceived - &partly);
        perceived.extend(speaker);
        understood.extend(speaker);

        perceived.union(&named).try_for_each(|id| among(participants, *id).map(drop))?;
        let is_a_pc = |it: &Participant| !it.is_npc() && responders.contains(&it.actor_id);
        let flaw = if !named.is_subset(&perceived) {
            "Whoever understands, answers or has a rendition must be in `perceived_actor_ids`."
        } else if !partly.is_disjoint(&understood) {
            "`partial_renditions` is for those who do not understand, and not for the speaker."
        } else if participants.iter().any(is_a_pc) {
            "`response_actor_ids` takes NPCs and monsters alone."
        } else {
            return Ok(Self {
                perceived_actor_ids: perceived,
                understood_actor_ids: understood,
                response_actor_ids: responders,
                partial_renditions,
            });
        };
        Err(Refusal::invalid("payload.audience_facts", flaw))
    }
}

pub fn among(participants: &[Participant], id: Uuid) -> Result<&Participant, Refusal> {
    participants.iter().find(|participant| participant.actor_id == id).ok_or_else(|| {
        Refusal::invalid("payload", format!("`{id}` is not a participant of this conversation."))
    })
}
