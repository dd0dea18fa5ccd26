//! The processes that serve one database. They know of each other through it, and in no other way.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::Gateway;
use crate::{
    clock::{SignedDuration, Time},
    store::{Db, Json, Migrations, StoreError},
};

pub const MIGRATIONS: Migrations =
    Migrations { part: "replicas", steps: &[include_str!("v1.sql")] };

const POLL: Duration = Duration::from_millis(250);
const RENEWAL: Duration = Duration::from_secs(5);
/// One that has not been seen for this long is taken to be gone.
const LIFE: SignedDuration = SignedDuration::from_secs(15);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Replica {
    /// Its machine, and the address that it listens on.
    pub name: String,
    pub version: String,
    /// The fingerprint of all the keys that it holds.
    pub keys: String,
    /// A digest of its policy files.
    pub policies: String,
    /// Where it keeps uploaded files.
    pub files: String,
    /// The URL at which it is reached directly.
    #[serde(default)]
    pub origin: Option<String>,
}

/// This process's row, which is renewed until it leaves.
pub struct Presence {
    own: Own,
    _work: [AbortOnDropHandle<()>; 2],
}

#[derive(Clone)]
struct Own {
    gateway: Arc<Gateway>,
    id: Uuid,
    name: String,
    files: String,
    origin: String,
}

pub fn live(db: &mut Db, now: Time) -> Result<Vec<Replica>, StoreError> {
    let sql = "SELECT description FROM replicas WHERE seen_at > ?1 ORDER BY id";
    Ok(db.rows(sql, &[&now.plus(-LIFE)])?.into_iter().map(|Json(replica)| replica).collect())
}

impl Presence {
    pub async fn join(
        gateway: &Arc<Gateway>,
        address: SocketAddr,
        origin: String,
    ) -> Result<Self, StoreError> {
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let name = format!("{machine} {address}");
        let files = gateway.wiring().config.files.place(&machine, &gateway.home.path);
        let own = Own { gateway: gateway.clone(), id: Uuid::now_v7(), name, files, origin };
        own.renew(own.describe()).await?;
        let others = own.count_others().await?;
        let sharing = gateway.gate.ledger.clone().share(gateway.gate.store.clone(), own.id);
        let work = [tokio::spawn(own.clone().attend()), tokio::spawn(sharing)];
        if others > 0 {
            // By then they know of this one, and have begun to tell it what they allow.
            tokio::time::sleep(POLL * 2).await;
        }
        Ok(Self { own, _work: work.map(AbortOnDropHandle::new) })
    }

    /// If the database is away, the row runs out by itself.
    pub async fn leave(self) {
        let Self { own: Own { gateway, id, .. }, _work: work } = self;
        drop(work);
        let leave = move |db: &mut Db| db.execute("DELETE FROM replicas WHERE id = ?1", &[&id]);
        gateway.gate.store.write(leave).await.ok();
    }
}

impl Own {
    /// The store logs an outage, so none is logged here.
    async fn attend(self) {
        let mut renewed = (Instant::now(), self.describe());
        loop {
            tokio::time::sleep(POLL).await;
            let now = self.describe();
            let is_due = renewed.0.elapsed() >= RENEWAL || renewed.1 != now;
            if is_due && self.renew(now.clone()).await.is_ok() {
                renewed = (Instant::now(), now);
            }
            self.count_others().await.ok();
        }
    }

    fn describe(&self) -> Replica {
        Replica {
            name: self.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            keys: self.gateway.gate.ring.newest().1.fingerprint.clone(),
            policies: self.gateway.policy_digest.load().to_string(),
            files: self.files.clone(),
            origin: Some(self.origin.clone()),
        }
    }

    async fn renew(&self, replica: Replica) -> Result<(), StoreError> {
        let id = self.id;
        let renew = move |db: &mut Db| {
            let (now, sql) = (Time::now(), "DELETE FROM replicas WHERE id = ?1 OR seen_at < ?2");
            db.execute(sql, &[&id, &now.plus(-LIFE)])?;
            db.insert_all("replicas (id, seen_at, description)", &[[&id, &now, &Json(replica)]])
        };
        self.gateway.gate.store.write(renew).await
    }

    async fn count_others(&self) -> Result<usize, StoreError> {
        let (id, since, gate) = (self.id, Time::now().plus(-LIFE), &self.gateway.gate);
        let sql = "SELECT COUNT(*) FROM replicas WHERE id <> ?1 AND seen_at > ?2";
        let others = gate.store.read(move |db| db.number(sql, &[&id, &since])).await? as usize;
        gate.ledger.set_others(others);
        Ok(others)
    }
}
