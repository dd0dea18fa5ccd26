//! The campaign's clock, and the rest of what belongs to no character.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    effect::{Duration, Period},
    game::Game,
    inventory::Inventory,
    parts::{Id, Label, Prose, parts},
    stop::{Played, foul, require},
    words::words,
};
use crate::json::List;

const DEALINGS_KEPT: usize = 200;

/// Time is counted in ticks, which are rounds.
pub const TICK_SECONDS: i64 = 6;
pub const MINUTE: i64 = 60 / TICK_SECONDS;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub elapsed_ticks: i64,
    pub calendar: Option<Calendar>,
    pub inventory: Inventory,
    pub notes: String,
    pub effects: List<WorldEffect, 200>,
    /// The names of the latest gains and spendings.
    #[serde(default)]
    dealings: VecDeque<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    /// From the campaign's ticks to those since the first day began.
    pub offset_ticks: i64,
    pub label: Label,
}

#[derive(Serialize, JsonSchema)]
pub struct Date {
    day: i64,
    hour: i64,
    minute: i64,
    second: i64,
    label: Label,
}

words! {
    Visibility: Dm Party Public;
}

parts! {
    /// Something that holds in the world for a time. No rule reads it.
    WorldEffect {
        /// It replaces an effect of the same id.
        id: Id,
        /// As it is shown.
        name: Label,
        /// What it means.
        description: Prose,
        /// Who is shown it. DMs alone, unless said otherwise.
        visibility: Visibility,
        /// How long it lasts.
        duration: Duration,
    };
}

impl World {
    pub fn date(&self) -> Option<Date> {
        let Calendar { offset_ticks, label } = self.calendar.clone()?;
        let ticks = self.elapsed_ticks + offset_ticks;
        let (day, hour, minute) = (ticks / DAY + 1, ticks % DAY / HOUR, ticks % HOUR / MINUTE);
        Some(Date { day, hour, minute, second: ticks % MINUTE * TICK_SECONDS, label })
    }

    /// No time passes.
    pub fn set_date(&mut self, (day, hour, minute): (i64, i64, i64), label: Label) {
        let offset_ticks = (day - 1) * DAY + hour * HOUR + minute * MINUTE - self.elapsed_ticks;
        self.calendar = Some(Calendar { offset_ticks, label });
    }

    pub fn add_effect(&mut self, mut effect: WorldEffect) -> Played<()> {
        if effect.id.is_empty() {
            effect.id.clone_from(&effect.name);
        }
        require!(!effect.id.is_empty(), "The effect needs an `id` or a `name`.");
        self.effects.retain(|other| other.id != effect.id);
        self.effects
            .push(effect)
            .map_err(|most| foul(format!("The world has at most {most} effects.")))
    }

    /// A model that forgets what it has handed out would otherwise do so twice.
    pub fn note_dealing(&mut self, kind: &str, name: &str) -> Played<()> {
        let dealing = format!("{kind} {name}");
        require!(!self.dealings.contains(&dealing), "There was a `{kind}` named `{name}` already.");
        self.dealings.push_front(dealing);
        self.dealings.truncate(DEALINGS_KEPT);
        Ok(())
    }

    pub fn pass(&mut self, ticks: i64) {
        self.elapsed_ticks = self.elapsed_ticks.saturating_add(ticks);
        self.effects.take_out(|effect| effect.duration.pass(ticks));
    }
}

impl Game {
    /// Outside combat, where time passes for everyone alike.
    pub fn pass_time(&mut self, ticks: i64) {
        self.world.pass(ticks);
        self.end_everyones_effects(|_, effect| effect.duration.pass(ticks));
    }

    /// Ends, for everyone, what lasted until this.
    pub fn end_period(&mut self, period: Period) {
        self.world.effects.retain(|effect| effect.duration.period != period);
        self.end_everyones_effects(|_, effect| effect.duration.period == period);
    }
}
