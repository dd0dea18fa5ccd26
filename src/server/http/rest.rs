//! `/api/v2`: each route becomes a call, and passes the same gate as any other.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{RawPathParams, Request, State},
    response::Response,
    routing::{MethodFilter, on},
};
use http::{HeaderName, HeaderValue, StatusCode, header::RETRY_AFTER};
use tower_http::{
    cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer},
    set_header::SetResponseHeaderLayer,
};

use super::{Shared, pages, request, response};
use crate::{
    gate::{Arrival, Outcome},
    json::{self, Bounds, Members, Raw, to_raw_value},
    mcp::{self, Format, Trace},
    refusal::{Kind, Refusal},
    services::worlds::{ROUTES, Route, SCHEMA_VERSION},
};

const BASE: &str = "/api/v2";
const VERSION_HEADER: HeaderName = HeaderName::from_static("x-ow-schema-version");

pub fn router() -> Router<Shared> {
    let add = |router: Router<Shared>, route: &'static Route| {
        let handler = move |gateway, path, request| handle(gateway, route, path, request);
        let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET);
        let paths = ["", "/t/{tenant}"].map(|tenant| format!("{tenant}{BASE}{}", route.path));
        let paths = paths.into_iter().flat_map(|path| [format!("{path}/"), path]);
        paths.fold(router, |router, path| router.route(&path, on(method, handler)))
    };
    // No cookie is ever read, so a page can do here only what its own credentials allow.
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_methods(AllowMethods::mirror_request())
        .expose_headers([&response::BUDGET_HEADERS[..], &[RETRY_AFTER, VERSION_HEADER]].concat())
        .max_age(Duration::from_secs(24 * 60 * 60));
    let version = HeaderValue::from_static(SCHEMA_VERSION);
    (ROUTES.iter().fold(Router::new(), add))
        .method_not_allowed_fallback(pages::wrong_method)
        .layer(SetResponseHeaderLayer::overriding(VERSION_HEADER, version))
        .layer(cors)
}

async fn handle(
    State(gateway): State<Shared>,
    route: &Route,
    path: RawPathParams,
    request: Request,
) -> Response {
    let answered = answer(&gateway, route, &path, request).await;
    answered.unwrap_or_else(|refusal| response::rest_refusal(&refusal))
}

async fn answer(
    gateway: &Shared,
    route: &Route,
    path: &RawPathParams,
    request: Request,
) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let endpoint = gateway.built_in().iter().find(|endpoint| endpoint.name() == route.service);
    let endpoint = endpoint.ok_or_else(|| Refusal::internal(route.path))?;
    let prefix = request::parameter(path, "tenant").map(|tenant| format!("/t/{tenant}"));
    let api_base = format!("{}{}{BASE}", pages::origin(&parts), prefix.unwrap_or_default());
    let arrival = Arrival { api_base: Some(api_base), ..request::rest_arrival(&parts, path)? };
    let body = request::body(body, &gateway.gate.rates().limits).await?;
    let trace = Trace::from_headers(&parts.headers);
    let call =
        mcp::Request { trace, ..mcp::Request::call(route.operation, arguments(&body, path)?) };
    let render = |result| match result {
        Ok(Outcome::Data(data)) if route.success != StatusCode::NO_CONTENT => response::with_body(
            route.success,
            Format::Json,
            String::from(Box::<str>::from(data.json)),
        ),
        Ok(_) => response::empty(route.success),
        Err(refusal) => response::rest_refusal(&refusal),
    };
    Ok(response::with_budget(endpoint.call(&Arc::new(arrival), call).await.map(render)))
}

/// The members of the body, and over them the parameters of the path.
fn arguments(body: &[u8], path: &RawPathParams) -> Result<Raw, Refusal> {
    let refused =
        |why: &dyn std::fmt::Display| Kind::Invalid.because(format!("The body is refused: {why}."));
    let text = json::text(body).ok_or_else(|| refused(&"it is not UTF-8"))?;
    let text = if text.trim().is_empty() { "{}" } else { text };
    json::check(text, Bounds::BODY).map_err(|flaw| refused(&flaw))?;
    let named = path.iter().filter(|(name, _)| *name != "tenant");
    let named = named.map(|(name, value)| Ok((name, to_raw_value(value)?)));
    let named = named.collect::<serde_json::Result<Vec<_>>>()?;
    let mut members: Members =
        serde_json::from_str(text).map_err(|_| refused(&"it is not an object"))?;
    named.iter().for_each(|(name, value)| members.set(name, value));
    Ok(to_raw_value(&members)?)
}
