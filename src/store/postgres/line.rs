//! A connection to PostgreSQL that a plain thread can wait on, and stop waiting on.

use std::time::Duration;

use tokio::{
    runtime::{Builder, Runtime},
    sync::watch,
};
use tokio_postgres::{Client, error::SqlState};

use super::Server;
use crate::store::{Outage, StoreError};

pub struct Line {
    pub client: Client,
    pub waiter: Waiter,
}

/// Drives the connection while a thread waits for it.
pub struct Waiter {
    /// `None` once an answer has been given up on, which closes the connection.
    runtime: Option<Runtime>,
    outage: watch::Receiver<Option<Outage>>,
}

impl Line {
    pub fn open(
        server: &Server,
        outage: watch::Receiver<Option<Outage>>,
        patience: Duration,
    ) -> Result<Self, StoreError> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Database(error.to_string()))?;
        let mut waiter = Waiter { runtime: Some(runtime), outage };
        let client = waiter.wait(patience, async {
            let (client, connection) = server.config.connect(server.tls.clone()).await?;
            tokio::spawn(connection);
            Ok(client)
        })?;
        Ok(Self { client, waiter })
    }

    pub fn is_open(&self) -> bool {
        self.waiter.runtime.is_some() && !self.client.is_closed()
    }
}

impl Waiter {
    pub fn wait<T>(
        &mut self,
        patience: Duration,
        answer: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let silent = || StoreError::Database(format!("no answer in {patience:?}"));
        let runtime = self.runtime.as_ref().ok_or(Outage::Unreachable)?;
        let is_away = |outage: &Option<Outage>| *outage == Some(Outage::Unreachable);
        let waited = runtime.block_on(async {
            tokio::select! {
                biased;
                answer = answer => Ok(answer),
                Ok(_) = self.outage.wait_for(is_away) => Err(Outage::Unreachable.into()),
                () = tokio::time::sleep(patience) => Err(silent()),
            }
        });
        waited.inspect_err(|_| self.close())?
    }

    pub fn outage(&self) -> watch::Receiver<Option<Outage>> {
        self.outage.clone()
    }

    /// Does not wait for a lookup of the server's name, which cannot be stopped.
    pub fn close(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.close();
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        // The server's detail line can quote a whole row, so only its message is kept.
        match error.as_db_error().map(|error| (error.code(), error.message().to_owned())) {
            Some((&SqlState::LOCK_NOT_AVAILABLE, _)) => Self::Locked,
            Some((&SqlState::DISK_FULL, message)) => Self::Full(message),
            Some((_, message)) => Self::Database(message),
            None => Self::Database(format!("{:#}", anyhow::Error::from(error))),
        }
    }
}
