//! The game's closed sets of words.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::parts::Label;

/// Declares sets whose first word is the default. A word is read in any letter case.
macro_rules! words {
    ($($(#[$doc:meta])* $set:ident: $first:ident $($word:ident $(= $spelt:literal)?)*;)*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::VariantArray, strum::IntoStaticStr, strum::Display)]
        $(#[$doc])*
        #[serde(rename_all = "snake_case", try_from = "String")]
        #[schemars(!try_from)]
        #[strum(serialize_all = "snake_case")]
        pub enum $set {
            #[default]
            $first,
            $($(#[serde(rename = $spelt)] #[strum(serialize = $spelt)])? $word,)*
        }

        impl TryFrom<String> for $set {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                $crate::services::dnd::rules::words::find(&text)
            }
        }
    )*};
}
pub(crate) use words;

words! {
    Ability: Strength Dexterity Constitution Intelligence Wisdom Charisma;
    Skill: Acrobatics AnimalHandling Arcana Athletics Deception History Insight Intimidation
        Investigation Medicine Nature Perception Performance Persuasion Religion SleightOfHand
        Stealth Survival;
    Size: Medium Tiny Small Large Huge Gargantuan;
    Condition: Blinded Charmed Deafened Frightened Grappled Incapacitated Invisible Paralyzed
        Petrified Poisoned Prone Restrained Stunned Unconscious Stable Dead;
    DamageType: Bludgeoning Acid Cold Fire Force Lightning Necrotic Piercing Poison Psychic Radiant
        Slashing Thunder;
    AttackMode: Melee Ranged;
    /// What a deed takes from a turn.
    Cost: Action BonusAction Reaction Special Passive;
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Edition {
    #[serde(rename = "2014")]
    Of2014,
    #[default]
    #[serde(rename = "2024")]
    Of2024,
}

/// A word of the set, or other text, which is kept for a DM to read. Stat blocks say things such as
/// `slashing from nonmagical attacks`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text of at most 300 characters")]
pub enum Open<W> {
    Word(W),
    Other(Label),
}

impl<W> Open<W> {
    pub fn other(&self) -> Option<&Label> {
        if let Self::Other(text) = self { Some(text) } else { None }
    }
}

impl<W: JsonSchema + VariantArray + Serialize> JsonSchema for Open<W> {
    fn schema_name() -> Cow<'static, str> {
        format!("Open{}", W::schema_name()).into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "maxLength": 300, "examples": W::VARIANTS })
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

impl Size {
    pub fn rank(self) -> u8 {
        match self {
            Self::Tiny => 0,
            Self::Small => 1,
            Self::Medium => 2,
            Self::Large => 3,
            Self::Huge => 4,
            Self::Gargantuan => 5,
        }
    }
}

pub fn find<W: VariantArray + Copy + Into<&'static str>>(text: &str) -> Result<W, String> {
    let fold = |byte: u8| if b" -".contains(&byte) { b'_' } else { byte.to_ascii_lowercase() };
    let folded = text.trim().bytes().map(fold);
    let is_meant = |word: &W| (*word).into().bytes().eq(folded.clone());
    W::VARIANTS.iter().copied().find(is_meant).ok_or_else(|| {
        let known = Vec::from_iter(W::VARIANTS.iter().map(|&word| word.into()));
        format!("expected one of {}, not `{text:.40}`", known.join(", "))
    })
}
