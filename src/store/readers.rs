//! The connections that only read. The one that was used last is lent first, so no more of them
//! hold a cache than are needed at once.

use std::{
    iter,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use super::{Db, StoreError, Work, db::Purpose, health::Database};
use crate::cohort;

pub(super) struct Readers {
    database: Arc<Database>,
    idle: Mutex<Vec<Db>>,
    /// A snapshot that has not begun, and so is fresh enough for whoever asks now.
    next: Mutex<Weak<Mutex<Snapshot>>>,
}

/// It borrows a connection when it is first used, and gives that back when it is dropped.
pub(super) struct Snapshot {
    readers: Arc<Readers>,
    db: Option<Db>,
}

impl Readers {
    pub fn new(database: &Arc<Database>) -> Arc<Self> {
        let (idle, next) = <_>::default();
        Arc::new(Self { database: database.clone(), idle, next })
    }

    pub fn snapshot(self: &Arc<Self>) -> Snapshot {
        Snapshot { readers: self.clone(), db: None }
    }

    /// Reads on the caller's thread. To begin and end a snapshot costs more than a query by key,
    /// so the calls of a cohort share one.
    pub async fn read_here<T, E: From<StoreError>>(
        self: &Arc<Self>,
        work: impl Work<T, E>,
    ) -> Result<T, E> {
        let shared = self.join_the_next();
        cohort::keep_step().await;
        self.close_to_others(&shared);
        match shared.try_lock() {
            Some(mut snapshot) => work(snapshot.db()?),
            None => work(self.snapshot().db()?),
        }
    }

    fn join_the_next(self: &Arc<Self>) -> Arc<Mutex<Snapshot>> {
        let mut next = self.next.lock();
        let shared = next.upgrade().unwrap_or_else(|| Arc::new(self.snapshot().into()));
        *next = Arc::downgrade(&shared);
        shared
    }

    /// Whoever asks later must see the writes that this one may miss.
    fn close_to_others(&self, shared: &Arc<Mutex<Snapshot>>) {
        let mut next = self.next.lock();
        if next.as_ptr() == Arc::as_ptr(shared) {
            *next = Weak::new();
        }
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

#[cfg(test)]
mod tests {
    use std::{
        pin::pin,
        task::{Context, Poll, Waker},
    };

    use super::*;
    use crate::store::Location;

    #[test]
    fn reads_share_a_snapshot_only_if_they_were_asked_for_before_it_began() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::new(Location::Sqlite(folder.path().join("test.db")));
        let mut writer = Db::connect(&database, Purpose::Write).unwrap();
        writer.execute("CREATE TABLE one AS SELECT 1 AS number", &[]).unwrap();
        let readers = Readers::new(&database);
        let read = async || {
            cohort::join().await;
            readers.read_here(|db| db.number("SELECT number FROM one", &[])).await.unwrap()
        };
        let context = &mut Context::from_waker(Waker::noop());
        let (mut first, mut second, mut late) = (pin!(read()), pin!(read()), pin!(read()));
        for _ in 0..2 {
            assert!(first.as_mut().poll(context).is_pending());
            assert!(second.as_mut().poll(context).is_pending());
        }
        assert_eq!(first.poll(context), Poll::Ready(1));

        writer.execute("UPDATE one SET number = 2", &[]).unwrap();
        assert!(late.as_mut().poll(context).is_pending());
        assert_eq!(late.poll(context), Poll::Ready(2));
        assert_eq!(second.poll(context), Poll::Ready(1));
        assert!(readers.idle.lock().iter().map(Db::is_usable).eq([true, true]));
    }
}
