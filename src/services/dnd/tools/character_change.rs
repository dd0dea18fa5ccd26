//! Changing a character outside a fight.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use super::characters::completed;
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, List},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        access::Seat,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Revision, Subject},
        campaign::AdvancementMode,
        character::{self, Character, Notes},
        commit::{self, Answer},
        control::check_control,
        retries::check_revision,
        rules::{
            advancement::HpMethod,
            dying::DeathSave,
            effect::Effect,
            game::Game,
            harm::{Damage, DamagePart, Healing, Manner},
            parts::{Amount, Id, Label, Prose},
            powers::Spellcasting,
            sheet::{Exhaustion, Sheet},
            stop::{Played, foul, require},
            words::Condition,
        },
        shapes::{Facade, actions, needed, only},
        table::Table,
        tale::{Tale, Told},
    },
};

pub fn check_character_revision(
    context: &mut Context<Dnd>,
    id: Uuid,
    expected: Option<Revision>,
) -> Result<(), Refusal> {
    let revision = character::card(context.db, context.scope.seat()?, id)?.revision;
    check_revision("expected_revision", expected, "character", revision)
}

/// Replaces a character's whole sheet. For a DM, in the lobby.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CharacterSheetReplace {
    /// Whose sheet.
    character_id: Uuid,
    /// Whatever is left out takes its default, so start from what `character_query` gives.
    sheet: Box<Sheet>,
    /// If given, they replace the notes.
    notes: Option<Notes>,
    /// The character's revision as you last read it, not the campaign's. Required.
    expected_revision: Option<Revision>,
}

impl Tool for CharacterSheetReplace {
    type Domain = Dnd;
    type Output = Character;

    const NAME: &str = "character_sheet_replace";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];

    fn aim(&self) -> Aim {
        Subject::Character(self.character_id, None).into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Character, Refusal> {
        let id = self.character_id;
        check_character_revision(context, id, self.expected_revision)?;
        let sheet = completed(Sheet::clone(&self.sheet), context.scope.seat()?, "sheet")?;
        character::save_sheet(context.db, id, &sheet)?;
        self.notes.iter().try_for_each(|notes| character::save_notes(context.db, id, notes))?;
        character::check_room(context.db, context.scope.seat()?.campaign.id)?;
        commit::revise(context, &[id])?;
        character::get(context.db, context.scope.seat()?, id)
    }
}

/// Changes one thing about a character, outside combat. Whoever controls it may `stand`,
/// `knock_prone`, roll a `death_save`, and lower a pool with `resource_set`. The rest is for a DM.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CharacterStateChange {
    /// Who is changed.
    character_id: Uuid,
    /// What changes.
    action: Action,
    /// What that action needs.
    #[serde(default)]
    payload: Payload,
    /// The character's revision as you last read it, not the campaign's. Required.
    expected_revision: Option<Revision>,
}

actions!(Action: EffectAdd EffectRemove ResourceSet ExhaustionSet Damage Heal DeathSave Stabilize
    Revive LevelAdvance Stand KnockProne);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For `effect_add`. It needs an `id` or a `name`.
    effect: Option<Effect>,
    /// For `effect_remove`.
    effect_id: Option<Id>,
    /// For `resource_set`: a key of `resources`, an activity's id, `inspiration`, `pact_magic`, or
    /// `spell_slots.1` and so on.
    resource: Option<Id>,
    /// For `resource_set` and `exhaustion_set`: the new number.
    value: Option<Amount>,
    /// For `damage`.
    parts: Option<List<DamagePart, 20>>,
    /// For `damage`: it counts as two failed death saves.
    critical: Option<bool>,
    /// For `damage`, with `melee`: leave the character unconscious, where it would fall.
    knock_out: Option<bool>,
    /// For `damage`: whether it was dealt in melee.
    melee: Option<bool>,
    /// For `heal`.
    amount: Option<Int<1, 1_000_000_000>>,
    /// For `heal`: give temporary hit points.
    temporary: Option<bool>,
    /// For `level_advance`: the class that gains the level.
    class_name: Option<Label>,
    /// For `level_advance`: the sides of its hit die, if the sheet does not say.
    hit_die: Option<Int<4, 20>>,
    /// For `level_advance`: the die's average, unless this says `rolled`.
    hp_method: Option<HpMethod>,
    /// Who caused it. It changes nothing.
    source_actor_id: Option<Uuid>,
    /// Why. It changes nothing.
    reason: Option<Prose>,
    /// Where it is written. It changes nothing.
    source_ref: Option<Prose>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Change {
    Damage(Box<Damage>),
    Healing(Healing),
    DeathSave(DeathSave),
    Effect { effect_id: Id },
    Other {},
}

impl Tale for Change {}

impl Tool for CharacterStateChange {
    type Domain = Dnd;
    type Output = Facade<Answer<Told<Change>>>;

