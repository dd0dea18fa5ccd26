//! The `dnd` tools keep what their listing says, in every call that the verdicts make.

mod original;
mod pages;

use std::collections::BTreeMap;

use crate::{
    support::*,
    verdicts::{
        calls::TOOLS,
        table::Caller,
        walk::{Cell, WALK, assert_none},
    },
};

/// Says where a property has no description, or a value no bound.
fn find_gaps(schema: &Value, path: &str, gaps: &mut Vec<String>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if property["description"].as_str().is_none_or(str::is_empty) {
            gaps.push(format!("{path}.{name} is not described"));
        }
        find_gaps(property, &format!("{path}.{name}"), gaps);
    }
    let forms = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array());
    let entries = ["items", "additionalProperties"].map(|key| &schema[key]);
    for inner in forms.clone().flatten().chain(entries).filter(|it| it.is_object()) {
        find_gaps(inner, path, gaps);
    }
    let has = |key| schema.get(key).is_some();
    let may_be = |kind| schema.get("type").is_none_or(|it| it.to_string().contains(kind));
    let is_bounded = (!may_be("string") || has("maxLength"))
        && (!may_be("array") || has("maxItems"))
        && (!may_be("object") || has("maxProperties") || schema["additionalProperties"] == false)
        && (!has("type")
            || !may_be("integer") && !may_be("number")
            || has("minimum") && has("maximum"));
    if !is_bounded && !has("enum") && !has("const") && forms.count() == 0 {
        gaps.push(format!("{path} is not bounded"));
    }
}

#[test]
fn every_input_is_described_and_bounded_at_any_depth() {
    let mut gaps = Vec::new();
    TOOLS.iter().for_each(|(name, tool)| find_gaps(&tool["inputSchema"], name, &mut gaps));
    assert!(gaps.is_empty(), "{}", gaps.join("\n"));
}

#[test]
fn real_arguments_results_and_errors_fit_their_schemas_and_their_text() {
    let compile = |tool: &Value| {
        ["inputSchema", "outputSchema"].map(|it| jsonschema::validator_for(&tool[it]).unwrap())
    };
    let schemas = BTreeMap::from_iter(TOOLS.iter().map(|(name, tool)| (&**name, compile(tool))));
    assert_none(WALK.iter(), |cell| {
        let [input, output] = &schemas[cell.row.tool()];
        let misfit = input.validate(&cell.arguments).and_then(|()| output.validate(cell.answer()));
        misfit.err().map(|error| format!("{:.200}", error.to_string()))
    });
    assert_none(WALK.iter().filter(|cell| cell.reply.is_ok()), |cell| {
        let in_text = text(&cell.reply.json["result"]["content"][0]["text"]);
        (serde_json::from_str::<Value>(&in_text).unwrap() != *cell.answer()).then_some("other text")
    });
    for (name, [_, output]) in schemas {
        assert!(!output.is_valid(&json!({ "error": {} })), "{name}");
    }
}

fn is_a_whole_error(reply: &Reply) -> bool {
    let error = &reply.json["result"]["structuredContent"]["error"];
    let says = |key| error[key].as_str().is_some_and(|it| !it.is_empty());
    ["code", "message", "recovery"].into_iter().all(says)
        && error["retryable"].is_boolean()
        && error.as_object().unwrap().len() == 4
        && reply.message().contains(&text(&error["message"]))
}

