//! Keyed load without a break, long enough for upkeep to index and prune the audit trail.

use std::time::Duration;

use crate::{
    load::{Pace, Sample},
    nginx, paths, usage,
};

const MINUTES: u32 = 10;

pub fn run() {
    let upstream = nginx::upstream_at(None);
    let path = paths::proxied_with_a_key(&upstream, "/mcp");
    println!("| Minute | Calls/s | CPU µs | MiB (heap) | MiB touched |");
    println!("| ---: | ---: | ---: | ---: | ---: |");
    for minute in 1..=MINUTES {
        let mut sample = Sample::default();
        let touched =
            usage::touched(path.pid, || sample.take(&path, Pace::Flat, Duration::from_mins(1)));
        let (rate, cpu) = (sample.rate(), sample.cpu_microseconds());
        let memory = usage::memory(path.pid);
        println!("| {minute} | {rate:.0} | {cpu:.1} | {memory} | {touched:.0} |");
    }
}
