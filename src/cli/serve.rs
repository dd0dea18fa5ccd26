//! `serve` and `stdio`.

use std::{
    net::{Ipv4Addr, SocketAddr},
    num::NonZero,
    thread::available_parallelism,
};

use anyhow::ensure;
use clap::value_parser;

use super::Context;
use crate::{
    console,
    gate::Arrival,
    identity::{Bound, Presented, Principal},
    server::{
        Duty, Gateway, first_start,
        http::{self, Listener},
        moving::{self, Transport, Welcome, variable},
        replicas::Presence,
        stdio, stop_signal,
    },
    services::{dnd, worlds},
    telemetry::{Metrics, Telemetry, Traces},
};

#[derive(clap::Args)]
pub struct Serve {
    /// The address and port [default: 127.0.0.1:8767]
    #[arg(long, env = "LOREGATE_LISTEN", value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Serve /metrics on this address and port [default: nowhere]
    #[arg(long, env = "LOREGATE_METRICS_LISTEN", value_name = "ADDRESS")]
    metrics_listen: Option<SocketAddr>,
    /// Threads that answer calls [default: the cores but one, which is left to the database]
    #[arg(long, env = "LOREGATE_THREADS", value_name = "COUNT")]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Serve {
    pub(super) fn threads(&self) -> usize {
        let cores = available_parallelism().map_or(1, NonZero::get);
        self.threads.map_or((cores - 1).max(1), usize::from)
    }

    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        ensure!(!context.names_tenant, "`serve` takes no --tenant: it serves them all");
        if self.listen.is_none() && moving::transport()? == Some(Transport::Stdio) {
            return Stdio { service: dnd::SERVICE.into(), principal: None }.run(context).await;
        }
        let mut gateway = Gateway::new(context.home)?;
        let wiring = gateway.wiring();
        let (server, limits) = (&wiring.config.server, &wiring.config.limits);
        let wanted = self.listen.map_or_else(|| moving::address(server.listen), Ok)?;
        gateway.welcome = Welcome::at(wanted)?;
        let listener = Listener::bind(wanted, server.tls.as_ref(), limits).await?;
        let metrics = match self.metrics_listen.or(server.metrics_listen) {
            Some(address) => Some(Listener::bind(address, None, limits).await?),
            None => None,
        };
        observe(&gateway, metrics.is_some())?;
        let origin = server.origin(reachable(listener.address()?));
        // Upstreams that a later configuration drops must not be kept alive by this.
        drop(wiring);

        first_start(&gateway, &origin).await?;
        gateway.adopt_environment_secret().await?;
        let told_to_stop = stop_signal();
        let gateway = gateway.start(Duty::Serve).await?;
        let served = async {
            let presence = Presence::join(&gateway, listener.address()?, origin.clone()).await?;
            if let Some(metrics) = metrics {
                tracing::info!("metrics at http://{}/metrics", reachable(metrics.address()?));
                tokio::spawn(http::serve_metrics(gateway.clone(), metrics));
            }
            tracing::info!(home = %gateway.home.path.display(), "serving at {origin}");
            let served = http::serve(&gateway, listener, console::router(), told_to_stop).await;
            presence.leave().await;
            served
        };
        let served = served.await;
        gateway.stop().await.and(served)
    }
}

fn observe(gateway: &Gateway, counts: bool) -> anyhow::Result<()> {
    let (metrics, traces) = (counts.then(Metrics::default), Traces::from_environment()?);
    if metrics.is_some() || traces.is_some() {
        gateway.gate.telemetry.get_or_init(|| Telemetry { metrics, traces });
    }
    Ok(())
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address
}

#[derive(clap::Args)]
pub struct Stdio {
    /// `dnd`, an upstream, a bundle, or `worlds`, which reads OW_API_KEY and OW_API_PIN
    service: String,
    /// Whom every call is made as. Without it, each call needs an envelope
    /// [default: SAGASMITH_DND_MCP_BOUND_PRINCIPAL_ID]
    #[arg(long)]
    principal: Option<Principal>,
}

impl Stdio {
    pub(super) async fn run(self, Context { home, tenant, .. }: Context) -> anyhow::Result<()> {
        home.require(&tenant).await?;
        let gateway = Gateway::new(home)?.start(Duty::OneCaller).await?;
        let endpoint = gateway.mcp_endpoint(&tenant, &self.service)?;
        let takes_envelopes = endpoint.profile.audience.envelope_target.is_some();
        let bound = match self.principal {
            Some(name) => Some(Bound { principal: name.trim().into(), needs_envelope: false }),
            None => moving::bound(takes_envelopes)?,
        };
        let presented = match self.service.as_str() {
            worlds::SERVICE => Presented {
                key: variable("OW_API_KEY"),
                pin: variable("OW_API_PIN"),
                ..<_>::default()
            },
            _ => Presented { bound, ..<_>::default() },
        };
        if takes_envelopes {
            gateway.adopt_environment_secret().await?;
        }
        let served = stdio::serve(&gateway, &endpoint, Arrival::local(tenant, presented)).await;
        gateway.stop().await.and(served)
    }
}
