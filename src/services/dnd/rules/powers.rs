//! Spells and activities, which are data on a sheet, and the pools that pay for them.

use std::collections::BTreeMap;

use super::{
    effect::{Duration, Effect, Period},
    expression::{Expression, Formula},
    game::{Played, require},
    parts::{Amount, Bonus, Elsewhere, Id, Label, Prose, check_ids, parts, unless_blank},
    sheet::Sheet,
    words::{Ability, AttackMode, Cost, DamageType, words},
};
use crate::json::{Int, List};

pub type SpellLevel = Int<0, 9>;
pub type Dc = Int<0, 1000>;

words! {
    /// `dawn` comes with a long rest, and `turn` with the start of each turn.
    Recovery: None Turn ShortRest LongRest Dawn Manual;
    RangeKind: Special Own = "self" Touch Distance Sight Unlimited;
    DurationKind: Instantaneous Timed UntilDispelled Special;
    TimeUnit: Round Minute Hour Day Special;
    ResolutionKind: Effect SpellAttack SavingThrow Healing Damage;
    TargetMode: Creature Area;
    Shape: Sphere Cube Line Cone;
    OnSuccess: None Half;
    PreparationMode: Known Prepared Spellbook Hybrid;
}

parts! {
    /// Something that is spent and regained.
    Resource {
        /// What is left.
        value: Amount,
        /// What it fills up to.
        max: Amount,
    } maybe {
        /// Spell slots and hit dice need not say.
        recovers_on: Recovery,
        /// True if it never runs out.
        unlimited: bool,
        /// Of pact magic: the level of its slots.
        slot_level: SpellLevel,
    };
    Spellcasting {
        /// By level, from `1` to `9`.
        spell_slots: BTreeMap<String, Resource>,
        /// Which spells can be cast today.
        preparation: Preparation,
    } maybe {
        /// It sets the attack bonus and the save DC.
        ability: Ability,
        /// Slots that a short rest restores.
        /// In the form of one of `resources`.
        #[schemars(with = "Option<Elsewhere>")]
        pact_magic: Resource,
        /// In place of the one worked out.
        attack_bonus_override: Bonus,
        /// In place of the one worked out.
        save_dc_override: Dc,
    };
    Preparation {
        /// With `known`, every spell on the sheet can be cast.
        mode: PreparationMode,
        /// Otherwise these can, beside cantrips and spells whose `access` says so.
        selected_spell_ids: List<Id, 500>,
    };
    Content {
        /// For `cast_spell`.
        spells: List<Spell, 500>,
        /// For `use_activity`.
        activities: List<Activity, 200>,
        /// More activities, in the same form.
        #[schemars(with = "List<Elsewhere, 200>")]
        features: List<Activity, 200>,
        /// More activities, in the same form.
        #[schemars(with = "List<Elsewhere, 200>")]
        feats: List<Activity, 200>,
    };
    Spell {
        /// Unique among the spells.
        id: Id,
        /// As it is shown.
        name: Label,
        /// 0 for a cantrip.
        level: SpellLevel,
        /// How it may be cast.
        access: SpellAccess,
        /// Its time, range and duration.
        definition: Definition,
    } maybe {
        /// What it does. Without this, a DM rules.
        resolution: Resolution,
    };
    SpellAccess {} maybe {
        /// It needs no slot.
        at_will: bool,
        /// It is prepared today.
        prepared: bool,
        /// It needs no preparing.
        always_prepared: bool,
        /// Outside combat it needs no slot, and ten minutes more.
        ritual_available: bool,
        /// Features that can pay for it in place of a slot.
        feature_casting_sources: List<CastingSource, 20>,
    };
    CastingSource {
        /// What `feature_cast_source` names. `signature_free_cast` names `signature`.
        source_key: Id,
        /// The pool in `resources` that pays. Empty if it is free.
        resource_key: Option<Id>,
    };
    Definition {
        /// Such as `1 action`, `1 bonus action`, `1 reaction` or `10 minutes`.
        casting_time: Label,
        /// How far it reaches.
        range: Range,
        /// How long its effect lasts.
        duration: Lasting,
    };
    Range {
        /// `self` and `touch` need no distance.
        kind: RangeKind,
        /// 0 is no limit.
        normal_ft: Amount,
    };
    Lasting {
        /// Whether it is counted.
        kind: DurationKind,
        /// How many of `unit`.
        value: Amount,
        /// A round is six seconds.
        unit: TimeUnit,
        /// Whether damage, or another such spell, can end it.
        concentration: bool,
    };
    Activity {
        /// Unique among the activities, features and feats.
        id: Id,
        /// As it is shown.
        name: Label,
        /// What it takes.
        activation: Activation,
    } maybe {
        /// Its own uses. A `max` of 0 is no limit.
        uses: Resource,
        /// The pool in `resources` that pays, in place of `uses`.
        #[serde(deserialize_with = "unless_blank")]
        resource_key: Id,
        /// Its uses return when a d6 at the start of a turn reaches this.
        recharge_on: Int<1, 6, 6>,
        /// How far it reaches.
        range: Range,
        /// How long its effect lasts.
        duration: Lasting,
        /// What it does. Without this, a DM rules.
        /// In the form of a spell's `resolution`.
        #[schemars(with = "Option<Elsewhere>")]
        resolution: Resolution,
    };
    Activation {
        /// `special` takes nothing from the turn, and `passive` cannot be used.
        r#type: Cost,
        /// How many uses it takes. At least one is taken.
        cost: Amount<1>,
    };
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
        /// A line or a cone starts at the user. The others are centred on the origin.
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

impl Resource {
    pub fn spend(&mut self, amount: i64, what: &str) -> Played<()> {
        if self.unlimited != Some(true) {
            require!(self.value.get() >= amount, "There is not enough left of {what}.");
            self.value.add(-amount);
        }
        Ok(())
    }

    pub fn refill(&mut self) {
        self.value = self.max;
    }
}

impl Content {
    pub fn all_activities(&self) -> impl Iterator<Item = &Activity> {
        self.activities.iter().chain(self.features.iter()).chain(self.feats.iter())
    }

    pub fn all_activities_mut(&mut self) -> impl Iterator<Item = &mut Activity> {
        self.activities.iter_mut().chain(self.features.iter_mut()).chain(self.feats.iter_mut())
    }
}

impl Lasting {
    pub fn counted(&self) -> Duration {
        let period = match self.unit {
            _ if self.value.get() == 0 => Period::Manual,
            TimeUnit::Round => Period::Round,
            TimeUnit::Minute => Period::Minute,
            TimeUnit::Hour => Period::Hour,
            TimeUnit::Day => Period::Day,
            TimeUnit::Special => Period::Manual,
        };
        Duration { period, remaining: self.value, ..Duration::default() }
    }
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
    pub fn at(&self, levels: Levels) -> usize {
        (self.base.get() + self.per_slot_above.get() * levels.above(self.slot_base_level)) as usize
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
        !matches!(self.kind, ResolutionKind::Healing | ResolutionKind::Effect)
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
        let parts = [&self.attack.is_some(), &self.save.is_some(), &self.healing.is_some()];
        let given = parts.into_iter().chain([&self.damage.is_some()]).filter(|it| **it).count();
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

impl Sheet {
    pub(super) fn check_powers(&self) -> Result<(), String> {
        let (spells, activities) = (&self.content.spells, || self.content.all_activities());
        check_ids("spell", spells.iter().map(|spell| &spell.id))?;
        check_ids("activity", activities().map(|activity| &activity.id))?;
        let resolutions = spells.iter().map(|it| (&it.id, &it.resolution));
        for (id, resolution) in resolutions.chain(activities().map(|it| (&it.id, &it.resolution))) {
            let checked = resolution.iter().try_for_each(Resolution::check);
            checked.map_err(|why| format!("in `{id:.100}`, {why}"))?;
        }
        let mut keys = activities().filter_map(|activity| activity.resource_key.as_deref());
        if let Some(key) = keys.find(|key| !self.resources.contains_key(*key)) {
            return Err(format!("`resource_key` `{key:.100}` is not in `resources`"));
        }
        let is_level = |key: &&String| matches!(key.as_bytes(), [b'1'..=b'9']);
        match self.spellcasting.spell_slots.keys().find(|key| !is_level(key)) {
            Some(key) => Err(format!("the keys of `spell_slots` are `1` to `9`, not `{key:.40}`")),
            None => Ok(()),
        }
    }
}
