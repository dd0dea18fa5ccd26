//! The pages of a tenant's operator.

mod accounts;
mod audit;
mod chart;
mod hosts;
mod keys;
mod policy;
mod upstreams;

pub use accounts::Accounts;
pub use audit::{Audit, Record};
pub use hosts::Hosts;
pub use keys::Keys;
pub use policy::Policy;
pub use upstreams::Upstreams;
