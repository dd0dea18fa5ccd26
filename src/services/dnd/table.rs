//! A game on its way from the store to the rules, and back.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{
    Dnd,
    access::Seat,
    campaign::Phase,
    character::{self, Card, CharacterType},
    commit::{self, Answer, Committed, Unruled},
    rules::{
        encounter::{Encounter, absent},
        game::{Actor, Game, Played, Stop, unknown},
        sheet::Sheet,
        time::World,
    },
    sight::{Sight, Tale},
};
use crate::{
    gate::builtin::Context,
    refusal::{Kind, Refusal},
    store::{Db, Json, StoreError},
};

const ACTORS: &str = "SELECT id, name, character_type, sheet FROM characters WHERE campaign = ?1";
const MOST_STATE_BYTES: usize = 2 << 20;

type ActorRow = (Uuid, String, CharacterType, Sheet);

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

/// In a fight, a member is told of the party, of their own, and of those whom they see. One who is
/// hidden is then like one who is elsewhere, or who does not exist.
pub fn is_out_of_sight(db: &mut Db, seat: &Seat, card: &Card) -> Result<bool, StoreError> {
    let is_known = character::is_known_at(seat, card.id, card.character_type);
    if is_known || seat.campaign.phase != Phase::Combat {
        return Ok(false);
    }
    let (_, fight) = state(db, seat.campaign.id)?;
    Ok(fight.is_some_and(|fight| !Sight::of(seat).notices_id(&fight, card.id)))
}

/// With an acting character, a player acts as that one alone.
pub fn check_control(context: &Context<Dnd>, actor: Uuid) -> Result<(), Refusal> {
    let (seat, acting) = (context.scope.seat()?, &context.permit.standing().character);
    let is_another = acting.as_deref().is_some_and(|acting| acting.parse() != Ok(actor));
    let why = match (seat.membership.role.is_dm(), seat.controls(actor), is_another) {
        (true, ..) | (_, true, false) => return Ok(()),
        (_, true, true) => "This turn is played as another character, its `acting_character_id`.",
        (_, false, _) => {
            "You do not control that character. A DM can grant `can_control` with access_grant."
        }
    };
    Err(Kind::Forbidden.because(why).by("control"))
}

/// For the parts of a call that only a DM may fill in.
pub fn check_dm(context: &Context<Dnd>, is_given: bool, what: &str) -> Result<(), Refusal> {
    match is_given && !context.scope.seat()?.membership.role.is_dm() {
        true => Err(Kind::Forbidden.because(format!("Only a DM may give {what}.")).by("dm only")),
        false => Ok(()),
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
        let actor =
            |(id, name, kind, sheet): ActorRow| (id, Actor { name, kind, sheet, before: None });
        let sql = format!("{ACTORS} AND has_effects = ?2");
        let affected = db.rows(&sql, &[&campaign.id, &true])?;
        let mut actors = BTreeMap::from_iter(affected.into_iter().map(actor));
        let sql = format!("{ACTORS} AND id = ?2");
        for id in encounter.everyone().map(|it| &it.actor_id).chain(named) {
            if !actors.contains_key(id) {
                actors.extend(db.row(&sql, &[&campaign.id, id])?.map(actor));
            }
        }
        let game = Game {
            edition: campaign.settings.edition,
            world: world.clone(),
            encounter,
            actors,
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
