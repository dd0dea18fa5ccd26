//! What holds while processes die and the database comes and goes.
//!
//! `cargo test --test gateway -- --ignored faults::` runs all of it. Each test starts its own
//! PostgreSQL, if it needs one.

mod balancer;
mod cluster;
mod database;
mod findings;
mod havoc;
mod relay;
mod suite;
mod traffic;
mod trail;
