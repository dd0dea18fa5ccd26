//! The calls under way. However many one tenant brings, there is room for the next.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::{
    refusal::{Kind, Refusal},
    store::Lane,
};

/// A lane may hold so many places for each that is still free: three quarters, if it is alone.
const HELD_FOR_EACH_FREE: usize = 3;

#[derive(Default)]
pub struct Crowd(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    all: usize,
    by_lane: HashMap<Lane, usize>,
}

/// Given up when it is dropped.
pub(super) struct Place {
    crowd: Arc<Crowd>,
    lane: Lane,
}

impl Crowd {
    pub(super) fn enter(self: &Arc<Self>, lane: Lane, room: usize) -> Result<Place, Refusal> {
        let mut counts = self.0.lock();
        let (held, free) = (counts.by_lane.get(&lane), room.saturating_sub(counts.all));
        if held.is_some_and(|held| *held >= free * HELD_FOR_EACH_FREE) {
            let message = format!(
                "Busy: this tenant has its share of the {room} calls that can be under way \
                 (`connections`). Try again."
            );
            return Err(Kind::Busy.because(message).retry_in(1).by("connections"));
        }
        counts.all += 1;
        *counts.by_lane.entry(lane.clone()).or_default() += 1;
        Ok(Place { crowd: self.clone(), lane })
    }

    pub fn size(&self) -> usize {
        self.0.lock().all
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut counts = self.crowd.0.lock();
        counts.all -= 1;
        match counts.by_lane.get_mut(&self.lane) {
            Some(held @ 2..) => *held -= 1,
            _ => drop(counts.by_lane.remove(&self.lane)),
        }
    }
}
