//! The audit trail as `audit tail` gives it, matched with what the clients sent.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::{
    balancer::{Attempt, Call},
    findings::Findings,
};
use crate::support::*;

#[derive(Deserialize)]
struct Record {
    at: String,
    operation: String,
    outcome: String,
    trace_id: Option<String>,
    subject: Option<String>,
}

pub struct Trail {
    records: Vec<Record>,
    /// How many `allowed` records each request has, by its trace.
    by_trace: HashMap<String, usize>,
    /// The same by operation and subject, for commands and the work of tasks.
    by_subject: HashMap<(String, String), usize>,
}

impl Trail {
    pub fn read(home: &Home) -> Self {
        let lines = home.text("audit tail -n 1000000000");
        let records: Vec<Record> =
            lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let (mut by_trace, mut by_subject) = (HashMap::new(), HashMap::new());
        for record in records.iter().filter(|record| record.outcome == "allowed") {
            let subject = record.subject.clone().unwrap_or_default();
            // A task's work has the trace of the request that set it going.
            match record.trace_id.clone().filter(|_| !subject.starts_with("work of")) {
                Some(trace) => *by_trace.entry(trace).or_default() += 1,
                None => *by_subject.entry((record.operation.clone(), subject)).or_default() += 1,
            }
        }
        Self { records, by_trace, by_subject }
    }

    pub fn allowed(&self, attempt: &Attempt) -> usize {
        self.by_trace.get(&attempt.trace).copied().unwrap_or(0)
    }

    pub fn allowed_about(&self, operation: &str, subject: &str) -> usize {
        self.by_subject.get(&(operation.into(), subject.into())).copied().unwrap_or(0)
    }

    /// An acknowledged write has one `allowed` record, and a refused one has none.
    pub fn check_write(&self, Call { last, .. }: &Call, findings: &mut Findings) {
        let kind = match (last.is_accepted(), self.allowed(last)) {
            (true, 1) | (false, 0) => return,
            (true, 0) => "an acknowledged write has no audit record",
            (true, _) => "an acknowledged write has several audit records",
            (false, _) => "a refused write is recorded as allowed",
        };
        findings.breach(kind, last.summary());
    }

    /// This damages the trail, so it comes last.
    pub fn check_chain(&self, home: &Home, findings: &mut Findings) {
        let mut seen = HashSet::new();
        for Record { at, operation, outcome, trace_id, subject } in &self.records {
            if let Some(trace) = trace_id
                && !seen.insert((at, outcome, trace, subject))
            {
                findings.breach("a record is stored twice", format!("{operation} of {trace}"));
            }
        }
        findings.count("audit records", self.records.len(), 1);

        let complaint = || {
            let output = home.command("audit verify").output().unwrap();
            (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
        };
        if let Some(complaint) = complaint() {
            return findings.breach("`audit verify` fails", complaint);
        }
        let seq = self.records.len() / 2;
        for (damage, expected) in [
            ("UPDATE audit_records SET record = record || ' '", format!("{seq} was altered")),
            ("DELETE FROM audit_records", format!("{seq} are missing")),
        ] {
            home.sql(&format!("{damage} WHERE seq = {seq}"));
            if !complaint().is_some_and(|complaint| complaint.contains(&expected)) {
                findings.breach("`audit verify` misses damage", damage.into());
            }
        }
    }
}
