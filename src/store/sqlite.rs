//! The SQLite driver.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use rusqlite::{CachedStatement, Connection, ErrorCode, types::ValueRef};

use super::{
    Cell, Param, Row, StoreError,
    db::{Driver, EachRow, Inspection, PREPARED},
};

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_micros(500);

pub fn connect(path: &Path, writes: bool) -> Result<Connection, StoreError> {
    let mut connection = Connection::open(path)?;
    // SQLite's own handler backs off to long sleeps, which starves a command beside a busy server.
    connection.busy_handler(Some(|attempts: i32| {
        std::thread::sleep(RETRY);
        RETRY * attempts.unsigned_abs() < PATIENCE
    }))?;
    connection.set_prepared_statement_cache_capacity(PREPARED);
    if writes {
        use_write_ahead_log(&connection)?;
        // A large write keeps its pages in memory until it commits, so that each is written once.
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
             PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864;
             PRAGMA cache_spill = 16000;",
        )?;
    } else {
        connection.execute_batch("PRAGMA query_only = ON")?;
    }
    Ok(connection)
}

/// When two processes make this switch at once, SQLite fails one without calling its busy handler.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let start = Instant::now();
    loop {
        let result = connection.pragma_update(None, "journal_mode", "WAL");
        let code = result.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if code != Some(ErrorCode::DatabaseBusy) || start.elapsed() > PATIENCE {
            return result;
        }
        std::thread::sleep(RETRY);
    }
}

impl Driver for Connection {
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64, StoreError> {
        Ok(prepare(self, sql, params)?.raw_execute()? as u64)
    }

    fn query(&mut self, sql: &str, params: &[Param], each: EachRow) -> Result<(), StoreError> {
        let mut statement = prepare(self, sql, params)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            each(&mut Row::new(&|column| cell(row.get_ref(column)?)))?;
        }
        Ok(())
    }

    fn define(&mut self, sql: &str) -> Result<(), StoreError> {
        Ok(self.execute_batch(sql)?)
    }

    fn control(&mut self, sql: &str) -> Result<(), StoreError> {
        Driver::execute(self, sql, &[]).map(drop)
    }

    fn begin_read(&mut self) -> Result<(), StoreError> {
        self.control("BEGIN")
    }

    fn begin_write(&mut self) -> Result<(), StoreError> {
        self.control("BEGIN IMMEDIATE")
    }

    fn inspect(&mut self) -> Result<Inspection, StoreError> {
        let mut check = self.prepare("PRAGMA quick_check(10)")?;
        let mut faults: Vec<String> =
            check.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        faults.retain(|line| line != "ok");
        Ok(Inspection { engine: format!("SQLite {}", rusqlite::version()), now: None, faults })
    }

    fn is_usable(&self) -> bool {
        self.is_autocommit()
    }
}

fn prepare<'a>(
    connection: &'a Connection,
    sql: &str,
    params: &[Param],
) -> rusqlite::Result<CachedStatement<'a>> {
    let mut statement = connection.prepare_cached(sql)?;
    for (place, param) in (1..=statement.parameter_count()).zip(params) {
        match param {
            Param::Integer(number) => statement.raw_bind_parameter(place, number)?,
            Param::Text(text) => statement.raw_bind_parameter(place, text.as_deref())?,
            Param::Blob(bytes) => statement.raw_bind_parameter(place, bytes)?,
        }
    }
    Ok(statement)
}

fn cell(value: ValueRef<'_>) -> Result<Cell<'_>, StoreError> {
    let cell = match value {
        ValueRef::Null => Ok(Cell::Null),
        ValueRef::Blob(bytes) => Ok(Cell::Blob(bytes)),
        ValueRef::Text(_) => value.as_str().map(Cell::Text),
        _ => value.as_i64().map(Cell::Integer),
    };
    cell.map_err(|error| StoreError::Unreadable(error.to_string()))
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            // Some file systems tell of a full disk only when they sync.
            Some(DiskFull | SystemIoFailure | ReadOnly) => Self::Full(error.to_string()),
            Some(DatabaseBusy) => Self::Locked,
            _ => Self::Database(error.to_string()),
        }
    }
}
