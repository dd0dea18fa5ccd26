//! A character sheet. The parts that the rules read are typed, and any other key is kept as sent.

use std::collections::BTreeMap;

use strum::VariantArray;

use super::{
    actions::CommonAction,
    effect::Effect,
    inventory::Inventory,
    parts::{Amount, Bonus, ByWord, Label, check_ids, fill, parts},
    powers::{Content, Resource, Spellcasting},
    words::{Ability, Condition, DamageType, Edition, Open, Size, Skill, words},
};
use crate::json::{Int, List};

pub type Score = Int<1, 30, 10>;
pub type Level = Int<1, 20, 1>;
pub type Exhaustion = Int<0, 6>;

words! {
    Proficiency: None Half Proficient Expertise;
}

parts! {
    /// Whatever is left out takes its default, and keys that the rules do not read are kept.
    Sheet {
        /// Always 2.
        schema_version: Int<2, 2, 2>,
        /// The campaign's.
        edition: Option<Edition>,
        /// Level and experience.
        progression: Progression,
        /// By the ability's full name.
        #[schemars(with = "ByWord<Ability, AbilityEntry>")]
        abilities: BTreeMap<Ability, AbilityEntry>,
        /// By the skill's name.
        #[schemars(with = "ByWord<Skill, SkillEntry>")]
        skills: BTreeMap<Skill, SkillEntry>,
        /// Hit points, armor class and speed.
        combat: Combat,
        /// Size and defences. Text that is no damage type or condition is left to a DM.
        traits: Traits,
        /// Those that no effect accounts for.
        conditions: List<Open<Condition>, 32>,
        /// What is on the character for a time.
        effects: List<Effect, 100>,
        /// Coins and items, weapons among them.
        inventory: Inventory,
        /// Pools that activities draw on, by a key of your choice.
        resources: BTreeMap<String, Resource>,
        /// How spells are paid for and aimed.
        spellcasting: Spellcasting,
        /// Spells and activities.
        content: Content,
    };
    Progression {
        /// In all classes. It sets the proficiency bonus.
        level: Level,
        /// Experience points.
        xp: Amount,
        /// What `level_advance` raises.
        classes: List<Class, 20>,
    };
    Class {
        /// Such as `Fighter`.
        name: Label,
        /// In this class.
        level: Level,
        /// Its number of sides.
        hit_die: Int<0, 20>,
    };
    /// One ability.
    AbilityEntry {
        /// The score, not its modifier.
        score: Score,
        /// Whether saving throws add proficiency.
        save_proficient: bool,
        /// Added to saving throws.
        bonus: Bonus,
    };
    /// One skill.
    SkillEntry {
        /// How well it is known.
        proficiency: Proficiency,
        /// Added to checks.
        bonus: Bonus,
    };
    Combat {
        /// Give both `value` and `max`.
        hp: HitPoints,
        /// Armor that is worn takes the place of `base`.
        ac: ArmorClass,
        /// What is added to the roll.
        initiative: Initiative,
        /// In feet.
        speed: Speed,
        /// Attacks in one Attack action.
        attacks_per_action: Int<1, 20, 1>,
        /// Common actions that may be taken as a bonus action.
        bonus_actions: List<CommonAction, 20>,
        /// Spent in short rests, by a key that ends in the die, such as `d8`.
        hit_dice: BTreeMap<String, Resource>,
        /// While dying.
        death_saves: DeathSaves,
        /// The level of exhaustion. The sixth kills.
        exhaustion: Exhaustion,
        /// Whether a check may be rolled again.
        inspiration: bool,
        /// Kept by the server.
        rest_history: RestHistory,
    };
    HitPoints {
        /// Now.
        value: Amount<1>,
        /// When unhurt.
        max: Int<1, 1_000_000_000, 1>,
        /// Temporary ones, which are lost first.
        temp: Amount,
    };
    ArmorClass {
        /// 10 adds Dexterity. Any other number is natural armor, taken as it is.
        base: Amount<10>,
        /// In place of armor, shield and Dexterity. Magic items and effects add to it.
        r#override: Option<Amount>,
    };
    Initiative {
        /// Dexterity, unless another is named.
        ability: Option<Ability>,
        /// Beside the ability's modifier.
        bonus: Bonus,
    };
    Speed {
        /// On foot.
        walk: Amount<30>,
        /// In the air.
        fly: Amount,
        /// In water.
        swim: Amount,
        /// Up a wall.
        climb: Amount,
        /// Through the ground.
        burrow: Amount,
    };
    DeathSaves {
        /// Three make a character stable.
        successes: Int<0, 3>,
        /// Three kill.
        failures: Int<0, 3>,
    };
    RestHistory {} maybe {
        /// When the last long rest ended.
        last_long_rest_elapsed_ticks: Int<0, { i64::MAX }>,
    };
    Traits {
        /// Every size stands on one cell.
        size: Size,
        /// Damage that is halved.
        resistances: List<Open<DamageType>, 32>,
        /// Damage that is ignored.
        immunities: List<Open<DamageType>, 32>,
        /// Damage that is doubled.
        vulnerabilities: List<Open<DamageType>, 32>,
        /// Conditions that never apply, and `exhaustion`.
        condition_immunities: List<Open<Condition>, 32>,
        /// What it notices.
        senses: Senses,
    };
    Senses {
        /// Added to passive Perception.
        passive_perception_bonus: Bonus,
    };
}

impl Sheet {
    /// Fills in what was left out, and says what is wrong if the parts contradict each other.
    pub fn complete(mut self, edition: Edition) -> Result<Self, String> {
        if *self.edition.get_or_insert(edition) != edition {
            return Err("its `edition` is not the campaign's".into());
        }
        if self.combat.hp.value.get() > self.combat.hp.max.get() {
            return Err("`combat.hp.value` is above `combat.hp.max`".into());
        }
        self.adopt_sagasmith_forms();
        self.complete_pools();
        self.combat.initiative.ability.get_or_insert(Ability::Dexterity);
        fill(&mut self.abilities);
        fill(&mut self.skills);
        check_ids("effect", self.effects.iter().map(|effect| &effect.id))?;
        self.check_powers()?;
        Ok(Self { inventory: self.inventory.complete()?, ..self })
    }

    pub fn is_2014(&self) -> bool {
        self.edition == Some(Edition::Of2014)
    }

    pub fn add_condition(&mut self, condition: Condition) {
        let is_held = |it: &&Condition| **it == condition || self.is_listed_as(**it);
        let words = Condition::VARIANTS.iter().filter(is_held).map(|it| Open::Word(*it));
        // The words come first, so that a full list cannot keep one out.
        let others = self.conditions.iter().filter(|it| it.other().is_some()).cloned();
        let all = Vec::from_iter(words.chain(others).take(32));
        self.conditions = all.try_into().unwrap_or_default();
    }

    pub fn remove_condition(&mut self, condition: Condition) {
        self.conditions.retain(|held| *held != Open::Word(condition));
    }

    pub fn is_listed_as(&self, condition: Condition) -> bool {
        self.conditions.contains(&Open::Word(condition))
    }
}

/// From a key such as `d8` or `fighter:d10`, or else from the pool's `label`.
pub fn sides_of_hit_die(key: &str, pool: &Resource) -> Result<u16, String> {
    let sides = |text: &str| text.rsplit_once(['d', 'D'])?.1.trim().parse().ok();
    let sides = sides(key).or_else(|| sides(pool.rest.get("label")?.as_str()?));
    let sides = sides.filter(|sides| (2..=100).contains(sides));
    sides.ok_or_else(|| format!("the hit dice key `{key:.40}` does not end in a die such as `d8`"))
}
