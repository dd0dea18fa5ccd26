//! `/api/v2`: each route becomes a call, and passes the same gate as any other.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{RawPathParams, Request, State},
    response::Response,
    routing::{MethodFilter, MethodRouter, get, on},
};
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH, RETRY_AFTER},
    request::Parts,
};
use tower_http::{
    cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer},
    set_header::SetResponseHeaderLayer,
};

use super::{Shared, arguments, media, openapi, pages, request, response};
use crate::{
    gate::{Data, Delivery, Endpoint, Outcome, builtin::Route},
    mcp::{self, Format, Trace},
    refusal::Refusal,
    services::worlds::{API, SCHEMA_VERSION},
};

const VERSION_HEADER: HeaderName = HeaderName::from_static("x-ow-schema-version");
const REPLAY_HEADER: HeaderName = HeaderName::from_static("idempotent-replay");

pub fn router(gateway: &Shared) -> Router<Shared> {
    let mut routes = vec![
        ("/api".into(), get(openapi::index)),
        (API.into(), get(openapi::index)),
        (format!("{API}/openapi.json"), get(openapi::document)),
        (format!("{API}/health"), get(pages::ready)),
        ("/join".into(), get(pages::join)),
    ];
    routes.extend(media::routes());
    for endpoint in gateway.built_in() {
        routes.extend(
            endpoint.routes().iter().map(|it| (format!("{API}{}", it.path), handler(endpoint, it))),
        );
    }
    let mut router = Router::new();
    for (path, handler) in routes {
        for path in [format!("/t/{{tenant}}{path}"), path] {
            // Clients use both forms, and lose their credentials on a redirect.
            if !path.contains('*') {
                router = router.route(&format!("{path}/"), handler.clone());
            }
            router = router.route(&path, handler.clone());
        }
    }
    // No cookie is ever read, so a page can do here only what its own credentials allow.
    let exposed = [RETRY_AFTER, ETAG, REPLAY_HEADER, VERSION_HEADER];
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_methods(AllowMethods::mirror_request())
        .expose_headers([&response::BUDGET_HEADERS[..], &exposed].concat())
        .max_age(Duration::from_hours(24));
    router
        .method_not_allowed_fallback(pages::wrong_method)
        .fallback(pages::not_found)
        .layer(cors)
        .layer(SetResponseHeaderLayer::overriding(
            VERSION_HEADER,
            HeaderValue::from_static(SCHEMA_VERSION),
        ))
}

fn handler(endpoint: &Endpoint, route: &Arc<Route>) -> MethodRouter<Shared> {
    let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET);
    let target = Arc::new((endpoint.clone(), route.clone()));
    on(method, async move |State(gateway): State<Shared>, path: request::Path, request: Request| {
        let answered = answer(&gateway, &target.0, &target.1, &path.0, request).await;
        answered.unwrap_or_else(|refusal| response::rest_refusal(&refusal))
    })
}

async fn answer(
    gateway: &Shared,
    endpoint: &Endpoint,
    route: &Route,
    path: &RawPathParams,
    request: Request,
) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let arrival = request::rest_arrival(&parts, path)?;
    let body = request::body(body, &gateway.gate.rates().limits).await?;
    let call = mcp::Request::call(route.operation, arguments::gather(route, &parts, path, &body)?);
    let call = mcp::Request { trace: Trace::from_headers(&parts.headers), ..call };
    let render = |result| match result {
        Ok(Outcome::Data(data)) => success(route, &parts, data),
        Ok(_) => response::empty(route.success),
        Err(refusal) => response::rest_refusal(&arguments::in_http_terms(route, refusal)),
    };
    Ok(response::with_budget(endpoint.call(&Arc::new(arrival), call).await.map(render)))
}

fn success(route: &Route, parts: &Parts, Data { json, delivery, .. }: Data) -> Response {
    let Delivery { status, etag, is_replay, is_private } = delivery;
    let etag = etag.map(|tag| format!("\"{tag}\""));
    let mut known = mcp::values(&parts.headers, IF_NONE_MATCH.as_str())
        .filter_map(|tags| tags.to_str().ok())
        .flat_map(|tags| tags.split(','));
    let is_known = |tag: &str| {
        etag.as_deref().is_some_and(|own| [own, "*"].contains(&tag.trim().trim_start_matches("W/")))
    };
    let mut response = match status.unwrap_or(route.success) {
        StatusCode::NO_CONTENT => response::empty(StatusCode::NO_CONTENT),
        _ if parts.method.is_safe() && known.any(is_known) => {
            response::empty(StatusCode::NOT_MODIFIED)
        }
        status => response::with_body(status, Format::Json, String::from(Box::<str>::from(json))),
    };
    let headers = response.headers_mut();
    headers.insert(
        CACHE_CONTROL,
        HeaderValue::from_static(if is_private { "private, no-store" } else { "no-store" }),
    );
    headers.extend(etag.and_then(|tag| Some((ETAG, tag.try_into().ok()?))));
    headers.extend(is_replay.then(|| (REPLAY_HEADER, HeaderValue::from_static("true"))));
    response
}
