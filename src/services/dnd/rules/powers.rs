//! Spells and activities, which are data on a sheet, and the pools that pay for them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    effect::{Duration, Period},
    parts::{Amount, Bonus, Elsewhere, Id, Label, check_ids, parts, unless_blank},
    resolution::Resolution,
    sheet::Sheet,
    stop::{Played, require},
    words::{Ability, Cost, words},
};
use crate::json::{Int, List, Text};

pub type Recharge = Int<1, 6, 6>;
pub type SpellLevel = Int<0, 9>;
pub type Dc = Int<0, 1000>;

words! {
    /// `dawn` comes with a long rest, and `turn` with the start of each turn.
    Recovery: None Turn ShortRest LongRest Dawn Manual;
    RangeKind: Special Own = "self" Touch Distance Sight Unlimited;
    DurationKind: Instantaneous Timed UntilDispelled Special;
    TimeUnit: Round Minute Hour Day Special;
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
        /// By `short_rest` and `long_rest`: how many return, if not all.
        #[schemars(with = "Option<Elsewhere>")]
        recovery_amounts: BTreeMap<Recovery, Value>,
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
        /// Unique in its list. An activity is found before a feature or a feat.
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
        recharge_on: Recharge,
        /// How far it reaches.
        range: Range,
        /// How long its effect lasts.
        duration: Lasting,
        /// What it does, in words. With no `resolution`, a DM rules on that.
        description: Text<0, 65_536>,
        /// In the form of a spell's `resolution`. With no `description` either, a use is only paid.
        #[schemars(with = "Option<Elsewhere>")]
        resolution: Resolution,
    };
    Activation {
        /// `special` takes nothing from the turn, and `passive` cannot be used.
        r#type: Cost,
        /// How many uses it takes. At least one is taken.
        cost: Amount<1>,
    };
}

impl Resource {
    /// A pool that gives only its `value` is full.
    pub fn complete(&mut self) {
        self.max = self.max.max(self.value);
    }

    pub fn has(&self, amount: i64) -> bool {
        self.unlimited == Some(true) || self.value.get() >= amount
    }

    pub fn spend(&mut self, amount: i64, what: &str) -> Played<()> {
        require!(self.has(amount), "There is not enough left of {what}.");
        if self.unlimited != Some(true) {
            self.value.add(-amount);
        }
        Ok(())
    }

    pub fn refill(&mut self) {
        self.value = self.max;
    }

    /// A longer pause brings back what a shorter one would.
    fn recover(&mut self, after: Recovery) {
        let is_due = match self.recovers_on.unwrap_or_default() {
            Recovery::None | Recovery::Manual => false,
            Recovery::Dawn => after == Recovery::LongRest,
            needed => needed <= after,
        };
        let stated = self.recovery_amounts.as_ref().and_then(|all| all.get(&after)?.as_i64());
        if is_due {
            self.value.add(stated.unwrap_or(i64::MAX).max(0));
            self.value = self.value.min(self.max);
        }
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

impl Sheet {
    /// All but spell slots and hit dice, which have rules of their own.
    fn rechargeable_pools(&mut self) -> impl Iterator<Item = &mut Resource> {
        let uses = self.content.all_activities_mut().filter_map(|it| it.uses.as_mut());
        let items = self.inventory.items.iter_mut();
        let charges = items.flat_map(|it| it.charges.iter_mut().chain(&mut it.uses));
        self.resources.values_mut().chain(uses).chain(charges)
    }

    pub(super) fn complete_pools(&mut self) {
        self.rechargeable_pools().for_each(Resource::complete);
        let Spellcasting { spell_slots, pact_magic, .. } = &mut self.spellcasting;
        let slots = spell_slots.values_mut().chain(pact_magic);
        slots.chain(self.combat.hit_dice.values_mut()).for_each(Resource::complete);
    }

    pub fn recover(&mut self, after: Recovery) {
        self.rechargeable_pools().for_each(|pool| pool.recover(after));
    }

    /// The spent uses that a d6 can bring back, each with what it must reach.
    pub fn recharging(&mut self) -> impl Iterator<Item = (Recharge, &mut Resource)> {
        let own = self.content.all_activities_mut().map(|it| (it.recharge_on, &mut it.uses));
        let held = self.inventory.items.iter_mut().map(|it| (it.recharge_on, &mut it.uses));
        let all = own.chain(held).filter_map(|(least, uses)| least.zip(uses.as_mut()));
        all.filter(|(_, uses)| uses.value < uses.max)
    }

    pub(super) fn check_powers(&self) -> Result<(), String> {
        let (spells, activities) = (&self.content.spells, self.content.all_activities());
        check_ids("spell", spells.iter().map(|spell| &spell.id))?;
        for list in [&self.content.activities, &self.content.features, &self.content.feats] {
            check_ids("activity", list.iter().map(|activity| &activity.id))?;
        }
        let resolutions = spells.iter().map(|it| (&it.id, &it.resolution));
        for (id, resolution) in resolutions.chain(activities.map(|it| (&it.id, &it.resolution))) {
            let checked = resolution.iter().try_for_each(Resolution::check);
            checked.map_err(|why| format!("in `{id:.100}`, {why}"))?;
        }
        let is_level = |key: &&String| matches!(key.as_bytes(), [b'1'..=b'9']);
        match self.spellcasting.spell_slots.keys().find(|key| !is_level(key)) {
            Some(key) => Err(format!("the keys of `spell_slots` are `1` to `9`, not `{key:.40}`")),
            None => Ok(()),
        }
    }
}
