//! The `worlds` service: OnlyWorlds' elements, tools and routes, and the accounts that own them.
//!
//! [`view`] decides what a caller sees, and [`edit`] what it may change. The [`tools`] are thin
//! over those two, and MCP and REST share them.

mod account;
mod badge;
mod body;
mod credentials;
mod domain;
mod draught;
mod edit;
mod element;
mod feed;
mod invitations;
mod lens;
pub mod media;
pub mod members;
mod membership;
mod patch;
mod profile;
mod proposals;
pub mod registry;
mod replay;
mod roster;
mod routes;
mod storage;
mod tools;
pub mod transfer;
mod types;
mod view;
mod welcome;
mod words;
mod world;

pub use account::{Accounts, Place, Session};
pub use domain::Worlds;
pub use element::PROPOSED_MARK;
pub use feed::Cursor;
pub use invitations::{DIGESTS, Reader};
pub use patch::is_extension;
pub use routes::STRICT;
pub use storage::index_where_needed;
pub use tools::bytes;
pub use types::{Kind as FieldKind, SCHEMA_VERSION, Type};
pub use view::Position;

use crate::{
    clock::Time,
    store::{Db, Migrations, StoreError},
};

pub const SERVICE: &str = "worlds";
pub const API: &str = "/api/v2";
pub const MIGRATIONS: Migrations =
    Migrations { part: SERVICE, steps: &[include_str!("v1.sql"), include_str!("v2.sql")] };

/// Deletes what has been kept long enough.
pub fn prune(db: &mut Db, now: Time) -> Result<(), StoreError> {
    replay::prune(db, now)?;
    transfer::drop_abandoned(db, now)
}
