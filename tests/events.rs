//! The log of events, and who reads what of it.

use crate::support::*;

pub fn adding(table: &Table, payload: Value) -> Value {
    json!({
        "campaign_id": table.id, "action": "add", "payload": payload, "idempotency_key": unique(),
    })
}

pub fn add(table: &Table, summary: &str, audience: &str) {
    let event = json!({ "summary": summary, "audience_scope": audience });
    table.call(DM, "campaign_event", adding(table, event)).ok();
}

pub fn list(table: &Table, who: &str, arguments: Value) -> Reply {
    let list = json!({ "campaign_id": table.id, "action": "list" });
    table.call(who, "campaign_event", merged(list, arguments))
}

/// The summaries of each page, from the first page to the last.
pub fn pages(table: &Table, who: &str, mut arguments: Value) -> Vec<String> {
    let mut pages = Vec::new();
    loop {
        let page = list(table, who, arguments.clone()).data();
        pages.push(each(&page["result"], "summary").join(" "));
        if page["next_cursor"].is_null() {
            return pages;
        }
        arguments["cursor"] = page["next_cursor"].clone();
    }
}

pub fn let_view(table: &Table, who: &str, actor: &str) {
    table.grant_in("actor", DM, who, json!({ "actor_id": actor, "can_view_private": true })).ok();
}

#[test]
fn a_dm_logs_an_event_once_and_pages_back_from_the_newest() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    let first =
        adding(&table, json!({ "summary": " a\r\n", "event_type": null, "payload": { "gp": 3 } }));
    let added = table.call(DM, "campaign_event", first.clone()).data();
    assert_eq!(table.call(DM, "campaign_event", first.clone()).data(), added);
    let event = &added["result"];
    assert_eq!(
        json!([event["sequence"], event["event_type"], event["audience_scope"], event["payload"]]),
        json!([1, "narrative", "dm", { "gp": 3 }])
    );
    ["b", "c", "d", "e"].iter().for_each(|summary| add(&table, summary, "party"));
    assert_eq!(table.revision(), 2);
    assert_eq!(pages(&table, DM, json!({ "limit": 2 })), ["d e", "b c", "a"]);
    assert_eq!(pages(&table, DM, json!({ "limit": 3, "query": "GP" })), ["", "a"]);
    assert_eq!(pages(&table, DM, json!({ "payload": { "offset": 3 } })), ["a b"]);

    // A page stays in its place while the log grows.
    let cursor = list(&table, DM, json!({ "limit": 2 })).data()["next_cursor"].clone();
    add(&table, "f", "dm");
    assert_eq!(pages(&table, DM, json!({ "cursor": cursor })), ["a b c"]);
    list(&other, DM, json!({ "cursor": cursor })).refused("not for this list");
    assert_eq!(pages(&other, DM, json!({})), [""]);

    let stranger = other.character(json!({ "name": "Stranger" }));
    for (payload, why) in [
        (json!({ "summary": null }), "needs `payload.summary`"),
        (json!({ "sumary": "a" }), "sumary"),
        (json!({ "audience_scope": "actor" }), "known_by_actor_ids"),
        (json!({ "known_by_actor_ids": [stranger] }), "has no character"),
        (json!({ "payload": { "note": "a".repeat(16_384) } }), "16384 bytes"),
        (json!({ "campaign_id": other.id }), "differs"),
        (json!({ "branch_id": other.id }), "not the current branch"),
    ] {
        let payload = merged(json!({ "summary": "a" }), payload);
        table.call(DM, "campaign_event", adding(&table, payload)).refused(why);
    }
    for reply in [table.call(PLAYER, "campaign_event", first), list(&table, PLAYER, json!({}))] {
        assert_eq!(reply.tool_error().0, "authorization_denied");
    }

    gateway.home.sql("UPDATE events SET number = 100000 WHERE number = 6");
    table.call(DM, "campaign_event", adding(&table, json!({ "summary": "g" }))).refused("100000");
}

#[test]
fn a_players_view_has_their_audiences_events_and_no_trace_of_others() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let [own, spy] = ["Isa", "Spy"].map(|name| table.character(json!({ "name": name })));
    // A DM who asks for a player's view is answered by their own grants.
    let_view(&table, DM, &own);
    let known = |summary: &str, audience: &str, actors: Value| {
        let event =
            json!({ "summary": summary, "audience_scope": audience, "known_by_actor_ids": actors });
        table.call(DM, "campaign_event", adding(&table, event)).ok();
    };
    add(&table, "secret", "dm");
    add(&table, "a", "public");
    known("secret", "dm", json!([own]));
    known("b", "party", json!([spy]));
    known("spied", "actor", json!([spy]));
    known("c", "actor", json!([own, spy, own]));
    add(&table, "d", "player");
    add(&table, "secret", "dm");

    let as_player =
        |payload| json!({ "payload": merged(json!({ "audience": "player" }), payload) });
    assert_eq!(pages(&table, DM, as_player(json!({ "limit": 2 }))), ["c d", "a b"]);
    assert_eq!(pages(&table, DM, as_player(json!({ "query": spy }))), [""]);
    let seen = list(&table, DM, as_player(json!({}))).data()["result"].clone();
    assert!(seen.as_array().unwrap().iter().all(|event| event["sequence"].is_null()));
    assert_eq!(each(&seen[2]["participants"], "actor_id"), [&*own]);
    assert_eq!(pages(&table, DM, json!({ "payload": { "actor_id": spy } })), ["a b spied c d"]);
    list(&table, DM, as_player(json!({ "actor_id": spy }))).refused("can_view_private");

    let control_alone = json!({ "actor_id": own, "can_view_private": false, "can_control": true });
    table.grant_in("actor", DM, DM, control_alone).ok();
    assert_eq!(pages(&table, DM, as_player(json!({}))), ["a b d"]);
}
