//! Allowed and refused calls over time, as bars.

use strum::{AsRefStr, EnumString, VariantArray};

use crate::{
    audit::{Count, Hours},
    clock::{SignedDuration, Time},
};

/// Of the drawing, which is stretched to fit its box.
const HEIGHT: f64 = 100.0;
/// So that a single refusal among thousands of calls can be seen.
const LEAST_HEIGHT: f64 = 1.5;

#[derive(Clone, Copy, Default, PartialEq, AsRefStr, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    #[default]
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Period {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// How many bars it has, and how long each is.
    fn bars(self) -> (i32, SignedDuration) {
        let (bars, hours) = match self {
            Self::Day => (24, 1),
            Self::Week => (28, 6),
            Self::Month => (30, 24),
            Self::Quarter => (90, 24),
            Self::Year => (53, 7 * 24),
        };
        (bars, SignedDuration::from_hours(hours))
    }

    /// Its last bar is the one that holds `now`.
    pub fn start(self, now: Time) -> Time {
        let (bars, length) = self.bars();
        let into_the_last =
            SignedDuration::from_micros(now.0.rem_euclid(length.as_micros() as i64));
        now.plus(-into_the_last).plus(-length * (bars - 1))
    }
}

pub struct Chart {
    pub bars: Vec<Bar>,
    pub total: Count,
    /// The calls that a bar of full height stands for.
    pub top: i64,
    pub is_behind: bool,
    period: Period,
}

pub struct Bar {
    pub from: Time,
    pub to: Time,
    pub count: Count,
}

impl Chart {
    pub fn new(period: Period, start: Time, Hours { hours, is_behind }: Hours) -> Self {
        let (bars, length) = period.bars();
        let bar = |place| {
            let (from, to) = (start.plus(length * place), start.plus(length * (place + 1)));
            let within = hours.iter().filter(|(hour, _)| (from..to).contains(hour));
            Bar { from, to, count: within.map(|(_, count)| *count).sum() }
        };
        let bars = Vec::from_iter((0..bars).map(bar));
        let tallest = bars.iter().map(|bar| bar.count.all()).max().unwrap_or(0);
        Self {
            total: bars.iter().map(|bar| bar.count).sum(),
            top: rounded_up(tallest),
            bars,
            is_behind,
            period,
        }
    }

    /// Those of its allowed and its refused part.
    pub fn heights(&self, bar: &Bar) -> (f64, f64) {
        let height = |calls: i64| match calls {
            0 => 0.0,
            _ => (HEIGHT * calls as f64 / self.top as f64).max(LEAST_HEIGHT),
        };
        let refused = height(bar.count.refused);
        (height(bar.count.allowed).min(HEIGHT - refused), refused)
    }

    pub fn label(&self, time: &Time) -> String {
        time.format(match self.period {
            Period::Day => "%H:%M",
            Period::Week => "%a %H:%M",
            _ => "%-d %b",
        })
    }

    /// Four labels, each of which starts a quarter of the width.
    pub fn axis(&self) -> Vec<String> {
        let (Some(first), Some(last)) = (self.bars.first(), self.bars.last()) else {
            return Vec::new();
        };
        let quarter = last.to.since(first.from) / 4;
        (0..4).map(|place| self.label(&first.from.plus(quarter * place))).collect()
    }
}

/// The next number that starts with 1, 2, 4, 6 or 8 and goes on with noughts.
fn rounded_up(calls: i64) -> i64 {
    let unit = 10_i64.pow(calls.max(1).ilog10());
    let steps = [1, 2, 4, 6, 8, 10].map(|step| unit.saturating_mul(step));
    steps.into_iter().find(|top| *top >= calls.max(2)).unwrap_or(calls)
}
