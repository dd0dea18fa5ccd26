//! Answers, as HTTP responses.

use axum::{body::Body, response::Response};
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER},
};

use crate::{
    gate::{Answer, dialect},
    mcp::{Format, Reply},
    refusal::Refusal,
};

pub const BUDGET_HEADERS: [HeaderName; 3] = [
    HeaderName::from_static("ratelimit-limit"),
    HeaderName::from_static("ratelimit-remaining"),
    HeaderName::from_static("ratelimit-reset"),
];

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn with_body(status: StatusCode, format: Format, body: impl Into<Body>) -> Response {
    let mut response = empty(status).map(|_| body.into());
    let headers = response.headers_mut();
    headers.reserve(8);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(format.media_type()));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub fn rest_refusal(refusal: &Refusal) -> Response {
    let (status, body) = dialect::rest(refusal);
    with_body(status, Format::Json, body)
}

/// For a request that was refused before its id was read.
pub fn rpc_refusal(refusal: &Refusal) -> Reply {
    Reply::error(None, &dialect::rpc(refusal))
}

pub fn with_budget(
    Answer { body: mut response, budget, retry_after, .. }: Answer<Response>,
) -> Response {
    let headers = response.headers_mut();
    if let Some(budget) = budget {
        let figures = [budget.limit.into(), budget.remaining.into(), budget.reset_seconds.into()];
        headers.extend(BUDGET_HEADERS.into_iter().zip::<[HeaderValue; 3]>(figures));
    }
    headers.extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    response
}
