//! What holds while processes die and the database comes and goes.
//!
//! `cargo test --test gateway -- --ignored faults::` runs all of it. Each test starts its own
//! PostgreSQL, if it needs one.

mod balancer;
mod cluster;
mod commits;
mod database;
mod findings;
mod first_start;
mod full_disk;
mod havoc;
mod outages;
mod relay;
mod rig;
mod suite;
mod tls;
mod traffic;
mod trail;
