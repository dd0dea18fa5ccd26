//! The values that follow from a sheet, with its effects and conditions.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::{
    ability_modifier,
    inventory::{DexterityMode, Item, Slot},
    modifier::{Modifier, Stat, Unarmored},
    parts::{Amount, Bonus, ByWord, Id},
    proficiency_bonus,
    sheet::{HitPoints, Proficiency, Sheet, Speed, Traits},
    words::{Ability, Condition, Open, Size, Skill},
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
    /// What is left to a DM: the ids of effects, and the text of defences and conditions.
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
            unresolved_rules: sheet.left_to_a_dm(),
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
        let own = self.abilities.get(&ability).map_or(10, |entry| entry.score.get());
        self.modifiers().fold(own, |score, modifier| match modifier {
            Modifier::ScoreIs(of, fixed) if of == ability => fixed,
            Modifier::ScoreAtLeast(of, least) if of == ability => score.max(least),
            _ => score,
        })
    }

    fn left_to_a_dm(&self) -> Vec<Id> {
        let Traits { resistances, immunities, vulnerabilities, condition_immunities, .. } =
            &self.traits;
        let effects = self.active_effects();
        let effects = effects.filter(|it| it.changes.iter().any(|it| it.modifiers.is_empty()));
        let defences = resistances.iter().chain(&**immunities).chain(&**vulnerabilities);
        let immune = condition_immunities.iter().filter(|it| !names_exhaustion(it));
        let conditions = self.conditions.iter().chain(immune);
        let texts = defences.filter_map(Open::other).chain(conditions.filter_map(Open::other));
        effects.map(|effect| &effect.id).chain(texts).cloned().collect()
    }

    pub fn exhaustion(&self) -> i64 {
        let is_immune = self.traits.condition_immunities.iter().any(names_exhaustion);
        if is_immune { 0 } else { self.combat.exhaustion.get() }
    }

    pub fn modifier(&self, ability: Ability) -> i64 {
        ability_modifier(self.score(ability))
    }

    /// What effects add to a kind of d20 test, less what exhaustion takes in 2024.
    pub fn d20_bonus(&self, stat: Stat) -> i64 {
        self.bonus_to(stat) - if self.is_2014() { 0 } else { 2 * self.exhaustion() }
    }

    /// Whether the exhaustion of 2014 has reached this step of its table.
    pub fn is_exhausted_to(&self, level: i64) -> bool {
        self.is_2014() && self.exhaustion() >= level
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
        let slowed = if self.is_2014() { 0 } else { 5 * self.exhaustion() };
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
        let is_named = self.is_listed_as(condition)
            || self.active_effects().any(|effect| effect.causes(condition));
        let follows = match condition {
            Dead => self.exhaustion() == 6,
            Unconscious => self.combat.hp.value.get() == 0 && !self.is(Dead),
            Incapacitated => self.is_any(&[Paralyzed, Petrified, Stunned, Unconscious, Dead]),
            Prone => self.is(Unconscious),
            _ => false,
        };
        // Nobody is immune to death, or a creature at 0 hit points would have no way out.
        let is_immune = || match condition {
            Dead | Stable => false,
            Poisoned if self.is(Petrified) => true,
            _ => self.traits.condition_immunities.contains(&Open::Word(condition)),
        };
        follows || is_named && !is_immune()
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
        fixed.max().unwrap_or_else(|| self.own_armor_class()) + self.bonus_to(Stat::ArmorClass)
    }

    /// The best of its ways to work it out, and what its magic items add.
    fn own_armor_class(&self) -> i64 {
        let bonus = |item: &Item| item.mechanics.ac_bonus.map_or(0, Bonus::get);
        let shield = self.inventory.equipped(Slot::Shield).map(|it| bonus(it) + it.magic_bonus());
        let usual = self.armor_worn() + shield.unwrap_or(0);
        let usual = self.combat.ac.r#override.map_or(usual, Int::get);
        let is_unarmored = self.inventory.equipped(Slot::Armor).is_none();
        let modifiers = for_each(|ability| self.modifier(ability));
        let of = |ability: Option<Ability>| ability.and_then(|it| modifiers.get(&it)).unwrap_or(&0);
        let others = self.modifiers().filter_map(|modifier| match modifier {
            Modifier::Unarmored(Unarmored { base, ability, includes_dexterity, allows_shield })
                if is_unarmored && (allows_shield || shield.is_none()) =>
            {
                let agility = of(includes_dexterity.then_some(Ability::Dexterity));
                Some(base.get() + of(ability) + agility + shield.unwrap_or(0))
            }
            _ => None,
        });
        others.fold(usual, i64::max) + self.inventory.worn_magic().map(bonus).sum::<i64>()
    }

    fn armor_worn(&self) -> i64 {
        let (base, dexterity) = (self.combat.ac.base.get(), self.modifier(Ability::Dexterity));
        let Some(item @ Item { mechanics: armor, .. }) = self.inventory.equipped(Slot::Armor)
        else {
            // Any other base is natural armor, which a stat block gives whole.
            return if base == 10 { base + dexterity } else { base };
        };
        let agility = match armor.dexterity_mode.unwrap_or_default() {
            DexterityMode::None => 0,
            DexterityMode::Full => dexterity,
            DexterityMode::Max => dexterity.min(armor.dexterity_max.map_or(2, Bonus::get)),
        };
        armor.base_ac.map_or(10, Int::get) + agility + item.magic_bonus()
    }
}

fn names_exhaustion(word: &Open<Condition>) -> bool {
    word.other().is_some_and(|text| text.trim().eq_ignore_ascii_case("exhaustion"))
}
