//! What a DM changes between fights: the clock, rests, rewards and the party's things.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use super::character_change::check_character_revision;
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, List, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, GUARDED, Revision},
        campaign::AdvancementMode,
        character::Notes,
        commit::Answer,
        rules::{
            casting::Using,
            effect::Period,
            game::Game,
            impact::Used,
            inventory::{Item, Wallet},
            parts::{Amount, Id, Label, Prose},
            rest::{RestType, Sleeper},
            stop::{Played, require},
            time::{DAY, Date, HOUR, MINUTE, WorldEffect},
        },
        shapes::{Facade, actions, needed, only},
        table::Table,
        tale::Tale,
        view::GameTime,
    },
};

/// Changes the campaign outside combat: its details (`update`), its clock, a rest, effects on the
/// world, experience, and the party's coins and items. For a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignChange {
    /// The campaign.
    campaign_id: Uuid,
    /// What changes.
    #[serde(default)]
    action: Action,
    /// What that action needs.
    payload: Payload,
}

actions!(Action: Update ClockSet ClockAdvance PartyRest StableRecovery EffectAdd EffectRemove
    AdvancementConfigure ExperienceAward LootAcquire CurrencySpend ItemSpend ConsumableUse);
actions!(Unit: Minute Round Hour Day Encounter);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For `update`.
    name: Option<Text<1, 256>>,
    /// For `update`.
    description: Option<Text<0, 65_536>>,
    /// For `update`: the party's notes, which every member can read.
    party_notes: Option<Text<0, 65_536>>,
    /// For `clock_set`: the day, from 1. No time passes.
    day: Option<Int<1, 10_000_000>>,
    /// For `clock_set`.
    hour: Option<Int<0, 23>>,
    /// For `clock_set`.
    minute: Option<Int<0, 59>>,
    /// For `clock_set`: the calendar's name for it.
    label: Option<Label>,
    /// For `clock_advance`: what `count` counts. Timed effects run out.
    period: Option<Unit>,
    /// For `clock_advance`. 1 unless said otherwise.
    count: Option<Int<1, 1_000_000, 1>>,
    /// For `clock_advance`: if given, it must be the `elapsed_ticks` that the clock then shows.
    expected_elapsed_ticks: Option<Revision>,
    /// For `party_rest`: who rests. For `stable_recovery`: the stable who wake in 1d4 hours.
    members: Option<List<Sleeper, 100>>,
    /// For `party_rest`. A long one, unless said otherwise.
    rest_type: Option<RestType>,
    /// For `party_rest`, if it is longer than it must be.
    duration_minutes: Option<Int<1, 100_000>>,
    /// For `effect_add`. It needs an `id` or a `name`.
    effect: Option<WorldEffect>,
    /// For `effect_remove`.
    effect_id: Option<Id>,
    /// For `advancement_configure`.
    mode: Option<AdvancementMode>,
    /// For `experience_award`, where the mode is `xp`.
    awards: Option<List<Award, 100>>,
    /// For `loot_acquire` and `currency_spend`. No change is made between coins.
    coins: Option<Wallet>,
    /// For `loot_acquire`: each with an `id`, a `name` and a `quantity`, as on a sheet.
    #[schemars(with = "Option<List<Notes, 100>>")]
    items: Option<List<Item, 100>>,
    /// For `item_spend`, and for `consumable_use`, which applies the item's `resolution`.
    item_id: Option<Id>,
    /// For `item_spend`. 1 unless said otherwise.
    quantity: Option<Int<1, 1_000_000_000, 1>>,
    /// For loot, spending and `consumable_use`: whose inventory, if not the party's.
    character_id: Option<Uuid>,
    /// For `consumable_use`: who takes it.
    target_character_id: Option<Uuid>,
    /// If given, it must be the revision of `target_character_id`, or else of `character_id`.
    expected_character_revision: Option<Revision>,
    /// Your own name for a gain or a spending. A name that was used lately is refused.
    #[serde(alias = "spend_id", alias = "use_id")]
    acquisition_id: Option<Id>,
    /// Why. It is kept in the answer.
    reason: Option<Prose>,
    /// Where it is written. It changes nothing.
    source_ref: Option<Prose>,
    /// The rule that it follows. It changes nothing.
    rule_ref: Option<Prose>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Award {
    /// Who gains them.
    character_id: Uuid,
    /// Experience points.
    amount: Amount,
    /// If given, it must be that character's revision.
    expected_revision: Option<Revision>,
}

