//! Durable tasks: calls that are stored first, and answered when their caller asks again.
//!
//! A task's work is one transaction, which also ends the task. Writes run one at a time in all
//! processes, so the work happens once, and either it or a cancel comes first.

mod claim;
mod room;
mod wire;

pub use claim::Claim;
pub use room::prune;
use serde::Serialize;
use strum::{AsRefStr, EnumString};
use uuid::Uuid;
pub use wire::{Ending, Report};

use crate::{
    clock::{SignedDuration, Time},
    identity::{Tenant, ring::Column},
    json::{Raw, RawValue},
    keyring::{Digest, KeyRing},
    policy::Name,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Migrations, Row, StoreError, stored_as_text},
};

pub const MIGRATIONS: Migrations = Migrations { part: "tasks", steps: &[include_str!("v1.sql")] };

pub const SEALED: Column = Column { table: "tasks", name: "sealed_arguments", owner: "id" };

const PREFIX: &str = "task_";
const LIFE: SignedDuration = SignedDuration::from_mins(15);
/// For so long, the work is left to the process that took it up.
const LEASE: SignedDuration = SignedDuration::from_secs(10);
/// Work that was taken up this often and never ended may be what ends its process.
const MOST_ATTEMPTS: i64 = 5;

const COLUMNS: &str = "id, fingerprint, holder, terms, tool, phase, status, created_at, \
    updated_at, leased_until, attempts, sealed_arguments, ending";

#[derive(Clone, Copy, PartialEq, Serialize, AsRefStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Status {
    Working,
    Completed,
    Failed,
    Cancelled,
}

stored_as_text!(Status);

#[derive(Clone)]
pub struct Task {
    id: Uuid,
    fingerprint: Digest,
    claim: Claim,
    pub tool: String,
    /// The phase that it was made in.
    pub phase: Option<Name>,
    status: Status,
    created_at: Time,
    updated_at: Time,
    leased_until: Time,
    attempts: i64,
    sealed_arguments: Vec<u8>,
    ending: Option<String>,
}

/// A call that is to become a task.
pub struct Order<'a> {
    pub tenant: &'a Tenant,
    /// The same for a call and its repeats.
    pub slot: Digest,
    /// The arguments that a repeat must share with it.
    pub request: Vec<u8>,
    pub claim: Claim,
    pub tool: &'a str,
    pub phase: Option<Name>,
    pub arguments: &'a str,
}

impl FromRow for Task {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.get()?,
            fingerprint: row.get()?,
            claim: Claim { holder: row.get()?, terms: row.get()? },
            tool: row.get()?,
            phase: row.get::<Option<String>>()?.map(Name::from),
            status: row.get()?,
            created_at: row.get()?,
            updated_at: row.get()?,
            leased_until: row.get()?,
            attempts: row.get()?,
            sealed_arguments: row.get()?,
            ending: row.get()?,
        })
    }
}

impl Order<'_> {
    /// A new task, or the one that this call made before.
    pub fn place(self, db: &mut Db, ring: &KeyRing, now: Time) -> Result<Task, Refusal> {
        let Self { tenant, slot, request, claim, tool, phase, arguments } = self;
        room::prune_tenant(db, tenant, now)?;
        let sql = format!("SELECT {COLUMNS} FROM tasks WHERE slot = ?1");
        if let Some(first) = db.row::<Task>(&sql, &[&slot])? {
            if first.claim == claim && ring.made(&first.fingerprint, "task", &[&request]) {
                return Ok(first);
            }
            let message = "That idempotency key made a task for other arguments, or under \
                           another credential or delegation. Use a new one.";
            return Err(Kind::IdempotencyError.because(message).by("idempotency"));
        }
        let id = Uuid::new_v4();
        let sealed = ring.seal(id.as_bytes(), arguments.as_bytes());
        let sealed = sealed.ok_or_else(|| Refusal::internal("sealing failed"))?;
        db.execute(
            &format!(
                "INSERT INTO tasks ({COLUMNS}, tenant, slot, bytes)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8, 0, 0, ?9, NULL, ?10, ?11, ?12)"
            ),
            &[
                &id,
                &ring.digest("task", &[&request]),
                &claim.holder,
                &claim.terms,
                &tool,
                &phase.as_deref(),
                &Status::Working,
                &now,
                &sealed,
                tenant,
                &slot,
                &(sealed.len() as i64),
            ],
        )?;
        room::make(db, tenant, id)?.ok_or_else(room::full)?;
        Task::load(db, id, now)?.ok_or_else(unknown)
    }
}

