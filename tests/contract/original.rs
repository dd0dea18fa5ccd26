//! Our listing beside a description of SagaSmith's own server, which is not kept here.

use std::collections::BTreeSet;

use crate::{
    support::*,
    verdicts::{
        calls::TOOLS,
        table::{May, PHASES, rows},
    },
};

/// A Host would put the campaign's revision where these take that of their draft.
const DRAFTS: [&str; 2] = ["module_draft", "rulebook_draft"];

fn names(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

#[test]
#[ignore = "needs the path of campaign-tools.json in LOREGATE_CAMPAIGN_TOOLS"]
fn names_arguments_phases_and_metadata_are_the_originals() {
    let path = std::env::var("LOREGATE_CAMPAIGN_TOOLS").unwrap();
    let described: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let originals = described["tools"].as_array().unwrap();
    for original in originals.iter().filter(|it| it["name"] != "content_pack") {
        let is_used =
            original["called_by_web"] == true || original["offered_in_room_turns"] == true;
        assert!(!is_used || TOOLS.contains_key(&text(&original["name"])), "{}", original["name"]);
    }
    for (name, tool) in TOOLS.iter() {
        let original = originals.iter().find(|it| it["name"] == **name).expect(name);
        compare_arguments(name, &tool["inputSchema"], &original["arguments"]);

        let guard = &original["campaign_revision_argument"];
        let guard = if DRAFTS.contains(&&**name) { &Value::Null } else { guard };
        assert_eq!(tool["_meta"]["sagasmith_campaign_revision_argument"], *guard, "{name}");

        // The verdicts show that the server follows these rows.
        let own = Vec::from_iter(rows().into_iter().filter(|row| row.tool() == name));
        let is_open = |phase: &&str| own.iter().any(|row| row.may(phase) != May::Nobody);
        // A call that names no campaign is in no phase, which the original calls the lobby.
        let phases = match &**name {
            "campaign_create" | "system_list" => vec!["lobby"],
            _ => PHASES.into_iter().filter(is_open).collect(),
        };
        assert_eq!(json!(phases), original["phases"], "{name}");
    }
}

fn compare_arguments(tool: &str, schema: &Value, originals: &Value) {
    assert_eq!(names(&schema["properties"]), names(originals), "{tool}");
    for (name, original) in originals.as_object().unwrap() {
        let (ours, place) = (&schema["properties"][name], format!("{tool}.{name}"));
        let is_required = schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
        assert_eq!(original["required"], is_required, "{place}");
        assert!(ours.get("default").is_none_or(|it| *it == original["default"]), "{place}");
        let kind = original["type"].as_str().unwrap_or_default();
        assert!(ours["type"].to_string().contains(kind), "{place}");
        if let (Some(ours), Some(theirs)) = (ours["enum"].as_array(), original["enum"].as_array()) {
            assert!(ours.iter().all(|it| it.is_null() || theirs.contains(it)), "{place}");
        }
    }
}
