//! The HTTP transport: which path leads where.

mod arguments;
mod certificate;
mod checkpoint;
mod guard;
mod listener;
mod mcp;
mod media;
mod metrics;
mod oauth;
mod openapi;
mod pages;
mod place;
mod proxies;
pub mod request;
mod response;
mod rest;
mod stream;
mod turns;

use std::{
    net::IpAddr,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use axum::{Router, body::Body, response::Response, routing::get};
pub use checkpoint::{Checkpoint, Pass};
use hyper::body::Incoming;
pub use listener::Listener;
pub use metrics::serve as serve_metrics;
pub use pages::{CONSOLE, JoinSteps, origin, sign_in_url};
use place::Place;
use tower::ServiceExt;
pub use turns::{Shares, Turn, Turns};

use super::{Gateway, stop_signal};
use crate::gate::dialect::ERRORS_PAGE;

const READINESS: &str = "/readyz";

type Shared = Arc<Gateway>;

/// Serves until it is `told_to_stop`, and then lets the calls under way finish.
pub async fn serve(
    gateway: &Shared,
    listener: Listener,
    console: Router<Shared>,
    told_to_stop: impl Future<Output = std::io::Result<()>>,
) -> anyhow::Result<()> {
    let (site, server) = (Site::new(gateway, console), || gateway.wiring().config.server.clone());
    let answer = move |request, peer| site.clone().answer(request, peer);
    let stop = async {
        told_to_stop.await?;
        gateway.is_stopping.store(true, Ordering::Relaxed);
        tracing::info!("stopping");
        tokio::time::sleep(Duration::from_secs(server().unready_seconds.into())).await;
        Ok(())
    };
    let open = listener.serve(answer, stop).await?;
    gateway.end_streams();
    let drained = async {
        open.shutdown().await;
        // A legacy call goes on though its caller has hung up.
        while gateway.gate.crowd.size() > 0 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        () = drained => return Ok(()),
        () = tokio::time::sleep(Duration::from_secs(server().drain_seconds.into())) => {}
        _ = stop_signal() => {}
    }
    tracing::warn!("{} call(s) were cut short (`drain_seconds`)", gateway.gate.crowd.size());
    Ok(())
}

struct Site {
    gateway: Shared,
    router: Router,
}

impl Site {
    fn new(gateway: &Shared, console: Router<Shared>) -> Arc<Self> {
        let router = Router::new()
            .route(READINESS, get(pages::ready))
            .route("/.well-known/jwks.json", get(pages::public_keys))
            .route(&format!("{}/{{*endpoint}}", oauth::METADATA), get(oauth::metadata))
            .route(ERRORS_PAGE, get(pages::errors))
            .merge(console)
            .merge(rest::router(gateway));
        Arc::new(Self { router: router.with_state(gateway.clone()), gateway: gateway.clone() })
    }

    /// MCP endpoints come and go with the configuration, so they are not among the router's paths.
    async fn answer(self: Arc<Self>, request: http::Request<Incoming>, peer: IpAddr) -> Response {
        let (mut parts, body) = request.into_parts();
        let address = proxies::client(
            &self.gateway.wiring().config.server.trusted_proxies,
            &parts.headers,
            peer,
        );
        let place = Place::of(&self.gateway, parts.uri.path());
        // A load balancer asks a replica by whatever name it knows it by.
        let has_any_name = parts.uri.path() == READINESS
            || (self.gateway.welcome.has_any_name
                && place.as_ref().is_some_and(Place::is_default_dnd));
        if !has_any_name && let Err(refusal) = guard::check_host(&self.gateway, &parts.headers) {
            return response::rest_refusal(&refusal);
        }
        if let Some(place) = place {
            return mcp::handle(&self.gateway, place, &parts, body, address).await;
        }
        parts.extensions.insert(request::Peer(address));
        let Ok(response) =
            self.router.clone().oneshot(http::Request::from_parts(parts, Body::new(body))).await;
        response
    }
}
