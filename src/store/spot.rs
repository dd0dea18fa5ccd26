//! Reads that run on the spot, on the caller's own thread. To begin and end a snapshot costs more
//! than a query by key, so the calls of a cohort share one.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{
    StoreError, Work,
    health::Database,
    readers::{Readers, Snapshot},
};
use crate::cohort;

pub(super) struct Spot {
    readers: Arc<Readers>,
    /// A snapshot that has not begun, and so is fresh enough for whoever asks now.
    next: Mutex<Weak<Mutex<Snapshot>>>,
}

impl Spot {
    pub fn new(database: &Arc<Database>) -> Self {
        Self { readers: Readers::new(database), next: Mutex::default() }
    }

    pub async fn read<T, E: From<StoreError>>(&self, work: impl Work<T, E>) -> Result<T, E> {
        let shared = self.join_the_next();
        cohort::keep_step().await;
        self.close_to_others(&shared);
        match shared.try_lock() {
            Some(mut snapshot) => work(snapshot.db()?),
            None => work(self.readers.snapshot().db()?),
        }
    }

    fn join_the_next(&self) -> Arc<Mutex<Snapshot>> {
        let mut next = self.next.lock();
        let shared = next.upgrade().unwrap_or_else(|| Arc::new(self.readers.snapshot().into()));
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
}

#[cfg(test)]
mod tests {
    use std::{
        pin::pin,
        task::{Context, Poll, Waker},
    };

    use super::*;
    use crate::store::{Db, Location, db::Purpose};

    #[test]
    fn reads_share_a_snapshot_only_if_they_were_asked_for_before_it_began() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::new(Location::Sqlite(folder.path().join("test.db")));
        let mut writer = Db::connect(&database, Purpose::Write).unwrap();
        writer.execute("CREATE TABLE one AS SELECT 1 AS number", &[]).unwrap();
        let spot = Spot::new(&database);
        let read = async || {
            cohort::join().await;
            spot.read(|db| db.number("SELECT number FROM one", &[])).await.unwrap()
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
        // It would be busy if a snapshot were still open.
        let is_busy = writer.number("PRAGMA wal_checkpoint(TRUNCATE)", &[]).unwrap();
        assert_eq!(is_busy, 0);
    }
}
