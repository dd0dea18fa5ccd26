//! What a caller declares when a spell, an activity or an item is used.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    gate::builtin::Context,
    json::List,
    refusal::Refusal,
    services::dnd::{
        Dnd,
        commit::Answer,
        control::check_dm,
        rules::{
            casting::Using,
            encounter::MOST_COMBATANTS,
            game::Game,
            grid::Cell,
            impact::Used,
            means::Payment,
            odds::{Circumstances, Cover},
            parts::Id,
            powers::SpellLevel,
            ruling::Ruling,
            stop::Played,
        },
        table::Table,
        tale::Told,
    },
};

pub type Targets = List<Uuid, MOST_COMBATANTS>;
pub type Deed = Answer<Told<Used>>;

/// Without a target, healing and effects are for the user.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// The one target.
    pub target_id: Option<Uuid>,
    /// Several targets. One that is named twice gets two of the attacks or darts.
    target_ids: Option<Targets>,
    /// On a grid, for an area: its centre, or the cell that a line or a cone points at.
    origin: Option<Cell>,
    /// For a save: more targets, each with the cover that it has. Only a DM's cover counts.
    target_contexts: Option<List<Sheltered, MOST_COMBATANTS>>,
    /// For an attack roll. Only a DM's counts.
    context: Option<Circumstances>,
    /// A DM's, in place of what the data says. It settles a `pending_ruling`.
    pub ruling: Option<Ruling>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sheltered {
    /// One target.
    target_id: Uuid,
    /// `total` keeps it out of an area.
    cover: Option<Cover>,
}

/// Who does it, in answer to what, and at whom beside those declared.
pub struct Doer<'a> {
    pub actor: Uuid,
    pub choice: Option<&'a str>,
    pub targets: Vec<Uuid>,
}

impl Declaration {
    pub fn play(
        &self,
        context: &mut Context<Dnd>,
        doer: Doer,
        rule: impl FnOnce(&mut Game, &Using) -> Played<Used>,
    ) -> Result<Deed, Refusal> {
        let several = self.target_ids.as_deref().unwrap_or_default();
        let sheltered = self.target_contexts.iter().flat_map(|all| all.iter());
        let mut targets = [self.target_id.as_slice(), several, &doer.targets].concat();
        let mut covers = Vec::new();
        for Sheltered { target_id, cover } in sheltered {
            targets.extend((!targets.contains(target_id)).then_some(target_id));
            covers.extend(cover.map(|cover| (*target_id, cover)));
        }
        let using = Using {
            targets,
            covers,
            origin: self.origin,
            choice: doer.choice,
            ..Using::by(doer.actor)
        };
        play(context, using, self.context.as_ref(), self.ruling.as_ref(), rule)
    }
}

/// Checks the caller's rights over all that `using` and a ruling name, and runs the rule.
pub fn play<'a>(
    context: &mut Context<Dnd>,
    using: Using<'a>,
    circumstances: Option<&'a Circumstances>,
    ruling: Option<&'a Ruling>,
    rule: impl FnOnce(&mut Game, &Using) -> Played<Used>,
) -> Result<Deed, Refusal> {
    check_dm(context, ruling.is_some(), "a `ruling`")?;
    let ruled = ruling.and_then(|ruling| ruling.target_ids.as_deref()).unwrap_or_default();
    let source = ruling.and_then(|ruling| ruling.effect.as_ref()?.source_actor_id);
    let named = [&using.targets, ruled, source.as_slice()].concat();
    let table = Table::for_actor(context, using.by, &named)?;
    let is_by_a_dm = context.scope.seat()?.sees_all;
    let circumstances = circumstances.filter(|_| is_by_a_dm);
    let mut using = Using { circumstances, ruling, is_by_a_dm, ..using };
    using.covers.retain(|_| is_by_a_dm);
    table.play(context, |game| Ok(Told { result: rule(game, &using)? }))
}

/// The ways to pay for a spell, as the tools name them.
pub struct Means<'a> {
    pub cast_level: Option<SpellLevel>,
    pub ritual: bool,
    pub signature_free_cast: bool,
    pub feature_cast_source: &'a Option<Id>,
    pub source_item_id: &'a Option<Id>,
}

impl<'a> Means<'a> {
    pub fn payment(&self) -> Result<Payment<'a>, Refusal> {
        let named = |id: &'a Option<Id>| id.as_deref().filter(|id| !id.is_empty());
        let ways = [
            self.ritual.then_some(Payment::Ritual),
            self.signature_free_cast.then_some(Payment::Feature("signature")),
            named(self.feature_cast_source).map(Payment::Feature),
            named(self.source_item_id).map(Payment::Item),
        ];
        let mut ways = ways.into_iter().flatten();
        match (ways.next(), ways.next()) {
            (way, None) => Ok(way.unwrap_or(Payment::Slot(self.cast_level.map(SpellLevel::get)))),
            _ => Err(Refusal::invalid(
                "ritual",
                "Give one way to pay: a ritual, a feature or an item.",
            )),
        }
    }
}
