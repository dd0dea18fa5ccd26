//! What was rolled lately, kept so that a Host can show a roll that a model cites.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Dnd, SYSTEM,
    campaign::Draws,
    resolve::Scope,
    rules::{
        attack::Attack,
        check::Check,
        dice::{D20, Throw},
        encounter::{Combatant, Encounter},
    },
};
use crate::{
    gate::builtin::Context,
    refusal::{Kind, Refusal},
    store::Json,
};

const ATTACK: &str = "attack";
const PREFIX: &str = "resolution-";
/// An id's first three hex digits are its slot, so the newest take the place of the oldest, and
/// the table needs no index beside its key.
const SLOTS: i64 = 0x1000;

#[derive(Serialize, Deserialize)]
pub struct Resolution {
    pub id: String,
    operation: String,
    branch: Uuid,
    revision: i64,
    /// `None` for a DM.
    player: Option<String>,
    throws: Vec<Throw>,
    pub verdict: Verdict,
    draws: Option<Draws>,
}

/// What the dice decided.
#[derive(Default, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    /// One character's check, which inspiration can roll again.
    pub check: Option<(Uuid, Check)>,
    /// Those between whom it was rolled. Whoever may view one of them sees all that is kept of it.
    #[serde(default)]
    pub parties: Vec<Uuid>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dc: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hit: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    critical: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fumble: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Presentation {
    schema: &'static str,
    resolution_id: String,
    thread_id: String,
    event_sequence: u8,
    system_id: &'static str,
    campaign_id: Uuid,
    branch_id: Uuid,
    operation: String,
    pub status: &'static str,
    audience: Audience,
    actor_refs: Vec<Uuid>,
    rolls: Vec<ShownRoll>,
    outcome: Outcome,
    pending_choice: (),
    campaign_revision: i64,
    random_stream_receipt: Option<Draws>,
}

#[derive(Serialize, JsonSchema)]
struct Audience {
    scope: &'static str,
    actor_refs: Vec<Uuid>,
    disclosure: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct ShownRoll {
    roll_id: String,
    #[serde(flatten)]
    throw: Throw,
}

impl Verdict {
    pub fn of_check(check: &Check) -> Self {
        let (kind, dc) = (Some(check.attempt.kind.to_string()), Some(check.attempt.dc));
        Self::of(&check.d20, Outcome { kind, dc, success: Some(check.success), ..<_>::default() })
    }

    /// While the target may still defend itself, whether it hits is open.
    pub fn of_attack(attack: &Attack) -> Self {
        let (kind, hit) = (Some(ATTACK.into()), (!attack.awaits_defence).then_some(attack.hit));
        let verdict = Self::of(&attack.d20, Outcome { kind, hit, ..Outcome::default() });
        Self { parties: vec![attack.attacker_id, attack.target_id], ..verdict }
    }

    /// A party who is still unseen afterwards is not named to the other.
    pub fn among(mut self, fight: &Encounter) -> Self {
        let mut parties = self.parties.iter().filter_map(|id| fight.find(*id));
        if fight.active && parties.any(Combatant::is_unseen) {
            self.parties.clear();
        }
        self
    }

    fn of(d20: &D20, outcome: Outcome) -> Self {
        let (critical, fumble) = (Some(d20.critical), Some(d20.fumble));
        Self { outcome: Outcome { critical, fumble, ..outcome }, ..Self::default() }
    }
}

impl Resolution {
    pub fn new(
        context: &Context<Dnd>,
        operation: String,
        mut throws: Vec<Throw>,
        verdict: Verdict,
        draws: Option<Draws>,
    ) -> Result<Self, Refusal> {
        let seat = context.scope.seat()?;
        let (branch, revision) = (seat.campaign.branch, seat.campaign.revision);
        let id = ((revision % SLOTS) as u128) << 116 | rand::random::<u128>() >> 12;
        // Web fails a turn if the player and a DM are shown one roll in two ways.
        let caller = Some(&*context.scope.principal);
        throws.retain(|throw| is_shown(throw, &verdict.parties, caller, &context.scope));
        if verdict.outcome.kind.as_deref() == Some(ATTACK) {
            // Its damage is a DM's to know.
            throws.truncate(1);
        }
        let draws = draws.or_else(|| Some(Draws::none(&seat.campaign, context.call().spec.name)));
        Ok(Self {
            id: format!("{PREFIX}{id:032x}"),
            operation,
            branch,
            revision,
            player: (!seat.sees_all).then(|| context.scope.principal.to_string()),
            throws,
            verdict,
            draws,
        })
    }