    const NAME: &str = "character_state_change";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let own = match self.action {
            Action::EffectAdd => "effect, ",
            Action::EffectRemove => "effect_id, ",
            Action::ResourceSet => "resource, value, ",
            Action::ExhaustionSet => "value, ",
            Action::Damage => "parts, critical, knock_out, melee, ",
            Action::Heal => "amount, temporary, ",
            Action::LevelAdvance => "class_name, hit_die, hp_method, ",
            _ => "",
        };
        only(&self.payload, self.action, &format!("{own}source_actor_id, reason, source_ref"))
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        Subject::Character(self.character_id, None).into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let id = self.character_id;
        check_control(context, id)?;
        check_character_revision(context, id, self.expected_revision)?;
        let sources = self.payload.effect.iter().filter_map(|effect| effect.source_actor_id);
        let named = Vec::from_iter(sources.chain(self.payload.source_actor_id).chain([id]));
        let seat = context.scope.seat()?.clone();
        let answer = Table::set(context, &named)?.play(context, |game| {
            named.iter().try_for_each(|id| game.actor(*id).map(drop))?;
            let result = self.apply(game, &seat)?;
            game.settle(id).map(|()| Told { result })
        });
        Ok(answer?.showing(context, id)?.facade(self.action))
    }
}

impl CharacterStateChange {
    fn apply(&self, game: &mut Game, seat: &Seat) -> Played<Change> {
        let (is_by_a_dm, earns_levels) =
            (seat.sees_all, seat.campaign.settings.advancement.mode == AdvancementMode::Xp);
        let (id, given, action) = (self.character_id, &self.payload, self.action);
        let value = || needed(given.value, action, "payload.value");
        match action {
            Action::Damage => {
                let parts = needed(given.parts.as_ref(), action, "payload.parts")?;
                let manner = Manner::stated(given.critical, given.knock_out, given.melee)?;
                return Ok(Change::Damage(game.damage(id, parts, manner)?.into()));
            }
            Action::Heal => {
                let amount = needed(given.amount, action, "payload.amount")?.get();
                return game.heal(id, amount, given.temporary == Some(true)).map(Change::Healing);
            }
            Action::DeathSave => return game.death_save(id).map(Change::DeathSave),
            Action::EffectAdd => {
                let mut effect = needed(given.effect.clone(), action, "payload.effect")?;
                effect.name_after(&effect.name.clone(), &effect.id.clone());
                require!(!effect.id.is_empty(), "The effect needs an `id` or a `name`.");
                let effect_id = effect.id.clone();
                return game.add_effect(id, effect).map(|()| Change::Effect { effect_id });
            }
            Action::EffectRemove => {
                let effect = needed(given.effect_id.as_ref(), action, "payload.effect_id")?;
                game.remove_effect(id, effect)?;
            }
            Action::ResourceSet => {
                let key = needed(given.resource.as_ref(), action, "payload.resource")?;
                set_resource(game.sheet_mut(id)?, key, value()?, is_by_a_dm)?;
            }
            Action::ExhaustionSet => {
                let invalid = |why| foul(format!("Invalid `payload.value`: {why}."));
                let level = Exhaustion::try_from(value()?.get()).map_err(invalid)?;
                game.sheet_mut(id)?.combat.exhaustion = level;
            }
            Action::LevelAdvance => {
                let class = needed(given.class_name.as_ref(), action, "payload.class_name")?;
                let is_earned = !earns_levels || game.sheet(id)?.has_experience_to_advance();
                require!(
                    is_earned,
                    "That character lacks the experience points for the next level."
                );
                let method = given.hp_method.unwrap_or_default();
                game.advance_level(id, class, given.hit_die.map(Int::get), method)?;
            }
            Action::Stabilize => game.stabilize(id)?,
            Action::Revive => game.revive(id)?,
            Action::Stand => drop(game.stand(id)?),
            Action::KnockProne => game.sheet_mut(id)?.add_condition(Condition::Prone),
        }
        Ok(Change::Other {})
    }
}

fn set_resource(sheet: &mut Sheet, key: &str, value: Amount, may_raise: bool) -> Played<()> {
    let Spellcasting { spell_slots, pact_magic, .. } = &mut sheet.spellcasting;
    let slots = key.strip_prefix("spell_slots.").and_then(|level| spell_slots.get_mut(level));
    let pact = pact_magic.as_mut().filter(|_| key == "pact_magic");
    let activity = sheet.content.all_activities_mut().find(|it| &*it.id == key);
    let uses = activity.and_then(|it| it.uses.as_mut());
    match sheet.resources.get_mut(key).or(slots).or(pact).or(uses) {
        Some(pool) => {
            require!(value <= pool.max, "`{key}` holds at most {}.", pool.max.get());
            require!(may_raise || value <= pool.value, "Only a DM may raise `{key}`.");
            pool.value = value;
        }
        None if key == "inspiration" => {
            require!(may_raise || value.get() == 0, "Only a DM may raise `{key}`.");
            sheet.combat.inspiration = value.get() > 0;
        }
        None => return Err(foul(format!("The sheet has no resource `{key}`."))),
    }
    Ok(())
}
