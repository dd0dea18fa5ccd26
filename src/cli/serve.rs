//! `serve` and `stdio`.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context as _, ensure};
use tokio::net::TcpListener;

use super::Context;
use crate::{
    gate::Arrival,
    identity::{Bound, Presented, Principal},
    server::{
        Duty, Gateway, first_start, http,
        moving::{self, Transport, Welcome, variable},
        stdio,
    },
    services::{dnd, worlds},
};

#[derive(clap::Args)]
pub struct Serve {
    /// The address and port [default: 127.0.0.1:8767]
    #[arg(long, env = "LOREGATE_LISTEN", value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

impl Serve {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        ensure!(!context.names_tenant, "`serve` takes no --tenant: it serves them all");
        if self.listen.is_none() && moving::transport()? == Some(Transport::Stdio) {
            return Stdio { service: dnd::SERVICE.into(), principal: None }.run(context).await;
        }
        let mut gateway = Gateway::new(context.home)?;
        let usual = gateway.wiring().config.server.listen;
        let wanted = self.listen.map_or_else(|| moving::address(usual), Ok)?;
        gateway.welcome = Welcome::at(wanted)?;
        let listener = TcpListener::bind(wanted).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {wanted}. See --listen"))?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        first_start(&gateway, &format!("http://{address}")).await?;
        gateway.adopt_environment_secret().await?;
        let gateway = gateway.start(Duty::Serve).await?;
        tracing::info!(home = %gateway.home.path.display(), "serving at http://{address}");
        let served = http::serve(gateway.clone(), listener).await;
        gateway.stop().await.and(served)
    }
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
