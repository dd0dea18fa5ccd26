//! Logs, metrics and traces.

pub mod logs;
mod metrics;
mod traces;

pub use metrics::{Gauges, Metrics, UpstreamLabels};
pub use traces::{Span, Traces};

pub struct Telemetry {
    pub metrics: Option<Metrics>,
    pub traces: Option<Traces>,
}

/// All that metrics and traces learn of a call. Each word is the gateway's or the operator's.
pub struct Call<'a> {
    /// Empty unless a credential of the tenant was recognised.
    pub tenant: &'a str,
    pub service: &'a str,
    pub method: &'static str,
    /// Empty unless it is a built-in service's.
    pub tool: &'static str,
    /// `ok`, `abandoned`, or the kind of refusal.
    pub outcome: &'static str,
}
