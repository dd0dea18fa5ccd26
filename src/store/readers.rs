//! The connections that only read. The one that was used last is lent first, so no more of them
//! hold a cache than are needed at once.

use std::{iter, sync::Arc};

use parking_lot::Mutex;

use super::{Db, StoreError, db::Purpose, health::Database};

pub(super) struct Readers {
    database: Arc<Database>,
    idle: Mutex<Vec<Db>>,
}

/// It borrows a connection when it is first used, and gives that back when it is dropped.
pub(super) struct Snapshot {
    readers: Arc<Readers>,
    db: Option<Db>,
}

impl Readers {
    pub fn new(database: &Arc<Database>) -> Arc<Self> {
        Arc::new(Self { database: database.clone(), idle: Mutex::default() })
    }

    pub fn snapshot(self: &Arc<Self>) -> Snapshot {
        Snapshot { readers: self.clone(), db: None }
    }

    fn lend(&self) -> Result<Db, StoreError> {
        let idle = iter::from_fn(|| self.idle.lock().pop()).find(Db::is_usable);
        let mut db = idle.map_or_else(|| Db::connect(&self.database, Purpose::Read), Ok)?;
        db.begin_snapshot();
        Ok(db)
    }
}

impl Snapshot {
    pub fn db(&mut self) -> Result<&mut Db, StoreError> {
        self.readers.database.check()?;
        // A statement that failed may have ended the transaction.
        let sound = self.db.take().filter(|db| db.check().is_ok());
        Ok(self.db.insert(sound.map_or_else(|| self.readers.lend(), Ok)?))
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some(mut db) = self.db.take()
            && db.end_snapshot().is_ok()
        {
            self.readers.idle.lock().push(db);
        }
    }
}
