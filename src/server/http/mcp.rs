//! Streamable HTTP. There are no sessions, so each POST stands alone.

use std::sync::Arc;

use axum::{
    extract::{RawPathParams, Request, State},
    response::Response,
};
use http::{HeaderValue, Method, StatusCode, header::ALLOW};

use super::{Shared, guard, pages, request, response};
use crate::{
    gate::{Answer, Door},
    mcp::{self, Code, Format, Mirrors, Reply, RpcError, Trace},
    refusal::{Kind, Refusal},
};

/// `service` is `None` where the path names it.
pub async fn handle(
    State(gateway): State<Shared>,
    service: Option<&'static str>,
    path: RawPathParams,
    request: Request,
) -> Response {
    let service = service.or(request::parameter(&path, "service")).unwrap_or_default();
    let answered = answer(&gateway, service, &path, request).await;
    answered.unwrap_or_else(|refusal| reply(response::rpc_refusal(&refusal), Format::Json))
}

async fn answer(
    gateway: &Shared,
    service: &str,
    path: &RawPathParams,
    request: Request,
) -> Result<Response, Refusal> {
    let ((parts, body), limits) = (request.into_parts(), &gateway.gate.limits);
    let headers = &parts.headers;
    guard::check_origin(&gateway.config.server, headers)?;
    let endpoint =
        gateway.mcp_endpoint(service).map_err(|e| Kind::NotFound.because(e.to_string()))?;
    if parts.method == Method::GET && Format::Html.is_named_in(headers) {
        return Ok(pages::connect(service, &parts));
    }
    if parts.method != Method::POST {
        let mut response = unfit(StatusCode::METHOD_NOT_ALLOWED, "Send MCP messages with POST.");
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        return Ok(response);
    }
    let Some(format) = Format::for_reply(headers) else {
        let message = "Accept application/json or text/event-stream.";
        return Ok(unfit(StatusCode::NOT_ACCEPTABLE, message));
    };
    if !request::is_json(headers) {
        return Ok(unfit(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Content-Type must be application/json.",
        ));
    }
    let arrival = Arc::new(request::arrival(&parts, path, Door::Mcp)?);
    let bytes = request::body(body, limits).await?;
    let body = mcp::parse(&bytes, Some(Mirrors(headers)), limits.batch_length());
    let Answer { body, budget, retry_after } =
        endpoint.answer(&arrival, body, &Trace::from_headers(headers)).await;
    let body = body.map_or_else(|| response::empty(StatusCode::ACCEPTED), |it| reply(it, format));
    Ok(response::with_budget(Answer { body, budget, retry_after }))
}

fn reply(reply: Reply, format: Format) -> Response {
    match (format, reply.status) {
        (Format::EventStream, StatusCode::OK) => {
            response::with_body(StatusCode::OK, format, reply.into_event())
        }
        (_, status) => response::with_body(status, Format::Json, reply.json),
    }
}

fn unfit(status: StatusCode, message: &str) -> Response {
    let error = RpcError::new(Code::INVALID_REQUEST, message).with_status(status);
    reply(Reply::error(None, &error), Format::Json)
}
