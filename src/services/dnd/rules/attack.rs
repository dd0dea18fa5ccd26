//! Attack rolls, with weapons and with spells.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    choices::Occasion,
    dice::{D20, Mode},
    effect::{Effect, Modifier, Stat},
    expression::Expression,
    game::{Game, Played, foul, require},
    grid::CELL_FT,
    harm::{Damage, DamagePart, Manner},
    parts::{Amount, Id},
    sheet::Sheet,
    weapon::Wielding,
    words::{AttackMode, Condition, Cost, DamageType, words},
};

words! {
    /// Half cover adds 2 to armor class, and three quarters 5.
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

/// An attack, as its weapon or spell describes it.
pub struct Strike {
    pub source_id: Id,
    pub mode: AttackMode,
    pub bonus: i64,
    /// The reach or normal range, and the long range. 0 is no limit.
    pub range: (i64, i64),
    pub payload: Payload,
}

/// What a hit does.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Payload {
    pub damage: Vec<(Expression, Option<DamageType>)>,
    pub manner: Manner,
    pub effect: Option<Effect>,
    /// What the data leaves to a DM.
    pub unruled: Option<String>,
}

/// A hit that has yet to land.
#[derive(Clone, Serialize, Deserialize)]
pub struct Blow {
    pub attacker_id: Uuid,
    /// The attack's total, less cover.
    pub against_armor: i64,
    pub is_natural_20: bool,
    pub payload: Payload,
}

