//! Checks that are rolled from a character's sheet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, List, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED},
        character::Notes,
        commit::Answer,
        resolutions::{Resolution, Verdict},
        rules::{
            check::{Check, CheckKind, Contest, Edge, GroupCheck, Tested},
            parts::Bonus,
            powers::Dc,
            remarks::Remarks,
            stop::foul,
        },
        shapes::{actions, needed},
        table::Table,
        tale::{Tale, Told},
    },
};

/// Rolls from characters' sheets, in play: one `check` or saving throw, a `group` check, or a
/// `contest` of two. `reroll` spends a character's inspiration on a check already rolled. A player
/// may `check` and `reroll` for a character that they control. The rest is for a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CharacterCheck {
    /// The campaign.
    campaign_id: Uuid,
    /// What to roll.
    #[serde(default)]
    action: Action,
    /// Who rolls, and against what.
    #[serde(default)]
    payload: Payload,
}

actions!(Action: Check Group Contest Reroll);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For `check` and `reroll`: who rolls.
    actor_id: Option<Uuid>,
    /// For `group`: two or more. It succeeds if half of them do.
    actor_ids: Option<List<Uuid, 100>>,
    /// For `check`: an ability check, unless this says `save`.
    kind: Option<CheckKind>,
    /// For `check` and `group`: an ability, or a skill.
    ability: Option<Tested>,
    /// For `check` and `group`: what the total must reach.
    dc: Option<Dc>,
    /// Adds proficiency where the sheet does not, as for a tool. Only a DM's counts.
    proficient: Option<bool>,
    /// Beside what the sheet gives. Only a DM's counts.
    bonus: Option<Bonus>,
    /// Beside what conditions give. Only a DM's counts.
    advantage: Option<bool>,
    /// Beside what conditions give. Only a DM's counts.
    disadvantage: Option<bool>,
    /// For `contest`: who tries.
    source_actor_id: Option<Uuid>,
    /// For `contest`: with which ability or skill.
    source_ability: Option<Tested>,
    /// As `proficient`.
    source_proficient: Option<bool>,
    /// As `bonus`.
    source_bonus: Option<Bonus>,
    /// As `advantage`.
    source_advantage: Option<bool>,
    /// As `disadvantage`.
    source_disadvantage: Option<bool>,
    /// For `contest`: who resists.
    target_actor_id: Option<Uuid>,
    /// For `contest`: with which ability or skill.
    target_ability: Option<Tested>,
    /// As `proficient`.
    target_proficient: Option<bool>,
    /// As `bonus`.
    target_bonus: Option<Bonus>,
    /// As `advantage`.
    target_advantage: Option<bool>,
    /// As `disadvantage`.
    target_disadvantage: Option<bool>,
    /// For `reroll`: the check.
    resolution_id: Option<Text<1, 256>>,
    /// For `reroll`: which of its dice, from 0.
    roll_index: Option<Int<0, 1>>,
    /// For `reroll`: if given, it must be what that die showed.
    expected_original_roll: Option<Int<1, 20>>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    _remarks: Remarks,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Checked {
    One {
        actor_id: Uuid,
        #[serde(flatten)]
        check: Check,
    },
    /// With `participants`, `success_count`, `required_successes` and `success`.
    Group(#[schemars(with = "Notes")] GroupCheck),
    /// With `source_check`, `target_check`, `winner_actor_id` and `tie`.
    Contest(#[schemars(with = "Notes")] Box<Contest>),
}

impl Tale for Checked {
    fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::default();
        match self {
            Self::One { actor_id, check } => {
                return Verdict {
                    check: Some((*actor_id, check.clone())),
                    ..Verdict::of_check(check)
                };
            }
            Self::Group(group) => {
                verdict.outcome.success = Some(group.success);
                verdict.parties = group.participants.iter().map(|it| it.actor_id).collect();
            }
            Self::Contest(it) => verdict.parties = vec![it.source_actor_id, it.target_actor_id],
        }
        verdict
    }
}

fn edge(flags: [Option<bool>; 3], bonus: Option<Bonus>) -> Edge {
    let [proficient, advantage, disadvantage] = flags.map(Option::unwrap_or_default);
    Edge { proficient, advantage, disadvantage, bonus: bonus.unwrap_or_default().get() }
}

impl Tool for CharacterCheck {
    type Domain = Dnd;
    type Output = Answer<Told<Checked>>;

    const NAME: &str = "character_check";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = GUARDED;
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let given = &self.payload;
        let stated = edge([given.proficient, given.advantage, given.disadvantage], given.bonus);
        let edge = if context.scope.seat()?.sees_all { stated } else { Edge::default() };
        if given.kind == Some(CheckKind::Save) && self.action != Action::Check {
            return Err(Refusal::invalid("payload", "Only `check` rolls a saving throw."));
        }
        match self.action {
            Action::Check => self.check(context, edge),
            Action::Reroll => self.reroll(context),
            Action::Contest => self.contest(context),
            Action::Group => {
                let group = needed(given.actor_ids.as_ref(), self.action, "payload.actor_ids")?;
                let tested = needed(given.ability, self.action, "payload.ability")?;
                let dc = needed(given.dc, self.action, "payload.dc")?.get();
                Table::set(context, group)?.play(context, |game| {
                    Ok(Told { result: Checked::Group(game.group_check(group, tested, dc, edge)?) })
                })
            }
        }
    }
}

