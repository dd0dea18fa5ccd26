//! What wrong guesses at one PIN lead to. A state machine that is handed the time.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::clock::{SignedDuration, Time};

const GUESSES: usize = 10;
const WINDOW: SignedDuration = SignedDuration::from_hours(24);
const FIRST_LOCK: SignedDuration = SignedDuration::from_mins(15);
/// The longest lock is about half a year.
const MOST_DOUBLINGS: u32 = 14;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lockout {
    wrong: Vec<Wrong>,
    /// Wrong guesses through keys that cannot write. They never lock, and never age.
    wrong_apart: Vec<u64>,
    locked_until: i64,
    locks: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Wrong {
    guess: u64,
    key: Uuid,
    at: i64,
}

pub struct Attempt {
    /// Tells one guess from another, and reveals neither.
    pub guess: u64,
    pub right: bool,
    pub key: Uuid,
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Right,
    Wrong,
    /// Wrong, and the last guess before a lock, which this key did most to cause.
    Locking {
        blame: Uuid,
    },
    Locked {
        until: Time,
    },
    /// Not judged, and no obstacle.
    Ignored,
}

impl Lockout {
    pub fn judge(&mut self, attempt: &Attempt, now: Time) -> Verdict {
        if attempt.read_only {
            return self.judge_apart(attempt);
        }
        if let Some(until) = self.locked_until(now) {
            return Verdict::Locked { until };
        }
        if attempt.right {
            return Verdict::Right;
        }
        self.wrong.retain(|wrong| now.since(Time(wrong.at)) < WINDOW);
        if self.wrong.iter().all(|wrong| wrong.guess != attempt.guess) {
            self.wrong.push(Wrong { guess: attempt.guess, key: attempt.key, at: now.0 });
        }
        if self.wrong.len() < GUESSES {
            return Verdict::Wrong;
        }
        // The last guess may be the owner's slip after nine from a stolen key.
        let guesses_by = |key: &Uuid| self.wrong.iter().filter(|wrong| wrong.key == *key).count();
        let blame =
            self.wrong.iter().map(|wrong| wrong.key).max_by_key(guesses_by).unwrap_or(attempt.key);
        self.locked_until = now.plus(FIRST_LOCK * (1 << self.locks.min(MOST_DOUBLINGS))).0;
        self.locks = self.locks.saturating_add(1);
        self.wrong.clear();
        Verdict::Locking { blame }
    }

    fn judge_apart(&mut self, attempt: &Attempt) -> Verdict {
        if self.wrong_apart.len() >= GUESSES {
            return Verdict::Ignored;
        }
        if attempt.right {
            return Verdict::Right;
        }
        if !self.wrong_apart.contains(&attempt.guess) {
            self.wrong_apart.push(attempt.guess);
        }
        Verdict::Wrong
    }

    pub fn locked_until(&self, now: Time) -> Option<Time> {
        Some(Time(self.locked_until)).filter(|end| now < *end)
    }

    /// Read-only keys get no new guesses from this: only a new PIN gives them that.
    pub fn lift(&mut self) {
        *self = Self { wrong_apart: std::mem::take(&mut self.wrong_apart), ..Self::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Uuid = Uuid::from_u128(1);

    fn at(minutes: i64) -> Time {
        Time(0).plus(SignedDuration::from_mins(minutes))
    }

    fn wrong(guess: u64) -> Attempt {
        Attempt { guess, right: false, key: KEY, read_only: false }
    }

    fn right() -> Attempt {
        Attempt { right: true, ..wrong(u64::MAX) }
    }

    fn guess(lockout: &mut Lockout, guesses: std::ops::Range<u64>, now: Time) -> Verdict {
        guesses.map(|guess| lockout.judge(&wrong(guess), now)).reduce(|_, last| last).unwrap()
    }

    #[test]
    fn locks_last_fifteen_minutes_and_then_double() {
        let mut lockout = Lockout::default();
        for (start, end) in [(0, 15), (15, 45), (45, 105)] {
            assert_eq!(guess(&mut lockout, 0..10, at(start)), Verdict::Locking { blame: KEY });
            assert_eq!(lockout.judge(&right(), at(end - 1)), Verdict::Locked { until: at(end) });
            assert_eq!(lockout.judge(&right(), at(end)), Verdict::Right);
        }
    }

    #[test]
    fn guesses_count_for_a_day() {
        for (minutes, verdict) in [(1439, Verdict::Locking { blame: KEY }), (1440, Verdict::Wrong)]
        {
            let mut lockout = Lockout::default();
            assert_eq!(guess(&mut lockout, 0..9, at(0)), Verdict::Wrong);
            assert_eq!(lockout.judge(&wrong(9), at(minutes)), verdict);
        }
    }

    #[test]
    fn the_key_with_most_guesses_is_blamed() {
        let mut lockout = Lockout::default();
        guess(&mut lockout, 0..9, at(0));
        let slip = Attempt { key: Uuid::from_u128(2), ..wrong(9) };
        assert_eq!(lockout.judge(&slip, at(0)), Verdict::Locking { blame: KEY });
    }

    #[test]
    fn lifting_a_lock_gives_read_only_keys_no_new_guesses() {
        let mut lockout = Lockout::default();
        let apart = |guess| Attempt { read_only: true, ..wrong(guess) };
        (0..10).for_each(|guess| assert_eq!(lockout.judge(&apart(guess), at(0)), Verdict::Wrong));
        lockout.lift();
        assert_eq!(lockout.judge(&apart(10), at(100_000)), Verdict::Ignored);
    }
}
