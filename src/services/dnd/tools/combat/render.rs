//! A fight as a picture, with only what its viewer may see.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    gate::builtin::Context,
    keyring::sha256_hex,
    refusal::Refusal,
    services::dnd::{
        Dnd,
        picture::{self, Board, Scene, Side, Token},
        rules::{
            encounter::{Combatant, Disposition, Encounter},
            grid::BattleMap,
            sheet::Sheet,
            words::Condition,
        },
        sight::{Sight, positioning_mode},
        table,
    },
};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Projection {
    #[default]
    Caller,
    PartyPublic,
}

#[derive(Serialize, JsonSchema)]
pub struct Rendered {
    encounter_id: Uuid,
    positioning_mode: &'static str,
    round: i64,
    current_actor_id: Option<Uuid>,
    /// It stays 1 for a viewer who is not shown the terrain.
    map_revision: Option<i64>,
    audience_projection: Projection,
    width: u32,
    height: u32,
    mime_type: &'static str,
    /// The SHA-256 of the PNG in the image block.
    image_checksum: String,
    alt_text: String,
    suggested_caption: String,
    campaign_id: Uuid,
    campaign_revision: i64,
    view: &'static str,
    render_is_authoritative: bool,
    combat_state_is_authoritative: bool,
}

pub fn render(
    context: &mut Context<Dnd>,
    fight: Encounter,
    projection: Projection,
) -> Result<Rendered, Refusal> {
    let seat = context.scope.seat()?;
    let sight = match projection {
        Projection::Caller => Sight::of(seat),
        Projection::PartyPublic => Sight::OF_THE_PARTY,
    };
    let seen = Vec::from_iter(fight.combatants.iter().filter(|it| sight.notices(it)));
    let known =
        BTreeSet::from_iter(seen.iter().map(|it| it.actor_id).filter(|id| sight.knows(*id)));
    let known = table::actors(context.db, seat.campaign.id, &known)?;
    let sheet = |of: &Combatant| known.get(&of.actor_id).map(|actor| &actor.sheet);
    let current = seen.iter().find(|it| Some(it.actor_id) == fight.current());
    let map = fight.battle_map.as_ref();
    let scene = Scene {
        title: fight.name.clone(),
        round: fight.round,
        board: map.map(|map| board(map, &sight)),
        tokens: seen.iter().map(|it| token(it, &fight, &sight, sheet(it))).collect(),
    };
    let picture = picture::draw(&scene)?;
    let turn = current.map(|it| format!(" It is {}'s turn.", it.name)).unwrap_or_default();
    let suggested_caption = format!("{}, round {}.{turn}", fight.name, fight.round);
    let tokens = Vec::from_iter(scene.tokens.iter().map(describe));
    let rendered = Rendered {
        encounter_id: fight.id,
        positioning_mode: positioning_mode(map),
        round: fight.round,
        current_actor_id: current.map(|it| it.actor_id),
        map_revision: map.map(|map| if sight.sees_terrain(map) { map.map_revision } else { 1 }),
        audience_projection: projection,
        width: picture.width,
        height: picture.height,
        mime_type: "image/png",
        image_checksum: sha256_hex(&picture.png),
        alt_text: format!("{suggested_caption} In turn order: {}.", tokens.join("; ")),
        suggested_caption,
        campaign_id: seat.campaign.id,
        campaign_revision: seat.campaign.revision,
        view: "render",
        render_is_authoritative: false,
        combat_state_is_authoritative: true,
    };
    context.picture = Some(picture.png);
    Ok(rendered)
}

fn board(map: &BattleMap, sight: &Sight) -> Board {
    let [blocked, difficult] = [&map.blocked_cells, &map.difficult_cells].map(|cells| {
        cells.iter().filter(|_| sight.sees_terrain(map)).map(|it| it.pair()).collect()
    });
    Board { width: map.bounds.width_cells, height: map.bounds.height_cells, blocked, difficult }
}

/// `sheet` is given if the viewer may see its numbers.
fn token(combatant: &Combatant, fight: &Encounter, sight: &Sight, sheet: Option<&Sheet>) -> Token {
    // Whose side an NPC is really on is for the DM to tell.
    let side = if sight.is_a_dms() {
        combatant.disposition
    } else {
        combatant.character_type.usual_side()
    };
    let conditions =
        combatant.conditions.iter().filter(|it| sheet.is_some() && is_worth_naming(it, combatant));
    Token {
        name: combatant.name.clone(),
        side: match side {
            Disposition::Friendly => Side::Friendly,
            Disposition::Neutral => Side::Neutral,
            Disposition::Hostile => Side::Hostile,
        },
        initiative: combatant.initiative,
        cell: combatant.position.map(|cell| cell.pair()),
        hit_points: sheet.map(|sheet| (sheet.combat.hp.value.get(), sheet.most_hp())),
        conditions: conditions.map(Condition::to_string).collect(),
        is_current: fight.current() == Some(combatant.actor_id),
        is_down: is_down(combatant),
        is_hidden: combatant.is_unseen(),
    }
}

fn is_down(combatant: &Combatant) -> bool {
    [Condition::Unconscious, Condition::Dead].iter().any(|it| combatant.conditions.contains(it))
}

/// The fallen are plainly prone and incapacitated.
fn is_worth_naming(condition: &Condition, of: &Combatant) -> bool {
    !(is_down(of) && matches!(condition, Condition::Prone | Condition::Incapacitated))
}

fn describe(token: &Token) -> String {
    let place = token.cell.map(|cell| format!(" at {cell:?}")).unwrap_or_default();
    format!("{}{place}{}", token.name, if token.is_down { ", down" } else { "" })
}
