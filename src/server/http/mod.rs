//! The HTTP transport: which path leads where.

mod guard;
mod listener;
mod mcp;
mod pages;
mod request;
mod response;
mod rest;

use std::sync::Arc;

use axum::{
    Router,
    routing::{MethodRouter, any, get},
};
pub use listener::serve;

use super::Gateway;
use crate::{gate::dialect::ERRORS_PAGE, services::dnd};

type Shared = Arc<Gateway>;

/// The path picks the tenant.
const TENANT_PREFIXES: [&str; 2] = ["", "/t/{tenant}"];

fn router(gateway: &Shared) -> Router {
    let server = &gateway.config.server;
    let endpoints = [("/mcp", Some(server.default_service())), ("/{service}/mcp", None)];
    let extra = server.dnd_path.as_deref().map(|path| (path, Some(dnd::SERVICE)));
    let mut router = Router::new()
        .route("/readyz", get(pages::ready))
        .route("/.well-known/jwks.json", get(pages::public_keys))
        .route(ERRORS_PAGE, get(pages::errors))
        .merge(rest::router());
    for (path, service) in endpoints.into_iter().chain(extra) {
        let handler = move |gateway, place, request| mcp::handle(gateway, service, place, request);
        router = for_every_tenant(router, path, any(handler));
    }
    router.fallback(pages::not_found).with_state(gateway.clone())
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
