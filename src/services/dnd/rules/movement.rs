//! Moving in a fight, and the opportunity attacks that it invites.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    choices::Occasion,
    encounter::{Combatant, MOST_COMBATANTS},
    game::Game,
    grid::{Cell, Cells},
    ground::Ground,
    sheet::Sheet,
    stop::{Played, foul, require},
    words::{Condition, Size, words},
};
use crate::json::{Int, List};

type Feet = Int<0, 10_000>;

words! {
    MovementMode: Voluntary Walk Fly Swim Climb Burrow Forced Teleport;
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    /// In feet. Needed without a grid. On one, what the way really costs is what is spent.
    distance: Option<Feet>,
    /// On a grid: where to end. The cheapest way there is taken.
    destination: Option<Cell>,
    /// On a grid: the way to take, one neighbouring cell after another.
    path: Option<Cells>,
    /// Move while prone, at twice the cost.
    crawl: Option<bool>,
    /// Which speed is used. `forced` and `teleport` are a DM's: they cost nothing, provoke nobody,
    /// and need not be on the mover's turn.
    pub movement_mode: Option<MovementMode>,
    /// Without a grid: what a DM says of the way.
    pub spatial_facts: Option<WayFacts>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WayFacts {
    /// What rough ground adds.
    difficult_terrain_extra_ft: Option<Feet>,
    /// Those whose reach the mover leaves.
    opportunity_attack_actor_ids: Option<List<Uuid, MOST_COMBATANTS>>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Moved {
    feet_spent: i64,
    /// Each cell entered.
    path: Vec<Cell>,
}

impl Move {
    fn cost_without_a_grid(&self, effort: i64) -> Played<i64> {
        let feet = self.distance.ok_or_else(|| foul("Give the `distance`, in feet."))?;
        let rough = self.spatial_facts.as_ref().and_then(|it| it.difficult_terrain_extra_ft);
        require!(feet.get() > 0, "A move takes a `distance` above 0.");
        Ok(feet.get() * effort + rough.map_or(0, Int::get))
    }
}

impl MovementMode {
    pub fn is_imposed(self) -> bool {
        matches!(self, Self::Forced | Self::Teleport)
    }
}

impl Sheet {
    /// With its conditions and effects.
    pub fn usual_speed(&self) -> i64 {
        self.speed(self.listed_speed())
    }

    /// On foot, for whatever has feet.
    fn listed_speed(&self) -> i64 {
        let speed = &self.combat.speed;
        let others = [speed.fly, speed.swim, speed.climb, speed.burrow].map(Int::get);
        Some(speed.walk.get()).filter(|feet| *feet > 0).or(others.into_iter().max()).unwrap_or(0)
    }

    /// The speed that it uses, and what each foot costs: swimming or climbing with no speed for
    /// it adds one, and so does crawling.
    fn pace(&self, mode: MovementMode) -> (i64, i64) {
        let speed = &self.combat.speed;
        let (listed, strain) = match mode {
            MovementMode::Fly => (speed.fly.get(), 0),
            MovementMode::Burrow => (speed.burrow.get(), 0),
            MovementMode::Swim if speed.swim.get() > 0 => (speed.swim.get(), 0),
            MovementMode::Climb if speed.climb.get() > 0 => (speed.climb.get(), 0),
            MovementMode::Swim | MovementMode::Climb => (speed.walk.get(), 1),
            _ => (self.listed_speed(), 0),
        };
        (self.speed(listed), 1 + strain + i64::from(self.is(Condition::Prone)))
    }
}

impl Combatant {
    pub fn feet_left(&self, speed: i64) -> i64 {
        (speed * (1 + self.turn_flags.dashes) - self.turn_flags.moved_ft).max(0)
    }
}

impl Game {
    pub fn stand(&mut self, id: Uuid) -> Played<Moved> {
        let sheet = self.living(id)?;
        require!(sheet.is(Condition::Prone), "{} is not prone.", self.actor(id)?.name);
        let speed = sheet.usual_speed();
        require!(speed > 0, "Nobody can stand up with a speed of 0.");
        let feet_spent = if self.encounter.active { speed / 2 } else { 0 };
        if self.encounter.active {
            self.check_may_move(id)?;
            self.spend_feet(id, feet_spent, speed)?;
        }
        self.end_effects(id, |effect| {
            effect.modifiers().count() == 1 && effect.causes(Condition::Prone)
        })?;
        self.sheet_mut(id)?.remove_condition(Condition::Prone);
        require!(!self.is(id, Condition::Prone), "An effect keeps that character prone.");
        Ok(Moved { feet_spent, path: Vec::new() })
    }

    pub fn travel(&mut self, id: Uuid, order: &Move) -> Played<Moved> {
        let mode = order.movement_mode.unwrap_or_default();
        let goal = order.destination.or(order.path.as_ref().and_then(|path| path.last().copied()));
        if mode.is_imposed() {
            self.put(id, goal)?;
            return Ok(Moved { feet_spent: 0, path: Vec::from_iter(goal) });
        }
        self.check_may_move(id)?;
        let (sheet, mover) = (self.sheet(id)?, self.encounter.get(id)?);
        let (speed, effort) = sheet.pace(mode);
        let is_ready = order.crawl == Some(true) || !sheet.is(Condition::Prone);
        require!(is_ready, "{} is prone: `stand` first, or `crawl`.", mover.name);
        let has_a_goal = goal.is_some() || mover.position.is_none();
        require!(has_a_goal, "On a grid, give a `destination` or a `path`.");
        // First, so that a refusal tells nothing of the ground beyond the mover's reach.
        let left = mover.feet_left(speed);
        if let Some((from, to)) = mover.position.zip(goal) {
            let feet = from.feet_to(to);
            require!(feet <= left, "{to} is {feet} ft away, and {left} ft of movement are left.");
        }
        // One who cannot be seen stops nobody, or each refusal would tell where it is.
        self.check_place(mover, goal, |other| self.sees(id, other.actor_id))?;
        let (feet_spent, way) = match (&self.encounter.battle_map, mover.position.zip(goal)) {
            (Some(map), Some((from, to))) => {
                let is_flying = mode == MovementMode::Fly;
                let ground = Ground { map, creatures: self.crowd(mover), is_flying, effort };
                let (feet, way) = ground.plan((from, to), order.path.as_deref(), left)?;
                let stated = order.distance.map_or(feet, Int::get);
                let fits = (from.feet_to(to)..=feet).contains(&stated);
                require!(fits, "The `distance` to {to} is {feet} ft, not {stated}.");
                (feet, way)
            }
            _ => (order.cost_without_a_grid(effort)?, Vec::new()),
        };
        self.check_fear(id, &way)?;
        self.spend_feet(id, feet_spent, speed)?;
        self.invite_attacks(id, &way, order)?;
        self.encounter.get_mut(id)?.position = goal;
        self.encounter.close_distances_of(id, order.distance.map_or(0, Int::get));
        self.encounter.record(id, "movement", format!("{feet_spent} ft"));
        Ok(Moved { feet_spent, path: way.into_iter().skip(1).collect() })
    }

    fn put(&mut self, id: Uuid, cell: Option<Cell>) -> Played<()> {
        self.check_place(self.encounter.get(id)?, cell, |_| true)?;
        self.encounter.get_mut(id)?.position = cell;
        self.encounter.forget_distances_of(id);
        self.encounter.record(id, "movement", "imposed");
        Ok(())
    }

    /// Whether it may stand there, among those that `counts`.
    pub fn check_place(
        &self,
        who: &Combatant,
        cell: Option<Cell>,
        counts: impl Fn(&Combatant) -> bool,
    ) -> Played<()> {
        let Some(map) = &self.encounter.battle_map else {
            require!(cell.is_none(), "This fight has no grid, so it takes no cells.");
            return Ok(());
        };
        let cell = cell.ok_or_else(|| foul(format!("On a grid, {} needs a cell.", who.name)))?;
        map.check_open(cell)?;
        let mut others = self.others(who).filter(|other| other.position == Some(cell));
        let is_taken = others.any(|other| !other.can_share_space && counts(other));
        require!(who.can_share_space || !is_taken, "{cell} is occupied.");
        Ok(())
    }

    /// The living, but for this one.
    fn others<'a>(&'a self, who: &'a Combatant) -> impl Iterator<Item = &'a Combatant> {
        // Those who have yet to enter keep no cell from one who is there.
        let is_entering = self.encounter.find(who.actor_id).is_none();
        let waiting = self.encounter.reinforcements.iter().filter(move |_| is_entering);
        let all = self.encounter.combatants.iter().chain(waiting);
        all.filter(|it| it.actor_id != who.actor_id && !self.is(it.actor_id, Condition::Dead))
    }

    fn crowd(&self, mover: &Combatant) -> HashMap<Cell, Option<i64>> {
        let size =
            |it: &Combatant| self.sheet(it.actor_id).map_or(Size::Medium, |it| it.traits.size);
        let is_2014 = self.sheet(mover.actor_id).is_ok_and(Sheet::is_2014);
        let toll = |other: &Combatant| {
            let is_slight = !is_2014 && (size(other) == Size::Tiny || !mover.is_enemy_of(other));
            let lets_by = !mover.is_enemy_of(other)
                || mover.can_share_space
                || other.can_share_space
                || size(mover).rank().abs_diff(size(other).rank()) >= 2
                || !is_2014 && self.is(other.actor_id, Condition::Incapacitated);
            Some((other.position?, (lets_by || is_slight).then_some(i64::from(!is_slight))))
        };
        self.others(mover)
            .filter(|it| self.sees(mover.actor_id, it.actor_id))
            .filter_map(toll)
            .collect()
    }

    fn spend_feet(&mut self, id: Uuid, feet: i64, speed: i64) -> Played<()> {
        let mover = self.encounter.get_mut(id)?;
        let (left, name) = (mover.feet_left(speed), &mover.name);
        require!(feet <= left, "That takes {feet} ft of movement, and {name} has {left} left.");
        mover.turn_flags.moved_ft += feet;
        Ok(())
    }

    fn check_fear(&self, id: Uuid, way: &[Cell]) -> Played<()> {
        let feared =
            self.sheet(id)?.sources_of(Condition::Frightened).filter(|it| self.sees(id, *it));
        for source in feared.filter_map(|source| self.encounter.find(source)?.position) {
            let keeps_away = way.is_sorted_by_key(|cell| cell.feet_to(source));
            require!(keeps_away, "The frightened cannot move closer to what they fear.");
        }
        Ok(())
    }

    /// Opens a choice for each enemy whose reach the way leaves.
    fn invite_attacks(&mut self, id: Uuid, way: &[Cell], order: &Move) -> Played<()> {
        let mover = self.encounter.get(id)?;
        let named = order.spatial_facts.as_ref().filter(|_| way.is_empty());
        let named =
            named.and_then(|it| it.opportunity_attack_actor_ids.as_deref()).unwrap_or_default();
        named.iter().try_for_each(|id| self.encounter.get(*id).map(drop))?;
        let mut invited = Vec::new();
        for enemy in self.others(mover).filter(|_| !mover.turn_flags.disengaged) {
            let reach = enemy.reach_ft.max(self.sheet(enemy.actor_id)?.melee_reach());
            let is_in_reach =
                |cell: Cell| enemy.position.is_some_and(|it| it.feet_to(cell) <= reach);
            let mut steps = way.iter().zip(way.iter().skip(1));
            let leaves = steps.find(|(from, to)| is_in_reach(**from) && !is_in_reach(**to));
            if (leaves.is_some() && enemy.is_enemy_of(mover) || named.contains(&enemy.actor_id))
                && self.sees(enemy.actor_id, id)
                && self.check_may_react(enemy.actor_id).is_ok()
            {
                invited.push((enemy.actor_id, leaves.map(|(from, _)| *from)));
            }
        }
        invited.into_iter().try_for_each(|(enemy, target_position)| {
            self.offer(enemy, Occasion::OpportunityAttack { target_id: id, target_position })
                .map(drop)
        })
    }
}
