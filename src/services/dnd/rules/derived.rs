//! The values that follow from a sheet, with its effects and conditions.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::{
    ability_modifier,
    effect::{Modifier, Stat},
    inventory::{DexterityMode, Item, Slot},
    parts::{Amount, Bonus, ByWord, Id},
    proficiency_bonus,
    sheet::{HitPoints, Proficiency, Sheet, Speed},
    words::{Ability, Condition, Size, Skill},
};
use crate::json::Int;

#[derive(Serialize, JsonSchema)]
pub struct Derived {
    proficiency_bonus: i64,
    size: Size,
    #[schemars(with = "ByWord<Ability, i64>")]
    ability_scores: BTreeMap<Ability, i64>,
    #[schemars(with = "ByWord<Ability, i64>")]
    ability_modifiers: BTreeMap<Ability, i64>,
    #[schemars(with = "ByWord<Ability, i64>")]
    saving_throws: BTreeMap<Ability, i64>,
    #[schemars(with = "ByWord<Skill, i64>")]
    skills: BTreeMap<Skill, i64>,
    passive_perception: i64,
    armor_class: i64,
    initiative: i64,
    attacks_per_action: i64,
    hit_points: HitPoints,
    speed: Speed,
    conditions: BTreeSet<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spellcasting: Option<Casting>,
    /// The ids of active effects with a change that these values leave to a DM.
    unresolved_rules: Vec<Id>,
}

#[derive(Serialize, JsonSchema)]
struct Casting {
    ability: Ability,
    attack_bonus: i64,
    save_dc: i64,
}

fn for_each<K: VariantArray + Ord + Copy>(value: impl Fn(K) -> i64) -> BTreeMap<K, i64> {
    K::VARIANTS.iter().map(|&key| (key, value(key))).collect()
}

impl From<&Sheet> for Derived {
    fn from(sheet: &Sheet) -> Self {
        let Speed { walk, fly, swim, climb, burrow, .. } = sheet.combat.speed;
        let [walk, fly, swim, climb, burrow] =
            [walk.get(), fly.get(), swim.get(), climb.get(), burrow.get()]
                .map(|it| sheet.speed(it));
        let unresolved = sheet
            .active_effects()
            .filter(|effect| effect.changes.iter().any(|change| change.modifier().is_none()));
        Self {
            proficiency_bonus: sheet.proficiency(),
            size: sheet.traits.size,
            ability_scores: for_each(|ability| sheet.score(ability)),
            ability_modifiers: for_each(|ability| sheet.modifier(ability)),
            saving_throws: for_each(|ability| sheet.save_terms(ability).total()),
            skills: for_each(|skill| sheet.skill_terms(skill).total()),
            passive_perception: sheet.passive_perception(),
            armor_class: sheet.armor_class(),
            initiative: sheet.initiative(),
            attacks_per_action: sheet.combat.attacks_per_action.get(),
            hit_points: HitPoints { max: Int::clamped(sheet.most_hp()), ..sheet.combat.hp.clone() },
            speed: Speed {
                walk: Int::clamped(walk),
                fly: Int::clamped(fly),
                swim: Int::clamped(swim),
                climb: Int::clamped(climb),
                burrow: Int::clamped(burrow),
                ..Speed::default()
            },
            conditions: sheet.all_conditions(),
            spellcasting: sheet.spellcasting.ability.map(|ability| Casting {
                ability,
                attack_bonus: sheet.spell_attack_bonus(),
                save_dc: sheet.spell_save_dc(),
            }),
            unresolved_rules: unresolved.map(|effect| effect.id.clone()).collect(),
        }
    }
}

/// What is added to a d20.
#[derive(Clone, Copy, Default, Serialize, serde::Deserialize, JsonSchema)]
pub struct Terms {
    pub ability_modifier: i64,
    pub proficiency_bonus: i64,
    pub bonus: i64,
}

impl Terms {
    pub fn total(self) -> i64 {
        self.ability_modifier + self.proficiency_bonus + self.bonus
    }
}

impl Sheet {
    pub fn proficiency(&self) -> i64 {
        proficiency_bonus(self.progression.level.get())
    }

    fn score(&self, ability: Ability) -> i64 {
        self.abilities.get(&ability).map_or(10, |entry| entry.score.get())
    }

    pub fn modifier(&self, ability: Ability) -> i64 {
        ability_modifier(self.score(ability))
    }

    /// What effects add to a kind of d20 test, less what exhaustion takes in 2024.
    pub fn d20_bonus(&self, stat: Stat) -> i64 {
        self.bonus_to(stat) - if self.is_2014() { 0 } else { 2 * self.combat.exhaustion.get() }
    }

    /// Whether the exhaustion of 2014 has reached this step of its table.
    pub fn is_exhausted_to(&self, level: i64) -> bool {
        self.is_2014() && self.combat.exhaustion.get() >= level
    }

    pub fn ability_terms(&self, ability: Ability) -> Terms {
        let (ability_modifier, bonus) = (self.modifier(ability), self.d20_bonus(Stat::Check));
        Terms { ability_modifier, proficiency_bonus: 0, bonus }
    }

    pub fn save_terms(&self, ability: Ability) -> Terms {
        let entry = self.abilities.get(&ability).cloned().unwrap_or_default();
        Terms {
            ability_modifier: self.modifier(ability),
            proficiency_bonus: i64::from(entry.save_proficient) * self.proficiency(),
            bonus: entry.bonus.get() + self.d20_bonus(Stat::Save),
        }
    }

