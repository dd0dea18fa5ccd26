//! Each action of `dnd`, with the arguments that the verdict tests give it in `calls.toml`.

use super::{
    ROUNDS,
    campaign::{Campaign, DRAFT_TOOLS},
    doors::{self, Door},
    timings::Timings,
    verdicts::{
        stage::{TOOLS, selector, tool_of},
        table::{Caller, May, Row, rows},
    },
};
use crate::support::*;

const LOBBY: usize = 0;

impl Campaign {
    /// Each is timed in the first phase that has it, for a DM, and a read for a player too.
    pub fn sweep(&mut self, timings: &mut Timings) {
        let phase_of = |row: &Row| row.by_phase.iter().position(|may| *may != May::Nobody).unwrap();
        let mut rows = rows();
        // Each restore adds a snapshot, so those are timed while they are still few.
        rows.sort_by_key(|row| (phase_of(row), !row.call.starts_with("snapshot")));
        for (phase, rows) in rows.chunk_by(|a, b| phase_of(a) == phase_of(b)).enumerate() {
            self.go_back(phase);
            for row in rows {
                (0..ROUNDS).for_each(|_| self.try_out(row, phase, timings));
            }
        }
        self.go_back(LOBBY);
        for edition in 1..=ROUNDS {
            DRAFT_TOOLS.iter().for_each(|tool| self.write_a_book(tool, edition, timings));
        }
    }

    fn try_out(&mut self, row @ Row { call, by_phase }: &Row, phase: usize, timings: &mut Timings) {
        let is_a_read = TOOLS[row.tool()]["annotations"]["readOnlyHint"] == true;
        let arguments = self.arranged(call);
        self.time(DM, call, arguments.clone(), timings);
        if is_a_read && by_phase[phase].admits(Caller::Controller) {
            self.time(PLAYER, call, arguments, timings);
        }
        if !is_a_read || !self.calls[call]["after"].is_null() {
            self.go_back(phase);
        }
    }

    fn go_back(&mut self, phase: usize) {
        // Nothing is restored in play, and nobody leaves play in the middle of a conversation.
        if self.table.read(DM).data()["result"]["effective_game_phase"] == "play" {
            if self.run("npc_conversation.list")["count"] != 0 {
                self.run("npc_conversation.abort the open one");
            }
            self.table.set_phase(DM, "lobby").ok();
        }
        let (snapshot, mut restore) = (&self.snapshots[phase], self.arranged("snapshot_restore"));
        restore["slot"] = snapshot["slot"].clone();
        self.table.call(DM, "snapshot_restore", restore).ok();
        self.names["head"] = snapshot["id"].clone();
    }

    pub fn run(&self, call: &str) -> Value {
        self.time(DM, call, self.arranged(call), &mut Timings::default())
    }

    pub fn time(&self, who: &str, call: &str, arguments: Value, timings: &mut Timings) -> Value {
        let (Table { id, host, client }, tool) = (&self.table, tool_of(call));
        let revision = arguments["expected_revision"].as_u64().unwrap_or_default();
        let envelope = host.v2(who, id, tool, json!({ "base_revision": revision }));
        let meta = json!({ "sagasmith_auth_context": envelope });
        let (answer, time) =
            doors::tool(client, json!({ "name": tool, "arguments": arguments, "_meta": meta }));
        timings.add(Door::Dnd, who, call, time);
        answer
    }

    /// Makes the calls that it comes `after`, and gives its arguments.
    fn arranged(&self, call: &str) -> Value {
        let mut given = self.calls.get(call).cloned().unwrap_or(json!({}));
        let steps = given.as_object_mut().unwrap().shift_remove("after").unwrap_or(json!([]));
        let last = steps.as_array().unwrap().iter().fold(Value::Null, |_, it| self.run(&text(it)));
        self.fill(&mut given, &last);
        self.completed(call, given)
    }

    fn fill(&self, value: &mut Value, last: &Value) {
        match value {
            Value::Array(all) => all.iter_mut().for_each(|it| self.fill(it, last)),
            Value::Object(all) => all.values_mut().for_each(|it| self.fill(it, last)),
            Value::String(word) if word == "$new" => *word = unique(),
            Value::String(word) if word.starts_with('$') => *value = self.names[&word[1..]].clone(),
            Value::String(path) if path.starts_with('/') => {
                *value = last.pointer(path).unwrap_or_else(|| panic!("{path} in {last}")).clone();
            }
            _ => {}
        }
    }

    /// With the campaign, the action, the revision and an idempotency key.
    pub fn completed(&self, call: &str, given: Value) -> Value {
        let (table, tool) = (&self.table, &TOOLS[tool_of(call)]);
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
}
