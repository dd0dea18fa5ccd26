//! A game on its way from the store to the rules, and back.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::{
    Dnd,
    campaign::Phase,
    character,
    commit::{self, Answer, Committed, Unruled},
    control::check_control,
    rules::{
        encounter::{Encounter, absent},
        game::{Actor, Game, unknown},
        stop::{Played, Stop},
        time::World,
    },
    sight::Sight,
    tale::Tale,
};
use crate::{
    gate::builtin::Context,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Json, Row, StoreError},
};

const ACTOR: &str = "c.id, c.name, c.character_type, c.sheet";
const MOST_STATE_BYTES: usize = 2 << 20;

pub struct Table {
    pub game: Game,
    world_before: World,
}

/// The world, and the fight in hand or else the last one.
pub fn state(db: &mut Db, campaign: Uuid) -> Result<(World, Option<Encounter>), StoreError> {
    let sql = "SELECT world, encounter FROM campaign_states WHERE campaign = ?1";
    let row = db.row(sql, &[&campaign])?;
    Ok(row.map(|(Json(world), Json(encounter))| (world, encounter)).unwrap_or_default())
}

pub fn fight_in_hand(db: &mut Db, campaign: Uuid) -> Result<Option<Encounter>, StoreError> {
    let sql = "SELECT encounter FROM campaign_states WHERE campaign = ?1";
    let row: Option<Json<Option<Encounter>>> = db.row(sql, &[&campaign])?;
    Ok(row.and_then(|Json(fight)| fight).filter(|fight| fight.active))
}

/// An id that is not of this campaign is left out.
pub fn actors(
    db: &mut Db,
    campaign: Uuid,
    ids: &BTreeSet<Uuid>,
) -> Result<BTreeMap<Uuid, Actor>, StoreError> {
    if ids.is_empty() {
        return Ok(BTreeMap::new());
    }
    let sql = format!(
        "SELECT {ACTOR} FROM json_each(json(?2)) named CROSS JOIN characters c
         WHERE c.id = named.value AND c.campaign = ?1"
    );
    db.rows(&sql, &[&campaign, &Json(ids)]).map(BTreeMap::from_iter)
}

fn actors_with_effects(db: &mut Db, campaign: Uuid) -> Result<BTreeMap<Uuid, Actor>, StoreError> {
    let sql =
        format!("SELECT {ACTOR} FROM characters c WHERE c.campaign = ?1 AND c.has_effects = ?2");
    db.rows(&sql, &[&campaign, &true]).map(BTreeMap::from_iter)
}

impl FromRow for Actor {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (name, kind, sheet) = row.get()?;
        Ok(Self { name, kind, sheet, before: None })
    }
}

impl From<Stop> for Refusal {
    fn from((Stop::Foul(why) | Stop::Unruled(why)): Stop) -> Self {
        Kind::Invalid.because(why).by("rules")
    }
}

/// For an argument that a rule turns out to need.
impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Foul(refusal.message().into())
    }
}

impl Table {
    /// An id that is not of this campaign is left out, for the rule that needs it to refuse.
    pub fn set(context: &mut Context<Dnd>, named: &[Uuid]) -> Result<Self, Refusal> {
        let (campaign, db) = (&context.scope.seat()?.campaign, &mut *context.db);
        let (world, encounter) = state(db, campaign.id)?;
        let encounter = encounter.filter(|fight| fight.active).unwrap_or_default();
        let mut loaded = actors_with_effects(db, campaign.id)?;
        let wanted = encounter.everyone().map(|it| &it.actor_id).chain(named).copied();
        let missing = BTreeSet::from_iter(wanted.filter(|id| !loaded.contains_key(id)));
        loaded.append(&mut actors(db, campaign.id, &missing)?);
        let game = Game {
            edition: campaign.settings.edition,
            world: world.clone(),
            encounter,
            actors: loaded,
            dice: campaign.dice(&context.docket.gate.ring)?,
            revision: campaign.revision + 1,
            expired: Vec::new(),
        };
        Ok(Self { game, world_before: world })
    }

