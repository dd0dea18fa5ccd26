//! Moving in a fight, and the opportunity attacks that it invites.

use std::collections::HashMap;

use pathfinding::prelude::dijkstra;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    choices::Occasion,
    encounter::{Combatant, MOST_COMBATANTS},
    game::{Game, Played, foul, require},
    grid::{BattleMap, CELL_FT, Cell, Cells},
    sheet::Sheet,
    words::{Condition, Size, words},
};
use crate::json::{Int, List};

/// Among ways of the same length, the one with the fewest diagonals is the straightest.
const FOOT: i64 = 1000;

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

impl MovementMode {
    pub fn is_imposed(self) -> bool {
        matches!(self, Self::Forced | Self::Teleport)
    }
}

impl Sheet {
    /// On foot, for whatever has feet.
    pub fn usual_speed(&self) -> i64 {
        let speed = &self.combat.speed;
        let others = [speed.fly, speed.swim, speed.climb, speed.burrow].map(Int::get);
        Some(speed.walk.get()).filter(|feet| *feet > 0).or(others.into_iter().max()).unwrap_or(0)
    }

    fn speed_by(&self, mode: MovementMode) -> i64 {
        let speed = &self.combat.speed;
        self.speed(match mode {
            MovementMode::Fly => speed.fly.get(),
            MovementMode::Swim => speed.swim.get().max(speed.walk.get() / 2),
            MovementMode::Climb => speed.climb.get().max(speed.walk.get() / 2),
            MovementMode::Burrow => speed.burrow.get(),
            _ => self.usual_speed(),
        })
    }
}

impl Combatant {
    pub fn feet_left(&self, speed: i64) -> i64 {
        (speed * (1 + self.turn_flags.dashes) - self.turn_flags.moved_ft).max(0)
    }
}

/// The map as one mover meets it.
struct Ground<'a> {
    map: &'a BattleMap,
    /// What passing each creature adds, in lengths of the step. `None` if it bars the way.
    creatures: HashMap<Cell, Option<i64>>,
    is_flying: bool,
    is_crawling: bool,
}

impl Ground<'_> {
    fn cost(&self, from: Cell, to: Cell) -> Option<i64> {
        let crowd = self.creatures.get(&to).copied().unwrap_or(Some(0))?;
        let rough = i64::from(self.map.difficult_cells.contains(&to) && !self.is_flying);
        let is_a_step = from.feet_to(to) == CELL_FT && self.map.allows_step(from, to);
        is_a_step.then_some(CELL_FT * (1 + crowd.max(rough) + i64::from(self.is_crawling)))
    }

    fn cheapest_way(&self, from: Cell, to: Cell, feet: i64) -> Option<Vec<Cell>> {
        let steps = |&here: &Cell| {
            let near = here.neighbours().filter(move |next| from.feet_to(*next) <= feet);
            near.filter_map(move |next| {
                Some((next, self.cost(here, next)? * FOOT + i64::from(here.is_diagonal_to(next))))
            })
        };
        dijkstra(&from, steps, |here| *here == to).map(|(way, _)| way)
    }
}

impl Game {
    pub fn stand(&mut self, id: Uuid) -> Played<Moved> {
        require!(self.able(id)?.is(Condition::Prone), "{} is not prone.", self.actor(id)?.name);
        let sheet = self.sheet(id)?;
        let speed = sheet.speed(sheet.usual_speed());
        require!(speed > 0, "Nobody can stand up with a speed of 0.");
        let feet_spent = if self.encounter.active { speed / 2 } else { 0 };
        if self.encounter.active {
            self.check_may_act(id)?;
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
            return self
                .put(id, goal)
                .map(|()| Moved { feet_spent: 0, path: Vec::from_iter(goal) });
        }
        self.check_may_act(id)?;
        let (sheet, mover) = (self.sheet(id)?, self.encounter.get(id)?);
        let (speed, is_crawling) = (sheet.speed_by(mode), sheet.is(Condition::Prone));
        let crawls = order.crawl == Some(true);
        require!(crawls || !is_crawling, "{} is prone: `stand` first, or `crawl`.", mover.name);
        // One who cannot be seen stops nobody, or each refusal would tell where it is.
        self.check_place(mover, goal, |other| self.sees(id, other.actor_id))?;
        let (feet_spent, way) = match (&self.encounter.battle_map, mover.position.zip(goal)) {
            (Some(map), Some((from, to))) => {
                let is_flying = mode == MovementMode::Fly;
                let ground = Ground { map, creatures: self.crowd(mover), is_flying, is_crawling };
                plan(&ground, order, (from, to), mover.feet_left(speed))?
            }
            _ => {
                let feet = order.distance.ok_or_else(|| foul("Give the `distance`, in feet."))?;
                let extra =
                    order.spatial_facts.as_ref().and_then(|it| it.difficult_terrain_extra_ft);
                (feet.get() * (1 + i64::from(is_crawling)) + extra.map_or(0, Int::get), Vec::new())
            }
        };
        self.check_fear(id, &way)?;
        self.spend_feet(id, feet_spent, speed)?;
        self.invite_attacks(id, &way, order)?;
        self.encounter.get_mut(id)?.position = goal;
        self.encounter.distances.retain(|gap| !gap.between.contains(&id));
        self.encounter.record(id, "movement", format!("{feet_spent} ft"));
        Ok(Moved { feet_spent, path: way.into_iter().skip(1).collect() })
    }

    fn put(&mut self, id: Uuid, cell: Option<Cell>) -> Played<()> {
        self.check_place(self.encounter.get(id)?, cell, |_| true)?;
        self.encounter.get_mut(id)?.position = cell;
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
        let left = mover.feet_left(speed);
        require!(
            feet <= left,
            "That takes {feet} ft of movement, and {} has {left} left.",
            mover.name
        );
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

/// The cost of the way, and its cells from the first to the last.
fn plan(
    ground: &Ground,
    order: &Move,
    (from, to): (Cell, Cell),
    feet_left: i64,
) -> Played<(i64, Vec<Cell>)> {
    let straight = from.feet_to(to);
    require!(straight > 0 || order.path.is_some(), "The mover is at {to} already.");
    require!(
        straight <= feet_left,
        "{to} is {straight} ft away, and {feet_left} ft of movement are left."
    );
    let mut way = match &order.path {
        Some(path) => [&[from], &**path].concat(),
        None => (ground.cheapest_way(from, to, feet_left)).ok_or_else(|| {
            foul(format!("No way within {feet_left} ft of movement leads to {to}."))
        })?,
    };
    way.dedup();
    require!(way.last() == Some(&to), "The `path` does not end at the `destination`.");
    let cost = |(from, to): (&Cell, &Cell)| {
        let barred = || foul(format!("{from} to {to} is not one step, or the way is blocked."));
        ground.cost(*from, *to).ok_or_else(barred)
    };
    let feet = way.iter().zip(way.iter().skip(1)).map(cost).sum::<Played<i64>>()?;
    let stated = order.distance.map_or(feet, Int::get);
    require!(
        (straight..=feet).contains(&stated),
        "The `distance` to {to} is {feet} ft, not {stated}."
    );
    Ok((feet, way))
}
