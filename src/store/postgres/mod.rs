//! The PostgreSQL driver.

mod line;
mod server;

use std::{collections::HashMap, pin::pin, time::Duration};

use futures_util::TryStreamExt;
use line::Line;
pub use server::Server;
use tokio::sync::watch;
use tokio_postgres::{
    Statement,
    types::{ToSql, Type},
};

use super::{
    Cell, Outage, Param, Row, StoreError,
    db::{Driver, EachRow, Inspection, PREPARED, Purpose},
};
use crate::clock::Time;

/// For what a working server answers at once.
const PROMPT: Duration = Duration::from_secs(2);
const CONNECTING: Duration = Duration::from_secs(10);
/// Longer than `lock_timeout`, so that the server is the one to give up.
const LOCKING: Duration = Duration::from_secs(12);
const COMMITTING: Duration = Duration::from_secs(30);
const STATEMENT: Duration = Duration::from_secs(600);

const SESSION: &str = "SET lock_timeout = '10s'; SET client_min_messages = warning";
/// A replica that stalls while it holds the write lock loses it. A stronger `synchronous_commit` is
/// left as it is.
const WRITING: &str = "SET idle_in_transaction_session_timeout = '15s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') <> 'remote_apply'";

/// Table definitions are written for SQLite. Text is compared byte by byte, as it is there.
const DIALECT: [(&str, &str); 4] = [
    (" INTEGER", " BIGINT"),
    (" BLOB", " BYTEA"),
    (" TEXT", r#" TEXT COLLATE "C""#),
    (" WITHOUT ROWID", ""),
];

/// Every query is written to walk indexes, table by table, as SQLite does. Statistics say little of
/// one world among many, so they are not left to choose otherwise.
const PLANNING: &str = "SET join_collapse_limit = 1; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET enable_material = off; SET jit = off; SET plan_cache_mode = force_generic_plan";

pub struct Postgres {
    line: Line,
    prepared: HashMap<String, Statement>,
    server: Server,
    purpose: Purpose,
}

pub fn connect(
    server: &Server,
    purpose: Purpose,
    outage: watch::Receiver<Option<Outage>>,
) -> Result<Postgres, StoreError> {
    let line = Line::open(server, outage, patience(purpose, CONNECTING))?;
    let mut postgres = Postgres { line, prepared: HashMap::new(), server: server.clone(), purpose };
    let writing = if purpose == Purpose::Read { "" } else { WRITING };
    postgres.batch(&format!("{SESSION}; {PLANNING}; {writing}"), CONNECTING)?;
    Ok(postgres)
}

fn patience(purpose: Purpose, usual: Duration) -> Duration {
    if purpose == Purpose::Probe { PROMPT } else { usual }
}

impl Postgres {
    fn batch(&mut self, sql: &str, usual: Duration) -> Result<(), StoreError> {
        let Line { client, waiter } = &mut self.line;
        waiter.wait(patience(self.purpose, usual), async { Ok(client.batch_execute(sql).await?) })
    }

    /// A connection may have died while it was idle. Nothing has run yet, so a new one will do.
    fn begin(&mut self, sql: &str, usual: Duration) -> Result<(), StoreError> {
        match self.batch(sql, usual) {
            Err(StoreError::Database(_)) if self.purpose != Purpose::Probe => {
                self.line.waiter.close();
                *self = connect(&self.server, self.purpose, self.line.waiter.outage())?;
                self.batch(sql, LOCKING)
            }
            begun => begun,
        }
    }

    /// Returns the number of rows changed.
    fn run(&mut self, sql: &str, params: &[Param], each: EachRow) -> Result<u64, StoreError> {
        let Self { line: Line { client, waiter }, prepared, purpose, .. } = self;
        waiter.wait(patience(*purpose, STATEMENT), async {
            let statement = match prepared.get(sql) {
                Some(statement) => statement.clone(),
                None => {
                    let types: Vec<_> = params.iter().map(|param| typed(param).1).collect();
                    let statement = client.prepare_typed(&translated(sql), &types).await?;
                    if prepared.len() >= PREPARED {
                        prepared.clear();
                    }
                    prepared.entry(sql.to_owned()).or_insert(statement).clone()
                }
            };
            let values = params.iter().map(|param| typed(param).0);
            let mut rows = pin!(client.query_raw(&statement, values).await?);
            while let Some(row) = rows.try_next().await? {
                each(&mut Row::new(&|column| Ok(cell(&row, column)?)))?;
            }
            Ok(rows.rows_affected().unwrap_or(0))
        })
    }
}

impl Driver for Postgres {
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64, StoreError> {
        self.run(sql, params, &mut |_| Ok(()))
    }

    fn query(&mut self, sql: &str, params: &[Param], each: EachRow) -> Result<(), StoreError> {
        self.run(sql, params, each).map(drop)
    }

    fn define(&mut self, sql: &str) -> Result<(), StoreError> {
        self.control(&DIALECT.iter().fold(sql.to_owned(), |sql, (from, to)| sql.replace(from, to)))
    }

    fn control(&mut self, sql: &str) -> Result<(), StoreError> {
        self.batch(sql, STATEMENT)
    }

    fn begin_read(&mut self) -> Result<(), StoreError> {
        self.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", PROMPT)
    }

    fn begin_write(&mut self) -> Result<(), StoreError> {
        // Each later statement must see what the lock's last holder committed.
        self.begin(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SELECT pg_advisory_xact_lock(hashtext('loregate'), hashtext(current_schema()))",
            LOCKING,
        )
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        if !self.line.is_open() {
            return Err(Outage::Unreachable.into());
        }
        self.batch("COMMIT", COMMITTING).map_err(|cause| StoreError::InDoubt(cause.to_string()))
    }

    fn inspect(&mut self) -> Result<Inspection, StoreError> {
        let sql = "SELECT 'PostgreSQL ' || current_setting('server_version'),
            CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT),
            current_setting('fsync')";
        let mut found: (String, Time, String) = <_>::default();
        self.query(sql, &[], &mut |row| row.get().map(|row| found = row))?;
        let (engine, now, fsync) = found;
        let unsynced = (fsync != "on").then(|| "`fsync` is off, so a crash can lose writes".into());
        Ok(Inspection { engine, now: Some(now), faults: Vec::from_iter(unsynced) })
    }

    fn refresh_statistics(&mut self) -> Result<(), StoreError> {
        self.control("ANALYZE (SKIP_LOCKED)")
    }

    fn is_usable(&self) -> bool {
        self.line.is_open()
    }
}

