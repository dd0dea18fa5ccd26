//! The log, on standard error.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    /// One object a line
    Json,
}

/// `LOREGATE_LOG` takes the place of `usual_level`.
pub fn start(format: Format, usual_level: &str) {
    let filter = EnvFilter::try_from_env("LOREGATE_LOG");
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter.unwrap_or_else(|_| EnvFilter::new(usual_level)))
        .with_target(false)
        .with_writer(io::stderr)
        // It would report a full disk on that same stream, and panic.
        .log_internal_errors(false);
    match format {
        Format::Text => logs.with_ansi(io::stderr().is_terminal()).init(),
        Format::Json => logs.json().flatten_event(true).init(),
    }
}
