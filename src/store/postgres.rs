//! The PostgreSQL driver.

use std::{collections::HashMap, time::Duration};

use postgres::{
    Client, Config, NoTls, RowIter, Statement,
    fallible_iterator::FallibleIterator,
    types::{ToSql, Type},
};

use super::{
    Cell, Param, Row, StoreError,
    db::{Driver, EachRow, PREPARED},
};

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
    client: Client,
    prepared: HashMap<String, Statement>,
}

pub fn connect(config: &Config) -> Result<Postgres, StoreError> {
    let mut client = config.clone().connect_timeout(Duration::from_secs(5)).connect(NoTls)?;
    client.batch_execute("SET synchronous_commit = on; SET lock_timeout = '10s'")?;
    client.batch_execute(PLANNING)?;
    Ok(Postgres { client, prepared: HashMap::new() })
}

impl Postgres {
    fn run(&mut self, sql: &str, params: &[Param]) -> Result<RowIter<'_>, postgres::Error> {
        let statement = match self.prepared.get(sql) {
            Some(statement) => statement.clone(),
            None => {
                let types: Vec<_> = params.iter().map(|param| typed(param).1).collect();
                let statement = self.client.prepare_typed(&translated(sql), &types)?;
                if self.prepared.len() >= PREPARED {
                    self.prepared.clear();
                }
                self.prepared.entry(sql.to_owned()).or_insert(statement).clone()
            }
        };
        self.client.query_raw(&statement, params.iter().map(|param| typed(param).0))
    }
}

impl Driver for Postgres {
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64, StoreError> {
        let mut rows = self.run(sql, params)?;
        while rows.next()?.is_some() {}
        Ok(rows.rows_affected().unwrap_or(0))
    }

    fn query(&mut self, sql: &str, params: &[Param], each: EachRow) -> Result<(), StoreError> {
        let mut rows = self.run(sql, params)?;
        while let Some(row) = rows.next()? {
            each(&mut Row::new(&|column| Ok(cell(&row, column)?)))?;
        }
        Ok(())
    }

    fn define(&mut self, sql: &str) -> Result<(), StoreError> {
        self.control(&DIALECT.iter().fold(sql.to_owned(), |sql, (from, to)| sql.replace(from, to)))
    }

    fn control(&mut self, sql: &str) -> Result<(), StoreError> {
        Ok(self.client.batch_execute(sql)?)
    }

    fn begin_read(&mut self) -> Result<(), StoreError> {
        self.control("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    fn begin_write(&mut self) -> Result<(), StoreError> {
        // Each later statement must see what the lock's last holder committed.
        self.control(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SELECT pg_advisory_xact_lock(hashtext('loregate'), hashtext(current_schema()))",
        )
    }

    fn refresh_statistics(&mut self) -> Result<(), StoreError> {
        self.control("ANALYZE (SKIP_LOCKED)")
    }

    fn is_usable(&self) -> bool {
        !self.client.is_closed()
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

fn cell(row: &postgres::Row, column: usize) -> Result<Cell<'_>, postgres::Error> {
    let cell = match row.columns().get(column).map(postgres::Column::type_) {
        Some(&Type::INT8) => row.try_get::<_, Option<_>>(column)?.map(Cell::Integer),
        Some(&Type::INT4) => {
            row.try_get::<_, Option<i32>>(column)?.map(|n| Cell::Integer(n.into()))
        }
        Some(&Type::BYTEA) => row.try_get::<_, Option<_>>(column)?.map(Cell::Blob),
        _ => row.try_get::<_, Option<_>>(column)?.map(Cell::Text),
    };
    Ok(cell.unwrap_or(Cell::Null))
}

impl From<postgres::Error> for StoreError {
    fn from(error: postgres::Error) -> Self {
        // The server's detail line can quote a whole row, so only its message is kept.
        Self::Database(match error.as_db_error() {
            Some(error) => error.message().to_owned(),
            None => format!("{:#}", anyhow::Error::from(error)),
        })
    }
}
