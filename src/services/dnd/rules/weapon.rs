//! From a weapon on a sheet to the attack that it makes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    attack::{Payload, Strike},
    expression::Expression,
    grid::CELL_FT,
    harm::Manner,
    inventory::{Item, Mechanics, Slot},
    modifier::Stat,
    odds::Circumstances,
    parts::{Amount, Id},
    sheet::Sheet,
    stop::{Played, foul, require},
    words::{Ability, AttackMode, DamageType, words},
};
use crate::json::Int;

const UNARMED: &str = "unarmed-strike";

words! {
    Grip: OneHanded TwoHanded;
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wielding {
    /// A weapon on the attacker's sheet, or `unarmed-strike`. Otherwise the one in its main hand,
    /// or else its first.
    pub weapon_id: Option<Id>,
    /// `ranged` throws a melee weapon that has a thrown range.
    pub attack_mode: Option<AttackMode>,
    /// `two_handed` uses a versatile weapon's larger dice.
    pub weapon_grip: Option<Grip>,
    /// The bonus-action attack with a second light weapon.
    pub light_extra_attack: Option<bool>,
    /// In melee: leave the target unconscious, where it would fall.
    pub knock_out: Option<bool>,
    /// Cover, advantage and the like. A player's is discarded.
    pub context: Option<Circumstances>,
}

impl Mechanics {
    pub fn is_melee(&self) -> bool {
        self.attack_type != Some(AttackMode::Ranged)
    }

    fn reach(&self) -> i64 {
        let stated = self.reach_ft.map(Int::get).filter(|feet| *feet > 0);
        stated.unwrap_or(if self.has("reach") { 2 * CELL_FT } else { CELL_FT })
    }

    fn range(&self, mode: AttackMode) -> Played<(i64, i64)> {
        let feet = |range: Option<Amount>| range.map_or(0, Int::get);
        let held = (feet(self.normal_range_ft), feet(self.long_range_ft));
        let thrown = (feet(self.thrown_normal_range_ft), feet(self.thrown_long_range_ft));
        match (mode, self.is_melee()) {
            (AttackMode::Melee, true) => Ok((self.reach(), 0)),
            (AttackMode::Melee, false) => Err(foul("That is no melee weapon.")),
            (AttackMode::Ranged, false) => Ok(held),
            (AttackMode::Ranged, true) if thrown.0 > 0 => Ok(thrown),
            (AttackMode::Ranged, true) if self.has("thrown") && held.0 > 0 => Ok(held),
            (AttackMode::Ranged, true) => Err(foul("That weapon has no thrown range.")),
        }
    }
}

impl Sheet {
    fn weapons(&self) -> impl Iterator<Item = &Item> {
        let all = self.inventory.equipped(Slot::MainHand).into_iter().chain(&*self.inventory.items);
        all.filter(|item| item.is("weapon") && item.quantity.get() > 0)
    }

    /// With the weapon that it would use.
    pub fn melee_reach(&self) -> i64 {
        let melee = self.weapons().map(|it| &it.mechanics).find(|it| it.is_melee());
        melee.map_or(CELL_FT, Mechanics::reach)
    }

    pub fn wield(&self, wielding: &Wielding, in_melee: bool) -> Played<Strike> {
        let fists = unarmed();
        let mut weapons = self.weapons().chain([&fists]);
        let weapon = match &wielding.weapon_id {
            Some(id) => weapons.find(|weapon| weapon.id == *id),
            None => weapons.find(|weapon| weapon.mechanics.is_melee() || !in_melee),
        };
        let item @ Item { id, mechanics: weapon, .. } = weapon.ok_or_else(|| {
            let known = Vec::from_iter(self.weapons().chain([&fists]).map(|it| &*it.id));
            foul(format!("The attacker has no such weapon. It has: {:.1000}.", known.join(", ")))
        })?;
        let has_both_hands = self.inventory.equipped(Slot::Shield).is_none();
        let takes_both = wielding.weapon_grip == Some(Grip::TwoHanded);
        require!(has_both_hands || !takes_both, "A shield leaves only one hand for a weapon.");
        let mode = wielding.attack_mode.or(weapon.attack_type).unwrap_or_default();
        let trained = i64::from(weapon.proficient != Some(false)) * self.proficiency();
        let bonus = self.modifier_for(weapon) + trained + item.magic_bonus();
        Ok(Strike {
            source_id: id.clone(),
            mode,
            bonus: weapon.attack_bonus_override.map_or(bonus, Int::get),
            range: weapon.range(mode)?,
            payload: self.hit_with(item, wielding, mode),
        })
    }

    fn hit_with(&self, item: &Item, wielding: &Wielding, mode: AttackMode) -> Payload {
        let (weapon, is_awake) = (&item.mechanics, !item.is_dormant());
        let modifier = self.modifier_for(weapon);
        let is_extra = wielding.light_extra_attack == Some(true);
        let bonus = item.magic_bonus() + if is_extra { modifier.min(0) } else { modifier };
        let bonus = weapon.damage_bonus_override.map_or(bonus, Int::get);
        let damage = damage(item, wielding, mode, bonus + self.bonus_to(Stat::Damage));
        let unruled = weapon.on_hit_effect.as_deref();
        let unruled = unruled.filter(|text| is_awake && !text.trim().is_empty());
        let is_blank = damage.is_empty() && weapon.effect.is_none();
        let unruled = unruled.or(is_blank.then_some("The weapon has no `damage_formula`."));
        let mut effect = weapon.effect.clone().filter(|_| is_awake);
        effect.iter_mut().for_each(|effect| effect.name_after(&item.id, &item.id));
        let knocks_out = wielding.knock_out == Some(true) && mode == AttackMode::Melee;
        let manner = Manner { critical: false, knocks_out };
        Payload { damage, manner, effect, unruled: unruled.map(String::from) }
    }

    fn modifier_for(&self, weapon: &Mechanics) -> i64 {
        let [strength, dexterity] =
            [Ability::Strength, Ability::Dexterity].map(|it| self.modifier(it));
        let usual = if weapon.is_melee() { strength } else { dexterity };
        let named = weapon.attack_ability.map(|it| it.ability(self.spellcasting.ability));
        let own = named.map_or(usual, |ability| ability.map_or(0, |it| self.modifier(it)));
        if weapon.has("finesse") { own.max(strength).max(dexterity) } else { own }
    }

    /// Takes its ammunition, or the use that must then recharge. An empty quiver stays on the
    /// sheet, so that it can be filled.
    pub fn use_weapon(&mut self, id: &str, mode: AttackMode) -> Played<()> {
        let Ok(weapon) = self.inventory.item_mut(id) else {
            return Ok(());
        };
        if let Some(uses) = weapon.uses.as_mut().filter(|_| weapon.recharge_on.is_some()) {
            uses.spend(1, &format!("the uses of `{id}`"))?;
        }
        let ammunition = weapon.mechanics.ammunition_item_id.clone();
        if let Some(id) = ammunition.filter(|_| mode == AttackMode::Ranged) {
            let left = &mut self.inventory.item_mut(&id)?.quantity;
            require!(left.get() > 0, "There is no ammunition left in `{id}`.");
            left.add(-1);
        }
        Ok(())
    }
}

fn damage(
    item @ Item { mechanics: weapon, .. }: &Item,
    wielding: &Wielding,
    mode: AttackMode,
    bonus: i64,
) -> Vec<(Expression, Option<DamageType>)> {
    let is_swung = wielding.weapon_grip == Some(Grip::TwoHanded) && mode == AttackMode::Melee;
    let dice = weapon.versatile_damage_formula.as_ref().filter(|_| is_swung);
    let dice =
        dice.or(weapon.damage_formula.as_ref()).map(|dice| (dice, bonus, weapon.damage_type));
    let extras = weapon.additional_damage.iter().flat_map(|all| all.iter());
    let extras = extras.filter(|_| !item.is_dormant()).filter_map(|it| {
        Some((it.damage_formula.as_ref()?, it.damage_bonus.get(), it.damage_type))
    });
    let all = dice.into_iter().chain(extras);
    all.map(|(dice, bonus, kind)| (Expression::clone(dice).plus_number(bonus), kind)).collect()
}

fn unarmed() -> Item {
    let mechanics = Mechanics {
        damage_formula: "1".to_owned().try_into().ok(),
        damage_type: Some(DamageType::Bludgeoning),
        ..Mechanics::default()
    };
    Item { id: Id::cut(UNARMED), mechanics, ..Item::default() }
}
