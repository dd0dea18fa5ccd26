//! Credentials, tenants and Hosts: who is calling, before any question of what they may do.

pub mod accounts;
mod caller;
pub mod envelope;
pub mod hosts;
pub mod keys;
mod lockout;
mod nonces;
pub mod pins;
pub mod ring;
pub mod sessions;
pub mod tenants;
pub mod tokens;
mod verifier;

pub use caller::{Bound, Caller, Credential, Delegation, Need, Presented, Principal};
pub use nonces::Nonces;
pub use tenants::Tenant;
pub use verifier::{Audience, Verifier};

use crate::store::Migrations;

pub const MIGRATIONS: Migrations = Migrations {
    part: "identity",
    steps: &[include_str!("v1.sql"), include_str!("v2.sql"), include_str!("v3.sql")],
};
