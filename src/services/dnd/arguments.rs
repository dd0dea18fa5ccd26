//! The arguments that the tools share, and the limits on all of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Dnd;
use crate::{
    gate::builtin::ToolCall,
    identity::{
        Caller,
        envelope::{Envelope, Fault},
        hosts::LOCAL_PRINCIPAL,
    },
    json::{self, Bounds, Int, RawValue, Text},
    refusal::{Kind, Refusal},
};

pub const IDENTITY: &str = "principal_id";
pub const GRANTOR: &str = "by_principal_id";
pub const REVISION: &str = "expected_revision";
pub const CAMPAIGN_REVISION: &str = "expected_campaign_revision";
pub const IDEMPOTENCY_KEY: &str = "idempotency_key";
pub const BRANCH: &str = "branch_id";

/// What a write that moves the campaign's revision takes.
pub const GUARDED: &[&str] = &[IDENTITY, REVISION, BRANCH, IDEMPOTENCY_KEY];

const MOST_BYTES: usize = 262_144;
pub const BOUNDS: Bounds = Bounds { depth: 12, entries: 1000, characters: 65_536 };

/// The largest is what JavaScript can count to.
pub type Revision = Int<0, 9_007_199_254_740_991>;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Common {
    /// Who is calling. The gateway overwrites it from the credential.
    #[schemars(with = "Option<Text<1, 300>>", extend("default" = LOCAL_PRINCIPAL))]
    principal_id: Option<String>,
    /// Who is calling. The gateway overwrites it from the credential.
    #[schemars(with = "Option<Text<1, 300>>")]
    by_principal_id: Option<String>,
    /// The campaign's revision as you last read it. A write needs it.
    expected_revision: Option<Revision>,
    /// The campaign's revision as you last read it. Required.
    expected_campaign_revision: Option<Revision>,
    /// Any text that is new for each write, and the same for its retries. A write needs it.
    pub idempotency_key: Option<Text<1, 256>>,
    /// If given, it must be the campaign's current branch.
    pub branch_id: Option<Uuid>,
    /// What the identity argument said before it was overwritten.
    #[serde(skip)]
    claimed: Option<String>,
}

impl Common {
    pub fn expected_revision(&self) -> Option<Revision> {
        self.expected_revision.or(self.expected_campaign_revision)
    }
}

/// What a call's arguments say it is about.
#[derive(Default)]
pub struct Aim {
    pub subject: Subject,
    /// A DM asked to be answered as a player would be.
    pub as_player: bool,
}

#[derive(Default)]
pub enum Subject {
    #[default]
    Nothing,
    /// `None` leaves it to the envelope.
    Campaign(Option<Uuid>),
    Character(Uuid, Option<Uuid>),
    Exposure(String, Option<Uuid>),
}

impl From<Subject> for Aim {
    fn from(subject: Subject) -> Self {
        Self { subject, as_player: false }
    }
}

impl From<Uuid> for Aim {
    fn from(campaign: Uuid) -> Self {
        Subject::Campaign(Some(campaign)).into()
    }
}

impl Subject {
    pub fn named_campaign(&self) -> Option<Uuid> {
        match self {
            Self::Nothing => None,
            Self::Campaign(id) | Self::Character(_, id) | Self::Exposure(_, id) => *id,
        }
    }
}

pub fn check_limits(arguments: &RawValue) -> Result<(), Refusal> {
    let text = arguments.get();
    if text.len() > MOST_BYTES && json::compact(text).len() > MOST_BYTES {
        let message = format!("The arguments are over the limit of {MOST_BYTES} bytes.");
        return Err(Kind::TooLarge.because(message));
    }
    json::check(text, BOUNDS)
        .map_err(|flaw| Kind::Invalid.because(format!("The arguments are refused: {flaw}.")))
}

pub fn impose_identity(call: &mut ToolCall<Dnd>, caller: &Caller) {
    let common = &mut call.common;
    let identity = match call.spec.common.contains(&GRANTOR) {
        true => &mut common.by_principal_id,
        false => &mut common.principal_id,
    };
    common.claimed = std::mem::replace(identity, caller.principal().map(|name| name.to_string()));
}

pub fn check_bindings(call: &ToolCall<Dnd>, envelope: &Envelope) -> Result<(), Fault> {
    let common = &call.common;
    common.claimed.iter().try_for_each(|claimed| envelope.check_actor(claimed))?;
    let campaign = call.aim().subject.named_campaign();
    campaign.iter().try_for_each(|id| envelope.check_campaign(&id.to_string()))?;
    // A local Agent signs 0 for a roll, since it does not look at that argument.
    let of_a_roll =
        common.expected_campaign_revision.filter(|_| envelope.base_revision() != Some(0));
    let sent = common.expected_revision.or(of_a_roll);
    sent.map_or(Ok(()), |sent| envelope.check_revision(sent.get().unsigned_abs()))
}
