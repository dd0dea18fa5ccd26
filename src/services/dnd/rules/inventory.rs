//! Coins and items, on a sheet or in the party's hands.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    effect::Effect,
    expression::Formula,
    parts::{
        Amount, Bonus, ByWord, Elsewhere, Id, Label, Prose, check_ids, fill, parts, unless_blank,
    },
    powers::{Recharge, Resource},
    resolution::Resolution,
    sheet::Traits,
    stop::{Played, Stop, require},
    words::{Ability, AttackMode, DamageType, words},
};
use crate::json::{List, Text};

words! {
    DexterityMode: None Full Max;
    Slot: Armor Shield MainHand OffHand Head Neck Cloak Gloves Boots Ring1 = "ring_1"
        Ring2 = "ring_2" Shoulders Back Chest Wrists Waist Legs;
}

parts! {
    Inventory {
        /// Coins.
        wallet: Wallet,
        /// Any weapon that is carried can be used.
        items: List<Item, 1000>,
        /// The id of the item in each slot. Armor and shields count only from here.
        #[schemars(with = "ByWord<Slot, Option<Id>>")]
        equipment_slots: BTreeMap<Slot, Option<Id>>,
        /// Kept for Hosts. Weight slows nobody.
        encumbrance: Encumbrance,
    };
    Encumbrance {
        /// Such as `standard`.
        mode: Option<Label>,
        /// Whether coins weigh nothing.
        ignore_currency_weight: Option<bool>,
    };
    Wallet {
        /// Copper.
        cp: Amount,
        /// Silver.
        sp: Amount,
        /// Electrum.
        ep: Amount,
        /// Gold.
        gp: Amount,
        /// Platinum.
        pp: Amount,
    };
    Item {
        /// Unique in the inventory.
        id: Id,
        /// As it is shown.
        name: Label,
        /// Such as `weapon`, `armor`, `shield`, `magic_item`, `ammunition` or `consumable`.
        kind: Text<0, 100>,
        /// How many there are.
        quantity: Amount<1>,
        /// For a weapon, armor or a shield.
        mechanics: Mechanics,
    } maybe {
        /// Spent when a spell is cast from it.
        /// In the form of one of `resources`.
        #[schemars(with = "Option<Elsewhere>")]
        charges: Resource,
        /// Of a weapon with `recharge_on`: each attack takes one. In the same form.
        #[schemars(with = "Option<Elsewhere>")]
        uses: Resource,
        /// As for an activity.
        recharge_on: Recharge,
        /// While this says `required`, and not `attuned`, its magic does nothing.
        attunement: Label,
        /// What using it does. A `consumable` is then used up.
        /// In the form of a spell's `resolution`.
        #[schemars(with = "Option<Elsewhere>")]
        resolution: Resolution,
    };
    Mechanics {} maybe {
        /// Melee, unless said otherwise.
        #[serde(deserialize_with = "unless_blank")]
        attack_type: AttackMode,
        /// Otherwise Strength in melee, Dexterity at range, and the better one with `finesse`.
        attack_ability: AttackAbility,
        /// The rules read `finesse`, `light`, `reach` and `thrown`.
        properties: List<Label, 32>,
        /// The dice, to which the ability's modifier is added.
        #[serde(deserialize_with = "unless_blank")]
        damage_formula: Formula,
        /// The dice when it is held in two hands.
        #[serde(deserialize_with = "unless_blank")]
        versatile_damage_formula: Formula,
        /// Of those dice.
        #[serde(deserialize_with = "unless_blank")]
        damage_type: DamageType,
        /// More dice on a hit.
        additional_damage: List<ExtraDamage, 10>,
        /// Put on the target by a hit.
        /// In the form of the sheet's `effects`.
        #[schemars(with = "Option<Elsewhere>")]
        effect: Effect,
        /// Anything else that a hit does, for a DM to rule on.
        on_hit_effect: Prose,
        /// The whole attack bonus, as in a stat block.
        attack_bonus_override: Bonus,
        /// The whole damage bonus, as in a stat block.
        damage_bonus_override: Bonus,
        /// True unless said otherwise.
        proficient: bool,
        /// In melee. 5 unless said otherwise.
        reach_ft: Amount,
        /// Of a ranged weapon.
        normal_range_ft: Amount,
        /// Up to here, with disadvantage.
        long_range_ft: Amount,
        /// Of a melee weapon that can be thrown.
        thrown_normal_range_ft: Amount,
        /// Up to here, with disadvantage.
        thrown_long_range_ft: Amount,
        /// The item of which each shot uses one.
        #[serde(deserialize_with = "unless_blank")]
        ammunition_item_id: Id,
        /// Added to a weapon's attack and damage, or to the armor class of armor or a shield.
        magic_bonus: Bonus,
        /// Of armor.
        base_ac: Amount,
        /// How much Dexterity armor lets through.
        dexterity_mode: DexterityMode,
        /// For `dexterity_mode` `max`. 2 unless said otherwise.
        dexterity_max: Bonus,
        /// Whether this armor hampers Stealth.
        stealth_disadvantage: bool,
        /// Of a shield or a magic item.
        ac_bonus: Bonus,
        /// The defences that it gives while in a slot, in the form of `traits`.
        #[schemars(with = "Option<Elsewhere>")]
        grants: Traits,
        /// The sheet's spells that its charges can pay for.
        spell_ids: List<Id, 100>,
    };
    ExtraDamage {
        /// Added to the dice.
        damage_bonus: Bonus,
    } maybe {
        /// Such as `1d6`.
        damage_formula: Formula,
        /// Of these dice.
        damage_type: DamageType,
    };
}

