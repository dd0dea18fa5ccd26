//! Spells, activities and the common actions, in a fight.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, List, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED},
        character::Notes,
        rules::{
            actions::{CommonAction, Particulars},
            casting::Using,
            check::Tested,
            grid::Cell,
            parts::{Id, Prose},
            powers::{Dc, SpellLevel},
            remarks::Remarks,
            ruling::Ruling,
        },
        tools::declaration::{self, Declaration, Deed, Doer, Means},
    },
};

/// Casts a spell from the caster's sheet: it spends the action and the slot, rolls attacks, saves
/// and healing, and tracks concentration. A spell with no `resolution` comes back as
/// `pending_ruling`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatCastSpell {
    /// The campaign.
    campaign_id: Uuid,
    /// Who casts. You must control them.
    actor_id: Uuid,
    /// One of the sheet's `content.spells`.
    spell_id: Id,
    /// The slot's level, if it is above the spell's.
    cast_level: Option<SpellLevel>,
    /// Refused: a ritual takes too long for a fight.
    #[serde(default)]
    ritual: bool,
    /// Pay with the spell's casting source `signature`.
    #[serde(default)]
    signature_free_cast: bool,
    /// Pay with this one of the spell's `access.feature_casting_sources`.
    feature_cast_source: Option<Id>,
    /// It changes nothing: components are not tracked.
    component_ruling: Option<Notes>,
    /// Pay with a charge of this item.
    source_item_id: Option<Id>,
    /// The pending choice that this answers, as a reaction.
    choice_id: Option<Text<1, 256>>,
    /// How its darts or attacks are shared out, in place of declared targets.
    #[serde(default)]
    target_allocations: List<Allocation, 20>,
    /// At whom, or where.
    #[serde(default)]
    declaration: Declaration,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Allocation {
    /// One target.
    target_id: Uuid,
    /// Its share.
    darts: Int<1, 60>,
}

impl Tool for CombatCastSpell {
    type Domain = Dnd;
    type Output = Deed;

    const NAME: &str = "combat_cast_spell";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Deed, Refusal> {
        let Self { cast_level, ritual, signature_free_cast, .. } = *self;
        let Self { feature_cast_source, source_item_id, .. } = self;
        let means =
            Means { cast_level, ritual, signature_free_cast, feature_cast_source, source_item_id };
        let (payment, shares) = (means.payment()?, self.target_allocations.iter());
        let targets = shares.flat_map(|it| vec![it.target_id; it.darts.get() as usize]).collect();
        let doer = Doer { actor: self.actor_id, choice: self.choice_id.as_deref(), targets };
        self.declaration
            .play(context, doer, |game, using| game.cast_spell(using, &self.spell_id, &payment))
    }
}

/// Uses an activity, feature or feat from the actor's sheet: it spends the action and a use, and
/// applies its `resolution`. One without comes back as `pending_ruling`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatUseActivity {
    /// The campaign.
    campaign_id: Uuid,
    /// Who uses it. You must control them.
    actor_id: Uuid,
    /// Its `id` on the sheet.
    activity_id: Id,
    /// At whom, or where.
    #[serde(default)]
    declaration: Declaration,
    /// The pending choice that this answers, as a reaction.
    choice_id: Option<Text<1, 256>>,
}

impl Tool for CombatUseActivity {
    type Domain = Dnd;
    type Output = Deed;

    const NAME: &str = "combat_use_activity";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Deed, Refusal> {
        let doer =
            Doer { actor: self.actor_id, choice: self.choice_id.as_deref(), targets: vec![] };
        self.declaration
            .play(context, doer, |game, using| game.use_activity(using, &self.activity_id))
    }
}

/// Takes one of the actions that anyone can, on the actor's turn. `hide`, `search`, `escape`,
/// `stabilize`, `study` and `influence` roll their check. `use_object` and `utilize` apply an item.
/// `shake_hypnotic_pattern` ends what damage would end. `improvise` comes back as `pending_ruling`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatCommonAction {
    /// The campaign.
    campaign_id: Uuid,
    /// Who acts. You must control them.
    actor_id: Uuid,
    /// What they do.
    action: CommonAction,
    /// Whom to stabilize, shake or use an item on. For `help`: an ally, or an enemy within 5 ft.
    target_id: Option<Uuid>,
    /// For `ready`: what it waits for. `combat_choice` `open` then releases it.
    trigger: Option<Text<1, 1000>>,
    /// What some actions need besides.
    #[serde(default)]
    payload: Payload,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// Take it as a bonus action, if the sheet's `combat.bonus_actions` allow.
    bonus_action: Option<bool>,
    /// For `study` and `influence`: in place of Investigation and Persuasion.
    ability: Option<Tested>,
    /// For `study` and `influence`: what the check must reach.
    dc: Option<Dc>,
    /// For `use_object` and `utilize`: an item on the sheet.
    item_id: Option<Id>,
    /// For an item with an area: the cell to aim at.
    origin: Option<Cell>,
    /// What is handled. It changes nothing.
    object_description: Option<Prose>,
    /// What is done, in words. It changes nothing.
    interaction: Option<Prose>,
    /// A DM's word on what comes of it. It settles a `pending_ruling`.
    ruling: Option<Ruling>,
    #[serde(flatten, skip_serializing)]
    #[schemars(skip)]
    _remarks: Remarks,
}

impl Tool for CombatCommonAction {
    type Domain = Dnd;
    type Output = Deed;

    const NAME: &str = "combat_common_action";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;
    const ACTIONS: &[&str] = <CommonAction as VariantNames>::VARIANTS;

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Deed, Refusal> {
        let Payload { bonus_action, ability, dc, item_id, origin, ruling, .. } = &self.payload;
        let given = Particulars {
            as_bonus_action: *bonus_action == Some(true),
            trigger: self.trigger.as_deref(),
            tested: *ability,
            dc: dc.map(Int::get),
            item_id: item_id.as_deref(),
        };
        let targets = Vec::from_iter(self.target_id);
        let using = Using { targets, origin: *origin, ..Using::by(self.actor_id) };
        declaration::play(context, using, None, ruling.as_ref(), |game, using| {
            game.act(using, self.action, &given)
        })
    }
}
