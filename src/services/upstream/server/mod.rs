//! One upstream server, and the lines to it.

mod approval;
mod health;
mod stock;

use std::{
    collections::HashMap,
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

pub use health::Health;
use health::Watch;
use parking_lot::Mutex;
pub(super) use stock::FRESH;
use stock::Stock;
use tokio::sync::Semaphore;

use super::{
    Commons, Settings,
    behalf::Behalf,
    link::{Access, Failure, Greeting, Lease, Line},
};
use crate::{
    gate::Policies,
    identity::{Tenant, tenants::Slug},
    keyring::sha256_hex,
    mcp::Version,
    outbound::Pools,
    policy::{Name, Policy, Standing},
};

pub(super) const SESSION_IDLE: Duration = Duration::from_hours(1);

pub struct Upstream {
    pub policies: Arc<Policies>,
    pub(super) access: Arc<Access>,
    pub(super) lacks_legacy: AtomicBool,
    id: (Tenant, Slug),
    /// Tells a changed secret from the same one.
    secret_digest: String,
    /// The gateway's own line, and every caller's if the server is modern.
    shared: Arc<Line>,
    personal: Mutex<Personal>,
    shelves: [Stock; 4],
    watch: Watch,
}

/// A legacy session or child may hold state, so each principal who has no session gets its own.
struct Personal {
    lines: HashMap<Option<Name>, (Instant, Arc<Line>)>,
    room: Arc<Semaphore>,
    /// Whose the shared child is. So a server with one user runs as one process.
    first: Option<Name>,
}

impl Upstream {
    /// Settings that cannot be used fail this upstream's calls, and no other's.
    pub fn new(
        settings: &Settings,
        policies: Arc<Policies>,
        commons: &Arc<Commons>,
        pools: &mut Pools,
    ) -> Arc<Self> {
        let secret = settings.secret();
        let secret_digest = secret.as_ref().map(sha256_hex).unwrap_or_default();
        let usable = secret.and_then(|secret| {
            let pool = |url| pools.get(url, settings.ca_file.as_deref(), settings.result_bytes());
            let pool = settings.url.as_ref().map(pool).transpose()?;
            Ok((Behalf::new(settings, &secret, &commons.ring)?, Ok(pool)))
        });
        let (behalf, pool) =
            usable.unwrap_or_else(|why| (Behalf::Nothing, Err(format!("{why:#}"))));
        let access =
            Arc::new(Access { settings: settings.clone(), commons: commons.clone(), behalf, pool });
        let room = Arc::new(Semaphore::new(settings.max_sessions()));
        Arc::new(Self {
            policies,
            lacks_legacy: false.into(),
            id: (settings.tenant.clone(), settings.name.clone()),
            secret_digest,
            shared: Line::new(&access, &Standing::default(), None, Lease::default()),
            personal: Mutex::new(Personal { lines: HashMap::new(), room, first: None }),
            shelves: <_>::default(),
            watch: Watch::default(),
            access,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.access.settings
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.settings() == other.settings()
            && self.secret_digest == other.secret_digest
            && self.access.pool.is_ok()
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policies.of(&self.id.0)
    }

    pub async fn version(&self) -> Result<Version, Failure> {
        self.shared.open().await.map(|link| link.version())
    }

    /// The line for a caller who has no session of its own.
    pub(super) async fn line_for(&self, standing: &Standing) -> Result<Arc<Line>, Failure> {
        let Settings { command, stateless, .. } = self.settings();
        if self.version().await?.is_modern() || *stateless {
            return Ok(self.shared.clone());
        }
        let (mut personal, who) = (self.personal.lock(), &standing.requester);
        if let (Some(_), Some(who)) = (command, who)
            && personal.first.get_or_insert_with(|| who.clone()) == who
        {
            return Ok(self.shared.clone());
        }
        let Personal { lines, room, .. } = &mut *personal;
        if !lines.contains_key(who) && lines.len() >= self.settings().max_sessions() {
            let spare = lines.iter().filter(|(_, (_, line))| !is_in_use(line));
            let (oldest, _) =
                spare.min_by_key(|(_, (used_at, _))| *used_at).ok_or(Failure::Full)?;
            lines.remove(&oldest.clone());
        }
        let lease = Lease { room: Some(room.clone()), ..Lease::default() };
        let new =
            || (Instant::now(), Line::new(&self.access, standing, Some(Greeting::own()), lease));
        let (used_at, line) = lines.entry(who.clone()).or_insert_with(new);
        *used_at = Instant::now();
        Ok(line.clone())
    }

    fn tidy(&self) {
        let lines = &mut self.personal.lock().lines;
        lines.retain(|_, (used_at, line)| used_at.elapsed() < SESSION_IDLE || is_in_use(line));
        self.access.pool.iter().flatten().for_each(|pool| pool.tidy());
    }
}

/// Whether a stream holds it, or a call is under way on it.
fn is_in_use(line: &Arc<Line>) -> bool {
    Arc::strong_count(line) > 1 || line.current().is_some_and(|link| link.is_busy())
}
