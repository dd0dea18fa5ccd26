//! While PostgreSQL is away, and when it comes back.

use std::{
    thread,
    time::{Duration, Instant},
};

use rustix::process::Signal;

use super::{
    cluster::{copy_keys, home_on},
    database::{Postgres, Shutdown, signal},
    rig::*,
};
use crate::support::*;

/// More than the gateway has connections, so that some calls wait in its queues.
const CALLS: usize = 24;

/// Reads and writes of both built-in services, all at once.
fn all_kinds(world: &World, table: &Table) -> Vec<Reply> {
    at_once(CALLS, |number| match number % 4 {
        0 => world.owner.api().get("/object"),
        1 => create(&world.owner, &format!("pebble {number}")),
        2 => table.read(DM),
        _ => table.grant(DM, &format!("user:{number}"), "player"),
    })
}

#[track_caller]
fn assert_serves(world: &World, table: &Table) {
    until_readyz_is(200, &world.mcp);
    all_kinds(world, table).iter().for_each(|reply| _ = reply.ok());
}

#[track_caller]
fn assert_refuses(world: &World, table: &Table) {
    quickly("refusing", || all_kinds(world, table)).iter().for_each(assert_retryable);
    quickly("becoming unready", || until_readyz_is(503, &world.mcp));
}

/// Starts `write`, which must have an `Idempotency-Key`, and runs `meanwhile` while it is stuck
/// inside its transaction, with the gateway's write lock.
fn in_the_middle_of<T: Send>(
    postgres: &mut Postgres,
    write: impl FnOnce() -> T + Send,
    meanwhile: impl FnOnce(&mut Postgres, postgres::Client),
) -> T {
    let mut blocker = postgres.connect().unwrap();
    blocker.batch_execute("BEGIN; LOCK TABLE replays").unwrap();
    thread::scope(|scope| {
        let write = scope.spawn(write);
        let waiting = "SELECT FROM pg_locks WHERE relation = 'replays'::regclass AND NOT granted";
        eventually("the write is stuck", || blocker.query(waiting, &[]).unwrap().pop());
        meanwhile(postgres, blocker);
        write.join().unwrap()
    })
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_stopped_database_means_quick_refusals_until_it_is_back() {
    let Rig { world, table, postgres, .. } = &mut Rig::new();
    for how in [Shutdown::Fast, Shutdown::Immediate] {
        assert_serves(world, table);
        let before = created(&world.owner);
        let write = || quickly("refusing a write under way", || create(&world.owner, "cut short"));
        assert_retryable(&in_the_middle_of(postgres, write, |postgres, _lock| postgres.stop(how)));
        assert_refuses(world, table);

        postgres.start(&[]);
        quickly("coming back", || assert_serves(world, table));
        assert_eq!(created(&world.owner), before);
    }
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_silent_database_means_quick_refusals_until_it_is_back() {
    let Rig { world, table, relay, .. } = &Rig::new();
    assert_serves(world, table);
    let before = created(&world.owner);
    relay.set_silent(true);
    // The first calls meet connections that look alive, and the next meet new ones.
    assert_refuses(world, table);
    assert_refuses(world, table);

    relay.set_silent(false);
    quickly("coming back", || assert_serves(world, table));
    assert_eq!(created(&world.owner), before);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn no_call_fails_on_a_connection_from_before_a_restart() {
    let Rig { world, table, postgres, .. } = &mut Rig::new();
    assert_serves(world, table);
    for how in [Shutdown::Fast, Shutdown::Immediate, Shutdown::Fast] {
        postgres.stop(how);
        postgres.start(&[]);
        assert_serves(world, table);
    }
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_frozen_replica_keeps_the_write_lock_only_for_a_while() {
    let Rig { gateway, world, relay, postgres, .. } = &mut Rig::new();
    let home = home_on(Some(relay.url()));
    copy_keys(&gateway.home, &home);
    let other = Gateway { server: home.serve(), home };
    let elsewhere = other.client("/mcp").key(&world.key).pin(PIN);
    create(&elsewhere, "before").ok();

    let frozen = &gateway.server.process.0;
    let write = || create(&world.owner, "frozen");
    let interrupted = in_the_middle_of(postgres, write, |_, mut blocker| {
        signal(frozen, Signal::STOP);
        let _thaw = Thaw(frozen);
        blocker.batch_execute("COMMIT").unwrap();
        let held = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted";
        assert!(!blocker.query(held, &[]).unwrap().is_empty(), "it froze without the lock");

        let start = Instant::now();
        eventually("the other replica writes", || {
            let reply = create(&elsewhere, "meanwhile");
            reply.is_ok().then_some(()).ok_or_else(|| assert_retryable(&reply)).ok()
        });
        println!("writes were stopped for {:.1?}", start.elapsed());
        assert!(start.elapsed() < Duration::from_secs(35), "{:?}", start.elapsed());
    });

    // It wakes without the lock, so it must not go on to commit.
    assert_retryable(&interrupted);
    assert_eq!(created(&elsewhere), ["before", "meanwhile"]);
    until_readyz_is(200, &world.mcp);
    create(&world.owner, "frozen").ok();
    assert_eq!(created(&elsewhere), ["before", "frozen", "meanwhile"]);
    other.home.run("audit verify");
}

/// So that a test that fails does not wait on a frozen process.
struct Thaw<'a>(&'a std::process::Child);

impl Drop for Thaw<'_> {
    fn drop(&mut self) {
        signal(self.0, Signal::CONT);
    }
}
