//! `/metrics`, on a listener of its own.

use std::{future::pending, io, net::IpAddr};

use axum::response::Response;
use http::{HeaderValue, Request, header::CONTENT_TYPE};
use hyper::body::Incoming;

use super::{Listener, Shared, guard, response};
use crate::{
    refusal::{Kind, Refusal},
    services::upstream::Health,
    telemetry::{Gauges, Metrics, UpstreamLabels},
};

/// Serves for as long as the process runs.
pub async fn serve(gateway: Shared, listener: Listener) -> io::Result<()> {
    let answer = move |request, peer| {
        let answered = answer(gateway.clone(), request, peer);
        async { answered.await.unwrap_or_else(|refusal| response::rest_refusal(&refusal)) }
    };
    listener.serve(answer, pending()).await.map(drop)
}

async fn answer(
    gateway: Shared,
    request: Request<Incoming>,
    peer: IpAddr,
) -> Result<Response, Refusal> {
    // A scraper elsewhere calls it by any name. On this machine, that could be a web page.
    if peer.is_loopback() {
        guard::check_host(&gateway, request.headers())?;
    }
    let metrics = gateway.gate.telemetry.get().and_then(|telemetry| telemetry.metrics.as_ref());
    let metrics = metrics.filter(|_| request.uri().path() == "/metrics");
    let metrics = metrics.ok_or_else(|| Kind::NotFound.because("Only /metrics is here."))?;
    let text = metrics.render(gauges(&gateway).await).map_err(Refusal::internal)?;
    let mut response = Response::new(text.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(Metrics::MEDIA_TYPE));
    Ok(response)
}

async fn gauges(gateway: &Shared) -> Gauges {
    let (gate, wiring) = (&gateway.gate, gateway.wiring());
    let upstreams = wiring.upstreams().map(|it| {
        let (tenant, upstream) = (it.settings().tenant.to_string(), it.settings().name.to_string());
        (UpstreamLabels { tenant, upstream }, it.health() == Health::Up)
    });
    Gauges {
        upstreams: upstreams.collect(),
        is_ready: gateway.check_readiness().await.is_ok(),
        replicas: gate.ledger.others() + 1,
        calls_under_way: gate.crowd.size(),
        waiting_transactions: gate.store.waiting(),
        waiting_records: gate.trail.waiting(),
    }
}
