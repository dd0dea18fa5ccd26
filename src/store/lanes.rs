//! Taking turns at the database, so that one busy tenant does not hold up the rest.

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};

use super::StoreError;

/// A lane takes no more work once so much is waiting in it, or has waited so long.
pub(super) const MOST_WAITING: usize = 1024;
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Whose work a transaction is.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Lane {
    /// The gateway's own.
    #[default]
    Own,
    /// Looking up a credential, which anyone can cause.
    Checks,
    /// Callers with no credential, in all tenants.
    Strangers,
    Tenant(Arc<str>),
}

tokio::task_local! {
    static LANE: RefCell<Lane>;
}

impl Lane {
    pub fn current() -> Self {
        LANE.try_with(|lane| lane.borrow().clone()).unwrap_or_default()
    }

    /// The transactions of `work` wait in this lane.
    pub fn run<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        LANE.scope(self.into(), work)
    }

    /// Moves the rest of the enclosing [`Self::run`] to this lane.
    pub fn enter(self) {
        LANE.try_with(|lane| lane.replace(self)).ok();
    }
}

/// Hands out one piece of work from each lane in turn.
pub(super) struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    lines: HashMap<Lane, Line<T>>,
    /// The lanes that have work waiting.
    turns: VecDeque<Lane>,
    is_closed: bool,
}

struct Line<T> {
    waiting: VecDeque<(Instant, T)>,
    running: usize,
}

/// Counts against its lane until it is dropped.
pub(super) struct Turn<'a, T> {
    queue: &'a Queue<T>,
    lane: Lane,
}

impl<T> Queue<T> {
    pub fn new() -> Arc<Self> {
        let state = State { lines: HashMap::new(), turns: VecDeque::new(), is_closed: false };
        Arc::new(Self { state: state.into(), changed: Condvar::new() })
    }

    pub fn push(&self, lane: Lane, work: T, now: Instant) -> Result<(), StoreError> {
        let mut state = self.state.lock();
        let State { lines, turns, .. } = &mut *state;
        let new = || Line { waiting: VecDeque::new(), running: 0 };
        let waiting = &mut lines.entry(lane.clone()).or_insert_with(new).waiting;
        match waiting.front() {
            None => turns.push_back(lane),
            Some((since, _)) if now - *since < LONGEST_WAIT && waiting.len() < MOST_WAITING => {}
            Some(_) => return Err(StoreError::Busy),
        }
        waiting.push_back((now, work));
        drop(state);
        self.changed.notify_one();
        Ok(())
    }

    /// Waits for work from a lane that has fewer than `share` pieces running.
    pub fn next(&self, share: usize) -> Option<(T, Turn<'_, T>)> {
        let mut state = self.state.lock();
        loop {
            match state.take(share) {
                Some((work, lane)) => return Some((work, Turn { queue: self, lane })),
                None if state.is_closed => return None,
                None => self.changed.wait(&mut state),
            }
        }
    }

    pub fn next_waiting(&self) -> Option<T> {
        let mut state = self.state.lock();
        let (work, lane) = state.take(usize::MAX)?;
        state.end(&lane);
        Some(work)
    }

    pub fn len(&self) -> usize {
        self.state.lock().lines.values().map(|line| line.waiting.len()).sum()
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}

impl<T> State<T> {
    fn take(&mut self, share: usize) -> Option<(T, Lane)> {
        let has_room = |lane| self.lines.get(lane).is_some_and(|line| line.running < share);
        let place = self.turns.iter().position(has_room)?;
        let lane = self.turns.remove(place)?;
        let line = self.lines.get_mut(&lane)?;
        let (_, work) = line.waiting.pop_front()?;
        line.running += 1;
        if !line.waiting.is_empty() {
            self.turns.push_back(lane.clone());
        }
        Some((work, lane))
    }

    fn end(&mut self, lane: &Lane) {
        let Some(line) = self.lines.get_mut(lane) else { return };
        line.running -= 1;
        if line.running == 0 && line.waiting.is_empty() {
            self.lines.remove(lane);
        }
    }
}

/// Whoever ends a turn asks for the next, so nobody needs waking.
impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        self.queue.state.lock().end(&self.lane);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lane(name: &str) -> Lane {
        Lane::Tenant(name.into())
    }

    #[test]
    fn a_quiet_lane_waits_for_one_piece_of_a_busy_one() {
        let (queue, now) = (Queue::new(), Instant::now());
        for name in ["busy", "busy", "busy", "quiet"] {
            queue.push(lane(name), name, now).unwrap();
        }
        let order = Vec::from_iter(std::iter::from_fn(|| queue.next_waiting()));
        assert_eq!(order, ["busy", "quiet", "busy", "busy"]);
        assert!(queue.state.lock().lines.is_empty());
    }

    #[test]
    fn a_lane_runs_no_more_than_its_share() {
        let (queue, now) = (Queue::new(), Instant::now());
        (0..2).for_each(|work| queue.push(lane("busy"), work, now).unwrap());
        queue.close();
        let first = queue.next(1);
        assert!(first.is_some() && queue.next(1).is_none());
        drop(first);
        assert_eq!(queue.next(1).map(|(work, _)| work), Some(1));
    }

    #[test]
    fn only_the_lane_that_is_full_or_stuck_is_refused() {
        let (queue, now) = (Queue::new(), Instant::now());
        (0..MOST_WAITING).for_each(|_| queue.push(lane("full"), (), now).unwrap());
        assert!(queue.push(lane("full"), (), now).is_err());
        queue.push(lane("stuck"), (), now).unwrap();
        queue.push(lane("stuck"), (), now + LONGEST_WAIT / 2).unwrap();
        assert!(queue.push(lane("stuck"), (), now + LONGEST_WAIT).is_err());
        queue.push(lane("other"), (), now + LONGEST_WAIT).unwrap();
    }
}
