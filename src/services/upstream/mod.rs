//! Any MCP server, behind the gate.
//!
//! A [`Relay`] is the endpoint that callers reach. It stands in front of one [`Upstream`], or of a
//! bundle of them. An upstream is reached over lines, each of which keeps one link open.

mod behalf;
mod catalog;
mod link;
mod params;
pub mod pins;
mod relay;
pub mod roster;
mod server;
mod settings;

use std::sync::Arc;

pub use catalog::{Definition, Shelf};
pub use relay::{Relay, tickets};
pub use server::{Health, Upstream};
pub use settings::{BundleSettings, Settings};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    keyring::KeyRing,
    store::{Migrations, Store},
};

pub const MIGRATIONS: Migrations =
    Migrations { part: "upstream", steps: &[include_str!("v1.sql")] };

/// What all upstreams share.
pub struct Commons {
    store: Store,
    ring: Arc<KeyRing>,
    pins: pins::Cache,
    roster: roster::Cache,
    /// The tasks that supervise children.
    children: TaskTracker,
    stopping: CancellationToken,
}

impl Commons {
    pub fn new(store: &Store, ring: &Arc<KeyRing>) -> Arc<Self> {
        Arc::new(Self {
            store: store.clone(),
            ring: ring.clone(),
            pins: pins::Cache::new(store),
            roster: roster::Cache::new(store),
            children: TaskTracker::new(),
            stopping: CancellationToken::new(),
        })
    }

    /// Returns once every child has ended and been reaped.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.children.close();
        self.children.wait().await;
    }
}
