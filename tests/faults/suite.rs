//! Mixed traffic under faults, judged afterwards from what the clients saw.
//!
//! `LOREGATE_TEST_KILLS` makes a run longer. `LOREGATE_TEST_SEED` repeats a run's faults, though
//! not its timing. With `--nocapture`, a run that passes shows its counts too.

use std::{
    env,
    str::FromStr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use super::{
    balancer::Balancer, cluster::Cluster, database::Postgres, findings::Findings, havoc::Havoc,
    relay::Relay, traffic, trail::Trail,
};

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn two_replicas_on_postgresql_keep_their_promises() {
    let mut postgres = Postgres::new();
    let relay = Relay::to(&postgres);
    let cluster = Cluster::new(2, Some(relay.url()));
    run("Two replicas on PostgreSQL", &cluster, Some((&mut postgres, &relay)), 6);
}

#[test]
#[ignore = "takes half a minute"]
fn one_process_on_sqlite_keeps_its_promises() {
    run("One process on SQLite", &Cluster::new(1, None), None, 15);
}

fn run(name: &str, cluster: &Cluster, database: Option<(&mut Postgres, &Relay)>, kills: usize) {
    let kills = setting("LOREGATE_TEST_KILLS").unwrap_or(kills);
    let seed = setting("LOREGATE_TEST_SEED").unwrap_or_else(|| rand::random::<u32>().into());
    println!("{name}: LOREGATE_TEST_SEED={seed} LOREGATE_TEST_KILLS={kills}");
    let balancer = &Balancer::new(cluster);
    let database = database.map(|(postgres, relay)| (&mut *postgres, relay));
    let (mut havoc, mix) = (Havoc::new(balancer, database, seed), traffic::mix(balancer));

    let is_over = &AtomicBool::new(false);
    thread::scope(|scope| {
        let _ending = Ending(is_over);
        for traffic in &mix {
            for _ in 0..traffic.clients() {
                scope.spawn(move || {
                    let _ending = Ending(is_over);
                    while !is_over.load(Relaxed) {
                        traffic.step(balancer);
                    }
                    traffic.finish(balancer);
                });
            }
        }
        while !havoc.has_done(kills) && !is_over.load(Relaxed) {
            havoc.strike();
        }
        havoc.let_traffic_pass();
    });

    let (mut findings, home) = (Findings::default(), &cluster.replicas[0].home);
    havoc.report(&mut findings);
    findings.count("requests answered", balancer.answered.load(Relaxed), kills * 50);
    findings.count("requests cut off by a kill", balancer.cut_off.load(Relaxed), kills);
    findings.count("requests refused as unavailable", balancer.unavailable.load(Relaxed), 0);
    let trail = Trail::read(home);
    mix.iter().for_each(|traffic| traffic.check(balancer, &trail, kills, &mut findings));
    trail.check_chain(home, &mut findings);
    // A replica that has stopped or panicked since its last kill is noticed here.
    cluster.replicas.iter().for_each(|replica| replica.kill());
    findings.conclude(&format!("{name}, seed {seed}"));
}

/// Ends the run for all when one thread leaves it, by a panic too.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

fn setting<T: FromStr>(variable: &str) -> Option<T> {
    let value = env::var(variable).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}
