//! Configuration, wiring, and the HTTP and stdio transports.

pub mod backup;
mod config;
mod first_start;
mod gateway;
mod home;
pub mod http;
pub mod moving;
pub mod policy_files;
mod reload;
pub mod replicas;
pub mod rotation;
pub mod stdio;
mod upkeep;
mod wiring;

pub use config::Config;
pub use first_start::first_start;
pub use gateway::{Duty, Gateway, environment_secret};
pub use home::{Change, Home, Opening};
pub use wiring::{Served, Wiring};

/// Resolves when the process is asked to stop.
pub async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}
