//! What the data of a spell, an activity or an item says that it does.

use std::collections::BTreeMap;

use super::{
    effect::Effect,
    expression::{Expression, Formula},
    modifier::Modifier,
    parts::{Amount, Bonus, Elsewhere, Prose, parts, unless_blank},
    powers::{Dc, SpellLevel},
    sheet::{Level, Sheet},
    words::{Ability, AttackMode, Condition, DamageType, words},
};
use crate::json::{Int, List};

words! {
    ResolutionKind: Effect SpellAttack SavingThrow Healing Damage;
    TargetMode: Creature Area;
    Shape: Sphere Cube Line Cone;
    OnSuccess: None Half;
}

parts! {
    Resolution {
        /// Which of the parts below applies. `effect` needs no roll.
        kind: ResolutionKind,
        /// Whom it reaches.
        targeting: Targeting,
    } maybe {
        /// For `spell_attack`.
        attack: AttackPart,
        /// For `saving_throw`.
        save: SavePart,
        /// For `healing`.
        healing: Scaled,
        /// For `damage`, which needs no roll to hit.
        damage: Scaled,
        /// For `damage`: how many darts share out among the targets.
        count: Count,
        /// Put on each target that is hit, fails its save, or has no roll to make.
        /// In the form of the sheet's `effects`.
        #[schemars(with = "Option<Elsewhere>")]
        effect: Effect,
        /// Actions that the user gains this turn.
        extra_actions: Int<0, 3>,
    };
    Targeting {
        /// Named creatures, or all in an area.
        mode: TargetMode,
        /// For `creature`.
        max_targets: Int<1, 100, 1>,
        /// Whether the user must see each target.
        requires_sight: bool,
    } maybe {
        /// For `area`.
        area: Area,
    };
    Area {
        /// A line or a cone starts at the user. The others are centred on the origin, or with a
        /// range of `self` on the user, beside whom a cube can be put too.
        shape: Shape,
    } maybe {
        /// Of a sphere.
        radius_ft: Int<0, 1000>,
        /// Of a line, a cone or a cube's side.
        length_ft: Int<0, 1000>,
        /// Of a line. 5 unless said otherwise.
        width_ft: Int<0, 1000>,
    };
    AttackPart {
        /// Melee or ranged.
        mode: AttackMode,
        /// How many attacks.
        count: Count,
        /// Of each hit.
        damage: Scaled,
    } maybe {
        /// In place of the user's spell attack bonus.
        attack_bonus_override: Bonus,
        /// In place of the spell's range.
        range_ft_override: Amount,
        /// Anything else that a hit does, for a DM to rule on.
        on_hit_ruling: Prose,
    };
    SavePart {
        /// What the targets save with.
        ability: Ability,
        /// The damage that a success still takes.
        success: OnSuccess,
        /// Rolled once for all targets.
        damage: Scaled,
    } maybe {
        /// In place of the user's spell save DC.
        save_dc_override: Dc,
        /// Whether cover is no help to a Dexterity save.
        ignores_cover: bool,
        /// Anything else that a failure does, for a DM to rule on.
        on_failed_save_ruling: Prose,
    };
    Count {
        /// At the lowest level.
        base: Int<1, 20, 1>,
        /// More for each slot level above that.
        per_slot_above: Int<0, 5>,
        /// That level, if it is not the spell's own.
        slot_base_level: SpellLevel,
    } maybe {
        /// For a cantrip: the character levels that each add one.
        more_at_levels: List<Level, 5>,
    };
    Scaled {
        /// The level above which `per_slot_dice` count, if it is not the spell's own.
        slot_base_level: SpellLevel,
    } maybe {
        /// Such as `3d6` or `1d4+1`.
        #[serde(deserialize_with = "unless_blank")]
        base_dice: Formula,
        /// Added for each higher slot level.
        #[serde(deserialize_with = "unless_blank")]
        per_slot_dice: Formula,
        /// In place of `base_dice`, by the character level from which they apply, such as `5`.
        cantrip_dice: BTreeMap<String, Formula>,
        /// Of damage.
        #[serde(deserialize_with = "unless_blank")]
        damage_type: DamageType,
        /// Whether the spellcasting ability's modifier is added.
        add_spellcasting_modifier: bool,
        /// Of healing: whether it gives temporary hit points.
        temporary: bool,
    };
}

