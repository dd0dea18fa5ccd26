//! SQLite and PostgreSQL behind one set of queries.
//!
//! A transaction is a plain closure over a [`Db`], so it costs one thread hop at most, however
//! many statements it runs. Writes run one at a time, in every process that shares the database,
//! and are committed in groups. SQL lives beside the code that owns the tables.

mod cache;
mod db;
mod migrate;
mod params;
mod postgres;
mod sqlite;
mod value;
mod workers;

use std::{path::PathBuf, sync::Arc};

pub use cache::{Cached, Epoch};
pub use db::Db;
pub use migrate::Migrations;
pub use params::Params;
use parking_lot::Mutex;
pub(crate) use value::stored_as_text;
pub use value::{Cell, FromCell, FromRow, Json, Param, Row, ToParam};
use workers::Workers;

use crate::refusal::{Kind, Refusal};

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<::postgres::Config>),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("database: {0}")]
    Database(String),
    #[error("the database holds a value that cannot be read: {0}")]
    Unreadable(String),
    #[error("text cannot hold the character U+0000")]
    Nul,
    #[error("more than {} transactions are waiting for the database", workers::QUEUE)]
    Busy,
    #[error("The answer would be over the limit of {0} bytes. Ask for fewer items at once.")]
    TooMuch(usize),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Nul => Kind::Invalid.because("Text cannot hold the character U+0000."),
            StoreError::Busy => Kind::Busy.because(format!("Busy: {error}.")).retry_in(5),
            StoreError::Database(cause) => {
                tracing::error!(cause, "the database failed");
                Kind::Busy.because("The database is not available. Try again.").retry_in(5)
            }
            StoreError::TooMuch(_) => Kind::TooLarge.because(error.to_string()),
            StoreError::Unreadable(_) => Self::internal(error),
        }
    }
}

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    location: Location,
    workers: Workers,
    /// SQLite connections for reads that run on the caller's own thread.
    idle: Mutex<Vec<Db>>,
    lease: cache::Lease,
}

impl Store {
    /// Connects, and brings the tables of each part up to date.
    pub async fn open(location: Location, parts: &[Migrations]) -> anyhow::Result<Self> {
        let workers = Workers::start(&location)?;
        let inner = Inner { location, workers, idle: Mutex::default(), lease: <_>::default() };
        let store = Self(Arc::new(inner));
        let parts = [&[cache::MIGRATIONS], parts].concat();
        store.write(move |db| migrate::run(db, &parts)).await?;
        Ok(store)
    }

    /// Reads a few rows by key, from one snapshot. SQLite answers such a read in less time than
    /// a thread hop takes, so there it runs on the spot.
    pub async fn read<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        if !matches!(self.0.location, Location::Sqlite(_)) {
            return self.scan(work).await;
        }
        let idle = self.0.idle.lock().pop();
        let mut db = idle.map_or_else(|| Db::reader(&self.0.location), Ok)?;
        let result = db.snapshot(work);
        if db.is_usable() {
            self.0.idle.lock().push(db);
        }
        result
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
    /// any process can still hold the old ones. On `Err`, nothing was written.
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
