//! Plain rolls. Each draws from the campaign's stream, and moves its revision.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::Text,
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, BRANCH, CAMPAIGN_REVISION, IDEMPOTENCY_KEY, IDENTITY},
        commit::{self, Commit},
        resolutions::{Presentation, Resolution, Verdict},
        rules::{
            ability_modifier,
            check::{Attempt, Check, CheckKind},
            derived::Terms,
            dice::{AbilityScore, Dice, Mode},
            expression::{Expression, Roll},
            parts::{Bonus, unless_blank},
            powers::Dc,
            proficiency_bonus,
            sheet::{Level, Score},
            words::Edition,
        },
        shapes::Facade,
    },
};

const OF_A_ROLL: &[&str] = &[IDENTITY, BRANCH, CAMPAIGN_REVISION, IDEMPOTENCY_KEY];

#[derive(Serialize, JsonSchema)]
pub struct Rolled<T> {
    #[serde(flatten)]
    outcome: T,
    #[serde(flatten)]
    commit: Commit,
}

fn commit_roll<T>(
    context: &mut Context<Dnd>,
    roll: impl FnOnce(&mut Dice) -> T,
    verdict: fn(&T) -> Verdict,
) -> Result<Rolled<T>, Refusal> {
    let mut dice = context.scope.seat()?.campaign.dice(&context.docket.gate.ring)?;
    let outcome = roll(&mut dice);
    Ok(Rolled { commit: commit::roll(context, dice, verdict(&outcome), &[])?, outcome })
}

/// Rolls dice from the campaign's own random stream.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiceRoll {
    /// The campaign.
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
    const COMMON: &[&str] = OF_A_ROLL;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        commit_roll(context, |dice| dice.roll(None, &self.expression), |_| Verdict::default())
    }
}

/// Rolls an ability check or a saving throw from the numbers given. Not in the lobby.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DndCheck {
    /// The campaign.
    campaign_id: Uuid,
    /// The difficulty class, which the total must reach.
    dc: Dc,
    /// The score, not its modifier.
    ability_score: Score,
    /// Whether the proficiency bonus is added.
    #[serde(default)]
    proficient: bool,
    /// Sets the proficiency bonus.
    #[serde(default)]
    level: Level,
    /// Added to the roll.
    #[serde(default)]
    bonus: Bonus,
    /// Keep the higher of two dice.
    #[serde(default)]
    advantage: bool,
    /// Keep the lower of two dice. With advantage, one is rolled.
    #[serde(default)]
    disadvantage: bool,
    /// A check or a saving throw.
    #[serde(default)]
    kind: CheckKind,
}

impl Tool for DndCheck {
    type Domain = Dnd;
    type Output = Rolled<Check>;

    const NAME: &str = "dnd_check";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = OF_A_ROLL;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let attempt = Attempt {
            kind: self.kind,
            roll_mode: Mode::new(self.advantage, self.disadvantage),
            dc: self.dc.get(),
            terms: Terms {
                ability_modifier: ability_modifier(self.ability_score.get()),
                proficiency_bonus: i64::from(self.proficient) * proficiency_bonus(self.level.get()),
                bonus: self.bonus.get(),
            },
            automatic_failure: false,
        };
        commit_roll(context, |dice| attempt.roll(None, dice), Verdict::of_check)
    }
}

/// Rolls six ability scores, each from four d6 less the lowest. Not in combat.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AbilityRoll {
    /// The campaign.
    campaign_id: Uuid,
    /// If given, it must be the campaign's.
    #[serde(default, deserialize_with = "unless_blank")]
    edition: Option<Edition>,
}

#[derive(Serialize, JsonSchema)]
pub struct Scores {
    ruleset: Edition,
    method: &'static str,
    rolls: [AbilityScore; 6],
}

impl Tool for AbilityRoll {
    type Domain = Dnd;
    type Output = Rolled<Scores>;

    const NAME: &str = "dnd_ability_roll";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = OF_A_ROLL;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let ruleset = context.scope.seat()?.campaign.check_edition("edition", self.edition)?;
        let roll = |dice: &mut Dice| {
            let rolls = std::array::from_fn(|_| dice.ability_score());
            Scores { ruleset, method: "roll_4d6_drop_lowest", rolls }
        };
        commit_roll(context, roll, |_| Verdict::default())
    }
}

/// Shows a roll again, by its `resolution_id`. A player sees their own rolls, and those of the
/// characters that they were granted.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolutionPresentation {
    /// The campaign.
    campaign_id: Uuid,
    /// From the answer of the call that rolled.
    resolution_id: Text<1, 256>,
}

impl Tool for ResolutionPresentation {
    type Domain = Dnd;
    type Output = Facade<Presentation>;

    const NAME: &str = "resolution_presentation";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let shown =
            Resolution::find(context, self.resolution_id.trim())?.present(&context.scope)?;
        let status = shown.status;
        Ok(Facade::ok("get", shown).status(status))
    }
}
