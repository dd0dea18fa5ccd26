//! A character sheet. The parts that the rules read are typed, and any other key is kept as sent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::IntoDeserializer};
use serde_json::{Map, Value};
use strum::VariantArray;

use crate::json::{Int, Text};

pub type Score = Int<1, 30, 10>;
pub type Level = Int<1, 20, 1>;
pub type Bonus = Int<-1000, 1000>;
type Amount<const DEFAULT: i64 = 0> = Int<0, 1_000_000_000, DEFAULT>;
type Rest = Map<String, Value>;

/// Declares a part of the sheet, in which everything may be left out.
macro_rules! parts {
    ($($(#[$doc:meta])* $part:ident { $($(#[$about:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct $part {
            $($(#[$about])* pub $field: $kind,)*
            #[serde(flatten)]
            pub rest: Rest,
        }
    )*};
}

/// Declares a closed set of words.
macro_rules! words {
    ($($set:ident: $first:ident $($word:ident $(= $spelt:literal)?)*;)*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, JsonSchema, VariantArray)]
        #[serde(rename_all = "snake_case")]
        pub enum $set {
            #[default]
            $first,
            $($(#[serde(rename = $spelt)])? $word,)*
        }
    )*};
}

words! {
    Ability: Strength Dexterity Constitution Intelligence Wisdom Charisma;
    Skill: Acrobatics AnimalHandling Arcana Athletics Deception History Insight Intimidation
        Investigation Medicine Nature Perception Performance Persuasion Religion SleightOfHand
        Stealth Survival;
    Proficiency: None Half Proficient Expertise;
    Size: Medium Tiny Small Large Huge Gargantuan;
    DexterityMode: None Full Max;
    Slot: Armor Shield MainHand OffHand Head Neck Cloak Gloves Boots Ring1 = "ring_1"
        Ring2 = "ring_2" Shoulders Back Chest Wrists Waist Legs;
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Edition {
    #[serde(rename = "2014")]
    Of2014,
    #[default]
    #[serde(rename = "2024")]
    Of2024,
}

parts! {
    /// Whatever is left out takes its default.
    Sheet {
        schema_version: Int<2, 2, 2>,
        /// The campaign's.
        edition: Option<Edition>,
        progression: Progression,
        #[serde(deserialize_with = "by_word")]
        abilities: BTreeMap<Ability, AbilityEntry>,
        #[serde(deserialize_with = "by_word")]
        skills: BTreeMap<Skill, SkillEntry>,
        combat: Combat,
        traits: Traits,
        conditions: Vec<String>,
        effects: Vec<Effect>,
        inventory: Inventory,
    }
    Progression { level: Level, xp: Amount, }
    AbilityEntry {
        score: Score,
        save_proficient: bool,
        /// Added to saving throws.
        bonus: Bonus,
    }
    SkillEntry { proficiency: Proficiency, bonus: Bonus, }
    Combat {
        hp: HitPoints,
        ac: ArmorClass,
        initiative: Initiative,
        speed: Speed,
        attacks_per_action: Int<1, 20, 1>,
        death_saves: DeathSaves,
        exhaustion: Int<0, 6>,
    }
    HitPoints { value: Amount<1>, max: Int<1, 1_000_000_000, 1>, temp: Amount, }
    ArmorClass {
        base: Amount<10>,
        /// The final armor class, in place of any that would be worked out.
        r#override: Option<Amount>,
    }
    Initiative {
        /// Dexterity, unless another is named.
        ability: Option<Ability>,
        bonus: Bonus,
    }
    /// In feet.
    Speed { walk: Amount<30>, fly: Amount, swim: Amount, climb: Amount, burrow: Amount, }
    DeathSaves { successes: Int<0, 3>, failures: Int<0, 3>, }
    Traits {
        size: Size,
        resistances: Vec<String>,
        immunities: Vec<String>,
        vulnerabilities: Vec<String>,
        senses: Senses,
    }
    Senses { passive_perception_bonus: Bonus, }
    Effect {
        id: String,
        /// True unless said otherwise.
        active: Option<bool>,
    }
    Inventory {
        wallet: Wallet,
        items: Vec<Item>,
        /// The id of the item in each slot.
        equipment_slots: BTreeMap<Slot, Option<String>>,
        encumbrance: Encumbrance,
    }
    Wallet { cp: Amount, sp: Amount, ep: Amount, gp: Amount, pp: Amount, }
    Item {
        id: Text<0, 100>,
        name: Text<0, 300>,
        /// Such as `weapon`, `armor`, `shield` or `magic_item`.
        kind: Text<0, 100>,
        mechanics: Mechanics,
    }
    Mechanics {
        #[serde(skip_serializing_if = "Option::is_none")]
        base_ac: Option<Amount>,
        #[serde(skip_serializing_if = "Option::is_none")]
        dexterity_mode: Option<DexterityMode>,
        #[serde(skip_serializing_if = "Option::is_none")]
        dexterity_max: Option<Bonus>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ac_bonus: Option<Bonus>,
        #[serde(skip_serializing_if = "Option::is_none")]
        magic_bonus: Option<Bonus>,
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Encumbrance {
    mode: String,
    ignore_currency_weight: bool,
}

impl Default for Encumbrance {
    fn default() -> Self {
        Self { mode: "standard".into(), ignore_currency_weight: true }
    }
}

impl Skill {
    pub fn ability(self) -> Ability {
        use Skill::*;
        match self {
            Athletics => Ability::Strength,
            Acrobatics | SleightOfHand | Stealth => Ability::Dexterity,
            Arcana | History | Investigation | Nature | Religion => Ability::Intelligence,
            AnimalHandling | Insight | Medicine | Perception | Survival => Ability::Wisdom,
            Deception | Intimidation | Performance | Persuasion => Ability::Charisma,
        }
    }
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
        self.combat.initiative.ability.get_or_insert(Ability::Dexterity);
        fill(&mut self.abilities);
        fill(&mut self.skills);
        Ok(Self { inventory: self.inventory.complete()?, ..self })
    }
}

impl Inventory {
    pub fn complete(mut self) -> Result<Self, String> {
        fill(&mut self.equipment_slots);
        let mut ids: Vec<_> = self.items.iter().map(|item| &*item.id).collect();
        ids.sort_unstable();
        if ids.contains(&"") || !ids.is_sorted_by(|a, b| a < b) {
            return Err("each item needs an `id` of its own".into());
        }
        match self.equipment_slots.values().flatten().find(|id| !ids.contains(&id.as_str())) {
            Some(id) => Err(format!("an equipment slot names `{id:.100}`, which is not an item")),
            None => Ok(self),
        }
    }

    pub fn equipped(&self, slot: Slot) -> Option<&Item> {
        let id = self.equipment_slots.get(&slot)?.as_deref()?;
        self.items.iter().find(|item| &*item.id == id)
    }
}

/// Reads the keys as text first, so that an error further in can name its key.
fn by_word<'de, D, K, V>(source: D) -> Result<BTreeMap<K, V>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de> + Ord,
    V: Deserialize<'de>,
{
    let entry = |(word, value): (String, V)| Ok((K::deserialize(word.into_deserializer())?, value));
    BTreeMap::<String, V>::deserialize(source)?.into_iter().map(entry).collect()
}

fn fill<K: VariantArray + Ord + Copy, V: Default>(entries: &mut BTreeMap<K, V>) {
    for key in K::VARIANTS {
        entries.entry(*key).or_default();
    }
}
