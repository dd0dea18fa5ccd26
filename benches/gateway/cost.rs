//! The CPU time of each path, beside that of nginx proxying with no checks.

use std::path::PathBuf;

use crate::{
    chart::{self, Bar},
    load::{self, Pace},
    paths::{self, Role, Way},
    peer::Peer,
    usage,
};

#[derive(clap::Args)]
pub struct Cost {
    /// Only the paths with this in their name, and nginx
    #[arg(long, value_name = "WORDS")]
    only: Option<String>,
    /// Draw the result as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

impl Cost {
    pub fn run(&self, peer: &Peer) {
        let upstream = peer.upstream();
        let is_wanted = |way: &&Way| {
            way.role == Role::Baseline || self.only.as_ref().is_none_or(|it| way.name.contains(it))
        };
        let set_up = |way: &Way| (way.name, way.role, (way.set_up)(&upstream));
        let mut paths = Vec::from_iter(paths::ALL.iter().filter(is_wanted).map(set_up));
        paths.splice(1..1, peer.path().map(|path| ("Peer", Role::ForScale, path)));
        let samples = load::interleave(paths.iter().map(|(.., path)| path), Pace::Flat, 10);

        println!("| Path | CPU µs | × nginx | Target | Calls/s | p50 ms | p99 ms | MiB (heap) |");
        println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
        let (mut baseline, mut bars) = (f64::NAN, Vec::new());
        for ((name, role, path), mut sample) in paths.iter().zip(samples) {
            let (cpu, rate) = (sample.cpu_microseconds(), sample.rate());
            if *role == Role::Baseline {
                baseline = cpu;
            }
            let (p50, p99) = (sample.milliseconds_at(0.5), sample.milliseconds_at(0.99));
            let (ratio, memory) = (cpu / baseline, usage::memory(path.pid));
            let most = if let Role::AtMost(most) = *role { Some(most) } else { None };
            let target = most.map(|most| most.to_string()).unwrap_or_default();
            println!(
                "| {name} | {cpu:.1} | {ratio:.2} | {target} | {rate:.0} | {p50:.2} | {p99:.2} | \
                 {memory} |"
            );
            bars.extend((*role != Role::Baseline).then_some(Bar { name, ratio, most }));
        }
        self.chart.iter().for_each(|file| std::fs::write(file, chart::draw(&bars)).unwrap());
    }
}
