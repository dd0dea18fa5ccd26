//! Opening and settling pending choices, and a DM's rulings.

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
        rules::{
            casting::Using,
            choices::{Candidate, DISMISS, Occasion},
            game::Game,
            impact::Used,
            parts::{Id, Prose},
            powers::SpellLevel,
            ruling::Ruling,
            stop::{Played, require},
        },
        shapes::{Facade, actions, needed, only},
        tools::declaration::{self, Deed},
    },
};

/// Settles a pending choice of a combatant that you control: `resolve` declines or picks, and
/// `resolve_defense` picks the reaction that turns a hit aside. `open` offers a reaction: a DM may
/// at any time, and a player for a readied action. For a DM, `on_hit_ruling` settles what a hit
/// left undescribed, and `execute_plan` applies a ruling at any time, such as a condition.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatChoice {
    /// The campaign.
    campaign_id: Uuid,
    /// What to do.
    action: Action,
    /// What that action needs.
    payload: Payload,
    /// The choice's `actor_id`, or the combatant that a ruling comes from. Required.
    actor_id: Option<Uuid>,
}

actions!(Action: Open Resolve ResolveDefense OnHitRuling ExecutePlan);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// As `combat_query` `reactions` lists it.
    choice_id: Option<Text<1, 256>>,
    /// One of the choice's `candidates`.
    selection: Option<Selection>,
    /// For `open`: what has happened.
    event: Option<Prose>,
    /// For `open`: answers beside `decline`, an attack, a spell and an activity.
    candidates: Option<List<Candidate, 20>>,
    /// For `open`. It changes nothing: what is opened is a reaction.
    kind: Option<Id>,
    /// For `execute_plan`, and for `on_hit_ruling` unless the selection is `dismiss`.
    ruling: Option<Ruling>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Selection {
    /// Such as `decline`, `dismiss`, or a spell's id.
    id: Id,
    /// For a spell: the slot's level. Otherwise the lowest that is left.
    cast_level: Option<SpellLevel>,
}

impl Tool for CombatChoice {
    type Domain = Dnd;
    type Output = Facade<Deed>;

    const NAME: &str = "combat_choice";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = GUARDED;
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let takes = match self.action {
            Action::Open => "event, candidates, kind",
            Action::Resolve | Action::ResolveDefense => "choice_id, selection",
            Action::OnHitRuling => "choice_id, selection, ruling",
            Action::ExecutePlan => "ruling",
        };
        only(&self.payload, self.action, takes)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let using = Using::by(needed(self.actor_id, self.action, "actor_id")?);
        let ruling = self.payload.ruling.as_ref();
        let answer =
            declaration::play(context, using, None, ruling, |game, using| self.apply(game, using));
        Ok(answer?.facade(self.action))
    }
}

impl CombatChoice {
    fn apply(&self, game: &mut Game, using: &Using) -> Played<Used> {
        let (by, given, action) = (using.by, &self.payload, self.action);
        let choice = || needed(given.choice_id.as_deref(), action, "payload.choice_id");
        game.encounter.get(by)?;
        match action {
            Action::Open => {
                let is_allowed = using.is_by_a_dm || game.encounter.is_readied(by);
                require!(is_allowed, "A player opens a choice only for a readied action.");
                game.check_may_react(by)?;
                let is_first = game.encounter.pending.iter().all(|choice| choice.actor_id != by);
                require!(is_first, "That combatant has a pending choice already.");
                let event = needed(given.event.clone(), action, "payload.event")?;
                let candidates = given.candidates.as_deref().unwrap_or_default().to_vec();
                let id = game.offer(by, Occasion::Opened { event, candidates })?;
                Ok(Used::new("choice", by, &Id::cut(&id)))
            }
            Action::Resolve | Action::ResolveDefense => {
                let picked = needed(given.selection.as_ref(), action, "payload.selection")?;
                let was_opened =
                    matches!(game.encounter.choice(by, choice()?)?, Occasion::Opened { .. });
                let used =
                    game.choose(by, choice()?, &picked.id, picked.cast_level.map(Int::get))?;
                if was_opened && using.is_by_a_dm {
                    // Or its player could open it again, and again.
                    game.encounter.drop_readied(by);
                }
                Ok(used)
            }
            Action::OnHitRuling => {
                let is_dismissed = given.selection.as_ref().is_some_and(|it| &*it.id == DISMISS);
                require!(
                    is_dismissed != using.ruling.is_some(),
                    "Give a `ruling`, or select `{DISMISS}`."
                );
                game.settle_hit(by, choice()?, using.ruling)
            }
            Action::ExecutePlan => {
                let ruling = needed(using.ruling, action, "payload.ruling")?;
                let id = Id::cut(&format!("ruling-{}", game.revision));
                game.rule(Used::new("ruling", by, &id), ruling)
            }
        }
    }
}
