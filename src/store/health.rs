//! Whether the database can be used. While it cannot, work is refused at once instead of waiting.

use std::{
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use tokio::sync::watch;

use super::{
    Db, Epoch, Location, Outage, StoreError,
    db::{Connection, Purpose},
};

const PERIOD: Duration = Duration::from_millis(500);
/// A disk is full until this much can be written.
const TRIAL_BYTES: usize = 1 << 20;

/// What a process needs to hold of its database, and to know of it, before it may use it. Whatever
/// changes that also calls [`Db::change_rights`].
pub(super) type Terms = Box<dyn Fn(&mut Db) -> Result<(), StoreError> + Send + Sync>;

/// What all of a process's connections share.
pub(super) struct Database {
    pub location: Location,
    pub outage: watch::Sender<Option<Outage>>,
    pub terms: OnceLock<Terms>,
    seems_full: AtomicBool,
}

impl Database {
    pub fn new(location: Location) -> Arc<Self> {
        let (outage, terms, seems_full) = <_>::default();
        Arc::new(Self { location, outage, terms, seems_full })
    }

    pub fn check(&self) -> Result<(), StoreError> {
        self.outage.borrow().map_or(Ok(()), |outage| Err(outage.into()))
    }

    /// The terms are checked under the write lock, so no write is ever made on stale ones.
    pub fn begin_write(
        &self,
        db: &mut Db,
        confirmed_in: &mut Option<Epoch>,
    ) -> Result<(), StoreError> {
        db.driver.begin_write()?;
        let Some(terms) = self.terms.get() else { return Ok(()) };
        let epoch = Some(db.epoch()?);
        if *confirmed_in != epoch {
            terms(db)?;
            *confirmed_in = epoch;
        }
        Ok(())
    }

    pub fn report(&self, fault: Option<&StoreError>) {
        if let Some(StoreError::Full(_)) = fault {
            self.seems_full.store(true, Ordering::Relaxed);
        }
    }

    /// Probes on a connection of its own, so that a long queue is not taken for an outage.
    pub fn watch(self: &Arc<Self>) -> std::io::Result<()> {
        let (weak, probing) = (Arc::downgrade(self), Self::new(self.location.clone()));
        let watcher = move || {
            let mut connection = Connection::new(&probing, Purpose::Probe);
            while let Some(database) = pause(&weak) {
                let mut probe = || {
                    let probed = connection.open().and_then(|db| database.probe(db));
                    probed.inspect_err(|_| connection.close())
                };
                // One lost connection is no outage.
                database.announce(probe().or_else(|_| probe()).err());
            }
        };
        thread::Builder::new().name("probe".into()).spawn(watcher).map(drop)
    }

    fn probe(&self, db: &mut Db) -> Result<(), StoreError> {
        db.begin_snapshot();
        self.terms.get().map_or(Ok(()), |terms| terms(db))?;
        db.end_snapshot()?;
        if self.seems_full.load(Ordering::Relaxed) {
            // Random, so that it cannot be compressed away.
            let filling = Vec::from_iter(rand::random_iter::<u8>().take(TRIAL_BYTES));
            for filling in [Some(filling), None] {
                db.driver.begin_write()?;
                db.execute("UPDATE trial SET filling = ?1", &[&filling])?;
                db.driver.commit()?;
            }
            self.seems_full.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    fn announce(&self, fault: Option<StoreError>) {
        let outage = fault.as_ref().map(StoreError::outage);
        if self.outage.send_if_modified(|known| std::mem::replace(known, outage) != outage) {
            match fault {
                Some(cause) => tracing::error!(%cause, "calls are refused until this is mended"),
                None => tracing::info!("the database is back"),
            }
        }
    }
}

fn pause(database: &Weak<Database>) -> Option<Arc<Database>> {
    thread::sleep(PERIOD);
    database.upgrade()
}