impl Task {
    /// Another's task answers as one that never was.
    pub fn find(db: &mut Db, name: &str, claim: Claim, now: Time) -> Result<Self, Refusal> {
        let id = name.strip_prefix(PREFIX).and_then(|id| id.parse().ok()).ok_or_else(unknown)?;
        let task = Self::load(db, id, now)?.filter(|task| task.claim.holder == claim.holder);
        let task = task.ok_or_else(unknown)?;
        task.claim.check_terms(claim).map(|()| task)
    }

    /// As it stands in this transaction.
    pub fn reload(&self, db: &mut Db, now: Time) -> Result<Self, Refusal> {
        Self::load(db, self.id, now)?.ok_or_else(unknown)
    }

    fn load(db: &mut Db, id: Uuid, now: Time) -> Result<Option<Self>, StoreError> {
        let sql = format!("SELECT {COLUMNS} FROM tasks WHERE id = ?1 AND created_at > ?2");
        db.row(&sql, &[&id, &now.plus(-LIFE)])
    }

    pub fn name(&self) -> String {
        format!("{PREFIX}{}", self.id.simple())
    }

    pub fn arguments(&self, ring: &KeyRing) -> Result<Raw, Refusal> {
        let opened = ring.unseal(self.id.as_bytes(), &self.sealed_arguments);
        let text = opened.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(RawValue::from_string(text.ok_or_else(|| Refusal::internal("unsealing failed"))?)?)
    }

    pub fn is_working(&self) -> bool {
        self.status == Status::Working
    }

    /// Whether there is work to do, and nobody doing it.
    pub fn is_unattended(&self, now: Time) -> bool {
        self.is_working() && self.leased_until <= now
    }

    /// Returns whether the work is now for this process to do.
    pub fn lease(&mut self, db: &mut Db, tenant: &Tenant, now: Time) -> Result<bool, Refusal> {
        if !self.is_unattended(now) {
            return Ok(false);
        }
        if self.attempts >= MOST_ATTEMPTS {
            let message = format!("The work was cut short {MOST_ATTEMPTS} times. Nothing changed.");
            self.end(db, tenant, Ending::failed(&Kind::Internal.because(message))?, now)?;
            return Ok(false);
        }
        (self.leased_until, self.attempts) = (now.plus(LEASE), self.attempts + 1);
        let sql = "UPDATE tasks SET leased_until = ?2, attempts = ?3 WHERE id = ?1";
        db.execute(sql, &[&self.id, &self.leased_until, &self.attempts])?;
        Ok(true)
    }

    /// A task that has ended stays as it is.
    pub fn end(
        &mut self,
        db: &mut Db,
        tenant: &Tenant,
        Ending(status, json): Ending,
        now: Time,
    ) -> Result<(), StoreError> {
        if self.is_working() {
            let bytes = json.as_ref().map_or(0, String::len) as i64;
            (self.status, self.ending, self.updated_at) = (status, json, now);
            db.execute(
                "UPDATE tasks SET status = ?2, ending = ?3, updated_at = ?4, bytes = bytes + ?5
                 WHERE id = ?1",
                &[&self.id, &status, &self.ending, &now, &bytes],
            )?;
            room::make(db, tenant, self.id)?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
pub struct Unfinished {
    pub at_work: i64,
    /// Their work was cut short, and goes on when their caller next asks.
    pub awaiting_a_poll: i64,
}

pub fn unfinished(db: &mut Db, only: Option<Tenant>, now: Time) -> Result<Unfinished, StoreError> {
    let sql = "SELECT COUNT(*), COUNT(CASE WHEN leased_until > ?3 THEN 1 END) FROM tasks
               WHERE status = ?1 AND created_at > ?2 AND (?4 IS NULL OR tenant = ?4)";
    let counts = db.row(sql, &[&Status::Working, &now.plus(-LIFE), &now, &only])?;
    let (all, at_work): (i64, i64) = counts.unwrap_or_default();
    Ok(Unfinished { at_work, awaiting_a_poll: all - at_work })
}

fn unknown() -> Refusal {
    let message = "Unknown task: it is not yours, or it has expired. Send the call again, with \
                   the same idempotency key.";
    Kind::InvalidParams.because(message).by("unknown task")
}
