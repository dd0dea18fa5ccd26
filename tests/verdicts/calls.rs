//! From a call's name in `calls.toml` to arguments with which it can succeed.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::support::*;

/// The listing, by name.
pub static TOOLS: LazyLock<BTreeMap<String, Value>> = LazyLock::new(|| {
    let listing = Gateway::new().client("/dnd/mcp").request("tools/list", json!({}));
    let tools = listing.ok()["result"]["tools"].as_array().unwrap();
    tools.iter().map(|tool| (text(&tool["name"]), tool.clone())).collect()
});
pub static CALLS: LazyLock<Value> =
    LazyLock::new(|| toml::from_str(include_str!("calls.toml")).unwrap());

/// The argument that picks a tool's action, and its values.
pub fn selector(tool: &Value) -> Option<(&'static str, Vec<String>)> {
    ["action", "view", "mode", "scope"].into_iter().find_map(|name| {
        let actions = tool["inputSchema"]["properties"][name]["enum"].as_array()?;
        Some((name, actions.iter().map(text).collect()))
    })
}

pub fn tool_of(call: &str) -> &str {
    call.split(['.', ' ']).next().unwrap()
}

/// A table at which the calls are made.
pub trait Calls {
    fn table(&self) -> &Table;

    /// What `$name` stands for.
    fn name(&self, name: &str) -> &Value;

    /// Makes a call that must succeed.
    fn run(&self, call: &str) -> Value;

    fn written(&self) -> &Value {
        &CALLS
    }

    /// The call's arguments. If it `can_run` in this phase, what it needs is done first.
    fn arrange(&self, call: &str, can_run: bool) -> Value {
        let mut given = self.written().get(call).cloned().unwrap_or(json!({}));
        let steps = given.as_object_mut().unwrap().shift_remove("after").filter(|_| can_run);
        let steps = steps.iter().flat_map(|steps| steps.as_array().unwrap());
        let last = steps.fold(None, |_, step| Some(self.run(&text(step))));
        self.fill(&mut given, last.as_ref());
        self.completed(call, given)
    }

    fn fill(&self, value: &mut Value, last: Option<&Value>) {
        match value {
            Value::Array(all) => all.iter_mut().for_each(|it| self.fill(it, last)),
            Value::Object(all) => all.values_mut().for_each(|it| self.fill(it, last)),
            Value::String(word) if word == "$new" => *word = unique(),
            Value::String(word) if word.starts_with('$') => *value = self.name(&word[1..]).clone(),
            Value::String(path) if path.starts_with('/') => {
                *value = match last {
                    Some(answer) => {
                        answer.pointer(path).unwrap_or_else(|| panic!("{path} in {answer}")).clone()
                    }
                    // The call is to be refused before this is looked at.
                    None if path.ends_with("revision") || path.ends_with("version") => json!(1),
                    None => json!(uuid::Uuid::nil()),
                }
            }
            _ => {}
        }
    }

    /// With the campaign, the action, the revision and an idempotency key.
    fn completed(&self, call: &str, given: Value) -> Value {
        let (table, tool) = (self.table(), &TOOLS[tool_of(call)]);
        let mut usual = json!({ "campaign_id": table.id, "idempotency_key": unique() });
        let declared = &tool["inputSchema"]["properties"];
        usual.as_object_mut().unwrap().retain(|name, _| declared.get(name).is_some());
        if let Some((name, _)) = selector(tool) {
            usual[name] = call.split(['.', ' ']).nth(1).into();
        }
        if let Some(guard) = tool["_meta"]["sagasmith_campaign_revision_argument"].as_str() {
            usual[guard] = table.revision();
        } else if let Some(id) = given["character_id"].as_str() {
            usual["expected_revision"] = table.card(DM, id).data()["result"]["revision"].take();
        }
        merged(usual, given)
    }

    /// Nothing is restored in play, and nobody leaves play in the middle of a conversation.
    fn leave_play(&self) {
        if self.table().read(DM).data()["result"]["effective_game_phase"] == "play" {
            if self.run("npc_conversation.list")["count"] != 0 {
                self.run("npc_conversation.abort the open one");
            }
            self.table().set_phase(DM, "lobby").ok();
        }
    }
}