#[derive(Serialize, JsonSchema)]
pub struct Changed {
    game_time: GameTime,
    world_time: Option<Date>,
    /// Those awarded who now have the experience for another level.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    can_advance: Vec<Uuid>,
    /// What a consumable did.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Notes>")]
    result: Option<Used>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Prose>,
}

impl Tale for Changed {}

impl Tool for CampaignChange {
    type Domain = Dnd;
    type Output = Facade<Answer<Changed>>;

    const NAME: &str = "campaign_change";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let own = match self.action {
            Action::Update => "name, description, party_notes",
            Action::ClockSet => "day, hour, minute, label",
            Action::ClockAdvance => "period, count, expected_elapsed_ticks",
            Action::PartyRest => "members, rest_type, duration_minutes",
            Action::StableRecovery => "members",
            Action::EffectAdd => "effect",
            Action::EffectRemove => "effect_id",
            Action::AdvancementConfigure => "mode",
            Action::ExperienceAward => "awards",
            Action::LootAcquire => "coins, items, character_id, expected_character_revision",
            Action::CurrencySpend => "coins, character_id, expected_character_revision",
            Action::ItemSpend => "item_id, quantity, character_id, expected_character_revision",
            Action::ConsumableUse => {
                "item_id, target_character_id, character_id, expected_character_revision"
            }
        };
        let takes = format!("{own}, acquisition_id, reason, source_ref, rule_ref");
        only(&self.payload, self.action, &takes)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let (given, mut named) = (&self.payload, Vec::from_iter(self.payload.character_id));
        for (id, expected) in given.guards() {
            named.push(id);
            if expected.is_some() {
                check_character_revision(context, id, expected)?;
            }
        }
        let mode = self.change_details(context)?;
        let answer = Table::set(context, &named)?.play(context, |game| {
            let result = self.apply(game, mode)?;
            let awarded = given.awards.iter().flat_map(|all| all.iter().map(|it| it.character_id));
            let can_advance =
                awarded.filter(|id| game.sheet(*id).is_ok_and(|it| it.has_experience_to_advance()));
            Ok(Changed {
                game_time: (&game.world).into(),
                world_time: game.world.date(),
                can_advance: can_advance.collect(),
                result,
                reason: given.reason.clone(),
            })
        });
        Ok(answer?.facade(self.action))
    }
}

impl Payload {
    /// The characters that it names, each with the revision that it expects.
    fn guards(&self) -> impl Iterator<Item = (Uuid, Option<Revision>)> {
        let members = self.members.iter().flat_map(|all| all.iter());
        let awards = self.awards.iter().flat_map(|all| all.iter());
        let one = self.target_character_id.or(self.character_id);
        (members.map(|it| (it.character_id, it.expected_revision)))
            .chain(awards.map(|it| (it.character_id, it.expected_revision)))
            .chain(one.map(|id| (id, self.expected_character_revision)))
    }
}

impl CampaignChange {
    fn change_details(&self, context: &mut Context<Dnd>) -> Result<AdvancementMode, Refusal> {
        let (Payload { name, description, mode, .. }, campaign) =
            (&self.payload, context.scope.campaign_to_change()?);
        if matches!(self.action, Action::Update | Action::AdvancementConfigure) {
            if let Some(name) = name {
                campaign.name = name.trim().into();
            }
            if let Some(description) = description {
                campaign.description = description.to_string();
            }
            if let Some(mode) = mode {
                campaign.settings.advancement.mode = *mode;
            }
            campaign.save_details(context.db)?;
        }
        Ok(campaign.settings.advancement.mode)
    }

