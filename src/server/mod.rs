//! Configuration, wiring, and the HTTP and stdio transports.

pub mod backup;
mod config;
mod database;
mod first_start;
mod gateway;
mod home;
pub mod http;
pub mod layout;
pub mod moving;
pub mod operator;
pub mod policy_files;
mod reload;
pub mod replicas;
pub mod rotation;
pub mod stdio;
mod upkeep;
mod wiring;

pub use config::Config;
pub use database::Opening;
pub use first_start::first_start;
pub use gateway::{Duty, Gateway};
pub use home::{Change, Home};
pub use wiring::{Served, Wiring};

/// Resolves when the process is asked to stop. It listens from this call on, even unpolled.
pub fn stop_signal() -> impl Future<Output = std::io::Result<()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (terminate, interrupt) = (signal(SignalKind::terminate()), signal(SignalKind::interrupt()));
    async {
        let (mut terminate, mut interrupt) = (terminate?, interrupt?);
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    }
}
