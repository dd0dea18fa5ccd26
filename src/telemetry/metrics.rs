//! Counts and times, for Prometheus.

use std::{fmt, time::Duration};

use prometheus_client::{
    encoding::{EncodeLabelSet, text::encode},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::Histogram,
        info::Info,
    },
    registry::Registry,
};

use super::Call;

const SECONDS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1., 5., 15., 60.];

pub struct Metrics {
    calls: Family<CallLabels, Counter>,
    seconds: Family<ServiceLabel, Histogram>,
}

/// How things stand at the moment of a scrape.
pub struct Gauges {
    pub is_ready: bool,
    pub replicas: usize,
    pub calls_under_way: usize,
    pub waiting_transactions: usize,
    pub waiting_records: usize,
    pub upstreams: Vec<(UpstreamLabels, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub struct UpstreamLabels {
    pub tenant: String,
    pub upstream: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct CallLabels {
    tenant: String,
    service: String,
    method: &'static str,
    tool: &'static str,
    outcome: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ServiceLabel {
    service: String,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds = Family::<_, _>::new_with_constructor(|| Histogram::new(SECONDS));
        Self { calls: Family::default(), seconds }
    }
}

impl Metrics {
    pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    pub fn count(&self, &Call { tenant, service, method, tool, outcome }: &Call, took: Duration) {
        let (tenant, service) = (tenant.into(), String::from(service));
        let label = ServiceLabel { service: service.clone() };
        self.seconds.get_or_create(&label).observe(took.as_secs_f64());
        self.calls.get_or_create(&CallLabels { tenant, service, method, tool, outcome }).inc();
    }

    pub fn render(&self, now: Gauges) -> Result<String, fmt::Error> {
        let mut all = Registry::with_prefix("loregate");
        all.register("build", "The release", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        all.register("calls", "Requests that reached the gate", self.calls.clone());
        all.register("call_duration_seconds", "Time to an answer", self.seconds.clone());
        for (name, help, value) in [
            ("ready", "Whether /readyz answers 200", now.is_ready.into()),
            ("replicas", "Replicas that share the database", now.replicas),
            ("calls_under_way", "Calls and streams that are open", now.calls_under_way),
            ("waiting_transactions", "Transactions in the queues", now.waiting_transactions),
            ("waiting_audit_records", "Audit records not yet stored", now.waiting_records),
        ] {
            all.register(name, help, ConstGauge::new(value as i64));
        }
        let upstreams = Family::<UpstreamLabels, Gauge>::default();
        for (upstream, is_up) in now.upstreams {
            upstreams.get_or_create(&upstream).set(is_up.into());
        }
        all.register("upstream_up", "Whether an upstream last answered", upstreams);
        let mut text = String::new();
        encode(&mut text, &all).map(|()| text)
    }
}
