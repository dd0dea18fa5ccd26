//! Attack rolls, with weapons and with spells.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use uuid::Uuid;

use super::{
    choices::Occasion,
    dice::D20,
    effect::Effect,
    expression::Expression,
    game::Game,
    harm::{Damage, DamagePart, Manner},
    inventory::Item,
    odds::{Circumstances, Odds},
    parts::{Amount, Id},
    stop::{Played, foul, require},
    weapon::Wielding,
    words::{AttackMode, Condition, Cost, DamageType},
};

type Harm = Vec<(Expression, Option<DamageType>)>;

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
    #[serde(deserialize_with = "stored_harm")]
    pub damage: Harm,
    pub manner: Manner,
    pub effect: Option<Effect>,
    /// What the data leaves to a DM.
    pub unruled: Option<String>,
}

fn stored_harm<'de, D: Deserializer<'de>>(source: D) -> Result<Harm, D::Error> {
    let read =
        |(text, kind)| Ok((Expression::of_any_length(text).map_err(D::Error::custom)?, kind));
    Vec::deserialize(source)?.into_iter().map(read).collect()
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

#[derive(Serialize, JsonSchema)]
pub struct Attack {
    kind: &'static str,
    pub attacker_id: Uuid,
    pub target_id: Uuid,
    #[serde(flatten)]
    pub d20: D20,
    /// While the target may still defend itself, this can change.
    pub hit: bool,
    #[serde(skip)]
    pub awaits_defence: bool,
    #[serde(flatten)]
    pub odds: Option<Odds>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<Damage>,
}

impl Game {
    /// A mover who is struck down falls where the blow met them.
    pub fn attack(
        &mut self,
        pair: (Uuid, Uuid),
        wielding: &Wielding,
        circumstances: &Circumstances,
        choice: Option<&str>,
    ) -> Played<Attack> {
        let met_at = match choice.map(|id| self.encounter.choice(pair.0, id)).transpose()? {
            Some(Occasion::OpportunityAttack { target_position, .. }) => Some(*target_position),
            _ => None,
        };
        let (strike, odds) = self.prepare_attack(pair, wielding, circumstances, choice)?;
        let attack = self.strike(pair, strike.payload, odds)?;
        if let Some(cell) = met_at.filter(|_| self.is(pair.1, Condition::Incapacitated)) {
            self.encounter.get_mut(pair.1)?.position = cell;
            self.encounter.drop_opportunities_against(pair.1);
        }
        Ok(attack)
    }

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
            Some(Occasion::Opened { .. }) => self.release(by)?,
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
        self.sheet_mut(by)?.use_weapon(&strike.source_id, strike.mode)?;
        let odds = self.weigh((by, target), &strike, circumstances, feet)?;
        Ok((strike, odds))
    }

    fn pay_for_attack(&mut self, by: Uuid, wielding: &Wielding, weapon: &Id) -> Played<()> {
        self.check_may_act(by)?;
        let sheet = self.sheet(by)?;
        let is_light =
            |it: &&Item| it.mechanics.has("light") && (it.mechanics.is_melee() || !sheet.is_2014());
        let light = sheet.inventory.item(weapon).filter(is_light).map(|it| it.quantity.get());
        let attacks = sheet.combat.attacks_per_action.get();
        let attacker = self.encounter.get_mut(by)?;
        if wielding.light_extra_attack == Some(true) {
            let pair = attacker.turn_flags.light_weapon_used.as_ref().zip(light);
            let follows = pair.is_some_and(|(first, held)| first != weapon || held > 1);
            require!(follows, "That attack takes a second light weapon, after the first.");
            return self.pay(by, Cost::BonusAction);
        }
        if light.is_some() {
            attacker.turn_flags.light_weapon_used = Some(weapon.clone());
        }
        let budget = &mut attacker.turn_budget.attack_budget;
        let begins_the_action = *budget == 0;
        *budget = if begins_the_action { attacks } else { *budget } - 1;
        if begins_the_action { self.pay(by, Cost::Action) } else { Ok(()) }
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
        let awaits_defence = hit && self.encounter.awaits_defence_of(target_id);
        Ok(Attack {
            kind: "attack",
            attacker_id,
            target_id,
            d20,
            hit,
            awaits_defence,
            odds: Some(odds),
            damage,
        })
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
            let Payload { effect, unruled, .. } = payload;
            let effect = effect.filter(|effect| !self.has_lapsed(effect));
            effect.into_iter().try_for_each(|effect| self.add_effect(target, effect))?;
            unruled.into_iter().try_for_each(|effect| self.ask_for_ruling(target, effect))?;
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
