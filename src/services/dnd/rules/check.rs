//! A d20 against a difficulty class: checks, saves, contests and group checks.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use uuid::Uuid;

use super::{
    derived::Terms,
    dice::{D20, Dice, Mode},
    game::Game,
    inventory::Slot,
    parts::are_distinct,
    sheet::Sheet,
    stop::{Played, require},
    words::{Ability, Condition, Skill, find, words},
};

words! {
    /// `check` is another name for `ability`.
    CheckKind: Ability Save Check;
}

/// An ability, or a skill.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "String")]
pub enum Tested {
    Ability(Ability),
    Skill(Skill),
}

impl TryFrom<String> for Tested {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let skill = |why| find(&text).map(Self::Skill).map_err(|_| format!("{why}, or a skill"));
        find(&text).map(Self::Ability).or_else(skill)
    }
}

impl JsonSchema for Tested {
    fn schema_name() -> Cow<'static, str> {
        "Tested".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let abilities = Ability::VARIANTS.iter().map(<&str>::from);
        let all = Vec::from_iter(abilities.chain(Skill::VARIANTS.iter().map(<&str>::from)));
        json_schema!({ "type": "string", "enum": all })
    }
}

/// What the moment adds to a roll, beside the sheet.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub advantage: bool,
    pub disadvantage: bool,
    pub proficient: bool,
    pub bonus: i64,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub kind: CheckKind,
    pub roll_mode: Mode,
    pub dc: i64,
    #[serde(flatten)]
    pub terms: Terms,
    /// A condition makes it fail, whatever is rolled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub automatic_failure: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    #[serde(flatten)]
    pub attempt: Attempt,
    #[serde(flatten)]
    pub d20: D20,
    advantage_applied: bool,
    disadvantage_applied: bool,
    /// Neither a natural 20 nor a natural 1 decides it.
    pub success: bool,
}

/// A check with no DC has only a total, so that nobody reads a success into it.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Trial {
    Judged(Check),
    Open(D20),
}

impl From<Check> for Trial {
    fn from(check: Check) -> Self {
        if check.attempt.dc == 0 { Self::Open(check.d20) } else { Self::Judged(check) }
    }
}

impl Attempt {
    pub fn roll(self, by: Option<Uuid>, dice: &mut Dice) -> Check {
        let d20 = dice.d20(by, self.roll_mode, self.terms.total());
        self.judge(d20)
    }

    fn judge(self, d20: D20) -> Check {
        Check {
            advantage_applied: self.roll_mode == Mode::Advantage,
            disadvantage_applied: self.roll_mode == Mode::Disadvantage,
            success: d20.total >= self.dc && !self.automatic_failure,
            attempt: self,
            d20,
        }
    }
}

