//! One connection, whichever database is behind it.

use std::mem;

use super::{
    FromRow, Location, Param, Row, StoreError, ToParam, health::Database, postgres, sqlite,
};
use crate::clock::Time;

/// Rows in one statement of [`Db::insert_all`].
const ROWS_AT_ONCE: usize = 32;
/// Statements that a connection keeps prepared.
pub(super) const PREPARED: usize = 256;

pub(super) type EachRow<'a> = &'a mut dyn FnMut(&mut Row) -> Result<(), StoreError>;

/// What differs between the databases. SQL is written for SQLite, with `?1` placeholders.
pub(super) trait Driver: Send {
    /// Runs one statement, and returns the number of rows that it changed.
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64, StoreError>;
    fn query(&mut self, sql: &str, params: &[Param], each: EachRow) -> Result<(), StoreError>;
    /// Runs statements that define tables.
    fn define(&mut self, sql: &str) -> Result<(), StoreError>;
    fn control(&mut self, sql: &str) -> Result<(), StoreError>;
    fn begin_read(&mut self) -> Result<(), StoreError>;
    /// Begins a transaction that shuts out every other writer, in any process.
    fn begin_write(&mut self) -> Result<(), StoreError>;
    fn commit(&mut self) -> Result<(), StoreError> {
        self.control("COMMIT")
    }
    /// What the database says of itself, for `doctor`.
    fn inspect(&mut self) -> Result<Inspection, StoreError>;
    /// Tells the planner what the tables now hold, if it goes by that.
    fn refresh_statistics(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
    /// Whether the connection is open, and outside any transaction as far as can be told.
    fn is_usable(&self) -> bool;
}

pub struct Inspection {
    pub engine: String,
    /// The time by the server's clock, if there is a server.
    pub now: Option<Time>,
    /// What puts acknowledged writes at risk.
    pub faults: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Read,
    Write,
    /// It may write, and waits for nothing long.
    Probe,
}

/// A place for a [`Db`], which is made when it is needed and again once it is broken.
pub(super) struct Connection<'a> {
    database: &'a Database,
    purpose: Purpose,
    db: Option<Db>,
}

impl<'a> Connection<'a> {
    pub fn new(database: &'a Database, purpose: Purpose) -> Self {
        Self { database, purpose, db: None }
    }

    pub fn open(&mut self) -> Result<&mut Db, StoreError> {
        let connect = || Db::connect(self.database, self.purpose);
        let db = self.db.take().filter(Db::is_usable).map_or_else(connect, Ok)?;
        Ok(self.db.insert(db))
    }

    pub fn close(&mut self) {
        self.db = None;
    }
}

pub struct Db {
    pub(super) driver: Box<dyn Driver>,
    pub(super) rights_changed: bool,
    /// How the database itself last failed a statement of this transaction.
    pub(super) fault: Option<StoreError>,
    /// A snapshot begins with its first query, so work that needs none costs nothing.
    snapshot_is_due: bool,
}

impl Db {
    pub(super) fn connect(database: &Database, purpose: Purpose) -> Result<Self, StoreError> {
        let driver: Box<dyn Driver> = match &database.location {
            Location::Sqlite(path) => Box::new(sqlite::connect(path, purpose != Purpose::Read)?),
            Location::Postgres(server) => {
                Box::new(postgres::connect(server, purpose, database.outage.subscribe())?)
            }
        };
        Ok(Self { driver, rights_changed: false, fault: None, snapshot_is_due: false })
    }

    pub(super) fn check(&self) -> Result<(), StoreError> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    fn noting<T>(&mut self, result: Result<T, StoreError>) -> Result<T, StoreError> {
        use StoreError::{Database, Full, Locked};
        if let Err(fault @ (Database(_) | Full(_) | Locked)) = &result {
            self.fault = Some(fault.clone());
        }
        result
    }

    pub fn inspect(&mut self) -> Result<Inspection, StoreError> {
        self.begun()?.inspect()
    }

    pub(super) fn is_usable(&self) -> bool {
        self.driver.is_usable()
    }