/// The level of a spell, and that of the slot which it is cast with.
#[derive(Clone, Copy, Default)]
pub struct Levels {
    pub own: i64,
    pub cast: i64,
}

impl Levels {
    fn above(self, base: SpellLevel) -> i64 {
        (self.cast - if base.get() == 0 { self.own } else { base.get() }).max(0)
    }
}

impl Count {
    pub fn at(&self, levels: Levels, user: &Sheet) -> usize {
        let by_slot = self.per_slot_above.get() * levels.above(self.slot_base_level);
        let tiers = self.more_at_levels.as_deref().unwrap_or_default();
        let by_level = tiers.iter().filter(|from| **from <= user.progression.level).count();
        (self.base.get() + by_slot) as usize + by_level
    }
}

impl Scaled {
    pub fn at(&self, levels: Levels, user: &Sheet) -> Option<Expression> {
        let tiers = self.cantrip_dice.iter().flatten();
        let tiers = tiers.filter_map(|(from, dice)| Some((from.parse::<i64>().ok()?, dice)));
        let reached = tiers.filter(|(from, _)| *from <= user.progression.level.get());
        let tier = reached.max_by_key(|(from, _)| *from).map(|(_, dice)| dice);
        let mut dice = Expression::clone(tier.or(self.base_dice.as_ref())?);
        if let Some(more) = &self.per_slot_dice {
            dice = (0..levels.above(self.slot_base_level)).fold(dice, |dice, _| dice.plus(more));
        }
        let adds_modifier = self.add_spellcasting_modifier == Some(true);
        Some(dice.plus_number(if adds_modifier { user.spell_modifier() } else { 0 }))
    }
}

impl Resolution {
    /// Whether the target would rather not.
    pub fn is_hostile(&self) -> bool {
        let afflicts = |modifier| match modifier {
            Modifier::Condition(it) => !matches!(it, Condition::Invisible | Condition::Stable),
            Modifier::Add(_, bonus) => bonus < 0,
            Modifier::SpeedTimes(factor) => factor < 1.0,
            Modifier::AttackDisadvantage => true,
            _ => false,
        };
        !matches!(self.kind, ResolutionKind::Healing | ResolutionKind::Effect)
            || self.effect.iter().flat_map(Effect::modifiers).any(afflicts)
    }

    pub fn check(&self) -> Result<(), String> {
        use ResolutionKind::*;
        let has_dice = |part: &Option<Scaled>| part.iter().any(|it| it.base_dice.is_some());
        let (part, is_there) = match self.kind {
            SpellAttack => ("attack", self.attack.is_some()),
            SavingThrow => ("save", self.save.is_some()),
            Healing => ("healing.base_dice", has_dice(&self.healing)),
            Damage => ("damage.base_dice", has_dice(&self.damage)),
            Effect => ("effect", self.effect.is_some() || self.extra_actions.is_some()),
        };
        let rolls = [self.attack.is_some(), self.save.is_some()];
        let amounts = [self.healing.is_some(), self.damage.is_some()];
        let given = rolls.into_iter().chain(amounts).filter(|is_given| *is_given).count();
        if !is_there || given != usize::from(self.kind != Effect) {
            return Err(format!("a resolution of kind `{}` takes `{part}` alone", self.kind));
        }
        let size = self.targeting.area.as_ref().and_then(|area| match area.shape {
            Shape::Sphere => area.radius_ft,
            _ => area.length_ft,
        });
        match (self.targeting.mode == TargetMode::Area) == size.is_some() {
            true => Ok(()),
            false => Err("`targeting.mode` `area` goes with an `area` that has its size".into()),
        }
    }
}
