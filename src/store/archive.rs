//! A whole database in a SQLite file, and copying rows between that and any other.

use std::{borrow::Cow, path::Path};

use anyhow::{Context, ensure};

use super::{
    Cell, Db, Location, Param, Schema, StoreError, ToParam, db::Purpose, health::Database,
};

/// These say how a database is laid out and when it last changed, and are never copied.
const OWN_TABLES: [&str; 3] = ["migrations", "rights", "trial"];
/// Rows are passed on once so many are at hand, or so many bytes.
const ROWS_AT_ONCE: usize = 1024;
const BYTES_AT_ONCE: usize = 8 << 20;

/// Open in one transaction, which [`Self::finish`] commits.
pub struct Archive {
    pub db: Db,
    tables: Vec<Table>,
}

struct Table {
    name: String,
    /// Each with its declared type.
    columns: Vec<(String, String)>,
}

impl Archive {
    /// Makes the file if it is missing, and brings its tables up to date.
    pub fn open(path: &Path, schema: &Schema) -> anyhow::Result<Self> {
        let open = |path: &Path| {
            let mut db =
                Db::connect(&Database::new(Location::Sqlite(path.into())), Purpose::Write)?;
            db.driver.begin_write()?;
            schema.migrate(&mut db).map(|_| db)
        };
        // A file from elsewhere is not asked what its tables are called.
        let tables = tables(&mut open(Path::new(":memory:"))?)?;
        Ok(Self { db: open(path).with_context(|| path.display().to_string())?, tables })
    }

    /// Takes in all of `source` but the tables in `left_out`. Returns the number of rows.
    pub fn fill(&mut self, source: &mut Db, left_out: &[&str]) -> anyhow::Result<u64> {
        replace(&self.tables, left_out, source, &mut self.db)
    }

    /// The other way. What `target` held is gone, but for the tables in `left_out`.
    pub fn pour(&mut self, target: &mut Db, left_out: &[&str]) -> anyhow::Result<u64> {
        let rows = replace(&self.tables, left_out, &mut self.db, target)?;
        target.refresh_statistics()?;
        target.change_rights()?;
        Ok(rows)
    }

    pub fn checked(mut self) -> anyhow::Result<Self> {
        let faults = self.db.inspect()?.faults;
        ensure!(faults.is_empty(), "it is damaged: {}", faults.join("; "));
        Ok(self)
    }

    pub fn finish(mut self) -> Result<(), StoreError> {
        self.db.driver.commit()
    }
}

/// In the order in which they were made, so each follows those that it refers to.
fn tables(db: &mut Db) -> Result<Vec<Table>, StoreError> {
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rowid";
    let names = db.rows::<String>(sql, &[])?.into_iter();
    let table = |name: String| {
        let sql = "SELECT name, type FROM pragma_table_info(?1) ORDER BY cid";
        Ok(Table { columns: db.rows(sql, &[&name])?, name })
    };
    names.filter(|name| !OWN_TABLES.contains(&name.as_str())).map(table).collect()
}

fn replace(tables: &[Table], left_out: &[&str], from: &mut Db, to: &mut Db) -> anyhow::Result<u64> {
    let tables = tables.iter().filter(|table| !left_out.contains(&table.name.as_str()));
    for Table { name, .. } in tables.clone().rev() {
        to.execute(&format!("DELETE FROM {name}"), &[])?;
    }
    tables.map(|table| table.copy(from, to).with_context(|| format!("`{}`", table.name))).sum()
}

impl Table {
    fn copy(&self, from: &mut Db, to: &mut Db) -> Result<u64, StoreError> {
        let (Self { name, columns }, width) = (self, self.columns.len());
        let names = Vec::from_iter(columns.iter().map(|(name, _)| name.as_str())).join(", ");
        let target = format!("{name} ({names})");
        let mut pass_on = |values: &mut Vec<Value>| {
            let params = Vec::from_iter(values.iter().map(|value| value as &dyn ToParam));
            to.insert_values(&target, width, &params).map(|()| values.clear())
        };
        let (mut values, mut rows, mut bytes) = (Vec::new(), 0, 0);
        from.begun()?.query(&format!("SELECT {names} FROM {name}"), &[], &mut |row| {
            for (_, declared) in columns {
                values.push(Value::of(row.cell()?, declared));
            }
            (rows, bytes) = (rows + 1, bytes + row.bytes_read);
            if values.len() >= ROWS_AT_ONCE * width || bytes >= BYTES_AT_ONCE {
                bytes = 0;
                pass_on(&mut values)?;
            }
            Ok(())
        })?;
        pass_on(&mut values).map(|()| rows)
    }
}

enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
}

impl Value {
    fn of(cell: Cell, declared: &str) -> Self {
        match (cell, declared) {
            (Cell::Integer(number), _) => Self::Integer(Some(number)),
            (Cell::Text(text), _) => Self::Text(Some(text.into())),
            (Cell::Blob(bytes), _) => Self::Blob(Some(bytes.into())),
            (Cell::Null, "INTEGER") => Self::Integer(None),
            (Cell::Null, "BLOB") => Self::Blob(None),
            (Cell::Null, _) => Self::Text(None),
        }
    }
}

impl ToParam for Value {
    fn to_param(&self) -> Result<Param<'_>, StoreError> {
        Ok(match self {
            Self::Integer(number) => Param::Integer(*number),
            Self::Text(text) => Param::Text(text.as_deref().map(Cow::Borrowed)),
            Self::Blob(bytes) => Param::Blob(bytes.as_deref()),
        })
    }
}
