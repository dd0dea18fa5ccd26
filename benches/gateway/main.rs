//! What the gateway costs. `docs/performance.md` has the figures and their method.

mod bare;
mod chart;
mod console;
mod cost;
mod crowd;
mod latency;
mod load;
mod nginx;
mod operations;
mod paths;
mod peer;
mod soak;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/support/mod.rs"]
mod support;
mod sweep;
mod tables;
mod usage;
mod worlds;

use clap::{Parser, Subcommand};

/// With no command, the CPU time of each path beside that of nginx.
#[derive(Parser)]
#[command(name = "cargo bench --")]
struct Bench {
    #[command(subcommand)]
    suite: Option<Suite>,
    #[command(flatten)]
    cost: cost::Cost,
    #[command(flatten)]
    peer: peer::Peer,
    /// Cargo adds it.
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Suite {
    /// The delay that a proxied call gains, at 1,000 calls a second
    Latency,
    /// Resident memory under ten minutes of keyed load
    Soak,
    /// A call among 10,000 tenants, 100,000 keys and 1,000 rules
    Crowd,
    /// A small world beside a large one
    Worlds,
    /// A young campaign beside an old one
    Tables,
    /// Each page of the console
    Console,
    /// An operator's commands
    Operations,
    /// Every tool, route, page and command, in a small home and in a large one
    Sweep,
    #[command(hide = true)]
    Bare { url: String },
}

fn main() {
    let Bench { suite, cost, peer, .. } = Bench::parse();
    match suite {
        None => cost.run(&peer),
        Some(Suite::Latency) => latency::run(&peer),
        Some(Suite::Soak) => soak::run(),
        Some(Suite::Crowd) => crowd::run(),
        Some(Suite::Worlds) => worlds::run(),
        Some(Suite::Tables) => tables::run(),
        Some(Suite::Console) => console::run(),
        Some(Suite::Operations) => operations::run(),
        Some(Suite::Sweep) => sweep::run(),
        Some(Suite::Bare { url }) => bare::serve(&url),
    }
}
