//! How clients reach the cluster: each request goes to a replica chosen at random.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use super::cluster::Cluster;
use crate::support::*;

/// No fault of the suite lasts nearly so long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Balancer<'a> {
    pub cluster: &'a Cluster,
    client: Client,
    pub answered: AtomicUsize,
    pub unavailable: AtomicUsize,
    pub cut_off: AtomicUsize,
}

/// Its client's URL is only a path.
#[derive(Clone)]
pub struct Request {
    client: Client,
    verb: &'static str,
    body: String,
}

/// One request, as its client saw it.
pub struct Attempt {
    /// The `trace_id` of its audit record.
    pub trace: String,
    pub sent: Instant,
    pub outcome: Outcome,
}

pub enum Outcome {
    /// The answer is kept as text, since a long run has very many.
    Accepted {
        answer: String,
        is_replay: bool,
    },
    Refused(String),
    /// It may have been applied, or not.
    Unknown,
}

/// The attempts that it took to get a definite answer, which is the last one's.
pub struct Call {
    pub unknown: Vec<Attempt>,
    pub last: Attempt,
}

impl Request {
    pub fn rest(client: &Client, verb: &'static str, body: Value) -> Self {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        Self { client: client.clone(), verb, body }
    }

    pub fn mcp(client: &Client, method: &str, params: Value) -> Self {
        let (client, message) = client.prepare(method, params);
        Self::rest(&client, "POST", message)
    }
}

impl<'a> Balancer<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let [answered, unavailable, cut_off] = <_>::default();
        Self { cluster, client: Client::new(""), answered, unavailable, cut_off }
    }

    pub fn client(&self, path: &str) -> Client {
        let mut client = self.client.clone();
        client.url = path.into();
        client
    }

    pub fn once(&self, Request { client, verb, body }: &Request) -> Attempt {
        let trace = unique();
        let mut client = traced(client, &trace);
        let origin = eventually("a replica is up", || any_of(&self.cluster.origins()).cloned());
        client.url.insert_str(0, &origin);
        let sent = Instant::now();
        let (counter, outcome) = match client.try_send(verb, "", body.as_str()) {
            Err(_) => (&self.cut_off, Outcome::Unknown),
            Ok(reply) if is_unavailable(&reply) => (&self.unavailable, Outcome::Unknown),
            Ok(reply) if reply.is_ok() => (&self.answered, accepted(&reply)),
            Ok(reply) => (&self.answered, Outcome::Refused(reply.message().into())),
        };
        counter.fetch_add(1, Relaxed);
        Attempt { trace, sent, outcome }
    }

    /// The request is made anew for each attempt, since an envelope works once.
    pub fn until_definite(&self, request: impl Fn() -> Request) -> Call {
        let mut unknown = Vec::new();
        let last = persist("a call gets a definite answer", || match self.once(&request()) {
            attempt @ Attempt { outcome: Outcome::Unknown, .. } => {
                unknown.push(attempt);
                None
            }
            attempt => Some(attempt),
        });
        Call { unknown, last }
    }

    /// Runs a command in any replica's home, until it succeeds.
    pub fn command(&self, line: impl Fn() -> String) -> Value {
        persist(&format!("`{}` succeeds", line()), || {
            let home = &any_of(&self.cluster.replicas)?.home;
            let output = home.command(&line()).arg("--json").output().unwrap();
            output.status.success().then(|| serde_json::from_slice(&output.stdout).unwrap())
        })
    }
}

impl Attempt {
    pub fn answer(&self) -> Option<Value> {
        let Outcome::Accepted { answer, .. } = &self.outcome else { return None };
        Some(serde_json::from_str(answer).unwrap())
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.outcome, Outcome::Accepted { .. })
    }

    pub fn is_refused_with(&self, words: &str) -> bool {
        matches!(&self.outcome, Outcome::Refused(message) if message.contains(words))
    }

    /// The start of the answer or the refusal.
    pub fn summary(&self) -> String {
        let said = match &self.outcome {
            Outcome::Accepted { answer: said, .. } | Outcome::Refused(said) => said,
            Outcome::Unknown => "no definite answer",
        };
        format!("request {} got: {said:.160}", self.trace)
    }
}

impl Call {
    /// For a call that only prepares or observes.
    #[track_caller]
    pub fn data(&self) -> Value {
        self.last.answer().unwrap_or_else(|| panic!("{}", self.last.summary()))
    }
}

pub fn traced(client: &Client, trace: &str) -> Client {
    client.with("traceparent", &format!("00-{trace}-00f067aa0ba902b7-00"))
}

fn any_of<T>(items: &[T]) -> Option<&T> {
    items.get(rand::random_range(0..items.len().max(1)))
}

fn is_unavailable(reply: &Reply) -> bool {
    let codes = [reply.tool_error().0.into(), reply.json["error"]["data"]["code"].clone()];
    reply.status == 503 || codes.contains(&json!("unavailable"))
}

/// A tool's structured result, or else a request's result, or else REST's body.
fn accepted(reply: &Reply) -> Outcome {
    let paths = ["/result/structuredContent", "/result", ""];
    let answer = paths.iter().find_map(|path| reply.json.pointer(path)).unwrap().to_string();
    Outcome::Accepted { answer, is_replay: reply.header("idempotent-replay") == "true" }
}

fn persist<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(done) = attempt() {
            return done;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}
