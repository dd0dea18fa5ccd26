//! The HTTP transport: which path leads where.

mod checkpoint;
mod guard;
mod listener;
mod mcp;
mod oauth;
mod pages;
mod request;
mod response;
mod rest;
mod stream;

use std::sync::Arc;

use axum::{
    Router,
    routing::{MethodRouter, any, get},
};
pub use checkpoint::{Checkpoint, Pass};
pub use listener::serve;
use mcp::Leads;

use super::Gateway;
use crate::{gate::dialect::ERRORS_PAGE, services::dnd};

type Shared = Arc<Gateway>;

/// The path picks the tenant.
const TENANT_PREFIXES: [&str; 2] = ["", "/t/{tenant}"];

fn router(gateway: &Shared) -> Router {
    let wiring = gateway.wiring();
    let endpoints = [("/mcp", Leads::ToTheDefault), ("/{service}/mcp", Leads::WhereItsPathSays)];
    let extra =
        wiring.config.server.dnd_path.as_deref().map(|path| (path, Leads::To(dnd::SERVICE)));
    let mut router = Router::new()
        .route("/readyz", get(pages::ready))
        .route("/.well-known/jwks.json", get(pages::public_keys))
        .route(ERRORS_PAGE, get(pages::errors))
        .merge(rest::router());
    let mut metadata = Router::new();
    for (path, leads) in endpoints.into_iter().chain(extra) {
        let handler = move |gateway, place, request| mcp::handle(gateway, leads, place, request);
        router = for_every_tenant(router, path, any(handler));
        let handler = move |gateway, place, parts| oauth::metadata(gateway, leads, place, parts);
        metadata = for_every_tenant(metadata, path, get(handler));
    }
    router.nest(oauth::METADATA, metadata).fallback(pages::not_found).with_state(gateway.clone())
}

/// A trailing slash is served directly, since clients lose their credentials on a redirect.
fn for_every_tenant(
    router: Router<Shared>,
    path: &str,
    handler: MethodRouter<Shared>,
) -> Router<Shared> {
    let paths =
        TENANT_PREFIXES.map(|prefix| [format!("{prefix}{path}"), format!("{prefix}{path}/")]);
    paths.as_flattened().iter().fold(router, |router, path| router.route(path, handler.clone()))
}
