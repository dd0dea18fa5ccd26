//! What a server uses, with its workers if it has any.

use std::time::Duration;

use procfs::process::{ClearRefs, Process, Stat, Status, all_processes};

/// User and system time, of all threads.
pub fn cpu(pid: u32) -> Duration {
    let ticks = family(pid).iter().map(|it| it.utime + it.stime).sum();
    Duration::from_secs(ticks) / procfs::ticks_per_second() as u32
}

/// In MiB: all that is resident, and how much of that is heap and stack.
pub fn memory(pid: u32) -> String {
    let status = |it: &Stat| Process::new(it.pid).and_then(|it| it.status()).ok();
    let all = Vec::from_iter(family(pid).iter().filter_map(status));
    let sum = |part: fn(&Status) -> Option<u64>| all.iter().filter_map(part).sum::<u64>() as f64;
    format!("{:.0} ({:.0})", sum(|it| it.vmrss) / 1024.0, sum(|it| it.rssanon) / 1024.0)
}

/// The MiB of pages that the process reads, writes or runs during `work`.
pub fn touched(pid: u32, work: impl FnOnce()) -> f64 {
    let process = Process::new(pid as i32).unwrap();
    process.clear_refs(ClearRefs::PGReferencedAll).unwrap();
    work();
    let maps = process.smaps_rollup().unwrap().memory_map_rollup;
    maps.iter().map(|it| it.extension.map["Referenced"]).sum::<u64>() as f64 / f64::from(1 << 20)
}

fn family(pid: u32) -> Vec<Stat> {
    let all = all_processes().unwrap().flatten().filter_map(|it| it.stat().ok());
    let family = Vec::from_iter(all.filter(|it| [it.pid, it.ppid].contains(&(pid as i32))));
    assert!(!family.is_empty(), "there is no process {pid}");
    family
}