#[test]
fn an_error_has_a_code_a_message_and_a_way_on_and_its_text_stands_alone() {
    let refused = WALK.iter().filter(|cell| !cell.reply.is_ok());
    assert_none(refused, |cell| (!is_a_whole_error(&cell.reply)).then_some("not a whole error"));

    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    for (name, tool) in TOOLS.iter() {
        let sound = &WALK.iter().find(|cell| cell.row.tool() == name).unwrap().arguments;
        let (made_up, unsigned) = (
            table.call(DM, name, merged(sound.clone(), json!({ "made_up": 1 }))),
            table.client.call(name, sound.clone()),
        );
        assert_eq!(made_up.refused("`made_up`").tool_error(), ("invalid_request", false));
        assert!(is_a_whole_error(&made_up) && is_a_whole_error(&unsigned), "{name}");
        assert_eq!(unsigned.tool_error(), ("authorization_denied", false));
        for required in tool["inputSchema"]["required"].as_array().into_iter().flatten().map(text) {
            let mut short = sound.clone();
            short.as_object_mut().unwrap().shift_remove(&required);
            assert!(is_a_whole_error(table.call(DM, name, short).refused(&required)), "{name}");
        }
    }
}

#[test]
fn the_four_hints_are_true() {
    let hint = |cell: &Cell, name| cell.tool()["annotations"][name].as_bool().unwrap();
    assert_none(WALK.iter(), |cell| match &cell.repeat {
        Some(_) if hint(cell, "readOnlyHint") => Some("a read changed something"),
        Some((again, has_changed)) if hint(cell, "idempotentHint") => {
            let is_keyed = cell.arguments.to_string().contains("idempotency_key");
            let is_alike = again.is_ok() && (!is_keyed || again.data() == *cell.answer());
            (*has_changed || !is_alike).then_some("its repeat did something else")
        }
        _ => None,
    });
    // These add to a campaign, or keep a list of tools. Any other write can take something away.
    let additive = "campaign_create campaign_event character_check character_create_from \
                    combat_join combat_start dnd_ability_roll dnd_check dnd_dice_roll exposure \
                    game_phase snapshot_create";
    for (name, tool) in TOOLS.iter() {
        let mut calls = WALK.iter().filter(|cell| cell.row.tool() == name);
        let writes = calls.any(|cell| cell.has_changed) || name == "exposure";
        let hints = json!({
            "readOnlyHint": !writes,
            "destructiveHint": writes && additive.split(' ').all(|it| it != name),
            "idempotentHint": name != "exposure",
            "openWorldHint": false,
        });
        assert_eq!(tool["annotations"], hints, "{name}");
    }
}

#[test]
fn every_tool_carries_what_the_agent_reads() {
    for (name, tool) in TOOLS.iter() {
        let (meta, declared) = (&tool["_meta"], &tool["inputSchema"]["properties"]);
        assert_eq!(meta["sagasmith_domain_context"], "sagasmith-dnd");
        assert_eq!(meta["sagasmith_context_sync"] == true, name == "campaign_query");
        if declared.get("principal_id").is_some() && declared.get("by_principal_id").is_none() {
            assert_eq!(declared["principal_id"]["default"], "system:local", "{name}");
        }
        // A draft's `expected_revision` is its own, and so is that of a character.
        let counts_campaigns = declared.get("campaign_id").is_some() && !name.ends_with("_draft");
        let guards = ["expected_campaign_revision", "expected_revision"].into_iter();
        let guard = guards.filter(|_| counts_campaigns).find(|it| declared.get(it).is_some());
        assert_eq!(meta["sagasmith_campaign_revision_argument"], json!(guard), "{name}");
    }
    // Without the binding, the Agent turns a success into an error.
    assert_none(WALK.iter().filter(|cell| cell.reply.is_ok()), |cell| {
        let named = ["/campaign_id", "/payload/campaign_id"].map(|it| cell.arguments.pointer(it));
        let campaign = named.into_iter().flatten().next()?;
        let answer = cell.answer();
        let holder = answer.get("result").filter(|it| it.is_object()).unwrap_or(answer);
        let binding = holder.get("host_context_binding").unwrap_or(holder);
        let audience =
            if matches!(cell.caller, Caller::Owner | Caller::Dm) { "dm" } else { "player" };
        (binding["campaign_id"] != *campaign || binding["audience"] != audience)
            .then_some("unbound")
    });
}