words! {
    /// `spell` is the spellcasting ability.
    AttackAbility: Strength Dexterity Constitution Intelligence Wisdom Charisma Spell None;
}

impl AttackAbility {
    pub fn ability(self, of_spells: Option<Ability>) -> Option<Ability> {
        let named = super::words::find(self.into()).ok();
        if self == Self::Spell { of_spells } else { named }
    }
}

impl Mechanics {
    pub fn has(&self, property: &str) -> bool {
        let mut properties = self.properties.iter().flat_map(|all| all.iter());
        properties.any(|held| held.trim().eq_ignore_ascii_case(property))
    }
}

impl Item {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.trim().eq_ignore_ascii_case(kind)
    }

    pub fn is_dormant(&self) -> bool {
        self.attunement.as_ref().is_some_and(|it| it.trim().eq_ignore_ascii_case("required"))
    }

    pub fn magic_bonus(&self) -> i64 {
        self.mechanics.magic_bonus.filter(|_| !self.is_dormant()).map_or(0, Bonus::get)
    }
}

impl Wallet {
    fn coins(&mut self) -> [(&'static str, &mut Amount); 5] {
        let Self { cp, sp, ep, gp, pp, .. } = self;
        [("cp", cp), ("sp", sp), ("ep", ep), ("gp", gp), ("pp", pp)]
    }

    pub fn value_in_copper(&self) -> i64 {
        let worth = [(self.cp, 1), (self.sp, 10), (self.ep, 50), (self.gp, 100), (self.pp, 1000)];
        worth.iter().map(|(coins, copper)| coins.get() * copper).sum()
    }

    /// Takes `other` in, or with a `sign` of -1 pays it out. No change is made.
    pub fn add(&mut self, mut other: Self, sign: i64) -> Played<()> {
        if let Some(coin) = other.rest.keys().next() {
            return Err(Stop::Foul(format!("`{coin:.40}` is no coin. Use cp, sp, ep, gp or pp.")));
        }
        for ((coin, held), (_, amount)) in self.coins().into_iter().zip(other.coins()) {
            let (before, amount) = (held.get(), amount.get());
            require!(sign > 0 || before >= amount, "The wallet has {before} {coin}, not {amount}.");
            let full = |_| Stop::Foul(format!("The wallet has no room for {amount} more {coin}."));
            *held = Amount::try_from(before + sign * amount).map_err(full)?;
        }
        Ok(())
    }
}

impl Inventory {
    pub fn complete(mut self) -> Result<Self, String> {
        fill(&mut self.equipment_slots);
        self.encumbrance.mode.get_or_insert_with(|| Label::cut("standard"));
        self.encumbrance.ignore_currency_weight.get_or_insert(true);
        check_ids("item", self.items.iter().map(|item| &item.id))?;
        let mut resolutions = self.items.iter().filter_map(|item| item.resolution.as_ref());
        resolutions.try_for_each(Resolution::check)?;
        match self.equipment_slots.values().flatten().find(|id| self.item(id).is_none()) {
            Some(id) => Err(format!("an equipment slot names `{id:.100}`, which is not an item")),
            None => Ok(self),
        }
    }