/// How an attack stands before it is rolled.
#[derive(Serialize, JsonSchema)]
pub struct Odds {
    pub weapon_id: Id,
    attack_mode: AttackMode,
    attack_bonus: i64,
    /// With cover.
    armor_class: i64,
    cover: Cover,
    roll_mode: Mode,
    /// Whether any hit is a critical one.
    automatic_critical: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Attack {
    kind: &'static str,
    attacker_id: Uuid,
    target_id: Uuid,
    #[serde(flatten)]
    pub d20: D20,
    /// While the target may still defend itself, this can change.
    pub hit: bool,
    #[serde(flatten)]
    pub odds: Option<Odds>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<Damage>,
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

impl Game {
    /// Pays for a weapon attack and weighs it. With a choice, it is a reaction.
    pub fn prepare_attack(
        &mut self,
        (by, target): (Uuid, Uuid),
        wielding: &Wielding,
        circumstances: &Circumstances,
        choice: Option<&str>,
    ) -> Played<(Strike, Odds)> {
        self.encounter.get(target)?;
        let occasion = choice.map(|id| self.encounter.take_choice(by, id)).transpose()?;
        let is_opportunity = matches!(occasion, Some(Occasion::OpportunityAttack { .. }));
        let mut strike = self.sheet(by)?.wield(wielding, is_opportunity)?;
        strike.payload.effect.iter_mut().for_each(|effect| effect.source_actor_id = Some(by));
        let mut feet = self.encounter.feet_between(by, target);
        match occasion {
            None => self.pay_for_attack(by, wielding, &strike.source_id)?,
            Some(Occasion::Opened { .. }) => self.pay(by, Cost::Reaction)?,
            Some(Occasion::OpportunityAttack { target_id, target_position }) => {
                require!(target_id == target, "That opportunity is against another target.");
                require!(strike.mode == AttackMode::Melee, "An opportunity attack is in melee.");
                let attacker = self.encounter.get(by)?;
                strike.range.0 = strike.range.0.max(attacker.reach_ft);
                feet = attacker.position.zip(target_position).map(|(from, to)| from.feet_to(to));
                self.pay(by, Cost::Reaction)?;
            }
            Some(_) => return Err(foul("That choice offers no attack.")),
        }
        self.sheet_mut(by)?.use_ammunition(&strike.source_id, strike.mode)?;
        let odds = self.weigh((by, target), &strike, circumstances, feet)?;
        Ok((strike, odds))
    }

    fn pay_for_attack(&mut self, by: Uuid, wielding: &Wielding, weapon: &Id) -> Played<()> {
        self.check_may_act(by)?;
        let sheet = self.sheet(by)?;
        let is_light = sheet.inventory.item(weapon).is_some_and(|it| it.mechanics.has("light"));
        let (attacks, attacker) =
            (sheet.combat.attacks_per_action.get(), self.encounter.get_mut(by)?);
        if wielding.light_extra_attack == Some(true) {
            let follows =
                attacker.turn_flags.light_weapon_used.as_ref().is_some_and(|it| it != weapon);
            require!(
                is_light && follows,
                "That attack takes a second light weapon, after the first."
            );
            return self.pay(by, Cost::BonusAction);
        }
        if is_light {
            attacker.turn_flags.light_weapon_used = Some(weapon.clone());
        }
        let budget = &mut attacker.turn_budget.attack_budget;
        let begins_the_action = *budget == 0;
        *budget = if begins_the_action { attacks } else { *budget } - 1;
        if begins_the_action { self.pay(by, Cost::Action) } else { Ok(()) }
    }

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
        let facts =
            said.spatial_facts.filter(|_| self.encounter.battle_map.is_none()).unwrap_or_default();
        let cover = said.cover.map(|(Covered::Word(degree) | Covered::Object { degree })| degree);
        let cover = cover.or(facts.cover_degree).unwrap_or_default();
        require!(cover != Cover::Total, "The target has total cover.");
        require!(facts.in_range != Some(false), "The target is out of range.");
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

    /// An ally who helps this attacker, or helps against this target.
    fn helper(&self, (by, target): (Uuid, Uuid)) -> Option<Uuid> {
        let (attacker, defender) = self.encounter.find(by).zip(self.encounter.find(target))?;
        let mut others = self.encounter.combatants.iter().filter(|it| it.actor_id != by);
        let helper = others.find(|it| match it.turn_flags.helping {
            Some(id) if id == target => it.is_enemy_of(defender) && !it.is_enemy_of(attacker),
            helping => helping == Some(by) && !it.is_enemy_of(attacker),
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

    /// The d20 is drawn first, and then the damage.
    pub fn strike(
        &mut self,
        pair: (Uuid, Uuid),
        mut payload: Payload,
        odds: Odds,
    ) -> Played<Attack> {
        let (attacker_id, target_id) = pair;
        let mut d20 = self.dice.d20(Some(attacker_id), odds.roll_mode, odds.attack_bonus);
        let (is_natural_20, against_armor) = (d20.critical, d20.total - odds.cover.bonus());
        let hit = is_natural_20 || !d20.fumble && d20.total >= odds.armor_class;
        d20.critical |= hit && odds.automatic_critical;
        payload.manner.critical = d20.critical;
        if let Some(helper) = self.helper(pair) {
            self.encounter.get_mut(helper)?.turn_flags.helping = None;
        }
        self.encounter.reveal(attacker_id);
        let verb = if hit { "hits" } else { "misses" };
        let line = format!("{verb} {} with `{}`", self.actor(target_id)?.name, odds.weapon_id);
        self.encounter.record(attacker_id, "attack", line);
        let blow = Blow { attacker_id, against_armor, is_natural_20, payload };
        let damage = match hit {
            true => self.land_or_await_defence(target_id, blow)?,
            false => None,
        };
        Ok(Attack { kind: "attack", attacker_id, target_id, d20, hit, odds: Some(odds), damage })
    }

    pub fn land(&mut self, (by, target): (Uuid, Uuid), payload: Payload) -> Played<Option<Damage>> {
        let rolled = self.roll_damage(Some(by), &payload);
        self.deliver(target, &rolled, payload)
    }

    pub fn roll_damage(&mut self, by: Option<Uuid>, payload: &Payload) -> Rolled {
        let mut rolled = Rolled::default();
        for (dice, damage_type) in &payload.damage {
            let doubled = payload.manner.critical.then(|| dice.with_dice_doubled());
            let roll = self.dice.roll(by, doubled.as_ref().unwrap_or(dice));
            let amount = Amount::clamped(roll.total);
            rolled.parts.push(DamagePart { amount, damage_type: *damage_type });
            rolled.expressions.push(roll.expression);
            rolled.rolls.extend(roll.rolls);
        }
        rolled
    }

    /// The damage, and then whatever else comes with it.
    pub fn deliver(
        &mut self,
        target: Uuid,
        rolled: &Rolled,
        payload: Payload,
    ) -> Played<Option<Damage>> {
        let dealt =
            (!rolled.parts.is_empty()).then(|| self.damage(target, &rolled.parts, payload.manner));
        let mut damage = dealt.transpose()?;
        if let Some(damage) = &mut damage {
            (damage.expression, damage.rolls) =
                (rolled.expressions.join("+"), rolled.rolls.clone());
        }
        if self.living(target).is_ok() {
            payload.effect.into_iter().try_for_each(|effect| self.add_effect(target, effect))?;
            payload
                .unruled
                .into_iter()
                .try_for_each(|effect| self.ask_for_ruling(target, effect))?;
        }
        Ok(damage)
    }
}

/// Damage that has been rolled, and not yet dealt.
#[derive(Clone, Default)]
pub struct Rolled {
    pub parts: Vec<DamagePart>,
    expressions: Vec<String>,
    rolls: Vec<i64>,
}

impl Rolled {
    pub fn halved(&self) -> Self {
        let mut half = self.clone();
        half.parts.iter_mut().for_each(|part| part.amount = Amount::clamped(part.amount.get() / 2));
        half
    }
}

/// A `range` of 0 is no limit.
pub fn check_range(feet: Option<i64>, range: i64) -> Played<()> {
    let feet = feet.unwrap_or_default();
    require!(
        range == 0 || feet <= range,
        "Out of range: that is {feet} ft away, and this reaches {range}."
    );
    Ok(())
}

/// Whether its own state gives it disadvantage on attacks.
fn is_unsteady(attacker: &Sheet, target: Uuid) -> bool {
    use Condition::*;
    let is_held_by_another =
        attacker.is(Grappled) && attacker.sources_of(Grappled).all(|it| it != target);
    attacker.is_any(&[Frightened, Poisoned, Prone, Restrained])
        || attacker.is_under(Modifier::AttackDisadvantage)
        || attacker.is_exhausted_to(3)
        || is_held_by_another && !attacker.is_2014()
}