    pub(super) fn begin_snapshot(&mut self) {
        (self.snapshot_is_due, self.fault) = (true, None);
    }

    pub(super) fn end_snapshot(&mut self) -> Result<(), StoreError> {
        match mem::take(&mut self.snapshot_is_due) {
            true => Ok(()),
            false => self.driver.control("ROLLBACK"),
        }
    }

    pub(super) fn begun(&mut self) -> Result<&mut dyn Driver, StoreError> {
        if self.snapshot_is_due {
            self.driver.begin_read()?;
            self.snapshot_is_due = false;
        }
        Ok(&mut *self.driver)
    }

    /// Returns the number of rows changed.
    pub fn execute(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<u64, StoreError> {
        let changed = self.begun()?.execute(sql, &bind(params)?);
        self.noting(changed)
    }

    pub fn rows<T: FromRow>(
        &mut self,
        sql: &str,
        params: &[&dyn ToParam],
    ) -> Result<Vec<T>, StoreError> {
        self.rows_within(usize::MAX, sql, params)
    }

    /// For rows whose size callers choose. Stops with an error once they hold over `bytes`.
    pub fn rows_within<T: FromRow>(
        &mut self,
        bytes: usize,
        sql: &str,
        params: &[&dyn ToParam],
    ) -> Result<Vec<T>, StoreError> {
        let (mut rows, mut room) = (Vec::new(), bytes);
        let read = self.begun()?.query(sql, &bind(params)?, &mut |row| {
            rows.push(T::from_row(row)?);
            room = room.checked_sub(row.bytes_read).ok_or(StoreError::TooMuch(bytes))?;
            Ok(())
        });
        self.noting(read).map(|()| rows)
    }

    /// For a query that gives one row at most.
    pub fn row<T: FromRow>(
        &mut self,
        sql: &str,
        params: &[&dyn ToParam],
    ) -> Result<Option<T>, StoreError> {
        Ok(self.rows(sql, params)?.pop())
    }

    /// For a query that gives one number, such as a count.
    pub fn number(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<i64, StoreError> {
        Ok(self.row::<Option<i64>>(sql, params)?.flatten().unwrap_or(0))
    }

    /// Call once very many rows have been added.
    pub fn refresh_statistics(&mut self) -> Result<(), StoreError> {
        self.begun()?.refresh_statistics()
    }

    /// Inserts many rows in few statements. `target` is `table (column, …)`.
    pub fn insert_all<const N: usize>(
        &mut self,
        target: &str,
        rows: &[[&dyn ToParam; N]],
    ) -> Result<(), StoreError> {
        self.insert_values(target, N, rows.as_flattened())
    }

    /// `values` holds the rows end to end, each of `width` columns.
    pub(super) fn insert_values(
        &mut self,
        target: &str,
        width: usize,
        values: &[&dyn ToParam],
    ) -> Result<(), StoreError> {
        let statement = |rows: usize| {
            let row = |row: usize| {
                let places: Vec<_> =
                    (1..=width).map(|column| format!("?{}", row * width + column)).collect();
                format!("({})", places.join(","))
            };
            let values: Vec<_> = (0..rows).map(row).collect();
            format!("INSERT INTO {target} VALUES {}", values.join(","))
        };
        // Only two shapes of statement are made, so both stay prepared.
        let mut chunks = values.chunks_exact(ROWS_AT_ONCE * width.max(1));
        if chunks.len() > 0 {
            let sql = statement(ROWS_AT_ONCE);
            chunks.try_for_each(|rows| self.execute(&sql, rows).map(drop))?;
        }
        let sql = statement(1);
        chunks
            .remainder()
            .chunks(width.max(1))
            .try_for_each(|row| self.execute(&sql, row).map(drop))
    }
}

fn bind<'a>(params: &[&'a dyn ToParam]) -> Result<Vec<Param<'a>>, StoreError> {
    let bind = |value: &&'a dyn ToParam| match value.to_param()? {
        // PostgreSQL cannot store it, and both databases must behave alike.
        Param::Text(Some(text)) if text.contains('\0') => Err(StoreError::Nul),
        param => Ok(param),
    };
    params.iter().map(bind).collect()
}
