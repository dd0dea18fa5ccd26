//! How long each call took, and the table that compares two homes.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use super::doors::Door;

#[derive(Default)]
pub struct Timings(BTreeMap<Call, Vec<Duration>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub door: Door,
    pub request: String,
    pub caller: String,
}

impl Timings {
    pub fn add(&mut self, door: Door, caller: &str, request: &str, time: Duration) {
        let call = Call { door, request: request.into(), caller: caller.into() };
        self.0.entry(call).or_default().push(time);
    }

    pub fn calls(&self, door: Door) -> impl Iterator<Item = &Call> {
        self.0.keys().filter(move |call| call.door == door)
    }

    fn median(&self, call: &Call) -> Duration {
        let mut times = self.0[call].clone();
        times.sort();
        times[times.len() / 2]
    }
}

/// The slowest in the large home comes first.
pub fn compare(door: Door, small: &Timings, large: &Timings) {
    let mut calls = Vec::from_iter(large.calls(door));
    calls.sort_by_key(|call| Reverse(large.median(call)));
    println!("| Call | By | Small: ms | Large: ms | Ratio |\n| --- | --- | ---: | ---: | ---: |");
    for call @ Call { request, caller, .. } in calls {
        let [small, large] = [small, large].map(|it| it.median(call).as_secs_f64() * 1e3);
        println!("| `{request}` | `{caller}` | {small:.1} | {large:.1} | {:.1} |", large / small);
    }
}
