//! A span for each call, sent over OTLP. The standard `OTEL_*` variables set it up.

use std::{collections::HashMap, env};

use anyhow::{Context as _, anyhow, ensure};
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};

use super::Call;
use crate::{mcp::Trace, outbound::Url};

/// Outcomes that are the gateway's fault or an upstream's, and not the caller's.
const FAULTS: [&str; 5] = ["internal", "busy", "timed_out", "upstream_away", "upstream_failed"];

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

pub struct Span(Context);

impl Traces {
    /// `None` unless an endpoint is named.
    pub fn from_environment() -> anyhow::Result<Option<Self>> {
        let setting = |name: &str| {
            let names =
                [format!("OTEL_EXPORTER_OTLP_TRACES_{name}"), format!("OTEL_EXPORTER_OTLP_{name}")];
            names.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
        };
        let is_off = env::var("OTEL_SDK_DISABLED").is_ok_and(|it| it.eq_ignore_ascii_case("true"));
        let Some(endpoint) = setting("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
        // The exporter would fall back on localhost without a word.
        Url::try_from(endpoint).map_err(|why| anyhow!("OTEL_EXPORTER_OTLP_ENDPOINT: {why}"))?;
        ensure!(
            setting("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
            "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, which receivers take on port 4318"
        );
        let exporter =
            SpanExporter::builder().with_http().build().context("cannot export traces")?;
        let mut resource = Resource::builder()
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        if env::var_os("OTEL_SERVICE_NAME").is_none() {
            resource = resource.with_service_name("loregate");
        }
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        let provider = provider.with_batch_exporter(exporter).build();
        Ok(Some(Self { tracer: provider.tracer("loregate"), provider }))
    }

    pub fn start(&self, callers: &Trace) -> Span {
        // The caller's `tracestate` and `baggage` are its own text, and stay out of the span.
        let parent = callers.traceparent.clone().map(|it| ("traceparent".to_owned(), it));
        let parent = TraceContextPropagator::new().extract(&HashMap::<_, _>::from_iter(parent));
        let span = self.tracer.span_builder("").with_kind(SpanKind::Server);
        Span(parent.with_span(span.start_with_context(&self.tracer, &parent)))
    }

    /// Sends what is still waiting.
    pub fn stop(&self) {
        if let Err(error) = self.provider.shutdown() {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

impl Span {
    /// The caller's context, with this span as the parent of what follows.
    pub fn onward(&self, callers: &Trace) -> Trace {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.0, &mut headers);
        Trace { traceparent: headers.remove("traceparent"), ..callers.clone() }
    }

    pub fn end(self, &Call { tenant, service, method, tool, outcome }: &Call) {
        let span = self.0.span();
        span.update_name(format!("{method} {tool}").trim_end().to_owned());
        let attributes = [
            ("mcp.method.name", method),
            ("gen_ai.tool.name", tool),
            ("loregate.tenant", tenant),
            ("loregate.service", service),
            ("loregate.outcome", outcome),
        ];
        let attributes = attributes.into_iter().filter(|(_, value)| !value.is_empty());
        span.set_attributes(attributes.map(|(key, value)| KeyValue::new(key, value.to_owned())));
        if FAULTS.contains(&outcome) {
            span.set_status(Status::error(outcome));
        }
        span.end();
    }
}
