//! What an operator's commands take beside a server, and what a noisy tenant costs a quiet one.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use crate::{
    support::*,
    worlds::{COMMON_WORD, SIZES, Served},
};

const NOISY_CALLERS: usize = 32;
const TURN: Duration = Duration::from_secs(4);

pub fn run() {
    let [small, large] = SIZES.map(|size| {
        let served = Served::new(size);
        // Each makes a sealed seed, and two audit records.
        at_once(8, |_| (0..size / 80).for_each(|_| drop(Table::new(&served.gateway))));
        (commands(&served.gateway.home), served)
    });
    println!("| Command | Small: s | Large: s |\n| --- | ---: | ---: |");
    for ((name, small), (_, large)) in small.0.iter().zip(&large.0) {
        println!("| `{name}` | {small:.2} | {large:.2} |");
    }
    neighbours(&large.1);
}

fn commands(home: &Home) -> [(&'static str, f64); 5] {
    let (backup, new) = (home.path().join("backup").display().to_string(), Home::new());
    [
        ("backup", home, &*backup),
        ("restore", &new, &backup),
        ("keyring rotate", home, ""),
        ("audit export", home, ""),
        ("audit verify", home, ""),
    ]
    .map(|(name, home, argument)| {
        let start = Instant::now();
        home.text(&format!("{name} {argument}"));
        (name, start.elapsed().as_secs_f64())
    })
}

fn neighbours(Served { gateway, world: World { owner: noisy, .. }, .. }: &Served) {
    gateway.home.run("tenant create quiet");
    let quiet = World::in_tenant(gateway, "quiet").owner;
    quiet.poke().ok();
    let search = |who: &Client, word: &str| who.call("search_elements", json!({ "query": word }));
    let (alone, is_over) = (median(|| search(&quiet, "pebble")), AtomicBool::new(false));
    let (beside, own) = thread::scope(|scope| {
        for _ in 0..NOISY_CALLERS {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    search(noisy, COMMON_WORD);
                }
            });
        }
        let times = (median(|| search(&quiet, "pebble")), median(|| search(noisy, "pebble")));
        is_over.store(true, Relaxed);
        times
    });
    println!("\nA small search, in ms: {alone:.2} alone, {beside:.2} beside the noisy tenant,");
    println!("and {own:.2} in the noisy tenant itself.");
}

fn median(call: impl Fn() -> Reply) -> f64 {
    let (began, mut times) = (Instant::now(), Vec::new());
    while began.elapsed() < TURN {
        let start = Instant::now();
        let reply = call();
        times.push(if reply.is_ok() { start.elapsed() } else { Duration::MAX });
    }
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}
