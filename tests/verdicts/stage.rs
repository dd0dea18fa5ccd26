//! A table on which any call of `calls.toml` can succeed, and which a snapshot puts back.

use std::{collections::BTreeMap, sync::LazyLock};

use super::{stored::Stored, table::Caller};
use crate::support::*;

/// The listing, by name.
pub static TOOLS: LazyLock<BTreeMap<String, Value>> = LazyLock::new(|| {
    let listing = Gateway::new().client("/dnd/mcp").request("tools/list", json!({}));
    let tools = listing.ok()["result"]["tools"].as_array().unwrap();
    tools.iter().map(|tool| (text(&tool["name"]), tool.clone())).collect()
});
static CALLS: LazyLock<Value> =
    LazyLock::new(|| toml::from_str(include_str!("calls.toml")).unwrap());
static CAST: LazyLock<Value> = LazyLock::new(|| toml::from_str(include_str!("cast.toml")).unwrap());

/// The argument that picks a tool's action, and its values.
pub fn selector(tool: &Value) -> Option<(&'static str, Vec<String>)> {
    ["action", "view", "mode", "scope"].into_iter().find_map(|name| {
        let actions = tool["inputSchema"]["properties"][name]["enum"].as_array()?;
        Some((name, actions.iter().map(text).collect()))
    })
}

pub struct Stage {
    pub table: Table,
    pub stored: Stored,
    /// What `$name` stands for in a call.
    names: Value,
    as_set: Vec<String>,
    _gateway: Gateway,
}

impl Stage {
    /// With two or more of everything that is listed. In combat, it is the hero's turn.
    pub fn new(phase: &str) -> Self {
        let gateway = unlimited_gateway();
        gateway.home.write("skills/tides/SKILL.md", "# Tides\nA table of the tides.");
        let (table, stored) = (Table::new(&gateway), Stored::of(&gateway.home));
        let other_phase = if phase == "lobby" { "play" } else { "lobby" };
        let names = json!({ "campaign": table.id, "other_phase": other_phase, "head": "" });
        let mut stage = Self { table, stored, names, as_set: Vec::new(), _gateway: gateway };
        stage.seat_everyone();
        for step in ["module_draft.finalize", "rulebook_draft.finalize", "campaign_event.add"] {
            stage.run(step);
            stage.run(step);
        }
        let scenes = stage.run("module_query.index")["result"].clone();
        for scene in [&scenes[2], &scenes[0]] {
            stage.names["scene"] = scene["scene_id"].clone();
            stage.run("module_set_progress at first");
        }
        stage.run("campaign_create");
        stage.run("character_state_change.damage the fallen");
        stage.names["roll"] =
            stage.run("character_action.cast_spell")["result"]["resolution_id"].clone();
        stage.names["head"] = stage.run("snapshot_create")["id"].clone();
        if phase != "lobby" {
            stage.table.set_phase(DM, "play").ok();
        }
        if phase == "combat" {
            stage.run("combat_start");
        }
        stage.names["head"] = stage.run("snapshot_create")["id"].clone();
        stage.as_set = stage.stored.now();
        stage
    }

    fn seat_everyone(&mut self) {
        let table = &self.table;
        for (name, character) in CAST.as_object().unwrap() {
            let character = merged(json!({ "name": name }), character.clone());
            self.names[name] = table.character(character).into();
        }
        for (caller, role) in
            [(Caller::Dm, "dm"), (Caller::OtherPlayer, "player"), (Caller::Observer, "observer")]
        {
            table.grant(DM, caller.principal(), role).ok();
        }
        for caller in [Caller::Controller, Caller::Observer] {
            for actor in ["hero", "squire"].map(|name| &self.names[name]) {
                let all =
                    json!({ "actor_id": actor, "can_control": true, "can_view_private": true });
                table.grant_in("actor", DM, caller.principal(), all).ok();
            }
        }
    }

    pub fn reset(&mut self) {
        if self.stored.now() == self.as_set {
            return;
        }
        // Nothing is restored in play, and nobody leaves play in the middle of a conversation.
        if self.table.read(DM).data()["result"]["effective_game_phase"] == "play" {
            if self.run("npc_conversation.list")["count"] != 0 {
                self.run("npc_conversation.abort the open one");
            }
            self.table.set_phase(DM, "lobby").ok();
        }
        self.run("snapshot_restore");
        self.as_set = self.stored.now();
    }

    pub fn send(&self, caller: Caller, tool: &str, arguments: &Value) -> Reply {
        let acting = match caller {
            Caller::AsTheHero => json!({ "acting_character_id": self.names["hero"] }),
            Caller::AsTheSquire => json!({ "acting_character_id": self.names["squire"] }),
            _ => json!({}),
        };
        self.table.call_with(caller.principal(), tool, arguments.clone(), acting)
    }

    fn run(&self, call: &str) -> Value {
        let reply = self.send(Caller::Owner, tool_of(call), &self.arrange(call, true));
        assert!(reply.is_ok(), "{call}: {}", reply.message());
        reply.data()
    }

    /// The call's arguments. If it `can_run` in this phase, what it needs is done first.
    pub fn arrange(&self, call: &str, can_run: bool) -> Value {
        let mut given = CALLS.get(call).cloned().unwrap_or(json!({}));
        let steps = given.as_object_mut().unwrap().shift_remove("after").filter(|_| can_run);
        let steps = steps.iter().flat_map(|steps| steps.as_array().unwrap());
        let last = steps.fold(None, |_, step| Some(self.run(&text(step))));
        self.fill(&mut given, last.as_ref());

        let tool = &TOOLS[tool_of(call)];
        let mut usual = json!({ "campaign_id": self.table.id, "idempotency_key": unique() });
        let declared = &tool["inputSchema"]["properties"];
        usual.as_object_mut().unwrap().retain(|name, _| declared.get(name).is_some());
        if let Some((name, _)) = selector(tool) {
            usual[name] = call.split(['.', ' ']).nth(1).into();
        }
        if let Some(guard) = tool["_meta"]["sagasmith_campaign_revision_argument"].as_str() {
            usual[guard] = self.table.revision();
        } else if let Some(id) = given["character_id"].as_str() {
            usual["expected_revision"] =
                self.table.card(DM, id).data()["result"]["revision"].clone();
        }
        merged(usual, given)
    }

    fn fill(&self, value: &mut Value, last: Option<&Value>) {
        match value {
            Value::Array(all) => all.iter_mut().for_each(|it| self.fill(it, last)),
            Value::Object(all) => all.values_mut().for_each(|it| self.fill(it, last)),
            Value::String(word) if word == "$new" => *word = unique(),
            Value::String(word) if word.starts_with('$') => *value = self.names[&word[1..]].clone(),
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
}

pub fn tool_of(call: &str) -> &str {
    call.split(['.', ' ']).next().unwrap()
}
