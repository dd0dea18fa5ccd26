//! The HTTP transport: which path leads where.

mod arguments;
mod checkpoint;
mod guard;
mod listener;
mod mcp;
mod media;
mod oauth;
mod openapi;
mod pages;
mod place;
mod request;
mod response;
mod rest;
mod stream;

use std::{net::IpAddr, sync::Arc};

use axum::{Router, body::Body, response::Response, routing::get};
pub use checkpoint::{Checkpoint, Pass};
use hyper::body::Incoming;
pub use listener::serve;
use place::Place;
use tower::ServiceExt;

use super::Gateway;
use crate::gate::dialect::ERRORS_PAGE;

type Shared = Arc<Gateway>;

struct Site {
    gateway: Shared,
    router: Router,
}

impl Site {
    fn new(gateway: &Shared) -> Arc<Self> {
        let router = Router::new()
            .route("/readyz", get(pages::ready))
            .route("/.well-known/jwks.json", get(pages::public_keys))
            .route(&format!("{}/{{*endpoint}}", oauth::METADATA), get(oauth::metadata))
            .route(ERRORS_PAGE, get(pages::errors))
            .merge(rest::router(gateway));
        Arc::new(Self { router: router.with_state(gateway.clone()), gateway: gateway.clone() })
    }

    /// MCP endpoints come and go with the configuration, so they are not among the router's paths.
    async fn answer(&self, request: http::Request<Incoming>, address: IpAddr) -> Response {
        let (mut parts, body) = request.into_parts();
        let place = Place::of(&self.gateway, parts.uri.path());
        let has_any_name =
            self.gateway.welcome.has_any_name && place.as_ref().is_some_and(Place::is_default_dnd);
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
