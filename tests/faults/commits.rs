//! A `COMMIT` that gets no answer, whether or not it reached the database.

use super::{balancer::traced, database::Shutdown, relay::Loss, rig::*};
use crate::support::*;

const IN_DOUBT: &str = "may have been applied";

/// The records of a request, once all that were waiting before this call are stored.
fn records_of(rig: &Rig, trace: &str) -> Vec<Value> {
    let later = unique();
    until_readyz_is(200, &rig.world.mcp);
    traced(&rig.world.owner, &later).peek().ok();
    rig.gateway.record(|record| record["trace_id"] == later);
    rig.gateway.records().into_iter().filter(|record| record["trace_id"] == trace).collect()
}

fn allowed(rig: &Rig, trace: &str) -> usize {
    records_of(rig, trace).iter().filter(|record| record["outcome"] == "allowed").count()
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_rest_write_in_doubt_says_so_and_its_retry_applies_once() {
    let rig = Rig::new();
    for (loss, applied) in [(Loss::Answer, 1), (Loss::Request, 0)] {
        let (name, trace) = (unique(), unique());
        let copies = || created(&rig.world.owner).iter().filter(|it| **it == name).count();
        rig.relay.cut_at_commit(&name, loss);
        assert_retryable(create(&traced(&rig.world.owner, &trace), &name).refused(IN_DOUBT));
        assert_eq!((allowed(&rig, &trace), copies()), (applied, applied), "{loss:?}");

        let retry = create(&rig.world.owner, &name);
        assert_eq!(retry.ok()["name"], name);
        assert_eq!((retry.header("idempotent-replay") == "true", copies()), (applied == 1, 1));
    }
    rig.gateway.home.run("audit verify");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_roll_in_doubt_says_so_and_its_retry_applies_once() {
    let Rig { table, relay, world, .. } = &Rig::new();
    for (loss, revision) in [(Loss::Answer, 3), (Loss::Request, 4)] {
        let roll = table.dice("1d20");
        relay.cut_at_commit(&text(&roll["idempotency_key"]), loss);
        assert_retryable(table.call(DM, "dnd_dice_roll", roll.clone()).refused(IN_DOUBT));

        until_readyz_is(200, &world.mcp);
        assert_eq!(table.call(DM, "dnd_dice_roll", roll).data()["campaign_revision"], revision);
        assert_eq!(table.revision(), revision);
    }
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn the_record_of_a_read_is_neither_lost_nor_doubled() {
    let mut rig = Rig::new();
    let read = |rig: &Rig, trace: &str| _ = traced(&rig.world.owner, trace).peek().ok();
    for loss in [Loss::Answer, Loss::Request] {
        let trace = unique();
        rig.relay.cut_at_commit(&trace, loss);
        read(&rig, &trace);
        eventually("the record's commit is cut", || rig.relay.has_cut_at_commit().then_some(()));
        assert_eq!(records_of(&rig, &trace).len(), 1, "{loss:?}");
    }

    // This record is very likely still waiting when the database goes.
    let trace = unique();
    read(&rig, &trace);
    rig.postgres.stop(Shutdown::Immediate);
    until_readyz_is(503, &rig.world.mcp);
    rig.postgres.start(&[]);
    assert_eq!(records_of(&rig, &trace).len(), 1);
    rig.gateway.home.run("audit verify");
}
