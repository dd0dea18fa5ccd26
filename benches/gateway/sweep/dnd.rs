//! Each action of `dnd`, with the arguments that the verdict tests give it in `calls.toml`.

use super::{
    ROUNDS,
    campaign::{Campaign, DRAFT_TOOLS},
    doors::{self, Door},
    timings::Timings,
    verdicts::{
        calls::{Calls, TOOLS, tool_of},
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
        let arguments = self.arrange(call, true);
        self.time(DM, call, arguments.clone(), timings);
        if is_a_read && by_phase[phase].admits(Caller::Controller) {
            self.time(PLAYER, call, arguments, timings);
        }
        if !is_a_read || !self.calls[call]["after"].is_null() {
            self.go_back(phase);
        }
    }

    fn go_back(&mut self, phase: usize) {
        self.leave_play();
        let (snapshot, mut restore) =
            (&self.snapshots[phase], self.arrange("snapshot_restore", true));
        restore["slot"] = snapshot["slot"].clone();
        self.table.call(DM, "snapshot_restore", restore).ok();
        self.names["head"] = snapshot["id"].clone();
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
}

impl Calls for Campaign {
    fn table(&self) -> &Table {
        &self.table
    }

    fn name(&self, name: &str) -> &Value {
        &self.names[name]
    }

    fn written(&self) -> &Value {
        &self.calls
    }

    fn run(&self, call: &str) -> Value {
        self.time(DM, call, self.arrange(call, true), &mut Timings::default())
    }
}
