//! How a change becomes the campaign's next revision, and what its answer says of that.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{
    Dnd,
    campaign::StreamReceipt,
    character::{self, Character, Notes},
    resolutions::{Resolution, Verdict},
    retries,
    rules::{dice::Dice, parts::Id},
    shapes::Facade,
    sight::EncounterView,
};
use crate::{gate::builtin::Context, policy::Call, refusal::Refusal};

pub const COMMITTED: &str = "committed";
const PENDING_RULING: &str = "pending_ruling";

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer<T> {
    Committed(Box<Committed<T>>),
    Unruled(Unruled),
}

#[derive(Serialize, JsonSchema)]
pub struct Committed<T> {
    pub status: &'static str,
    #[serde(flatten)]
    pub tale: T,
    /// True while the turn waits for a pending choice.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_choice: bool,
    #[schemars(with = "Vec<String>")]
    pub effects_expired: Vec<Id>,
    /// As `combat_query` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Notes>")]
    pub combat: Option<EncounterView>,
    /// As `character_query` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Notes>")]
    pub character: Option<Character>,
    #[serde(flatten)]
    pub commit: Commit,
}

/// Nothing was written or rolled.
#[derive(Serialize, JsonSchema)]
pub struct Unruled {
    status: &'static str,
    committed: bool,
    reason: String,
    missing: [&'static str; 1],
    ruling_kind: &'static str,
    default_resolver: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct Commit {
    campaign_revision: i64,
    /// For a DM.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Notes>")]
    revisions: Vec<Revision>,
    #[serde(flatten)]
    roll: Option<RollKeys>,
}

#[derive(Serialize, JsonSchema)]
struct RollKeys {
    resolution_id: String,
    thread_id: String,
    event_sequence: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Notes>")]
    random_stream_receipt: Option<StreamReceipt>,
}

#[derive(Serialize)]
pub struct Revision {
    id: Uuid,
    campaign_id: Uuid,
    sequence: i64,
    branch_key: Uuid,
    operation: String,
    entity_type: &'static str,
    entity_id: Uuid,
    applied: bool,
    redoable: bool,
    mutation_group_id: Uuid,
    idempotency_key: String,
    request_hash: String,
    reversible: bool,
}

impl Unruled {
    pub fn new(reason: String) -> Self {
        Self {
            status: PENDING_RULING,
            committed: false,
            reason: format!(
                "{reason} A DM settles it by sending the same call, with a `ruling` if the data \
                 lacks one."
            ),
            missing: ["ruling"],
            ruling_kind: "agent_dm_adjudication",
            default_resolver: "agent",
        }
    }
}

impl<T> Answer<T> {
    pub fn facade(self, action: impl Into<&'static str>) -> Facade<Self> {
        let status = if let Self::Committed(_) = self { COMMITTED } else { PENDING_RULING };
        Facade::ok(action, self).status(status)
    }

    /// Adds the character as it now is.
    pub fn showing(mut self, context: &mut Context<Dnd>, id: Uuid) -> Result<Self, Refusal> {
        if let Self::Committed(committed) = &mut self {
            committed.character = Some(character::get(context.db, context.scope.seat()?, id)?);
        }
        Ok(self)
    }
}

/// Such as `dnd.dice.roll` or `game.phase.set`.
pub fn operation(context: &Context<Dnd>) -> String {
    let (call, tool) = (context.call(), context.call().spec.name.replace('_', "."));
    call.action().map_or_else(|| tool.clone(), |action| format!("{tool}.{action}"))
}

/// Stores the campaign as its next revision. A DM is told what changed with it.
pub fn revise(context: &mut Context<Dnd>, characters: &[Uuid]) -> Result<Vec<Revision>, Refusal> {
    context.scope.campaign_to_change()?.commit(context.db)?;
    let seat = context.scope.seat()?;
    if !seat.sees_all {
        return Ok(Vec::new());
    }
    let (campaign, mutation_group_id) = (&seat.campaign, Uuid::new_v4());
    let request_hash = const_hex::encode(retries::fingerprint(context)?);
    let revision = |(entity_type, entity_id)| Revision {
        id: Uuid::new_v4(),
        campaign_id: campaign.id,
        sequence: campaign.revision,
        branch_key: campaign.branch,
        operation: operation(context),
        entity_type,
        entity_id,
        applied: true,
        redoable: false,
        mutation_group_id,
        idempotency_key: retries::idempotency_key(context).into(),
        request_hash: request_hash.clone(),
        reversible: false,
    };
    let characters = characters.iter().map(|id| ("character", *id));
    Ok([("campaign", campaign.id)].into_iter().chain(characters).map(revision).collect())
}

/// As [`revise`], with the draws of these dice and a record of what they showed.
pub fn roll(
    context: &mut Context<Dnd>,
    dice: Dice,
    verdict: Verdict,
    characters: &[Uuid],
) -> Result<Commit, Refusal> {
    let (tool, key) = (context.call().spec.name, retries::idempotency_key(context));
    let receipt = context.scope.campaign_to_change()?.follow(&dice.stream, tool, key);
    let revisions = revise(context, characters)?;
    let mut roll = None;
    if !dice.throws.is_empty() {
        let draws = receipt.as_ref().map(|receipt| receipt.draws.clone());
        let resolution = Resolution::new(context, operation(context), dice.throws, verdict, draws)?;
        resolution.store(context)?;
        // Another's dice, such as those of the next turn, are not the caller's to know of.
        roll = resolution.is_shown_to(&context.scope).then(|| RollKeys {
            thread_id: resolution.id.clone(),
            resolution_id: resolution.id,
            event_sequence: 1,
            random_stream_receipt: receipt,
        });
    }
    Ok(Commit { campaign_revision: context.scope.seat()?.campaign.revision, revisions, roll })
}
