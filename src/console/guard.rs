//! What keeps other sites, and other people's text, from acting in the console.

use axum::response::Response;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use subtle::ConstantTimeEq;

use crate::{
    keyring::sha256_hex,
    refusal::{Kind, Refusal},
};

/// `data:` is for the picture of a fight.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; \
    img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // Under `no-referrer`, a browser would send our own forms with the origin `null`.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Covers the forms that come before a session too, so that no site can sign its visitor in.
/// `origin` is ours. A proxy may hide its scheme, which `Sec-Fetch-Site` takes into account.
pub fn check_origin(headers: &HeaderMap, origin: &str) -> Result<(), Refusal> {
    let host = |origin: &str| origin.split_once("://").map(|(_, host)| host.to_lowercase());
    let is_ours = match (headers.get("sec-fetch-site"), headers.get(header::ORIGIN)) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(sent)) => sent.to_str().is_ok_and(|sent| host(sent) == host(origin)),
        (None, None) => true,
    };
    let message = "That form came from another site, so nothing was done.";
    is_ours.ok_or_else(|| Kind::Forbidden.because(message))
}

/// What each form of a session carries. Only who holds the cookie can work it out.
pub fn form_token(session: &str) -> String {
    sha256_hex(format!("form of {session}"))
}

pub fn check_token(session: &str, sent: &str) -> Result<(), Refusal> {
    let message = "That form is from before you signed in, so nothing was done. Send it again.";
    let is_right = bool::from(form_token(session).as_bytes().ct_eq(sent.as_bytes()));
    is_right.ok_or_else(|| Kind::Forbidden.because(message))
}
