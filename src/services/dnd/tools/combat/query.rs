//! Reading a fight.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use super::{
    history::{self, Transaction},
    render::{self, Projection, Rendered},
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::Text,
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        arguments::{Aim, IDENTITY},
        character,
        control::check_insight,
        paging::{Cursor, Limit, Query},
        rules::{
            choices::{Choice, Occasion},
            encounter::{Encounter, TurnBudget},
        },
        shapes::{Facade, QueryPayload, actions, needed},
        sight::{ChoiceView, EncounterView, Sight},
        table::{self, Table},
    },
};

/// Reads the fight: its `status`, a picture of it (`render`), what a combatant can still do
/// (`available_actions`), and the choices that wait for yours (`reactions`). A DM can also list the
/// campaign's writes, and fetch the answer of one. Hit points are on the characters.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CombatQuery {
    /// The campaign.
    campaign_id: Uuid,
    /// What to read.
    #[serde(default)]
    view: View,
    /// For `available_actions` and `reactions`: a combatant that you control or may view.
    actor_id: Option<Uuid>,
    /// What some views need besides.
    #[serde(default)]
    payload: Payload,
    /// For `reactions` and `transaction_history`: text that an item must contain.
    #[serde(default)]
    query: Query,
    /// The most items in a page.
    #[serde(default)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(View: Status AvailableActions Reactions Render TransactionHistory TransactionReceipt);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Payload {
    /// For `render`. `party_public` is safe for a group chat: no hit points, and nobody hidden.
    audience_projection: Option<Projection>,
    /// For `transaction_receipt`: the key of the write.
    idempotency_key: Option<Text<1, 256>>,
    #[serde(flatten)]
    shared: QueryPayload,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Read {
    Picture(Rendered),
    Text(Facade<Found>),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Found {
    Status(Box<EncounterView>),
    Actions { actor_id: Uuid, actions: Vec<&'static str>, turn_budget: TurnBudget },
    Reactions(Vec<ChoiceView>),
    History(Vec<Transaction>),
    Receipt(Transaction),
}

impl Tool for CombatQuery {
    type Domain = Dnd;
    type Output = Read;

    const NAME: &str = "combat_query";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];
    const ACTIONS: &[&str] = View::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.payload.shared.gather(&self.query, self.limit, &self.cursor);
        self.payload.shared.check_campaign(self.campaign_id)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.view.into())
    }

    fn access(&self) -> Access {
        if matches!(self.view, View::Status | View::Reactions) {
            Access::Read
        } else {
            Access::Scan
        }
    }

    fn aim(&self) -> Aim {
        Aim { as_player: self.payload.shared.is_for_a_player(), ..self.campaign_id.into() }
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Read, Refusal> {
        let (view, window) = (self.view, self.payload.shared.window());
        let found = match view {
            View::Status => {
                let fight = fight(context)?;
                Found::Status(Sight::of(context.scope.seat()?).encounter(fight).into())
            }
            View::Render => {
                let (fight, projection) = (fight(context)?, self.payload.audience_projection);
                return render::render(context, fight, projection.unwrap_or_default())
                    .map(Read::Picture);
            }
            View::AvailableActions => {
                let actor_id = needed(self.actor_id, view, "actor_id")?;
                check_insight(context, actor_id)?;
                let game = Table::set(context, &[])?.game;
                let turn_budget = game.encounter.get(actor_id)?.turn_budget;
                Found::Actions { actor_id, actions: game.available_actions(actor_id)?, turn_budget }
            }
            View::Reactions => {
                let choices = self.choices(context)?;
                let (page, paged) = window.sift(context, choices)?;
                return Ok(Read::Text(Facade::ok(view, Found::Reactions(page)).paged(paged)));
            }
            View::TransactionHistory => {
                let (page, paged) = history::page(context, &window)?;
                return Ok(Read::Text(Facade::ok(view, Found::History(page)).paged(paged)));
            }
            View::TransactionReceipt => {
                let key = self.payload.idempotency_key.as_deref();
                let key = needed(key, view, "payload.idempotency_key")?;
                Found::Receipt(history::receipt(context, key)?)
            }
        };
        Ok(Read::Text(Facade::ok(view, found)))
    }
}

impl CombatQuery {
    /// Those of `actor_id`, or else of every combatant that is the caller's.
    fn choices(&self, context: &mut Context<Dnd>) -> Result<Vec<ChoiceView>, Refusal> {
        if let Some(id) = self.actor_id {
            check_insight(context, id)?;
            character::card(context.db, context.scope.seat()?, id)?;
        }
        let (fight, sight) = (fight(context)?, Sight::of(context.scope.seat()?));
        let is_shown = |Choice { actor_id, occasion, .. }: &&Choice| {
            self.actor_id.is_none_or(|wanted| wanted == *actor_id)
                && check_insight(context, *actor_id).is_ok()
                && (sight.is_a_dms() || !matches!(occasion, Occasion::Ruling { .. }))
        };
        Ok(fight.pending.iter().filter(is_shown).map(|it| sight.choice(it, &fight)).collect())
    }
}

fn fight(context: &mut Context<Dnd>) -> Result<Encounter, Refusal> {
    let fight = table::fight_in_hand(context.db, context.scope.seat()?.campaign.id)?;
    fight.ok_or_else(|| Kind::WrongPhase.because("No fight is under way."))
}
