//! What every tool, route, page and command takes, in a usual home and in one ten times its size.

mod campaign;
mod coverage;
mod dnd;
mod doors;
mod estate;
mod script;
mod timings;
#[allow(dead_code)]
#[path = "../../../tests/verdicts"]
mod verdicts {
    pub mod calls;
    pub mod table;
}

use std::time::{Duration, Instant};

use strum::VariantArray;

use self::{doors::Door, estate::Estate, timings::Timings};

const SCALES: [usize; 2] = [1, 10];
const ROUNDS: usize = 3;
/// A scene that has taken so long is not played again.
const PATIENCE: Duration = Duration::from_secs(5);

const CALLS: &str = include_str!("calls.txt");
/// `move` needs a PostgreSQL database to move to.
const MOVE: &str = "\
loregate  backup $home/to-move-$round
afresh    restore $home/to-move-$round --home $home/old-$round --database-url sqlite://$home/old-$round/data/loregate.db
afresh    move --home $home/old-$round";

pub fn run() {
    let start = Instant::now();
    let mut homes = SCALES.map(|scale| (Estate::new(scale), Timings::default()));
    let setting_up = start.elapsed();

    let can_move = homes[0].0.gateway.home.database_url.is_some();
    for scene in can_move.then_some(MOVE).into_iter().chain(script::scenes(CALLS)) {
        // The homes take turns, so that a slow spell of the machine falls on both.
        let start = Instant::now();
        for round in (0..ROUNDS).take_while(|_| start.elapsed() < PATIENCE) {
            for (estate, timings) in &mut homes {
                script::play(scene, estate, round, timings);
            }
        }
    }
    // Last, since it leaves hundreds of snapshots behind, which a backup would copy.
    for (estate, timings) in &mut homes {
        estate.campaign.sweep(timings);
    }

    let [(estate, small), (_, large)] = &homes;
    for &door in Door::VARIANTS {
        println!("## {door}\n");
        timings::compare(door, small, large);
        coverage::report(door, &estate.gateway, small);
    }
    println!("That took {:.0?}, with {setting_up:.0?} of setting up.", start.elapsed());
}
