//! A table on which any call of `calls.toml` can succeed, and which a snapshot puts back.

use std::sync::LazyLock;

use super::{
    calls::{Calls, tool_of},
    stored::Stored,
    table::Caller,
};
use crate::support::*;

static CAST: LazyLock<Value> = LazyLock::new(|| toml::from_str(include_str!("cast.toml")).unwrap());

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
        self.leave_play();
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
}

impl Calls for Stage {
    fn table(&self) -> &Table {
        &self.table
    }

    fn name(&self, name: &str) -> &Value {
        &self.names[name]
    }

    fn run(&self, call: &str) -> Value {
        let reply = self.send(Caller::Owner, tool_of(call), &self.arrange(call, true));
        assert!(reply.is_ok(), "{call}: {}", reply.message());
        reply.data()
    }
}
