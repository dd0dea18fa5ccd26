//! Plain rolls. Each draws from the campaign's stream, and moves its revision.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, BRANCH, CAMPAIGN_REVISION, IDEMPOTENCY_KEY, IDENTITY},
        campaign::StreamReceipt,
        rules::{
            ability_modifier,
            check::{Attempt, Check, CheckKind, Mode},
            dice::{Expression, Roll},
            proficiency_bonus,
            sheet::{Bonus, Level, Score},
            stream::Stream,
        },
    },
};

const GUARDED: &[&str] = &[IDENTITY, BRANCH, CAMPAIGN_REVISION, IDEMPOTENCY_KEY];

#[derive(Serialize, JsonSchema)]
pub struct Rolled<T> {
    #[serde(flatten)]
    outcome: T,
    resolution_id: String,
    thread_id: String,
    event_sequence: u8,
    campaign_revision: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    random_stream_receipt: Option<StreamReceipt>,
}

fn commit_roll<T>(
    context: &mut Context<Dnd>,
    roll: impl FnOnce(&mut Stream) -> T,
) -> Result<Rolled<T>, Refusal> {
    let (call, campaign) = (context.call(), context.scope.campaign_to_change()?);
    let drawn_for = (call.spec.name, call.common.idempotency_key.as_deref().unwrap_or_default());
    let (outcome, receipt) = campaign.draw(&context.docket.gate.ring, drawn_for, roll)?;
    campaign.commit(context.db)?;
    let resolution_id = format!("resolution-{}", Uuid::new_v4().simple());
    Ok(Rolled {
        outcome,
        thread_id: resolution_id.clone(),
        resolution_id,
        event_sequence: 1,
        campaign_revision: campaign.revision,
        random_stream_receipt: receipt,
    })
}

/// Rolls dice from the campaign's own random stream.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiceRoll {
    campaign_id: Uuid,
    /// A sum such as `2d6+3`. A term has 1 to 100 dice of 2 to 1000 sides.
    #[schemars(with = "Text<1, 500>")]
    expression: Expression,
}

impl Tool for DiceRoll {
    type Domain = Dnd;
    type Output = Rolled<Roll>;

    const NAME: &str = "dnd_dice_roll";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        commit_roll(context, |stream| self.expression.roll(stream))
    }
}

/// Rolls an ability check or a saving throw from the numbers given. Not in the lobby.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DndCheck {
    campaign_id: Uuid,
    /// The difficulty class, which the total must reach.
    dc: Int<0, 1000>,
    /// The score, not its modifier.
    ability_score: Score,
    #[serde(default)]
    proficient: bool,
    /// Sets the proficiency bonus.
    #[serde(default)]
    level: Level,
    #[serde(default)]
    bonus: Bonus,
    #[serde(default)]
    advantage: bool,
    #[serde(default)]
    disadvantage: bool,
    #[serde(default)]
    kind: CheckKind,
}

impl Tool for DndCheck {
    type Domain = Dnd;
    type Output = Rolled<Check>;

    const NAME: &str = "dnd_check";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let attempt = Attempt {
            kind: self.kind,
            roll_mode: Mode::new(self.advantage, self.disadvantage),
            dc: self.dc.get(),
            ability_modifier: ability_modifier(self.ability_score.get()),
            proficiency_bonus: i64::from(self.proficient) * proficiency_bonus(self.level.get()),
            bonus: self.bonus.get(),
        };
        commit_roll(context, |stream| attempt.roll(stream))
    }
}
