//! Streamable HTTP. The built-in services keep no sessions. An upstream's legacy callers get one.

use std::{net::IpAddr, sync::Arc};

use axum::response::Response;
use http::{HeaderName, HeaderValue, Method as Verb, StatusCode, header::ALLOW, request::Parts};
use hyper::body::Incoming;
use tokio::sync::mpsc;

use super::{
    Place, Shared, guard, oauth, pages, request, response,
    stream::{Said, Talk},
};
use crate::{
    cohort,
    gate::{Answer, Arrival, Endpoint},
    identity::Bound,
    mcp::{self, Accept, Body, Code, Format, Method, Mirrors, Reply, RpcError, Trace},
    refusal::Refusal,
};

/// An HTTP request's head, and the forms of answer that it takes.
struct Head<'a> {
    parts: &'a Parts,
    accept: Accept,
}

pub async fn handle(
    gateway: &Shared,
    place: Place<'_>,
    parts: &Parts,
    body: Incoming,
    address: IpAddr,
) -> Response {
    let head = Head { parts, accept: Accept::of(&parts.headers) };
    let answered = head.answer(gateway, place, body, address).await;
    cohort::keep_step().await;
    answered.unwrap_or_else(|refusal| reply(response::rpc_refusal(&refusal), Format::Json))
}

impl Head<'_> {
    async fn answer(
        &self,
        gateway: &Shared,
        place: Place<'_>,
        body: Incoming,
        address: IpAddr,
    ) -> Result<Response, Refusal> {
        let headers = &self.parts.headers;
        guard::check_origin(gateway, headers)?;
        let (tenant, endpoint) = place.find(gateway)?;
        let session = Mirrors(headers).value(Mirrors::SESSION).filter(|_| endpoint.relays());
        let body = match self.parts.method {
            Verb::POST if let Some(response) = self.unfit() => return Ok(response),
            Verb::POST => {
                let rates = gateway.gate.rates();
                let bytes = request::body(body, &rates.limits).await?;
                mcp::parse(&bytes, Some(Mirrors(headers)), rates.limits.batch_length())
            }
            Verb::GET if self.accept.names(Format::Html) => {
                return Ok(pages::connect(place.service, self.parts));
            }
            Verb::GET if session.is_some() && self.accept.names(Format::EventStream) => {
                Body::about_the_session(Method::OpenStream)
            }
            Verb::DELETE if session.is_some() => Body::about_the_session(Method::EndSession),
            _ => return Ok(only_post()),
        };
        let mut arrival = Arrival { address: Some(address), ..request::arrival(tenant, headers)? };
        arrival.presented.bound = self.bound(gateway, &place, address);
        Ok(match endpoint.relays() {
            true => self.relay(endpoint, arrival, session, body).await,
            false => self.built_in(endpoint, arrival, body).await,
        })
    }

    fn unfit(&self) -> Option<Response> {
        let (status, message) = if self.accept.for_reply().is_none() {
            (StatusCode::NOT_ACCEPTABLE, "Accept application/json or text/event-stream.")
        } else if !Format::Json.is_content_of(&self.parts.headers) {
            (StatusCode::UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json.")
        } else {
            return None;
        };
        Some(refuse(status, message))
    }

    /// The principal that SagaSmith's own settings bind its callers to.
    fn bound(&self, gateway: &Shared, place: &Place, address: IpAddr) -> Option<Bound> {
        let bound = gateway.welcome.bound.as_ref().filter(|_| place.is_default_dnd())?;
        (bound.needs_envelope || guard::is_local(&self.parts.headers, address))
            .then(|| bound.clone())
    }

    async fn built_in(&self, endpoint: Endpoint, arrival: Arrival, body: Body) -> Response {
        let arrival = Arc::new(Arrival { origin: Some(pages::origin(self.parts)), ..arrival });
        self.whole(endpoint.answer(&arrival, body, &Trace::from_headers(&self.parts.headers)).await)
    }

    /// The answer becomes a stream only if something is said before it.
    async fn relay(
        &self,
        endpoint: Endpoint,
        arrival: Arrival,
        session: Option<&str>,
        body: Body,
    ) -> Response {
        let (headers, (outlet, interim)) = (&self.parts.headers, mpsc::channel(1));
        let opens_a_session = body.opens_a_session();
        // To the legacy revisions, hanging up is not cancelling.
        let outlives_its_caller = self.parts.method == Verb::POST
            && body.request().is_none_or(|it| !it.version.is_modern());
        let arrival = Arc::new(Arrival {
            outlet: self.accept.names(Format::EventStream).then_some(outlet),
            mirrored: Some(Mirrors(headers).params()),
            session: session.filter(|_| !opens_a_session).map(String::from).into(),
            ..arrival
        });
        let (shared, trace) = (arrival.clone(), Trace::from_headers(headers));
        let work = Box::pin(async move { endpoint.answer(&shared, body, &trace).await });
        let mut talk = Talk::new(work, interim, outlives_its_caller);
        let mut response = match talk.next().await {
            Said::Last(answer) => self.whole(answer),
            Said::Interim(first) => talk.into_response(first),
        };
        if opens_a_session && let Some(Ok(id)) = arrival.session.lock().as_deref().map(str::parse) {
            response.headers_mut().insert(HeaderName::from_static(Mirrors::SESSION), id);
        }
        response
    }

    fn whole(&self, answer: Answer<Option<Reply>>) -> Response {
        let challenge = answer.challenge.as_ref().and_then(|it| oauth::challenge(it, self.parts));
        let mut response = response::with_budget(answer.map(|body| match body {
            Some(body) => reply(body, self.accept.for_reply().unwrap_or(Format::Json)),
            None if self.parts.method == Verb::POST => response::empty(StatusCode::ACCEPTED),
            None => response::empty(StatusCode::OK),
        }));
        response.headers_mut().extend(challenge);
        response
    }
}

fn reply(reply: Reply, format: Format) -> Response {
    match (format, reply.status) {
        (Format::EventStream, StatusCode::OK) => {
            response::with_body(StatusCode::OK, format, mcp::event(reply.json))
        }
        (_, status) => response::with_body(status, Format::Json, reply.json),
    }
}

fn only_post() -> Response {
    let mut response = refuse(StatusCode::METHOD_NOT_ALLOWED, "Send MCP messages with POST.");
    response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
    response
}

fn refuse(status: StatusCode, message: &str) -> Response {
    let error = RpcError::new(Code::INVALID_REQUEST, message).with_status(status);
    reply(Reply::error(None, &error), Format::Json)
}