    pub fn store(&self, context: &mut Context<Dnd>) -> Result<(), Refusal> {
        let sql = "INSERT INTO resolutions (campaign, slot, resolution) VALUES (?1, ?2, ?3)
                   ON CONFLICT (campaign, slot) DO UPDATE SET resolution = ?3";
        let (campaign, slot) = (context.scope.seat()?.campaign.id, self.revision % SLOTS);
        Ok(context.db.execute(sql, &[&campaign, &slot, &Json(self)]).map(drop)?)
    }

    /// One answer for what is not there, and for what is not the caller's to see.
    pub fn find(context: &mut Context<Dnd>, id: &str) -> Result<Self, Refusal> {
        let digits = id.strip_prefix(PREFIX).and_then(|digits| digits.get(..3));
        let slot = digits.and_then(|digits| i64::from_str_radix(digits, 16).ok()).unwrap_or(-1);
        let sql = "SELECT resolution FROM resolutions WHERE campaign = ?1 AND slot = ?2";
        let found: Option<Json<Self>> =
            context.db.row(sql, &[&context.scope.seat()?.campaign.id, &slot])?;
        let found = found.map(|it| it.0).filter(|it| it.id == id && it.is_shown_to(&context.scope));
        found.ok_or_else(|| {
            let message = format!(
                "No such resolution is among those of the last {SLOTS} revisions that you may see."
            );
            Kind::NotFound.because(message)
        })
    }

    pub fn is_shown_to(&self, scope: &Scope) -> bool {
        let (parties, player) = (&self.verdict.parties, self.player.as_deref());
        self.throws.iter().any(|throw| is_shown(throw, parties, player, scope))
    }

    /// With the caller's own dice, and those of the characters that they may view.
    pub fn present(self, scope: &Scope) -> Result<Presentation, Refusal> {
        let Self { id, player, mut throws, verdict: Verdict { outcome, parties, .. }, .. } = self;
        let is_shown = |throw: &Throw| is_shown(throw, &parties, player.as_deref(), scope);
        // The outcome is that of the first throw. A save that followed does not entitle one to it.
        let outcome = throws.first().is_some_and(is_shown).then_some(outcome);
        throws.retain(is_shown);
        let throwers = throws.iter().filter_map(|throw| throw.actor_id);
        let actor_refs =
            Vec::from_iter(indexmap::IndexSet::<_>::from_iter(throwers.chain(parties)));
        let (audience, disclosure) = match (actor_refs.is_empty(), player) {
            (false, _) => ("actors", "private"),
            (true, Some(_)) => ("principal", "private"),
            (true, None) => ("dm", "hidden"),
        };
        let number = |(throw, place)| ShownRoll {
            roll_id: format!("{id}:roll:{place}"),
            throw: Throw { actor_id: None, ..throw },
        };
        Ok(Presentation {
            schema: "sagasmith.resolution-presentation/v1",
            rolls: throws.into_iter().zip(1..).map(number).collect(),
            thread_id: id.clone(),
            resolution_id: id,
            event_sequence: 1,
            system_id: SYSTEM,
            campaign_id: scope.seat()?.campaign.id,
            branch_id: self.branch,
            operation: self.operation,
            status: "settled",
            audience: Audience { scope: audience, actor_refs: actor_refs.clone(), disclosure },
            actor_refs,
            outcome: outcome.unwrap_or_default(),
            pending_choice: (),
            campaign_revision: self.revision,
            random_stream_receipt: self.draws,
        })
    }
}

fn is_shown(throw: &Throw, parties: &[Uuid], player: Option<&str>, scope: &Scope) -> bool {
    let is_the_callers = player == Some(&scope.principal);
    scope.seat.as_ref().is_some_and(|seat| match throw.actor_id {
        _ if parties.iter().any(|party| seat.sees_private(*party)) => true,
        Some(actor) => seat.sees_private(actor) || is_the_callers && seat.controls(actor),
        None => seat.sees_all || is_the_callers,
    })
}
