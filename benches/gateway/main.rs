//! What a call costs, beside nginx proxying one with no checks. See `docs/performance.md`.
//!
//! `cargo bench` runs every path, and `cargo bench -- WORD` those with that word in their name.
//! `cargo bench -- worlds` compares a small world with a large one instead,
//! `cargo bench -- tables` a young campaign with an old one, `cargo bench -- console` times each page,
//! and `cargo bench -- operations` an operator's commands.

mod console;
mod load;
mod nginx;
mod operations;
mod paths;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/support/mod.rs"]
mod support;
mod sweep;
mod sweep;
mod tables;
mod worlds;

use std::{env, time::Duration};

use load::Sample;

/// Paths take turns, so that a slow spell of the machine falls on all of them.
const ROUNDS: usize = 5;
const TURN: Duration = Duration::from_secs(2);
const WARM_UP: Duration = Duration::from_millis(500);

fn main() {
    let word = env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    match &*word {
        "worlds" => return worlds::run(),
        "tables" => return tables::run(),
        "console" => return console::run(),
        "operations" => return operations::run(),
        "sweep" => return sweep::run(),
        _ => {}
    }
    let upstream = nginx::upstream();
    let is_wanted = |(name, _): &(&str, _)| name.contains(&word);
    let groups = paths::ALL.iter().filter(|group| group.iter().any(is_wanted));
    let wanted = groups
        .flat_map(|group| group[..1].iter().chain(group[1..].iter().filter(|it| is_wanted(it))));
    let paths: Vec<_> = wanted.map(|(name, set_up)| (name, set_up(&upstream))).collect();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut samples: Vec<_> = paths.iter().map(|_| Sample::default()).collect();
    for (_, path) in &paths {
        runtime.block_on(load::run(path, WARM_UP, &mut Sample::default()));
    }
    for _ in 0..ROUNDS {
        for ((_, path), sample) in paths.iter().zip(&mut samples) {
            runtime.block_on(load::run(path, TURN, sample));
        }
    }

    println!("| Path | CPU µs | × nginx | Calls/s | p50 ms | p99 ms | Resident MiB |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut baseline = f64::NAN;
    for ((name, path), sample) in paths.iter().zip(&mut samples) {
        let (cpu, rate) = (sample.cpu_microseconds(), sample.rate());
        if name.starts_with(paths::BASELINE) {
            baseline = cpu;
        }
        let (p50, p99) = (sample.milliseconds_at(0.5), sample.milliseconds_at(0.99));
        let (ratio, memory) = (cpu / baseline, load::resident_mebibytes(path.pid));
        println!(
            "| {name} | {cpu:.1} | {ratio:.2} | {rate:.0} | {p50:.2} | {p99:.2} | {memory:.0} |"
        );
    }
}