    pub fn skill_terms(&self, skill: Skill) -> Terms {
        let entry = self.skills.get(&skill).cloned().unwrap_or_default();
        let proficiency_bonus = match entry.proficiency {
            Proficiency::None => 0,
            Proficiency::Half => self.proficiency() / 2,
            Proficiency::Proficient => self.proficiency(),
            Proficiency::Expertise => self.proficiency() * 2,
        };
        let plain = self.ability_terms(skill.ability());
        Terms { proficiency_bonus, bonus: plain.bonus + entry.bonus.get(), ..plain }
    }

    pub fn passive_perception(&self) -> i64 {
        let bonus = self.traits.senses.passive_perception_bonus.get();
        10 + self.skill_terms(Skill::Perception).total() + bonus
    }

    pub fn initiative(&self) -> i64 {
        let initiative = &self.combat.initiative;
        let ability = initiative.ability.unwrap_or(Ability::Dexterity);
        self.ability_terms(ability).total() + initiative.bonus.get()
    }

    pub fn spell_modifier(&self) -> i64 {
        self.spellcasting.ability.map_or(0, |ability| self.modifier(ability))
    }

    pub fn spell_attack_bonus(&self) -> i64 {
        let fixed = self.spellcasting.attack_bonus_override;
        fixed.map_or(self.proficiency() + self.spell_modifier(), Int::get)
    }

    pub fn spell_save_dc(&self) -> i64 {
        let fixed = self.spellcasting.save_dc_override;
        fixed.map_or(8 + self.proficiency() + self.spell_modifier(), Int::get)
    }

    pub fn most_hp(&self) -> i64 {
        (self.combat.hp.max.get() / if self.is_exhausted_to(4) { 2 } else { 1 }).max(1)
    }

    /// What a speed on the sheet comes to now.
    pub fn speed(&self, listed: i64) -> i64 {
        use Condition::*;
        let is_held = self.is_any(&[Grappled, Restrained, Paralyzed, Petrified, Unconscious, Dead]);
        if listed == 0 || is_held || self.is_2014() && self.is(Stunned) || self.is_exhausted_to(5) {
            return 0;
        }
        let slowed = if self.is_2014() { 0 } else { 5 * self.combat.exhaustion.get() };
        let feet = (listed + self.bonus_to(Stat::Speed) - slowed) as f64;
        let feet = self.modifiers().fold(feet, |feet, modifier| match modifier {
            Modifier::SpeedTimes(factor) => feet * factor,
            _ => feet,
        });
        Amount::<0>::clamped(feet as i64 / if self.is_exhausted_to(2) { 2 } else { 1 }).get()
    }

    /// Whether it has the condition: by name, by an effect, or as part of a worse one.
    pub fn is(&self, condition: Condition) -> bool {
        use Condition::*;
        let is_named = self.conditions.contains(&condition)
            || self.active_effects().any(|effect| effect.causes(condition));
        let follows = match condition {
            Dead => self.combat.exhaustion.get() == 6,
            Unconscious => self.combat.hp.value.get() == 0 && !self.is(Dead),
            Incapacitated => self.is_any(&[Paralyzed, Petrified, Stunned, Unconscious, Dead]),
            Prone => self.is(Unconscious),
            _ => false,
        };
        follows || is_named && !self.traits.condition_immunities.contains(&condition)
    }

    pub fn is_any(&self, conditions: &[Condition]) -> bool {
        conditions.iter().any(|condition| self.is(*condition))
    }

    pub fn all_conditions(&self) -> BTreeSet<Condition> {
        Condition::VARIANTS.iter().copied().filter(|condition| self.is(*condition)).collect()
    }

    pub fn armor_class(&self) -> i64 {
        let fixed = self.modifiers().filter_map(|modifier| match modifier {
            Modifier::ArmorClassIs(class) => Some(class),
            _ => None,
        });
        let fixed = fixed.max().or(self.combat.ac.r#override.map(Int::get));
        fixed.unwrap_or_else(|| self.worn_armor_class()) + self.bonus_to(Stat::ArmorClass)
    }

    fn worn_armor_class(&self) -> i64 {
        let (inventory, dexterity) = (&self.inventory, self.modifier(Ability::Dexterity));
        let or_zero = |bonus: Option<Bonus>| bonus.map_or(0, Bonus::get);
        let base = match inventory.equipped(Slot::Armor) {
            Some(Item { mechanics: armor, .. }) => {
                let agility = match armor.dexterity_mode.unwrap_or_default() {
                    DexterityMode::None => 0,
                    DexterityMode::Full => dexterity,
                    DexterityMode::Max => dexterity.min(or_zero(armor.dexterity_max)),
                };
                armor.base_ac.map_or(10, |base| base.get()) + agility + or_zero(armor.magic_bonus)
            }
            // Any other base is natural armor, which a stat block gives whole.
            None if self.combat.ac.base.get() == 10 => 10 + dexterity,
            None => self.combat.ac.base.get(),
        };
        let worn: BTreeSet<&str> =
            inventory.equipment_slots.values().flatten().map(|id| &**id).collect();
        let bonus = |item: &Item| match or_zero(item.mechanics.ac_bonus) {
            bonus if item.is("shield") => bonus + or_zero(item.mechanics.magic_bonus),
            bonus if item.is("magic_item") => bonus,
            _ => 0,
        };
        base + worn.into_iter().filter_map(|id| inventory.item(id)).map(bonus).sum::<i64>()
    }
}
