//! How an upstream is doing, and what the operator is told of it.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use parking_lot::{Mutex, RwLock};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::Upstream;
use crate::{
    policy::{Area, ToolWords},
    refusal::{Kind, Refusal},
    services::upstream::{Shelf, link::Failure},
};

/// Each round closes the connections that have been idle for too long.
const ROUND: Duration = Duration::from_secs(5);
const CHECK_UP: Duration = Duration::from_secs(30);
/// Each other upstream adds up to so much to the wait for a first check-up, and for a later one.
const FIRST_STAGGER: Duration = Duration::from_millis(3);
const STAGGER: Duration = Duration::from_millis(60);
const MOST_REPORTS: usize = 10_000;

#[derive(Default)]
pub struct Watch {
    health: RwLock<Health>,
    offered: RwLock<Vec<(Area, ToolWords)>>,
    /// What the log has been told already.
    reported: Mutex<HashSet<String>>,
    rounds: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    #[default]
    Unknown,
    Up,
    Down,
}

impl Watch {
    pub fn is_news(&self, what: &str) -> bool {
        let mut reported = self.reported.lock();
        if reported.len() > MOST_REPORTS {
            reported.clear();
        }
        reported.insert(what.into())
    }

    pub fn knows(&self, what: &str) -> bool {
        self.reported.lock().contains(what)
    }

    /// Returns whether that is a change.
    fn note(&self, health: Health) -> bool {
        let is_known = *self.health.read() == health;
        !is_known && std::mem::replace(&mut *self.health.write(), health) != health
    }
}

impl Upstream {
    pub fn report(&self, message: String) {
        if self.watch.is_news(&message) {
            tracing::warn!(tenant = %self.id.0, upstream = %self.id.1, "{message}");
        }
    }

    pub fn health(&self) -> Health {
        *self.watch.health.read()
    }

    /// Its tools and prompts, as of the last check-up that it answered.
    pub fn last_offered(&self) -> Vec<(Area, ToolWords)> {
        self.watch.offered.read().clone()
    }

    pub fn note_success(&self) {
        if self.watch.note(Health::Up) {
            tracing::info!(tenant = %self.id.0, upstream = %self.id.1, "is up");
        }
    }

    /// The log gets the cause, which may name an address. The caller learns whether the call ran.
    pub fn failed(&self, failure: &Failure) -> Refusal {
        let (tenant, upstream) = &self.id;
        if let Failure::Full = failure {
            let message = format!("The upstream `{upstream}` is busy: {failure}.");
            return Kind::Busy.because(message).retry_in(5).by("max_sessions");
        }
        if self.watch.note(Health::Down) | self.watch.is_news(&failure.to_string()) {
            tracing::error!(%tenant, %upstream, "has failed: {failure}");
        }
        let unsure = "The call may have run, and was not sent again";
        let (kind, what) = match failure {
            Failure::Lost(_) => {
                (Kind::UpstreamFailed, format!("gave no answer that could be used. {unsure}"))
            }
            Failure::Status(status) => {
                (Kind::UpstreamFailed, format!("answered HTTP {status}. {unsure}"))
            }
            _ => (Kind::UpstreamAway, "is not available. The call did not run".into()),
        };
        let message = format!("The upstream `{upstream}` {what}. The gateway's log has the cause.");
        kind.because(message).by("upstream")
    }

    /// For a bundle, which waits only so long for one upstream.
    pub async fn promptly<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Refusal> {
        let patience = Duration::from_secs(match self.health() {
            Health::Up => 10,
            Health::Unknown => 5,
            Health::Down => 1,
        });
        let silent = || Failure::Unreachable(format!("it does not answer within {patience:?}"));
        let done = tokio::time::timeout(patience, work).await.unwrap_or_else(|_| Err(silent()));
        done.map_err(|failure| self.failed(&failure))
    }

    /// Looks in on it, which starts a child, and goes on doing so for as long as it is configured.
    /// If it is one `among` many, they take turns, so that looking stays a small share of the work.
    pub fn attend(self: &Arc<Self>, among: usize) {
        let others = (among as u32).saturating_sub(1);
        let wait = move |each: Duration| each * rand::random_range(0..=others);
        let (upstream, mut due) = (Arc::downgrade(self), Instant::now() + wait(FIRST_STAGGER));
        let rounds = tokio::spawn(async move {
            loop {
                tokio::time::sleep_until(due.min(Instant::now() + ROUND)).await;
                let Some(upstream) = upstream.upgrade() else { break };
                upstream.tidy();
                if due <= Instant::now() {
                    if let Err(failure) = Box::pin(upstream.check_up()).await {
                        upstream.lacks_legacy.store(false, Relaxed);
                        upstream.failed(&failure);
                    }
                    due = Instant::now() + CHECK_UP.max(wait(STAGGER));
                }
            }
        });
        *self.watch.rounds.lock() = Some(AbortOnDropHandle::new(rounds));
    }

    /// Reports a changed definition, or a rule that fits nothing that it offers.
    async fn check_up(&self) -> Result<(), Failure> {
        let offered = self.offered().await?;
        self.watch.offered.write().clone_from(&offered);
        self.note_success();
        for doubt in self.policy().doubts(&offered) {
            self.report(doubt.message);
        }
        let approved = self.approved().await.unwrap_or_default();
        for (area, tool) in &offered {
            if let (Area::Tool, Some(tool)) = (area, self.catalog(Shelf::Tools).get(&tool.name)) {
                self.admits(&tool, &approved).await;
            }
        }
        Ok(())
    }
}
