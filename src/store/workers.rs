//! The threads that own connections: a few readers, and one writer that commits in groups.

use std::{
    io, iter,
    panic::{AssertUnwindSafe, catch_unwind},
    thread,
};

use crossbeam_channel::{Receiver, Sender, bounded};
use tokio::sync::oneshot;

use super::{Db, Location, StoreError, Work};

/// Transactions that may wait for the readers, and for the writer.
pub const QUEUE: usize = 4096;
const READERS: usize = 4;
/// Writes that share one sync to disk, at most.
const GROUP: usize = 256;

type Read = Box<dyn FnOnce(Result<&mut Db, StoreError>) + Send>;

pub struct Workers {
    reads: Sender<Read>,
    writes: Sender<Box<dyn Write>>,
}

impl Workers {
    pub fn start(location: &Location) -> io::Result<Self> {
        let (reads, waiting_reads) = bounded(QUEUE);
        let (writes, waiting_writes) = bounded(QUEUE);
        for _ in 0..READERS {
            let (location, waiting) = (location.clone(), waiting_reads.clone());
            thread::Builder::new()
                .name("reader".into())
                .spawn(move || serve_reads(&location, waiting))?;
        }
        let location = location.clone();
        thread::Builder::new()
            .name("writer".into())
            .spawn(move || serve_writes(&location, waiting_writes))?;
        Ok(Self { reads, writes })
    }

    pub async fn read<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let read: Read = Box::new(move |db| {
            if !reply.is_closed() {
                let result = db.map_err(E::from).and_then(|db| db.snapshot(|db| contain(work, db)));
                reply.send(result).ok();
            }
        });
        self.reads.try_send(read).map_err(|_| StoreError::Busy)?;
        answer.await.map_err(|_| crashed())?
    }

    pub async fn write<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let write = Pending { work: Some(work), result: None, reply };
        self.writes.try_send(Box::new(write)).map_err(|_| StoreError::Busy)?;
        answer.await.map_err(|_| crashed())?
    }
}

fn serve_reads(location: &Location, waiting: Receiver<Read>) {
    let mut connection = None;
    for read in waiting {
        read(connected(&mut connection, || Db::reader(location)));
    }
}

fn serve_writes(location: &Location, waiting: Receiver<Box<dyn Write>>) {
    let mut connection = None;
    for first in &waiting {
        let mut group = vec![first];
        let committed = connected(&mut connection, || Db::writer(location))
            .and_then(|db| commit(db, &mut group, &waiting));
        if committed.is_err() {
            // Closing the connection rolls back whatever state it is in.
            connection = None;
        }
        iter::zip(group, iter::repeat(committed)).for_each(|(write, how)| write.finish(how));
    }
}

/// Runs the group, and whatever joins it meanwhile. A write that fails undoes only itself.
fn commit(
    db: &mut Db,
    group: &mut Vec<Box<dyn Write>>,
    waiting: &Receiver<Box<dyn Write>>,
) -> Result<(), StoreError> {
    db.driver.begin_write()?;
    // The first needs no savepoint, under which each statement of a large write costs SQLite more.
    if group.iter_mut().any(|first| !first.run(db)) {
        db.driver.control("ROLLBACK")?;
        db.driver.begin_write()?;
    }
    for mut write in waiting.try_iter().take(GROUP - 1) {
        let kept = db.driver.control("SAVEPOINT one").map(|()| write.run(db));
        group.push(write);
        if !kept? {
            db.driver.control("ROLLBACK TO one")?;
        }
        db.driver.control("RELEASE one")?;
    }
    db.driver.control("COMMIT")
}

fn connected(
    connection: &mut Option<Db>,
    connect: impl FnOnce() -> Result<Db, StoreError>,
) -> Result<&mut Db, StoreError> {
    let db = connection.take().filter(Db::is_usable).map_or_else(connect, Ok)?;
    Ok(connection.insert(db))
}

trait Write: Send {
    /// Returns whether to keep what it wrote.
    fn run(&mut self, db: &mut Db) -> bool;
    fn finish(self: Box<Self>, committed: Result<(), StoreError>);
}

struct Pending<W, T, E> {
    work: Option<W>,
    result: Option<Result<T, E>>,
    reply: oneshot::Sender<Result<T, E>>,
}

impl<W: Work<T, E>, T: Send, E: From<StoreError> + Send> Write for Pending<W, T, E> {
    fn run(&mut self, db: &mut Db) -> bool {
        self.result = self.work.take().map(|work| contain(work, db));
        matches!(self.result, Some(Ok(_)))
    }

    fn finish(self: Box<Self>, committed: Result<(), StoreError>) {
        let Self { result, reply, .. } = *self;
        let result = committed.and_then(|()| result.ok_or_else(crashed));
        reply.send(result.unwrap_or_else(|error| Err(error.into()))).ok();
    }
}

/// A bug in one transaction must not end the thread that all others depend on.
fn contain<T, E: From<StoreError>>(work: impl Work<T, E>, db: &mut Db) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(|| work(db))).unwrap_or_else(|_| Err(crashed().into()))
}

fn crashed() -> StoreError {
    StoreError::Database("the transaction ended without an answer".into())
}
