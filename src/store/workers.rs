//! The threads that run transactions: a few readers, and one writer that commits in groups.

use std::{
    io, iter,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{
    Db, Lane, StoreError, Work,
    db::{Connection, Purpose},
    health::Database,
    lanes::Queue,
    readers::Readers,
};

/// One lane can hold all but one of them.
const READERS: usize = 4;
/// Writes that share one sync to disk, at most.
const GROUP: usize = 256;
/// No write joins a group that has run for this long, since all wait for the last.
const GROUP_TIME: Duration = Duration::from_millis(20);

type Read = Box<dyn FnOnce(Result<&mut Db, StoreError>) + Send>;
type Writes = Queue<Box<dyn Write>>;

pub struct Workers {
    reads: Arc<Queue<Read>>,
    writes: Arc<Writes>,
}

impl Workers {
    pub fn start(database: &Arc<Database>) -> io::Result<Self> {
        let workers = Self { reads: Queue::new(), writes: Queue::new() };
        for readers in iter::repeat_n(Readers::new(database), READERS) {
            let waiting = workers.reads.clone();
            let reader = thread::Builder::new().name("reader".into());
            reader.spawn(move || serve_reads(&readers, &waiting))?;
        }
        let (database, waiting) = (database.clone(), workers.writes.clone());
        let writer = thread::Builder::new().name("writer".into());
        writer.spawn(move || serve_writes(&database, &waiting))?;
        Ok(workers)
    }

    pub async fn read<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let read: Read = Box::new(move |db| {
            if !reply.is_closed() {
                reply.send(db.map_err(E::from).and_then(|db| contain(work, db))).ok();
            }
        });
        self.reads.push(Lane::current(), read, Instant::now())?;
        answer.await.map_err(|_| crashed())?
    }

    pub async fn write<T, E>(&self, work: impl Work<T, E>) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let write = Pending { work: Some(work), result: None, reply };
        self.writes.push(Lane::current(), Box::new(write), Instant::now())?;
        answer.await.map_err(|_| crashed())?
    }

    pub fn waiting(&self) -> usize {
        self.reads.len() + self.writes.len()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.reads.close();
        self.writes.close();
    }
}

fn serve_reads(readers: &Arc<Readers>, waiting: &Queue<Read>) {
    while let Some((read, _turn)) = waiting.next(READERS - 1) {
        read(readers.snapshot().db());
    }
}

fn serve_writes(database: &Database, waiting: &Writes) {
    let (mut connection, mut confirmed_in) = (Connection::new(database, Purpose::Write), None);
    while let Some((first, _turn)) = waiting.next(1) {
        let mut group = vec![first];
        let committed = database.check().and_then(|()| connection.open()).and_then(|db| {
            let begin = |db: &mut Db| database.begin_write(db, &mut confirmed_in);
            let committed = commit(db, begin, &mut group, waiting);
            database.report(db.fault.take().as_ref().or(committed.as_ref().err()));
            committed
        });
        if committed.is_err() {
            // That rolls back whatever state it is in.
            connection.close();
        }
        if let Err(StoreError::Locked) = committed {
            // Each would otherwise wait for as long again.
            group.extend(iter::from_fn(|| waiting.next_waiting()).take(waiting.len()));
        }
        iter::zip(group, iter::repeat(committed)).for_each(|(write, how)| write.finish(how));
    }
}

/// Runs the group, and whatever joins it meanwhile. A write that fails undoes only itself.
fn commit(
    db: &mut Db,
    mut begin: impl FnMut(&mut Db) -> Result<(), StoreError>,
    group: &mut Vec<Box<dyn Write>>,
    waiting: &Writes,
) -> Result<(), StoreError> {
    begin(db)?;
    let began = Instant::now();
    // The first needs no savepoint, under which each statement of a large write costs SQLite more.
    if group.iter_mut().any(|first| !first.run(db)) {
        db.check()?;
        db.driver.control("ROLLBACK")?;
        begin(db)?;
    }
    while group.len() < GROUP && began.elapsed() < GROUP_TIME && db.fault.is_none() {
        let Some(mut write) = waiting.next_waiting() else { break };
        let kept = db.driver.control("SAVEPOINT one").map(|()| write.run(db));
        group.push(write);
        if !kept? {
            db.driver.control("ROLLBACK TO one")?;
            db.fault.take_if(|fault| matches!(fault, StoreError::Database(_)));
        }
        db.driver.control("RELEASE one")?;
    }
    // A failed statement may have ended the transaction, even if its caller passed over the error.
    db.check()?;
    db.driver.commit()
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
        let result = match (result, committed) {
            (Some(result), Ok(())) => result,
            // A refusal may rest on what an earlier write of the group did.
            (_, committed) => Err(committed.err().unwrap_or_else(crashed).into()),
        };
        reply.send(result).ok();
    }
}

/// A bug in one transaction must not end the thread that all others depend on.
fn contain<T, E: From<StoreError>>(work: impl Work<T, E>, db: &mut Db) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(|| work(db))).unwrap_or_else(|_| Err(crashed().into()))
}

fn crashed() -> StoreError {
    StoreError::Database("the transaction ended without an answer".into())
}
