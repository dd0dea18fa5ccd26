//! SQLite and PostgreSQL behind one set of queries.
//!
//! A transaction is a plain closure over a [`Db`], so it costs one thread hop at most, however
//! many statements it runs. Writes run one at a time, in every process that shares the database,
//! and are committed in groups. SQL lives beside the code that owns the tables.

mod archive;
mod cache;
mod db;
mod error;
mod health;
mod lanes;
mod migrate;
mod params;
mod postgres;
mod readers;
mod spot;
mod sqlite;
mod value;
mod workers;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

pub use archive::Archive;
pub use cache::{Cached, Epoch};
pub use db::{Db, Inspection};
pub use error::{Outage, StoreError};
use health::Database;
pub use lanes::Lane;
pub use migrate::{Migrations, Schema, Upgraded};
pub use params::{Params, like_literal};
use spot::Spot;
pub(crate) use value::stored_as_text;
pub use value::{Cell, FromCell, FromRow, Json, Param, Row, ToParam};
use workers::Workers;

/// How long a process that is starting waits for another's migration.
const OPENING: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<postgres::Server>),
}

impl Location {
    pub fn of(url: &str) -> anyhow::Result<Self> {
        Ok(match url.strip_prefix("sqlite://") {
            Some(path) => Self::Sqlite(path.into()),
            None => Self::Postgres(Box::new(postgres::Server::at(url)?)),
        })
    }
}

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    database: Arc<Database>,
    schema: Schema,
    workers: Workers,
    spot: Spot,
    lease: cache::Lease,
}

impl Store {
    /// Connects, and brings the tables up to date. If `settle` then fails, nothing has changed.
    pub async fn open<T: Send + 'static>(
        location: Location,
        schema: Schema,
        settle: impl Fn(&mut Db, Upgraded) -> anyhow::Result<T> + Clone + Send + 'static,
    ) -> anyhow::Result<(Self, T)> {
        let (database, lease) = (Database::new(location), <_>::default());
        let (workers, spot) = (Workers::start(&database)?, Spot::new(&database));
        let store = Self(Arc::new(Inner { database, schema, workers, spot, lease }));
        let start = Instant::now();
        loop {
            let (schema, settle) = (store.0.schema.clone(), settle.clone());
            let open = move |db: &mut Db| schema.migrate(db).and_then(|how| settle(db, how));
            let is_locked =
                |error: &anyhow::Error| matches!(error.downcast_ref(), Some(StoreError::Locked));
            match store.write(open).await {
                Err(error) if is_locked(&error) && start.elapsed() < OPENING => {
                    tracing::warn!("waiting for another process, which is writing to the database");
                }
                settled => return Ok((store, settled?)),
            }
        }
    }

    /// From now on, `terms` is checked before any write that follows a change of rights, and twice
    /// a second. While it fails, or the database does, all work is refused.
    pub fn watch(
        &self,
        terms: impl Fn(&mut Db) -> Result<(), StoreError> + Send + Sync + 'static,
    ) -> std::io::Result<()> {
        let schema = self.0.schema.clone();
        let all = move |db: &mut Db| schema.confirm(db).and_then(|()| terms(db));
        self.0.database.terms.get_or_init(|| Box::new(all));
        self.0.database.watch()
    }

    /// Fails during an [`Outage`].
    pub fn check(&self) -> Result<(), StoreError> {
        self.0.database.check()
    }

    pub fn location(&self) -> &Location {
        &self.0.database.location
    }

    /// Transactions that are waiting for their turn.
    pub fn waiting(&self) -> usize {
        self.0.workers.waiting()
    }

    /// Reads a few rows by key, from one snapshot. SQLite answers such a read in less time than
    /// a thread hop takes, so there it runs on the spot.
    pub async fn read<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        match self.location() {
            Location::Sqlite(_) => self.0.spot.read(work).await,
            Location::Postgres(_) => self.scan(work).await,
        }
    }

    /// Reads any number of rows, from one snapshot, without holding up other requests.
    pub async fn scan<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.0.workers.read(work).await
    }

    /// Returns once the write is synced to disk and, if it changed anyone's rights, no cache in
    /// any process can still hold the old ones. On `Err` nothing was written, unless it is
    /// [`StoreError::InDoubt`].
    pub async fn write<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let noting_rights = |db: &mut Db| {
            db.rights_changed = false;
            work(db).map(|value| (value, db.rights_changed))
        };
        let (value, rights_changed) = self.0.workers.write(noting_rights).await?;
        if rights_changed {
            tokio::time::sleep(cache::LEASE).await;
        }
        Ok(value)
    }
}

/// The body of a transaction.
pub trait Work<T, E>: FnOnce(&mut Db) -> Result<T, E> + Send + 'static {}

impl<T, E, F: FnOnce(&mut Db) -> Result<T, E> + Send + 'static> Work<T, E> for F {}
