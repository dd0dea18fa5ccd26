//! What a server uses, with its workers if it has any.

use std::time::Duration;

use procfs::{
    WithCurrentSystemInfo,
    process::{Stat, all_processes},
};

/// User and system time, of all threads.
pub fn cpu(pid: u32) -> Duration {
    let ticks = family(pid).iter().map(|it| it.utime + it.stime).sum();
    Duration::from_secs(ticks) / procfs::ticks_per_second() as u32
}

pub fn resident_mebibytes(pid: u32) -> f64 {
    family(pid).iter().map(|it| it.rss_bytes().get()).sum::<u64>() as f64 / f64::from(1 << 20)
}

fn family(pid: u32) -> Vec<Stat> {
    let all = all_processes().unwrap().flatten().filter_map(|it| it.stat().ok());
    let family = Vec::from_iter(all.filter(|it| [it.pid, it.ppid].contains(&(pid as i32))));
    assert!(!family.is_empty(), "there is no process {pid}");
    family
}
