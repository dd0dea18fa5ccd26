//! The values that follow from a sheet.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    ability_modifier, proficiency_bonus,
    sheet::{
        Ability, Bonus, DexterityMode, HitPoints, Item, Proficiency, Sheet, Size, Skill, Slot,
        Speed,
    },
};

#[derive(Serialize, JsonSchema)]
pub struct Derived {
    proficiency_bonus: i64,
    size: Size,
    ability_scores: BTreeMap<Ability, i64>,
    ability_modifiers: BTreeMap<Ability, i64>,
    saving_throws: BTreeMap<Ability, i64>,
    skills: BTreeMap<Skill, i64>,
    passive_perception: i64,
    armor_class: i64,
    initiative: i64,
    attacks_per_action: i64,
    hit_points: HitPoints,
    speed: Speed,
    /// The ids of active effects. These values do not include them: a DM does.
    unresolved_rules: Vec<String>,
}

impl From<&Sheet> for Derived {
    fn from(sheet: &Sheet) -> Self {
        let Sheet { abilities, combat, traits, .. } = sheet;
        let proficiency = proficiency_bonus(sheet.progression.level.get());
        let score = |ability| abilities.get(&ability).map_or(10, |entry| entry.score.get());
        let modifier = |ability| ability_modifier(score(ability));
        let saves = abilities.iter().map(|(&ability, entry)| {
            let trained = if entry.save_proficient { proficiency } else { 0 };
            (ability, modifier(ability) + trained + entry.bonus.get())
        });
        let skills = sheet.skills.iter().map(|(&skill, entry)| {
            let trained = match entry.proficiency {
                Proficiency::None => 0,
                Proficiency::Half => proficiency / 2,
                Proficiency::Proficient => proficiency,
                Proficiency::Expertise => proficiency * 2,
            };
            (skill, modifier(skill.ability()) + trained + entry.bonus.get())
        });
        let skills: BTreeMap<_, _> = skills.collect();
        let perception = skills.get(&Skill::Perception).unwrap_or(&0);
        let active = sheet.effects.iter().filter(|effect| effect.active != Some(false));
        Self {
            proficiency_bonus: proficiency,
            size: traits.size,
            ability_scores: abilities.keys().map(|&each| (each, score(each))).collect(),
            ability_modifiers: abilities.keys().map(|&each| (each, modifier(each))).collect(),
            saving_throws: saves.collect(),
            passive_perception: 10 + perception + traits.senses.passive_perception_bonus.get(),
            skills,
            armor_class: armor_class(sheet, modifier(Ability::Dexterity)),
            initiative: modifier(combat.initiative.ability.unwrap_or(Ability::Dexterity))
                + combat.initiative.bonus.get(),
            attacks_per_action: combat.attacks_per_action.get(),
            hit_points: combat.hp.clone(),
            speed: combat.speed.clone(),
            unresolved_rules: active.map(|effect| effect.id.clone()).collect(),
        }
    }
}

fn armor_class(sheet: &Sheet, dexterity: i64) -> i64 {
    let (inventory, ac) = (&sheet.inventory, &sheet.combat.ac);
    if let Some(fixed) = ac.r#override {
        return fixed.get();
    }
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
        None if ac.base.get() == 10 => 10 + dexterity,
        None => ac.base.get(),
    };
    let worn: BTreeSet<_> = inventory.equipment_slots.values().flatten().collect();
    let bonuses = inventory.items.iter().filter(|item| worn.contains(&item.id.to_string()));
    let bonus = |item: &Item| match &*item.kind {
        "shield" => or_zero(item.mechanics.ac_bonus) + or_zero(item.mechanics.magic_bonus),
        "magic_item" => or_zero(item.mechanics.ac_bonus),
        _ => 0,
    };
    base + bonuses.map(bonus).sum::<i64>()
}