impl Edge {
    fn attempt(self, sheet: &Sheet, kind: CheckKind, mut terms: Terms, dc: i64) -> Attempt {
        terms.bonus += self.bonus;
        if self.proficient {
            terms.proficiency_bonus = terms.proficiency_bonus.max(sheet.proficiency());
        }
        let roll_mode = Mode::new(self.advantage, self.disadvantage);
        Attempt { kind, roll_mode, dc, terms, automatic_failure: false }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Entrant {
    pub actor_id: Uuid,
    pub check: Check,
    success: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct GroupCheck {
    pub participants: Vec<Entrant>,
    success_count: usize,
    failure_count: usize,
    required_successes: usize,
    pub success: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Contest {
    pub source_actor_id: Uuid,
    pub target_actor_id: Uuid,
    source_check: Check,
    target_check: Check,
    /// Null on a tie, which leaves things as they were.
    winner_actor_id: Option<Uuid>,
    tie: bool,
}

impl Game {
    /// Whether its state gives disadvantage on every ability check.
    pub fn is_hampered(&self, id: Uuid) -> bool {
        let is_ill = |it: &Sheet| it.is(Condition::Poisoned) || it.is_exhausted_to(1);
        self.sheet(id).is_ok_and(is_ill) || self.is_afraid(id)
    }

    /// Fear tells only while its source is in sight. One that is not in the fight is taken to be.
    pub fn is_afraid(&self, id: Uuid) -> bool {
        let sheet = self.sheet(id).ok().filter(|it| it.is(Condition::Frightened));
        sheet.is_some_and(|sheet| {
            let mut sources = sheet.sources_of(Condition::Frightened).peekable();
            sources.peek().is_none() || sources.any(|source| self.sees(id, source))
        })
    }

    pub fn check(&mut self, by: Uuid, tested: Tested, dc: i64, mut edge: Edge) -> Played<Check> {
        edge.advantage |= self.encounter.take_help(by);
        let sheet = self.able(by)?;
        let terms = match tested {
            Tested::Ability(ability) => sheet.ability_terms(ability),
            Tested::Skill(skill) => sheet.skill_terms(skill),
        };
        let armor = sheet.inventory.equipped(Slot::Armor);
        let clanks = armor.is_some_and(|it| it.mechanics.stealth_disadvantage == Some(true));
        edge.disadvantage |=
            self.is_hampered(by) || clanks && tested == Tested::Skill(Skill::Stealth);
        Ok(edge.attempt(sheet, CheckKind::Ability, terms, dc).roll(Some(by), &mut self.dice))
    }

    pub fn save(&mut self, by: Uuid, ability: Ability, dc: i64, mut edge: Edge) -> Played<Check> {
        use Condition::*;
        let (sheet, is_agile) = (self.sheet(by)?, ability == Ability::Dexterity);
        edge.advantage |= is_agile && self.is_dodging(by);
        edge.disadvantage |= is_agile && sheet.is(Restrained) || sheet.is_exhausted_to(3);
        let automatic_failure = (is_agile || ability == Ability::Strength)
            && sheet.is_any(&[Paralyzed, Petrified, Stunned, Unconscious]);
        let attempt = edge.attempt(sheet, CheckKind::Save, sheet.save_terms(ability), dc);
        Ok(Attempt { automatic_failure, ..attempt }.roll(Some(by), &mut self.dice))
    }

    /// The group succeeds if at least half of it does.
    pub fn group_check(
        &mut self,
        group: &[Uuid],
        tested: Tested,
        dc: i64,
        edge: Edge,
    ) -> Played<GroupCheck> {
        require!(group.len() > 1 && are_distinct(group), "A group is two or more characters.");
        let roll = |&actor_id| {
            let check = self.check(actor_id, tested, dc, edge)?;
            Ok(Entrant { actor_id, success: check.success, check })
        };
        let participants = group.iter().map(roll).collect::<Played<Vec<_>>>()?;
        let success_count = participants.iter().filter(|it| it.check.success).count();
        let required_successes = group.len().div_ceil(2);
        let success = success_count >= required_successes;
        let failure_count = group.len() - success_count;
        Ok(GroupCheck { participants, success_count, failure_count, required_successes, success })
    }

    pub fn contest(&mut self, sides: [(Uuid, Tested, Edge); 2]) -> Played<Contest> {
        let ids @ [source_actor_id, target_actor_id] = sides.map(|(id, ..)| id);
        require!(are_distinct(&ids), "A contest takes two characters.");
        let [source, target] = sides.map(|(id, tested, edge)| self.check(id, tested, 0, edge));
        let (mut source_check, mut target_check) = (source?, target?);
        let lead = source_check.d20.total - target_check.d20.total;
        (source_check.success, target_check.success) = (lead > 0, lead < 0);
        let (tie, winner) = (lead == 0, if lead > 0 { source_actor_id } else { target_actor_id });
        let winner_actor_id = (!tie).then_some(winner);
        Ok(Contest {
            source_actor_id,
            target_actor_id,
            source_check,
            target_check,
            winner_actor_id,
            tie,
        })
    }

    /// Spends inspiration to roll one die of a check again. The new roll stands.
    pub fn reroll(&mut self, by: Uuid, check: Check, die: usize) -> Played<Check> {
        let inspiration = &mut self.sheet_mut(by)?.combat.inspiration;
        require!(std::mem::take(inspiration), "That character has no inspiration to spend.");
        require!(die < check.d20.rolls.len(), "That check has no die at `roll_index` {die}.");
        let Check { attempt, d20, .. } = check;
        let d20 = self.dice.d20_again(by, d20, die, attempt.roll_mode);
        Ok(attempt.judge(d20))
    }
}
