//! The way across a map, and what it costs.

use std::collections::HashMap;

use pathfinding::prelude::dijkstra;

use super::{
    grid::{BattleMap, CELL_FT, Cell},
    stop::{Played, foul, require},
};

/// Among ways of the same length, the one with the fewest diagonals is the straightest.
const FOOT: i64 = 1000;

/// The map as one mover meets it.
pub struct Ground<'a> {
    pub map: &'a BattleMap,
    /// What passing each creature adds, in lengths of the step. `None` if it bars the way.
    pub creatures: HashMap<Cell, Option<i64>>,
    pub is_flying: bool,
    /// What each foot costs on open ground.
    pub effort: i64,
}

impl Ground<'_> {
    fn cost(&self, from: Cell, to: Cell) -> Option<i64> {
        let crowd = self.creatures.get(&to).copied().unwrap_or(Some(0))?;
        let rough = i64::from(self.map.difficult_cells.contains(&to) && !self.is_flying);
        let is_a_step = from.feet_to(to) == CELL_FT && self.map.allows_step(from, to);
        is_a_step.then_some(CELL_FT * (self.effort + crowd.max(rough)))
    }

    /// The cost of the way, and its cells from the first to the last.
    pub fn plan(
        &self,
        (from, to): (Cell, Cell),
        path: Option<&[Cell]>,
        feet_left: i64,
    ) -> Played<(i64, Vec<Cell>)> {
        require!(from != to || path.is_some(), "The mover is at {to} already.");
        // A path that strays further costs too much anyway, and must not be told of walls there.
        let is_near = path.into_iter().flatten().all(|cell| from.feet_to(*cell) <= feet_left);
        require!(is_near, "That `path` takes more than the {feet_left} ft of movement left.");
        let lost = || foul(format!("No way within {feet_left} ft of movement leads to {to}."));
        let mut way = match path {
            Some(path) => [&[from], path].concat(),
            None => self.cheapest_way(from, to, feet_left).ok_or_else(lost)?,
        };
        way.dedup();
        require!(way.last() == Some(&to), "The `path` does not end at the `destination`.");
        let cost = |(from, to): (&Cell, &Cell)| {
            let barred = || foul(format!("{from} to {to} is not one step, or the way is blocked."));
            self.cost(*from, *to).ok_or_else(barred)
        };
        Ok((way.iter().zip(way.iter().skip(1)).map(cost).sum::<Played<i64>>()?, way))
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
