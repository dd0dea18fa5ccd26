//! The audit trail: one chain of records for each tenant, with signed checkpoints.

mod chain;
mod record;
mod search;
mod tally;
mod trail;
mod verify;

pub use chain::{Stored, append, append_signed, begin, is_empty, newest, read, sign_again};
pub use record::{Delegated, Entry, Outcome, Record};
pub use search::{Found, Recalled, Said, Search};
pub use tally::{Count, Facet, Hours, Tallies, Term, count};
pub use trail::{Flood, Trail};
pub use verify::{Damage, Report, Retention, check_edges, is_due, prune, verify};

use crate::store::Migrations;

pub const MIGRATIONS: Migrations =
    Migrations { part: "audit", steps: &[include_str!("v1.sql"), include_str!("v2.sql")] };
