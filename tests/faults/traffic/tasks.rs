//! A client that starts drafts as tasks, polls them, and cancels some.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::*;
use crate::faults::balancer::Call;

const TOOL: &str = "module_draft";
/// So that a campaign's drafts fit on one page.
const IN_A_CAMPAIGN: usize = 40;
/// A task that is still at work after so long has lost its first worker.
const STRANDED: Duration = Duration::from_secs(9);

#[derive(Default)]
pub struct Tasks(Mutex<Vec<Task>>);

struct Task {
    campaign: String,
    /// The name of its draft, and its idempotency key.
    name: String,
    id: String,
    begun: Instant,
    starts: Vec<Call>,
    cancels: Vec<Call>,
    /// The first status other than `working`, or why there is none.
    ending: Option<String>,
    was_stranded: bool,
}

fn ask(balancer: &Balancer, campaign: &str, method: &str, params: &Value) -> Call {
    let operation = params["name"].as_str().unwrap_or(method);
    balancer.until_definite(|| {
        let extensions = json!({ "io.modelcontextprotocol/tasks": {} });
        let meta = json!({
            "io.modelcontextprotocol/clientCapabilities": { "extensions": extensions },
            "sagasmith_auth_context": balancer.cluster.host.v2(DM, campaign, operation, json!({})),
        });
        let params = merged(params.clone(), json!({ "_meta": meta }));
        Request::mcp(&balancer.client("/dnd/mcp"), method, params)
    })
}

fn start(balancer: &Balancer, campaign: &str, name: &str) -> Call {
    let arguments = json!({
        "campaign_id": campaign, "action": "start", "idempotency_key": name,
        "payload": { "name": name, "content": "# Crypt\n\n## Door\n\nA lich waits." },
    });
    ask(balancer, campaign, "tools/call", &json!({ "name": TOOL, "arguments": arguments }))
}

/// The names of a campaign's drafts.
fn drafts(balancer: &Balancer, campaign: &str) -> Vec<String> {
    let list = json!({ "campaign_id": campaign, "action": "get" });
    let listed = balancer.until_definite(|| delegated(balancer, campaign, TOOL, &list)).data();
    each(&listed["result"]["jobs"], "title")
}

impl Task {
    fn new(balancer: &Balancer, campaign: String) -> Self {
        let (name, begun) = (unique(), Instant::now());
        let first = start(balancer, &campaign, &name);
        let (id, starts, cancels) = (text(&first.data()["taskId"]), vec![first], Vec::new());
        Self { campaign, name, id, begun, starts, cancels, ending: None, was_stranded: false }
    }

    fn cancel(&mut self, balancer: &Balancer) {
        let about = json!({ "taskId": self.id });
        self.cancels.push(ask(balancer, &self.campaign, "tasks/cancel", &about));
    }

    fn poll(&mut self, balancer: &Balancer) {
        let poll = ask(balancer, &self.campaign, "tasks/get", &json!({ "taskId": self.id })).last;
        match poll.answer() {
            Some(task) if task["status"] == "working" => {
                self.was_stranded |= poll.sent - self.begun > STRANDED;
            }
            Some(task) if task["result"]["isError"] != true => {
                self.ending = Some(text(&task["status"]));
            }
            _ => self.ending = Some(poll.summary()),
        }
    }
}

impl Traffic for Tasks {
    fn step(&self, balancer: &Balancer) {
        let mut tasks = self.0.lock();
        let with_room = tasks.last().filter(|_| !tasks.len().is_multiple_of(IN_A_CAMPAIGN));
        let campaign = with_room.map_or_else(|| new_campaign(balancer), |it| it.campaign.clone());
        let mut task = Task::new(balancer, campaign);
        // The work is quick, so a cancel seldom wins unless a fault has cut the work short.
        let odds = if task.starts[0].unknown.is_empty() { 4 } else { 2 };
        if rand::random_ratio(1, odds) {
            task.cancel(balancer);
        }
        if rand::random_ratio(1, 4) {
            task.starts.push(start(balancer, &task.campaign, &task.name));
        }
        tasks.push(task);
        tasks.iter_mut().filter(|task| task.ending.is_none()).for_each(|task| task.poll(balancer));
    }

    fn finish(&self, balancer: &Balancer) {
        let (mut tasks, begun) = (self.0.lock(), Instant::now());
        for task in tasks.iter_mut() {
            // Several leases of 10 seconds.
            while task.ending.is_none() && begun.elapsed() < Duration::from_secs(45) {
                std::thread::sleep(Duration::from_millis(100));
                task.poll(balancer);
            }
        }
    }

    fn check(&self, balancer: &Balancer, trail: &Trail, kills: usize, findings: &mut Findings) {
        let (tasks, mut listed) = (self.0.lock(), HashMap::new());
        for Task { campaign, name, id, starts, cancels, ending, .. } in tasks.iter() {
            starts.iter().chain(cancels).for_each(|call| trail.check_write(call, findings));
            let names_it = |call: &&Call| call.last.answer().is_some_and(|it| it["taskId"] == *id);
            if let Some(repeat) = starts.iter().find(|call| !names_it(call)) {
                findings.breach("a repeated start gave another task", repeat.last.summary());
            }
            let status = ending.as_deref().unwrap_or("working");
            let expected = match status {
                "completed" => 1,
                "cancelled" if !cancels.is_empty() => 0,
                other => {
                    findings.breach("a task did not finish", format!("{id}: {other}"));
                    continue;
                }
            };
            let drafts = listed.entry(campaign).or_insert_with(|| drafts(balancer, campaign));
            let made = drafts.iter().filter(|draft| *draft == name).count();
            let recorded = trail.allowed_about(TOOL, &format!("work of {id}"));
            if (made, recorded) != (expected, expected) {
                let case = format!("{id} is {status}, with {made} drafts and {recorded} records");
                findings.breach("a task's status is not what it did", case);
            }
        }
        let count = |fits: fn(&Task) -> bool| tasks.iter().filter(|task| fits(task)).count();
        let completed = count(|task| task.ending.as_deref() == Some("completed"));
        let cancelled = count(|task| task.ending.as_deref() == Some("cancelled"));
        findings.count("tasks completed", completed, kills);
        findings.count("tasks asked to cancel", count(|task| !task.cancels.is_empty()), 1);
        findings.count("tasks cancelled before their work", cancelled, 0);
        findings.count("tasks that waited out a lease", count(|task| task.was_stranded), 0);
    }
}
