//! Work that is cut short, and the bounds on what is kept.

use super::*;

const STALL: &str = "ALTER TABLE book_parts RENAME TO stalled";
const MEND: &str = "ALTER TABLE stalled RENAME TO book_parts";

/// Tasks whose first attempt met a broken table. Their leases last until a test ends them.
pub fn stalled<const N: usize>(gateway: &Gateway, table: &Table, keys: [&str; N]) -> [String; N] {
    gateway.home.sql(STALL);
    let ids = keys.map(|key| start(table, DM, key));
    for id in &ids {
        gateway.record(|it| it["subject"] == format!("work of {id}") && it["refusal"] == "busy");
    }
    gateway.home.sql(&format!("{MEND}; UPDATE tasks SET leased_until = leased_until * 2"));
    ids
}

fn status(table: &Table, id: &str) -> Value {
    follow(table, DM, GET, id, json!({})).ok()["result"]["status"].clone()
}

#[test]
fn after_a_kill_the_work_is_done_once_by_whichever_replica_is_asked() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let [id, dropped] = stalled(&gateway, &table, ["one", "two"]);
    let Gateway { server, home } = gateway;
    drop(server);
    let gateway = Gateway { server: home.serve(), home };
    let second = gateway.home.serve();
    let tables = [&gateway.server, &second].map(|server| Table {
        client: Client::new(format!("{}/dnd/mcp", server.base)),
        ..table.clone()
    });
    assert_eq!(tables.each_ref().map(|table| status(table, &id)), ["working", "working"]);
    follow(&tables[1], DM, CANCEL, &dropped, json!({})).ok();
    assert_eq!(drafts(&tables[0]), 0);

    gateway.home.sql("UPDATE tasks SET leased_until = 0");
    let results = at_once(6, |number| ended(&tables[number % 2], DM, &id));
    assert!(results.iter().all(|task| *task == results[0] && task["result"]["isError"] == false));
    assert_eq!(status(&tables[0], &dropped), "cancelled");
    assert_eq!(drafts(&tables[0]), 1);
    let is_the_work =
        |it: &&Value| it["subject"] == format!("work of {id}") && it["outcome"] == "allowed";
    let records = gateway.records();
    let work = Vec::from_iter(records.iter().filter(is_the_work).map(|it| &it["requester"]));
    assert_eq!(work, [DM]);

    if gateway.home.database_url.is_none() {
        let file =
            rusqlite::Connection::open(gateway.home.path().join("data/loregate.db")).unwrap();
        let count = |which: &str| {
            let sql = format!("SELECT COUNT(*) FROM tasks WHERE {which}");
            file.query_row(&sql, [], |row| row.get::<_, i64>(0)).unwrap()
        };
        assert_eq!((count("TRUE"), count("instr(sealed_arguments, CAST('lich' AS BLOB))")), (2, 0));
        gateway.home.sql("UPDATE tasks SET created_at = 0");
        let _third = gateway.home.serve();
        eventually("expired tasks are cleaned up", || (count("TRUE") == 0).then_some(()));
    }
}

#[test]
fn a_cancel_that_races_the_work_hides_no_write() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let ids = stalled(&gateway, &table, ["a", "b", "c", "d", "e", "f"]);
    gateway.home.sql("UPDATE tasks SET leased_until = 0");
    let ask = |n: usize| follow(&table, DM, [GET, CANCEL][n % 2], &ids[n / 2], json!({})).is_ok();
    assert_eq!(
        gateway.home.sql_before("UPDATE tasks SET attempts = 0", || at_once(12, ask)),
        [true; 12]
    );
    let completed = ids.iter().filter(|id| ended(&table, DM, id)["status"] == "completed").count();
    assert_eq!(drafts(&table), completed);
}

#[test]
fn resumed_work_meets_todays_phase_and_is_not_tried_for_ever() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let [late, cursed] = stalled(&gateway, &table, ["one", "two"]);
    table.set_phase(DM, "play").ok();
    gateway.home.sql("UPDATE tasks SET leased_until = 0");
    let task = ended(&table, DM, &late);
    assert_eq!(json!([task["status"], task["result"]["isError"]]), json!(["completed", true]));
    assert_eq!(task["result"]["structuredContent"]["error"]["code"], "invalid_request");

    gateway.home.sql("UPDATE tasks SET attempts = 5");
    let task = ended(&table, DM, &cursed);
    assert_eq!(json!([task["status"], task["error"]["code"]]), json!(["failed", -32603]));
    assert!(text(&task["statusMessage"]).contains("5 times"));
    table.set_phase(DM, "lobby").ok();
    assert_eq!(drafts(&table), 0);
}

#[test]
fn tasks_expire_and_only_ended_ones_make_way() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let is_gone = |id: &str| assert_error(&follow(&table, DM, GET, id, json!({})), UNKNOWN);
    let first = start(&table, DM, "one");
    let result = ended(&table, DM, &first)["result"].clone();
    gateway.home.sql("UPDATE tasks SET created_at = created_at - 900000000");
    is_gone(&first);
    let again = start(&table, DM, "one");
    assert_eq!((&ended(&table, DM, &again)["result"], drafts(&table)), (&result, json!(1)));

    gateway.home.sql("UPDATE tasks SET bytes = 67108864");
    let [working] = stalled(&gateway, &table, ["two"]);
    is_gone(&again);

    let is_full = |limit: &str| {
        let reply = try_start(&table, DM, draft(&table, "three"), json!({}));
        assert_eq!(reply.refused(limit).tool_error(), ("task_store_capacity", true));
    };
    gateway.home.sql("UPDATE tasks SET bytes = 67108864");
    is_full("64 MiB");
    gateway.home.run("tenant create other");
    let host = Host { secret: gateway.home.get("host add web --tenant other", "secret") };
    start(&Table::through(host, gateway.client("/t/other/dnd/mcp")), DM, "one");

    let blob = if gateway.home.database_url.is_some() { "BYTEA" } else { "BLOB" };
    gateway.home.sql(&format!(
        "UPDATE tasks SET bytes = 1;
         WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 9999)
         INSERT INTO tasks SELECT 'copy' || n, tenant, CAST('copy' || n AS {blob}), fingerprint,
             holder, terms, tool, phase, status, created_at, updated_at, leased_until, attempts,
             bytes, slot, ending
         FROM tasks, copies WHERE tenant = 'default'"
    ));
    is_full("10000 tasks");
    follow(&table, DM, CANCEL, &working, json!({})).ok();
    start(&table, DM, "three");
    is_gone(&working);
}