impl CharacterCheck {
    fn check(
        &self,
        context: &mut Context<Dnd>,
        edge: Edge,
    ) -> Result<Answer<Told<Checked>>, Refusal> {
        let Payload { actor_id, kind, ability, dc, .. } = self.payload;
        let actor_id = needed(actor_id, self.action, "payload.actor_id")?;
        let (tested, dc) =
            (needed(ability, self.action, "payload.ability")?, dc.unwrap_or_default());
        Table::for_actor(context, actor_id, &[])?.play(context, |game| {
            let check = match (kind, tested) {
                (Some(CheckKind::Save), Tested::Ability(ability)) => {
                    game.living(actor_id)?;
                    game.save(actor_id, ability, dc.get(), edge)?
                }
                (Some(CheckKind::Save), _) => return Err(foul("A save is made with an ability.")),
                _ => game.check(actor_id, tested, dc.get(), edge)?,
            };
            Ok(Told { result: Checked::One { actor_id, check } })
        })
    }

    fn contest(&self, context: &mut Context<Dnd>) -> Result<Answer<Told<Checked>>, Refusal> {
        let (it, action) = (&self.payload, self.action);
        let source = (
            needed(it.source_actor_id, action, "payload.source_actor_id")?,
            needed(it.source_ability, action, "payload.source_ability")?,
            edge(
                [it.source_proficient, it.source_advantage, it.source_disadvantage],
                it.source_bonus,
            ),
        );
        let target = (
            needed(it.target_actor_id, action, "payload.target_actor_id")?,
            needed(it.target_ability, action, "payload.target_ability")?,
            edge(
                [it.target_proficient, it.target_advantage, it.target_disadvantage],
                it.target_bonus,
            ),
        );
        Table::set(context, &[source.0, target.0])?.play(context, |game| {
            Ok(Told { result: Checked::Contest(game.contest([source, target])?.into()) })
        })
    }

    fn reroll(&self, context: &mut Context<Dnd>) -> Result<Answer<Told<Checked>>, Refusal> {
        let Payload { actor_id, resolution_id, roll_index, expected_original_roll, .. } =
            &self.payload;
        let actor_id = needed(*actor_id, self.action, "payload.actor_id")?;
        let table = Table::for_actor(context, actor_id, &[])?;
        let id = needed(resolution_id.as_deref(), self.action, "payload.resolution_id")?;
        let first = Resolution::find(context, id)?.verdict.check.filter(|(by, _)| *by == actor_id);
        let die = roll_index.unwrap_or_default().get() as usize;
        table.play(context, |game| {
            let (_, first) = first.ok_or_else(|| foul("That is no check of this character's."))?;
            if expected_original_roll.is_some_and(|it| first.d20.rolls.get(die) != Some(&it.get()))
            {
                return Err(foul("That die did not show `expected_original_roll`."));
            }
            Ok(Told {
                result: Checked::One { actor_id, check: game.reroll(actor_id, first, die)? },
            })
        })
    }
}
