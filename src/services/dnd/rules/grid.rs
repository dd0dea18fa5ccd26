//! The battle map and its geometry. A cell is 5 feet, and a diagonal step is as long as any other.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{
    parts::Label,
    resolution::{Area, Shape},
    stop::{Played, require},
};
use crate::json::{Int, List};

pub const CELL_FT: i64 = 5;
const MOST_MARKED_CELLS: usize = 4000;

pub type Side = Int<1, 200, 12>;
pub type Cells = List<Cell, 1000>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cell {
    /// The column, from 0.
    pub x: Int<0, 199>,
    /// The row, from 0.
    pub y: Int<0, 199>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BattleMap {
    pub id: Uuid,
    pub map_revision: i64,
    pub bounds: Bounds,
    pub blocked_cells: BTreeSet<Cell>,
    pub difficult_cells: BTreeSet<Cell>,
    /// Whether players are shown those cells.
    pub terrain_public: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Bounds {
    pub width_cells: i64,
    pub height_cells: i64,
}

/// What a DM noted about the field. No rule reads it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub key: Label,
    pub value: Value,
}

impl Cell {
    pub fn pair(self) -> (i64, i64) {
        (self.x.get(), self.y.get())
    }

    fn offset_to(self, other: Self) -> (i64, i64) {
        (other.x.get() - self.x.get(), other.y.get() - self.y.get())
    }

    pub fn feet_to(self, other: Self) -> i64 {
        let (across, down) = self.offset_to(other);
        across.abs().max(down.abs()) * CELL_FT
    }

    pub fn is_diagonal_to(self, other: Self) -> bool {
        self.x != other.x && self.y != other.y
    }

    pub fn neighbours(self) -> impl Iterator<Item = Self> {
        let steps = [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
        steps.into_iter().filter_map(move |(across, down)| {
            let (x, y) = (self.x.get() + across, self.y.get() + down);
            Some(Self { x: x.try_into().ok()?, y: y.try_into().ok()? })
        })
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.pair())
    }
}

impl BattleMap {
    fn holds(&self, cell: Cell) -> bool {
        cell.x.get() < self.bounds.width_cells && cell.y.get() < self.bounds.height_cells
    }

    pub fn check_holds(&self, cell: Cell) -> Played<()> {
        let Bounds { width_cells, height_cells } = self.bounds;
        require!(
            self.holds(cell),
            "{cell} is off the map, which is {width_cells} by {height_cells}."
        );
        Ok(())
    }

    pub fn check_open(&self, cell: Cell) -> Played<()> {
        self.check_holds(cell)?;
        require!(!self.blocked_cells.contains(&cell), "{cell} is blocked.");
        Ok(())
    }

    pub fn check_marks(&self) -> Played<()> {
        let marked = self.blocked_cells.len() + self.difficult_cells.len();
        require!(marked <= MOST_MARKED_CELLS, "A map marks at most {MOST_MARKED_CELLS} cells.");
        let mut marks = self.blocked_cells.iter().chain(&self.difficult_cells);
        marks.try_for_each(|cell| self.check_holds(*cell))
    }

    /// For neighbours. A diagonal step can pass one blocked cell, as on SagaSmith's own server,
    /// and cannot slip between two.
    pub fn allows_step(&self, from: Cell, to: Cell) -> bool {
        let is_open = |cell: &Cell| self.holds(*cell) && !self.blocked_cells.contains(cell);
        let beside = [Cell { x: from.x, ..to }, Cell { y: from.y, ..to }];
        is_open(&to) && beside.iter().any(is_open)
    }
}

impl Area {
    /// Whether it covers the middle of `cell`.
    pub fn covers(&self, user: Cell, origin: Cell, cell: Cell) -> bool {
        let feet = |size: Option<Int<0, 1000>>| size.map_or(CELL_FT, Int::get);
        let (aim, to) = (user.offset_to(origin), user.offset_to(cell));
        // Both are scaled by the length of `aim`, which saves taking its root.
        let (along, aside) = (aim.0 * to.0 + aim.1 * to.1, (aim.0 * to.1 - aim.1 * to.0).abs());
        let is_ahead = along > 0 && user.feet_to(cell) <= feet(self.length_ft);
        match self.shape {
            Shape::Sphere => origin.feet_to(cell) <= feet(self.radius_ft),
            Shape::Cube => {
                // With an even number of cells to a side, it reaches further right and down.
                let side = (feet(self.length_ft) / CELL_FT).max(1);
                let (span, (across, down)) = (-((side - 1) / 2)..=side / 2, origin.offset_to(cell));
                span.contains(&across) && span.contains(&down)
            }
            Shape::Cone => is_ahead && aside * 2 <= along,
            Shape::Line => {
                let widest = feet(self.width_ft).pow(2) * (aim.0.pow(2) + aim.1.pow(2));
                is_ahead && (aside * CELL_FT * 2).pow(2) <= widest
            }
        }
    }
}
