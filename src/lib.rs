#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]
pub mod audit;
pub mod clock;
pub mod gate;
pub mod identity;
pub mod json;
pub mod keyring;
pub mod mcp;
pub mod policy;
pub mod refusal;
pub mod store;