    fn apply(&self, game: &mut Game, mode: AdvancementMode) -> Played<Option<Used>> {
        let (given, action) = (&self.payload, self.action);
        let members = || needed(given.members.as_deref(), action, "payload.members");
        match action {
            Action::Update => {
                if let Some(notes) = &given.party_notes {
                    game.world.notes = notes.to_string();
                }
            }
            Action::AdvancementConfigure => drop(needed(given.mode, action, "payload.mode")?),
            Action::ClockSet => {
                let day = needed(given.day, action, "payload.day")?.get();
                let time = (day, given.hour.map_or(0, Int::get), given.minute.map_or(0, Int::get));
                game.world.set_date(time, given.label.clone().unwrap_or_default());
            }
            Action::ClockAdvance => self.advance_clock(game)?,
            Action::PartyRest => {
                let kind = given.rest_type.unwrap_or_default();
                game.rest(kind, given.duration_minutes.map(Int::get), members()?)?;
            }
            Action::StableRecovery => {
                let ids = Vec::from_iter(members()?.iter().map(|it| it.character_id));
                game.wait_for_the_stable(&ids)?;
            }
            Action::EffectAdd => {
                game.world.add_effect(needed(given.effect.clone(), action, "payload.effect")?)?
            }
            Action::EffectRemove => {
                let id = needed(given.effect_id.as_ref(), action, "payload.effect_id")?;
                let removed = game.world.effects.take_out(|effect| effect.id == *id);
                require!(!removed.is_empty(), "The world has no effect `{id}`.");
            }
            Action::ExperienceAward => {
                require!(
                    mode == AdvancementMode::Xp,
                    "Levels here go by milestones. See `advancement_configure`."
                );
                for award in needed(given.awards.as_deref(), action, "payload.awards")? {
                    game.sheet_mut(award.character_id)?.progression.xp.add(award.amount.get());
                }
            }
            _ => return self.handle_goods(game),
        }
        Ok(None)
    }

    fn advance_clock(&self, game: &mut Game) -> Played<()> {
        let Payload { period, count, expected_elapsed_ticks, .. } = self.payload;
        let ticks = match needed(period, self.action, "payload.period")? {
            Unit::Round => 1,
            Unit::Minute => MINUTE,
            Unit::Hour => HOUR,
            Unit::Day => DAY,
            Unit::Encounter => {
                game.end_period(Period::Encounter);
                0
            }
        };
        game.pass_time(ticks * count.unwrap_or_default().get());
        let now = game.world.elapsed_ticks;
        require!(
            expected_elapsed_ticks.is_none_or(|it| it.get() == now),
            "The clock would show {now} ticks."
        );
        Ok(())
    }

    fn handle_goods(&self, game: &mut Game) -> Played<Option<Used>> {
        let (given, action) = (&self.payload, self.action);
        let item = || needed(given.item_id.as_deref(), action, "payload.item_id");
        if let Some(name) = &given.acquisition_id {
            game.world.note_dealing(action.into(), name)?;
        }
        let goods = match given.character_id {
            Some(id) => &mut game.sheet_mut(id)?.inventory,
            None => &mut game.world.inventory,
        };
        match action {
            Action::CurrencySpend => {
                goods.wallet.add(needed(given.coins.clone(), action, "payload.coins")?, -1)?
            }
            Action::ItemSpend => goods.use_up(item()?, given.quantity.unwrap_or_default().get())?,
            Action::ConsumableUse => {
                let by = needed(given.target_character_id, action, "payload.target_character_id")?;
                let item = goods.apply(item()?)?;
                require!(
                    item.resolution.is_some(),
                    "That item has no `resolution`. Use `item_spend`."
                );
                let using = Using { targets: vec![by], ..Using::by(by) };
                return game.use_item(&using, item).map(Some);
            }
            _ => {
                let Payload { coins, items, .. } = given;
                require!(coins.is_some() || items.is_some(), "Loot is `coins`, `items` or both.");
                let items = items.as_deref().unwrap_or_default();
                goods.loot(coins.clone().unwrap_or_default(), items)?;
            }
        }
        Ok(None)
    }
}
