//! Streamable HTTP. The built-in services keep no sessions. An upstream's legacy callers get one.

use std::sync::Arc;

use axum::{
    extract::{RawPathParams, Request, State},
    response::Response,
};
use http::{HeaderValue, Method as Verb, StatusCode, header::ALLOW, request::Parts};
use tokio::sync::mpsc;

use super::{
    Shared, guard, oauth, pages, request, response,
    stream::{Said, Talk},
};
use crate::{
    gate::{Answer, Arrival, Door, Endpoint},
    mcp::{self, Body, Code, Format, Message, Method, Mirrors, Reply, RpcError, Trace, Version},
    refusal::{Kind, Refusal},
};

/// Which service a route leads to.
#[derive(Clone, Copy)]
pub enum Leads {
    ToTheDefault,
    WhereItsPathSays,
    To(&'static str),
}

impl Leads {
    pub fn endpoint(self, gateway: &Shared, path: &RawPathParams) -> Result<Endpoint, Refusal> {
        let service = match self {
            Self::ToTheDefault => gateway.wiring().config.server.default_service(),
            Self::WhereItsPathSays => request::parameter(path, "service").unwrap_or_default(),
            Self::To(service) => service,
        };
        let missing = || Kind::NotFound.because(format!("There is no service `{service:.100}`."));
        gateway.reached(&request::tenant(path)?, service).ok_or_else(missing)
    }
}

pub async fn handle(
    State(gateway): State<Shared>,
    leads: Leads,
    path: RawPathParams,
    request: Request,
) -> Response {
    let answered = answer(&gateway, leads, &path, request).await;
    answered.unwrap_or_else(|refusal| reply(response::rpc_refusal(&refusal), Format::Json))
}

async fn answer(
    gateway: &Shared,
    leads: Leads,
    path: &RawPathParams,
    request: Request,
) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let headers = &parts.headers;
    guard::check_origin(gateway, headers)?;
    let endpoint = leads.endpoint(gateway, path)?;
    let session = headers.get(Mirrors::SESSION).and_then(|id| id.to_str().ok());
    let session = session.filter(|_| endpoint.relays()).map(String::from);
    let about_the_session =
        |method| Body::One(Ok(Message::Request(mcp::Request::bare(method, Version::November2025))));
    let body = match parts.method {
        Verb::POST if Format::for_reply(headers).is_none() => {
            return Ok(unfit(
                StatusCode::NOT_ACCEPTABLE,
                "Accept application/json or text/event-stream.",
            ));
        }
        Verb::POST if !Format::Json.is_content_of(headers) => {
            return Ok(unfit(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "Content-Type must be application/json.",
            ));
        }
        Verb::POST => {
            let rates = gateway.gate.rates();
            let bytes = request::body(body, &rates.limits).await?;
            mcp::parse(&bytes, Some(Mirrors(headers)), rates.limits.batch_length())
        }
        Verb::GET if Format::Html.is_named_in(headers) => {
            return Ok(pages::connect(
                request::parameter(path, "service").unwrap_or(endpoint.name()),
                &parts,
            ));
        }
        Verb::GET if session.is_some() && Format::EventStream.is_named_in(headers) => {
            about_the_session(Method::OpenStream)
        }
        Verb::DELETE if session.is_some() => about_the_session(Method::EndSession),
        _ => {
            let mut response =
                unfit(StatusCode::METHOD_NOT_ALLOWED, "Send MCP messages with POST.");
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
            return Ok(response);
        }
    };
    let (arrival, trace) =
        (request::arrival(&parts, path, Door::Mcp)?, Trace::from_headers(headers));
    if !endpoint.relays() {
        return Ok(whole(endpoint.answer(&Arc::new(arrival), body, &trace).await, &parts));
    }
    Ok(relay(endpoint, Arrival { session: session.into(), ..arrival }, body, trace, &parts).await)
}

/// The answer becomes a stream only if something is said before it.
async fn relay(
    endpoint: Endpoint,
    mut arrival: Arrival,
    body: Body,
    trace: Trace,
    parts: &Parts,
) -> Response {
    let (outlet, interim) = mpsc::channel(1);
    arrival.outlet = Format::EventStream.is_named_in(&parts.headers).then_some(outlet);
    arrival.mirrored = Some(Mirrors(&parts.headers).params());
    let opens_a_session = body.request().is_some_and(|it| it.method == Method::Initialize);
    if opens_a_session {
        *arrival.session.get_mut() = None;
    }
    // To the legacy revisions, hanging up is not cancelling.
    let outlives_its_caller =
        parts.method == Verb::POST && body.request().is_none_or(|it| !it.version.is_modern());
    let arrival = Arc::new(arrival);
    let work = {
        let arrival = arrival.clone();
        Box::pin(async move { endpoint.answer(&arrival, body, &trace).await })
    };
    let mut talk = Talk::new(work, interim, outlives_its_caller);
    let mut response = match talk.next().await {
        Said::Last(answer) => whole(answer, parts),
        Said::Interim(first) => talk.into_response(first),
    };
    let session = arrival
        .session
        .lock()
        .as_deref()
        .filter(|_| opens_a_session)
        .and_then(|id| id.parse().ok());
    response
        .headers_mut()
        .extend(session.map(|id| (http::HeaderName::from_static(Mirrors::SESSION), id)));
    response
}

fn whole(answer: Answer<Option<Reply>>, parts: &Parts) -> Response {
    let challenge = answer.challenge.clone();
    let mut response = response::with_budget(answer.map(|body| match body {
        Some(body) => reply(body, Format::for_reply(&parts.headers).unwrap_or(Format::Json)),
        None if parts.method == Verb::POST => response::empty(StatusCode::ACCEPTED),
        None => response::empty(StatusCode::OK),
    }));
    response.headers_mut().extend(challenge.and_then(|it| oauth::challenge(&it, parts)));
    response
}

fn reply(reply: Reply, format: Format) -> Response {
    match (format, reply.status) {
        (Format::EventStream, StatusCode::OK) => {
            response::with_body(StatusCode::OK, format, mcp::event(reply.json))
        }
        (_, status) => response::with_body(status, Format::Json, reply.json),
    }
}

fn unfit(status: StatusCode, message: &str) -> Response {
    let error = RpcError::new(Code::INVALID_REQUEST, message).with_status(status);
    reply(Reply::error(None, &error), Format::Json)
}
