//! The delay that each proxy adds to a call, at a steady 1,000 calls a second.

use std::time::Duration;

use crate::{
    load::{self, Pace, Sample},
    paths,
    peer::Peer,
};

pub fn run(peer: &Peer) {
    let upstream = peer.upstream();
    let mut all = vec![
        ("Straight to the upstream", paths::direct(&upstream)),
        ("nginx, no checks", paths::baseline(&upstream, "/mcp")),
        ("Proxied, key", paths::proxied_with_a_key(&upstream, "/mcp")),
    ];
    all.extend(peer.path().map(|path| ("Peer", path)));
    let pace = Pace::Every(Duration::from_millis(1));
    let mut samples = load::interleave(all.iter().map(|(_, path)| path), pace, 10);
    let p99 = |sample: &mut Sample| sample.milliseconds_at(0.99);
    let (direct, nginx) = (p99(&mut samples[0]), p99(&mut samples[1]));

    println!("| Path | Calls/s | p50 ms | p99 ms | Added to p99 | × nginx |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for ((name, _), sample) in all.iter().zip(&mut samples) {
        let (rate, p50, p99) = (sample.rate(), sample.milliseconds_at(0.5), p99(sample));
        let (added, ratio) = (p99 - direct, (p99 - direct) / (nginx - direct));
        println!("| {name} | {rate:.0} | {p50:.3} | {p99:.3} | {added:.3} | {ratio:.2} |");
    }
}
