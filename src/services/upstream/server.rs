//! One upstream server: the lines to it, what it offers, and how it is doing.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::{Mutex, RwLock};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Commons, Settings,
    behalf::Behalf,
    catalog::{Catalog, Definition, Shelf},
    link::{Access, Failure, Greeting, Line, Outgoing},
    pins::{Approved, Pins},
};
use crate::{
    gate::Policies,
    identity::{Tenant, tenants::Slug},
    json::Fields,
    keyring::sha256_hex,
    mcp::{Code, Version},
    outbound::Pool,
    policy::{Area, Name, Policy, Standing, ToolWords},
    refusal::{Kind, Refusal},
    store::{Db, StoreError},
};

const MOST_PAGES: usize = 1000;
const LIST_TIMEOUT: Duration = Duration::from_secs(10);
/// How old a sight of its lists may be where a decision hangs on it.
pub(super) const FRESH: Duration = Duration::from_secs(1);
const CHECK_UP: Duration = Duration::from_secs(30);
pub(super) const SESSION_IDLE: Duration = Duration::from_secs(60 * 60);

pub struct Upstream {
    pub policies: Arc<Policies>,
    pub(super) access: Arc<Access>,
    id: (Tenant, Slug),
    /// Tells a changed secret from the same one.
    secret_digest: String,
    shared: Arc<Line>,
    /// A legacy session may hold state, so callers who have none of their own do not share one.
    personal: moka::sync::Cache<Option<Name>, Arc<Line>>,
    pub(super) lacks_legacy: AtomicBool,
    shelves: [Stock; 4],
    health: RwLock<Health>,
    /// What the log has been told already.
    reported: Mutex<HashSet<String>>,
    rounds: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Default)]