    /// For a call in which `actor` does something to `targets`, whom the caller must know of.
    pub fn for_actor(
        context: &mut Context<Dnd>,
        actor: Uuid,
        targets: &[Uuid],
    ) -> Result<Self, Refusal> {
        check_control(context, actor)?;
        let table = Self::set(context, &[&[actor], targets].concat())?;
        let (sight, fight) = (Sight::of(context.scope.seat()?), &table.game.encounter);
        let is_seen = |id| id == actor || sight.is_a_dms() || sight.notices_id(fight, id);
        match targets.iter().find(|id| !table.game.actors.contains_key(id) || !is_seen(**id)) {
            Some(&id) if fight.active => Err(absent(id).into()),
            Some(&id) => Err(unknown(id).into()),
            None => Ok(table),
        }
    }

    /// Runs the rule, and stores the game if it goes through.
    pub fn play<T: Tale>(
        mut self,
        context: &mut Context<Dnd>,
        rule: impl FnOnce(&mut Game) -> Played<T>,
    ) -> Result<Answer<T>, Refusal> {
        let mut tale = match rule(&mut self.game) {
            Ok(tale) => tale,
            Err(Stop::Unruled(reason)) => {
                context.scope.wrote_nothing = true;
                return Ok(Answer::Unruled(Unruled::new(reason)));
            }
            Err(foul) => return Err(foul.into()),
        };
        self.game.refresh_encounter();
        let changed = self.store(context)?;
        let Game { encounter, dice, mut expired, actors, .. } = self.game;
        // Ids are random, so no order hangs on them.
        expired.sort_by_key(|(bearer, _)| actors.get(bearer).map(|actor| &actor.name));
        let commit = commit::roll(context, dice, tale.verdict().among(&encounter), &changed)?;
        let sight = Sight::of(context.scope.seat()?);
        tale.cut_for(&sight, &encounter);
        let expired = expired.into_iter().filter(|(bearer, _)| sight.knows(*bearer));
        Ok(Answer::Committed(Box::new(Committed {
            status: if tale.awaits_defence() { "pending_reaction" } else { commit::COMMITTED },
            tale,
            awaits_choice: !encounter.pending.is_empty(),
            effects_expired: expired.map(|(_, id)| id).collect(),
            combat: (encounter.round > 0).then(|| sight.encounter(encounter)),
            character: None,
            commit,
        })))
    }

    /// Gives the characters that changed, by name.
    fn store(&self, context: &mut Context<Dnd>) -> Result<Vec<Uuid>, Refusal> {
        let campaign = context.scope.campaign_to_change()?;
        let Game { world, encounter, actors, .. } = &self.game;
        let has_a_fight = encounter.round > 0;
        if has_a_fight {
            campaign.phase = if encounter.active { Phase::Combat } else { Phase::Play };
        }
        if has_a_fight || *world != self.world_before {
            let (world, encounter) =
                (Json(world).text()?, Json(has_a_fight.then_some(encounter)).text()?);
            if world.len().max(encounter.len()) > MOST_STATE_BYTES {
                let message = format!(
                    "The party's things, or a fight, take {MOST_STATE_BYTES} bytes at most."
                );
                return Err(Kind::TooLarge.because(message));
            }
            // Outside a fight, the last one stays.
            let also = if has_a_fight { ", encounter = ?3" } else { "" };
            let sql = format!(
                "INSERT INTO campaign_states (campaign, world, encounter) VALUES (?1, ?2, ?3)
                 ON CONFLICT (campaign) DO UPDATE SET world = ?2{also}"
            );
            context.db.execute(&sql, &[&campaign.id, &world, &encounter])?;
        }
        let mut changed = Vec::from_iter(actors.iter().filter(|(_, actor)| actor.has_changed()));
        changed.sort_by_key(|(_, actor)| &actor.name);
        for (id, actor) in &changed {
            character::save_sheet(context.db, **id, &actor.sheet)?;
        }
        if changed.iter().any(|(_, actor)| actor.has_grown()) {
            character::check_room(context.db, campaign.id)?;
        }
        Ok(changed.into_iter().map(|(id, _)| *id).collect())
    }
}
