//! Every list comes in pages, and a cursor is good only for the caller and filter that it is from.

use std::collections::BTreeSet;

use crate::{
    support::*,
    verdicts::{
        calls::{Calls, TOOLS, tool_of},
        stage::Stage,
        table::Caller,
        walk::WALK,
    },
};

const IN_THE_LOBBY: &[&str] = &[
    "campaign_query.list",
    "character_query.list",
    "campaign_event.list",
    "exposure.search",
    "module_draft.get without a job",
    "module_draft.evidence",
    "module_query.list",
    "module_query.index",
    "module_query.progress",
    "rule_search",
    "rulebook_draft.get without a job",
    "rulebook_draft.evidence",
    "skill_query.list",
    "skill_query.search",
    "snapshot_query.list",
    "snapshot_query.lineage",
];
const IN_COMBAT: &[&str] = &["combat_query.reactions of two", "combat_query.transaction_history"];

fn items(answer: &Value) -> Vec<String> {
    let places = ["/result", "/matches", "/result/matches", "/result/jobs"].into_iter();
    let mut lists = places.filter_map(|place| answer.pointer(place)?.as_array());
    let list = lists.next().unwrap_or_else(|| panic!("no list in {answer}"));
    list.iter().map(Value::to_string).collect()
}

fn check_pages(stage: &Stage, call: &str) {
    let (tool, arguments) = (tool_of(call), stage.arrange(call, true));
    let declared = &TOOLS[tool]["inputSchema"]["properties"];
    let ask = |caller, limit: i64, mut paging: Value| {
        paging[if declared.get("top_k").is_some() { "top_k" } else { "limit" }] = limit.into();
        if declared.get("cursor").is_none() {
            let payload = arguments.get("payload").cloned().unwrap_or(json!({}));
            paging = json!({ "payload": merged(payload, paging) });
        }
        stage.send(caller, tool, &merged(arguments.clone(), paging))
    };
    let mut whole = items(&ask(Caller::Owner, 100, json!({})).data());
    assert!(whole.len() > 1, "{call} has too little to page");
    for limit in [0, 101] {
        assert_eq!(ask(Caller::Owner, limit, json!({})).tool_error(), ("invalid_request", false));
    }

    let (mut seen, mut from) = (Vec::new(), json!({}));
    for place in 1..=whole.len() {
        let answer = ask(Caller::Owner, 1, from).data();
        let (page, has_more) = (&answer["page"], place < whole.len());
        let told = json!([page["limit"], page["returned"], page["has_more"], page["next_cursor"]]);
        assert_eq!(told, json!([1, 1, has_more, answer["next_cursor"]]), "{call}");
        assert_eq!(answer["next_cursor"].is_string(), has_more, "{call}");
        seen.extend(items(&answer));
        from = json!({ "cursor": answer["next_cursor"] });
        if place == 1 {
            ask(Caller::Dm, 1, from.clone()).refused("cursor");
            ask(Caller::Owner, 1, merged(from.clone(), json!({ "query": "e" }))).refused("cursor");
        }
    }
    // A log is paged from its end.
    whole.sort();
    seen.sort();
    assert_eq!(seen, whole, "{call}");
}

#[test]
fn every_list_has_pages_of_1_to_100_with_cursors_bound_to_caller_and_filter() {
    let lists = [("lobby", IN_THE_LOBBY), ("combat", IN_COMBAT)];
    at_once(lists.len(), |place| {
        let (phase, calls) = lists[place];
        let stage = Stage::new(phase);
        calls.iter().for_each(|call| check_pages(&stage, call));
    });

    let checked = IN_THE_LOBBY.iter().chain(IN_COMBAT).filter_map(|it| it.split(' ').next());
    let checked = BTreeSet::from_iter(checked);
    for cell in WALK.iter().filter(|cell| !checked.contains(&*cell.row.call)) {
        let is_a_list = cell.answer()["result"].is_array() || cell.answer().get("page").is_some();
        // A batch is as long as its caller made it, and there is one system.
        let is_short = ["character_query.batch", "system_list"].contains(&&*cell.row.call);
        assert!(!is_a_list || is_short, "the pages of {} are not checked", cell.row.call);
    }
}