struct Stock {
    catalog: Catalog,
    last_read: RwLock<Option<(Instant, Result<(), Failure>)>>,
    reading: tokio::sync::Mutex<()>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Health {
    Unknown,
    Up,
    Down,
}

impl Upstream {
    /// Settings that cannot be used fail this upstream's calls, and no other's.
    pub fn new(settings: &Settings, policies: Arc<Policies>, commons: &Arc<Commons>) -> Arc<Self> {
        let secret = settings.secret();
        let secret_digest = secret.as_ref().map(sha256_hex).unwrap_or_default();
        let usable = secret.and_then(|secret| {
            let pool = |url| Pool::new(url, settings.ca_file.as_deref(), settings.result_bytes());
            let pool = settings.url.as_ref().map(pool).transpose()?;
            Ok((Behalf::new(settings, &secret, &commons.ring)?, Ok(pool)))
        });
        let (behalf, pool) =
            usable.unwrap_or_else(|why| (Behalf::Nothing, Err(format!("{why:#}"))));
        let access =
            Arc::new(Access { settings: settings.clone(), commons: commons.clone(), behalf, pool });
        let personal = moka::sync::Cache::builder().max_capacity(settings.max_sessions() as u64);
        Arc::new(Self {
            policies,
            id: (settings.tenant.clone(), settings.name.clone()),
            secret_digest,
            shared: Line::new(&access, &Standing::default(), None),
            personal: personal.time_to_idle(SESSION_IDLE).build(),
            lacks_legacy: false.into(),
            shelves: <_>::default(),
            health: RwLock::new(Health::Unknown),
            reported: Mutex::default(),
            rounds: Mutex::default(),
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

    /// The line for a caller who has no session of its own.
    pub(super) async fn line_for(&self, standing: &Standing) -> Result<Arc<Line>, Failure> {
        let link = self.shared.open().await?;
        if link.version().is_modern() || self.settings().command.is_some() {
            return Ok(self.shared.clone());
        }
        let open = || Line::new(&self.access, standing, Some(Greeting::own()));
        Ok(self.personal.get_with(standing.requester.clone(), open))
    }

    pub async fn version(&self) -> Result<Version, Failure> {
        self.shared.open().await.map(|link| link.version())
    }

    pub(super) fn catalog(&self, shelf: Shelf) -> &Catalog {
        &self.stock(shelf).catalog
    }

    fn stock(&self, shelf: Shelf) -> &Stock {
        let [tools, prompts, resources, templates] = &self.shelves;
        match shelf {
            Shelf::Tools => tools,
            Shelf::Prompts => prompts,
            Shelf::Resources => resources,
            Shelf::Templates => templates,
        }
    }

    /// Reads a whole list, as the gateway itself.
    pub async fn fetch(&self, shelf: Shelf) -> Result<Vec<Arc<Definition>>, Failure> {
        let fetched = async {
            let (link, mut all) = (self.shared.open().await?, Vec::new());
            let headers = self.access.behalf.headers(&Standing::default());
            let mut list = Outgoing::new(shelf.method(), Fields::default(), headers);
            for _ in 0..MOST_PAGES {
                let silent =
                    Failure::Unreachable(format!("it sends no list within {LIST_TIMEOUT:?}"));
                let deadline = tokio::time::Instant::now() + LIST_TIMEOUT;
                list.deadline = Some(deadline);
                let page = match tokio::time::timeout_at(deadline, link.ask(&list))
                    .await
                    .or(Err(silent))??
                {
                    Ok(page) => page,
                    Err(error) if error.read("code") == Some(Code::UNKNOWN_METHOD) => break,
                    Err(error) => {
                        let message = error.text("message").unwrap_or_default();
                        return Err(Failure::Unreachable(format!(
                            "it refuses to list: {message:.200?}"
                        )));
                    }
                };
                all.extend(self.catalog(shelf).learn(shelf, &page));
                let Some(cursor) = page.text("nextCursor") else { break };
                list.params.set("cursor", cursor);
            }
            Ok(all)
        };
        let fetched = fetched.await;
        let outcome = fetched.as_ref().map(drop).map_err(|it| Failure::Unreachable(it.to_string()));
        *self.stock(shelf).last_read.write() = Some((Instant::now(), outcome));
        fetched
    }

    /// Reads a list again if the last reading is older than `age`. A failure is soon tried again.
    pub(super) async fn refresh(&self, shelf: Shelf, age: Duration) -> Result<(), Failure> {
        let stock = self.stock(shelf);
        let recent = || {
            let (read_at, outcome) = stock.last_read.read().clone()?;
            (read_at.elapsed() < if outcome.is_ok() { age } else { age.min(FRESH) })
                .then_some(outcome)
        };
        if let Some(outcome) = recent() {
            return outcome;
        }
        let _turn = stock.reading.lock().await;
        match recent() {
            Some(outcome) => outcome,
            None => Box::pin(self.fetch(shelf)).await.map(drop),
        }
    }

    /// Its tools and prompts, as a policy speaks of them.
    pub async fn offered(&self) -> Result<Vec<(Area, ToolWords)>, Failure> {
        let mut offered = Vec::new();
        for shelf in [Shelf::Tools, Shelf::Prompts] {
            let has_prompts = || self.shared.current().is_some_and(|link| link.offers("prompts"));
            if shelf == Shelf::Tools || has_prompts() {
                offered
                    .extend(self.fetch(shelf).await?.iter().map(|it| (shelf.area(), it.words())));
            }
        }
        Ok(offered)
    }

    pub(super) async fn approved(&self) -> Result<Approved, StoreError> {
        let load = || {
            let (tenant, name) = self.id.clone();
            move |db: &mut Db| Ok(Some(Pins::load(db, &tenant, &name)?.map(Pins::fingerprints)))
        };
        Ok(self.access.commons.pins.get::<StoreError, _>(&self.id, load).await?.flatten())
    }

    /// Whether a tool may be listed and called. If not, the operator is told why, once.
    pub(super) async fn admits(&self, tool: &Definition, approved: &Approved) -> bool {
        let Definition { name, fingerprint, params, .. } = tool;
        if let Err(why) = params {
            self.report(format!("the tool {name:?} is left out: {why}"));
            return false;
        }
        let is_approved = approved.as_ref().is_none_or(|it| it.get(name) == Some(fingerprint));
        if !is_approved && self.is_news(fingerprint) {
            Box::pin(self.hold_for_approval(tool)).await;
        }
        is_approved
    }

    async fn hold_for_approval(&self, tool: &Definition) {
        let ((tenant, upstream), name, value) = (self.id.clone(), tool.name.clone(), tool.value());
        let hold = move |db: &mut Db| {
            let Some(mut pins) = Pins::load(db, &tenant, &upstream)? else {
                return Ok(String::new());
            };
            pins.notice(&name, value);
            pins.save(db, &tenant, &upstream).map(|()| pins.diff(&name))
        };
        let diff = self
            .access
            .commons
            .store
            .write(hold)
            .await
            .unwrap_or_else(|it: StoreError| it.to_string());
        let (name, upstream) = (&tool.name, &self.id.1);
        self.report(format!(
            "the tool {name:?} is withheld until `loregate upstream pin {upstream}`: {diff:?}"
        ));
    }

    pub(super) fn report(&self, message: String) {
        if self.is_news(&message) {
            tracing::warn!(tenant = %self.id.0, upstream = %self.id.1, "{message}");
        }
    }

    fn is_news(&self, what: &str) -> bool {
        let mut reported = self.reported.lock();
        if reported.len() > 10_000 {
            reported.clear();
        }
        reported.insert(what.into())
    }

    pub(super) fn health(&self) -> Health {
        *self.health.read()
    }

    pub(super) fn note_success(&self) {
        if self.health() != Health::Up
            && std::mem::replace(&mut *self.health.write(), Health::Up) != Health::Up
        {
            tracing::info!(tenant = %self.id.0, upstream = %self.id.1, "is up");
        }
    }

    /// The log gets the cause, which may name an address. The caller learns whether the call ran.
    pub(super) fn failed(&self, failure: &Failure) -> Refusal {
        let (tenant, upstream) = &self.id;
        let was_up = std::mem::replace(&mut *self.health.write(), Health::Down) != Health::Down;
        if self.is_news(&failure.to_string()) || was_up {
            tracing::error!(%tenant, %upstream, "has failed: {failure}");
        }
        let what = match failure {
            Failure::Lost(_) => {
                "gave no answer that could be used. The call may have run, and was not sent again"
                    .into()
            }
            Failure::Status(status) if status.is_server_error() => {
                format!("failed with HTTP {status}. The call may have run, and was not sent again")
            }
            Failure::Status(status) => format!("turned the gateway away with HTTP {status}"),
            _ => "is not available. The call did not run".into(),
        };
        let message = format!("The upstream `{upstream}` {what}. The gateway's log has the cause.");
        let is_unsent = !matches!(failure, Failure::Lost(_) | Failure::Status(_));
        let kind = if is_unsent { Kind::UpstreamAway } else { Kind::UpstreamFailed };
        kind.because(message).by("upstream")
    }

    /// Looks in on it now, which starts a child, and from then on for as long as it is configured.
    pub fn attend(self: &Arc<Self>) {
        let upstream = Arc::downgrade(self);
        let rounds = tokio::spawn(async move {
            while let Some(upstream) = upstream.upgrade() {
                upstream.check_up().await;
                drop(upstream);
                tokio::time::sleep(CHECK_UP).await;
            }
        });
        *self.rounds.lock() = Some(AbortOnDropHandle::new(rounds));
    }

    /// Reports a failure, a changed definition, or a rule that fits nothing that it offers.
    async fn check_up(&self) {
        self.personal.run_pending_tasks();
        self.access.pool.iter().flatten().for_each(|pool| pool.tidy());
        let offered = match self.offered().await {
            Ok(offered) => offered,
            Err(failure) => {
                self.lacks_legacy.store(false, Relaxed);
                return drop(self.failed(&failure));
            }
        };
        self.note_success();
        self.policy().doubts(&offered).into_iter().for_each(|doubt| self.report(doubt.message));
        let approved = self.approved().await.unwrap_or_default();
        let tools = offered.iter().filter(|(area, _)| *area == Area::Tool);
        for tool in
            Vec::from_iter(tools.filter_map(|(_, it)| self.catalog(Shelf::Tools).get(&it.name)))
        {
            self.admits(&tool, &approved).await;
        }
    }
}
