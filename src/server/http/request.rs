//! What an HTTP request brings: its tenant, its credentials and its body.

use std::{net::IpAddr, time::Duration};

use axum::{
    BoxError,
    extract::{FromRequestParts, RawPathParams},
    response::Response,
};
use bytes::Bytes;
use http::{HeaderMap, request::Parts};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body;

use super::{pages, response};
use crate::{
    gate::{Arrival, Door, Limits},
    identity::{Presented, Tenant},
    mcp::values,
    refusal::{Kind, Refusal},
};

const DISCARDING: Duration = Duration::from_secs(5);
const DISCARDED_BYTES: usize = 64 << 20;
/// Beside `read_timeout_seconds`, an upload gets a second for so many bytes.
const SLOWEST_BYTES_A_SECOND: u64 = 100_000;

#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// The parameters of a path, refused in the envelope if they are not text.
pub struct Path(pub RawPathParams);

impl Path {
    pub fn get(&self, name: &str) -> String {
        parameter(&self.0, name).unwrap_or_default().into()
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Path {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Response> {
        let refuse = |_| response::rest_refusal(&Kind::NotFound.because("The path is not UTF-8."));
        RawPathParams::from_request_parts(parts, state).await.map(Self).map_err(refuse)
    }
}

pub fn parameter<'a>(path: &'a RawPathParams, name: &str) -> Option<&'a str> {
    path.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
}

pub fn tenant(named: Option<&str>) -> Result<Tenant, Refusal> {
    let tenant = named.map_or_else(|| Ok(Tenant::default_tenant()), str::parse);
    tenant.map_err(|why| Kind::NotFound.because(format!("No such tenant: {why}.")))
}

pub fn address(parts: &Parts) -> Option<IpAddr> {
    parts.extensions.get().map(|Peer(address)| *address)
}

/// For a route whose path may have a parameter named `tenant`.
pub fn rest_arrival(parts: &Parts, path: &RawPathParams) -> Result<Arrival, Refusal> {
    Ok(Arrival {
        address: address(parts),
        door: Door::Rest,
        origin: Some(pages::origin(parts)),
        declares_agent: values(&parts.headers, "x-ow-agent").any(|value| !value.is_empty()),
        ..arrival(tenant(parameter(path, "tenant"))?, &parts.headers)?
    })
}

pub fn arrival(tenant: Tenant, headers: &HeaderMap) -> Result<Arrival, Refusal> {
    let is_tool_name = |name: &&str| {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        (1..=32).contains(&name.len()) && name.bytes().all(is_plain)
    };
    let client = values(headers, "x-ow-client").next().and_then(|name| name.to_str().ok());
    Ok(Arrival {
        client: client.filter(is_tool_name).map(String::from),
        ..Arrival::local(tenant, presented(headers)?)
    })
}

fn presented(headers: &HeaderMap) -> Result<Presented, Refusal> {
    let bearer = only(headers, "authorization")?.and_then(|value| {
        let (scheme, token) = value.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
    });
    Ok(Presented {
        key: only(headers, "api-key")?,
        pin: only(headers, "api-pin")?,
        bearer,
        ..Presented::default()
    })
}

/// Two values would leave a proxy in front and this gateway to each pick their own.
pub fn only(headers: &HeaderMap, name: &'static str) -> Result<Option<String>, Refusal> {
    let mut values = values(headers, name);
    let first = values.next();
    if values.any(|other| Some(other) != first) {
        return Err(Kind::OneCredential.because(format!("Send one {name} header.")).about(name));
    }
    let text = first.map(|value| String::from_utf8_lossy(value.as_bytes().trim_ascii()));
    Ok(text.filter(|text| !text.is_empty()).map(String::from))
}

/// A client reads a refusal only once it has sent its body, and would otherwise meet a reset.
pub fn discard(body: impl Body<Data = Bytes, Error: Into<BoxError>> + Send + Unpin + 'static) {
    let mut rest = Limited::new(body, DISCARDED_BYTES);
    let read_on = async move { while rest.frame().await.is_some_and(|frame| frame.is_ok()) {} };
    tokio::spawn(tokio::time::timeout(DISCARDING, read_on));
}

/// How long an upload of `length` bytes may take.
pub fn patience(length: u64, limits: &Limits) -> Duration {
    limits.read_timeout() + Duration::from_secs(length / SLOWEST_BYTES_A_SECOND)
}

pub async fn body<B>(body: B, limits: &Limits) -> Result<Bytes, Refusal>
where
    B: Body<Data = Bytes, Error: Into<BoxError>> + Send + Unpin + 'static,
{
    if body.size_hint().lower() > limits.body_bytes() as u64 {
        discard(body);
        return Err(limits.too_large());
    }
    let (patience, reading) = (limits.read_timeout(), Limited::new(body, limits.body_bytes()));
    match tokio::time::timeout(patience, reading.collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(limits.too_large()),
        Ok(Err(_)) => Err(Kind::Invalid.because("The body was cut short.")),
        Err(_) => Err(Kind::TimedOut.because(format!(
            "The body did not arrive within {patience:?} (`read_timeout_seconds`)."
        ))),
    }
}