    pub fn item(&self, id: &str) -> Option<&Item> {
        self.items.iter().find(|item| &*item.id == id)
    }

    pub fn item_mut(&mut self, id: &str) -> Played<&mut Item> {
        let item = self.items.iter_mut().find(|item| &*item.id == id);
        item.ok_or_else(|| Stop::Foul(format!("The inventory has no item `{id}`.")))
    }

    pub fn equipped(&self, slot: Slot) -> Option<&Item> {
        self.item(self.equipment_slots.get(&slot)?.as_deref()?)
    }

    /// Those in a slot whose magic works, each once.
    pub fn worn_magic(&self) -> impl Iterator<Item = &Item> {
        let ids = BTreeSet::from_iter(self.equipment_slots.values().flatten().map(|id| &**id));
        let worn = ids.into_iter().filter_map(|id| self.item(id));
        worn.filter(|item| item.is("magic_item") && !item.is_dormant())
    }

    pub fn loot(&mut self, coins: Wallet, items: &[Item]) -> Played<()> {
        self.wallet.add(coins, 1)?;
        items.iter().try_for_each(|item| self.receive(item.clone()))?;
        let checked = std::mem::take(self).complete();
        *self = checked.map_err(|why| Stop::Foul(format!("Invalid loot: {why}.")))?;
        Ok(())
    }

    /// Adds to the stack of the same id, if that is the same thing.
    fn receive(&mut self, mut item: Item) -> Played<()> {
        item.charges.iter_mut().chain(&mut item.uses).for_each(Resource::complete);
        let Ok(held) = self.item_mut(&item.id) else {
            let full = |most| Stop::Foul(format!("An inventory holds at most {most} items."));
            return self.items.push(item).map_err(full);
        };
        let is_same = *held == Item { quantity: held.quantity, ..item.clone() };
        require!(is_same, "Another kind of item has the id `{}`. Give a new one.", item.id);
        held.quantity.add(item.quantity.get());
        Ok(())
    }

    /// The last one takes its entry with it.
    pub fn use_up(&mut self, id: &str, quantity: i64) -> Played<()> {
        let held = &mut self.item_mut(id)?.quantity;
        require!(held.get() >= quantity, "There are only {} of `{id}`.", held.get());
        held.add(-quantity);
        if held.get() == 0 {
            self.items.retain(|item| &*item.id != id);
            for slot in self.equipment_slots.values_mut() {
                slot.take_if(|held| &**held == id);
            }
        }
        Ok(())
    }

    /// Takes what one use of the item costs: a consumable itself, or else one of its charges.
    pub fn apply(&mut self, id: &str) -> Played<Item> {
        let item = self.item_mut(id)?;
        require!(item.quantity.get() > 0, "There is none left of `{id}`.");
        require!(!item.is_dormant(), "`{id}` does nothing until it is attuned.");
        let mut charges = item.charges.iter_mut().filter(|pool| pool.max.get() > 0);
        charges.try_for_each(|pool| pool.spend(1, &format!("the charges of `{id}`")))?;
        let item = item.clone();
        if item.is("consumable") {
            self.use_up(id, 1)?;
        }
        Ok(item)
    }

    pub fn weight_in_ounces(&self) -> f64 {
        let weight = |item: &Item| item.rest.get("weight_oz").and_then(|it| it.as_f64());
        let stacks =
            self.items.iter().filter_map(|it| Some(weight(it)? * it.quantity.get() as f64));
        stacks.fold(0.0, |sum, stack| sum + stack).clamp(0.0, f64::MAX)
    }
}