/// PostgreSQL has its own placeholders and its own `json_each`, and picks its own index.
fn translated(sql: &str) -> String {
    let mut parts = sql.split(" INDEXED BY ");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.trim_start_matches(|it: char| !it.is_whitespace()));
    let sql = String::from_iter([first].into_iter().chain(rest));
    sql.replace('?', "$").replace("json_each(", "json_array_elements_text(")
}

fn typed<'a>(param: &'a Param) -> (&'a (dyn ToSql + Sync), Type) {
    match param {
        Param::Integer(number) => (number, Type::INT8),
        Param::Text(text) => (text, Type::TEXT),
        Param::Blob(bytes) => (bytes, Type::BYTEA),
    }
}

fn cell(row: &tokio_postgres::Row, column: usize) -> Result<Cell<'_>, tokio_postgres::Error> {
    let cell = match row.columns().get(column).map(tokio_postgres::Column::type_) {
        Some(&Type::INT8) => row.try_get::<_, Option<_>>(column)?.map(Cell::Integer),
        Some(&Type::INT4) => {
            row.try_get::<_, Option<i32>>(column)?.map(|n| Cell::Integer(n.into()))
        }
        Some(&Type::BYTEA) => row.try_get::<_, Option<_>>(column)?.map(Cell::Blob),
        _ => row.try_get::<_, Option<_>>(column)?.map(Cell::Text),
    };
    Ok(cell.unwrap_or(Cell::Null))
}
