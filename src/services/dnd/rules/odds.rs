//! How an attack stands before it is rolled: range, cover, advantage and disadvantage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    attack::Strike,
    dice::Mode,
    game::Game,
    grid::CELL_FT,
    modifier::{Modifier, Stat},
    parts::Id,
    sheet::Sheet,
    stop::{Played, require},
    words::{AttackMode, Condition, words},
};

words! {
    /// Half cover adds 2 to armor class and Dexterity saves, and three quarters 5.
    Cover: None Half ThreeQuarters Total;
}

/// What a DM says of one attack.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Circumstances {
    /// Beside what conditions give.
    advantage: Option<bool>,
    /// Beside what conditions give.
    disadvantage: Option<bool>,
    /// The target's.
    cover: Option<Covered>,
    /// Without a grid. Unless a DM says otherwise, a target is in reach.
    spatial_facts: Option<TargetFacts>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected none, half, three_quarters or total")]
enum Covered {
    Word(Cover),
    Object {
        /// How much of it there is.
        degree: Cover,
    },
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
struct TargetFacts {
    /// False refuses the attack.
    in_range: Option<bool>,
    /// True gives disadvantage.
    long_range: Option<bool>,
    /// It matters for the prone, the paralyzed and the unconscious.
    target_within_5_ft: Option<bool>,
    /// The target's.
    cover_degree: Option<Cover>,
}

/// How an attack stands before it is rolled.
#[derive(Serialize, JsonSchema)]
pub struct Odds {
    pub weapon_id: Id,
    attack_mode: AttackMode,
    pub(super) attack_bonus: i64,
    /// With cover.
    pub(super) armor_class: i64,
    pub(super) cover: Cover,
    pub(super) roll_mode: Mode,
    /// Whether any hit is a critical one.
    pub(super) automatic_critical: bool,
}

impl Cover {
    pub fn bonus(self) -> i64 {
        match self {
            Self::Half => 2,
            Self::ThreeQuarters => 5,
            Self::None | Self::Total => 0,
        }
    }
}

impl Circumstances {
    /// The target's, unless it cannot be reached at all.
    pub fn cover(&self, game: &Game) -> Played<Cover> {
        let facts = self.facts(game);
        let cover = self.cover.map(|(Covered::Word(degree) | Covered::Object { degree })| degree);
        let cover = cover.or(facts.cover_degree).unwrap_or_default();
        require!(cover != Cover::Total, "The target has total cover.");
        require!(facts.in_range != Some(false), "The target is out of range.");
        Ok(cover)
    }

    fn facts(&self, game: &Game) -> TargetFacts {
        self.spatial_facts.filter(|_| game.encounter.battle_map.is_none()).unwrap_or_default()
    }
}

impl Game {
    /// `feet` is `None` where nobody has said how far the target is.
    pub fn weigh(
        &self,
        (by, target): (Uuid, Uuid),
        strike: &Strike,
        said: &Circumstances,
        feet: Option<i64>,
    ) -> Played<Odds> {
        use Condition::*;
        let (attacker, defender) = (self.sheet(by)?, self.living(target)?);
        require!(by != target, "Nobody attacks themselves.");
        self.check_not_charmed(by, target)?;
        let (facts, cover) = (said.facts(self), said.cover(self)?);
        let (normal, farthest) = (strike.range.0, strike.range.0.max(strike.range.1));
        check_range(feet, farthest)?;

        let is_ranged = strike.mode == AttackMode::Ranged;
        let is_close =
            facts.target_within_5_ft.or(feet.map(|it| it <= CELL_FT)).unwrap_or(!is_ranged);
        let is_far = facts.long_range.unwrap_or(normal > 0 && feet.is_some_and(|it| it > normal));
        let advantage = said.advantage == Some(true)
            || attacker.is_under(Modifier::AttackAdvantage)
            || !self.sees(target, by)
            || defender.is_any(&[Paralyzed, Petrified, Restrained, Stunned, Unconscious])
            || defender.is(Prone) && is_close
            || self.helper((by, target)).is_some();
        let disadvantage = said.disadvantage == Some(true)
            || is_far
            || is_unsteady(attacker, target)
            || self.is_afraid(by)
            || !self.sees(by, target)
            || defender.is(Prone) && !is_close
            || self.is_dodging(target) && self.sees(target, by)
            || is_ranged && self.is_crowded(by);
        Ok(Odds {
            weapon_id: strike.source_id.clone(),
            attack_mode: strike.mode,
            attack_bonus: strike.bonus + attacker.d20_bonus(Stat::Attack),
            armor_class: defender.armor_class() + cover.bonus(),
            cover,
            roll_mode: Mode::new(advantage, disadvantage),
            automatic_critical: is_close && defender.is_any(&[Paralyzed, Unconscious]),
        })
    }

    pub fn check_not_charmed(&self, by: Uuid, target: Uuid) -> Played<()> {
        let is_charmer = self.sheet(by)?.sources_of(Condition::Charmed).any(|it| it == target);
        require!(!is_charmer, "The charmed cannot harm the one who charmed them.");
        Ok(())
    }

    /// An ally who helps against this target, or helps this attacker from beside it.
    pub(super) fn helper(&self, (by, target): (Uuid, Uuid)) -> Option<Uuid> {
        let (attacker, defender) = self.encounter.find(by).zip(self.encounter.find(target))?;
        let mut others = self
            .encounter
            .combatants
            .iter()
            .filter(|it| it.actor_id != by && it.actor_id != target);
        let helper = others.find(|it| match it.turn_flags.helping {
            Some(id) if id == target => it.is_enemy_of(defender) && !it.is_enemy_of(attacker),
            Some(id) if id == by => {
                !it.is_enemy_of(attacker) && self.encounter.may_touch(it.actor_id, target)
            }
            _ => false,
        });
        helper.map(|helper| helper.actor_id)
    }

    /// Whether an enemy beside it spoils its aim.
    fn is_crowded(&self, id: Uuid) -> bool {
        let Some(shooter) = self.encounter.find(id) else {
            return false;
        };
        let enemies = self.encounter.combatants.iter().filter(|it| it.is_enemy_of(shooter));
        enemies.map(|enemy| enemy.actor_id).any(|enemy| {
            self.encounter.feet_between(id, enemy).is_some_and(|feet| feet <= CELL_FT)
                && self.able(enemy).is_ok()
                && self.sees(enemy, id)
        })
    }
}

/// A `range` of 0 is no limit.
pub fn check_range(feet: Option<i64>, range: i64) -> Played<()> {
    let feet = feet.unwrap_or_default();
    let reaches = range == 0 || feet <= range;
    require!(reaches, "Out of range: that is {feet} ft away, and this reaches {range}.");
    Ok(())
}

/// Whether its own state gives it disadvantage on attacks.
fn is_unsteady(attacker: &Sheet, target: Uuid) -> bool {
    use Condition::*;
    let is_held_by_another =
        attacker.is(Grappled) && attacker.sources_of(Grappled).all(|it| it != target);
    attacker.is_any(&[Poisoned, Prone, Restrained])
        || attacker.is_under(Modifier::AttackDisadvantage)
        || attacker.is_exhausted_to(3)
        || is_held_by_another && !attacker.is_2014()
}
