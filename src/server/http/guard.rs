//! Keeps web pages away from a gateway that only their visitor can reach.

use std::net::IpAddr;

use http::{
    HeaderMap,
    header::{HOST, ORIGIN},
    uri::Authority,
};

use crate::{
    refusal::{Kind, Refusal},
    server::Gateway,
};

pub fn host(headers: &HeaderMap) -> &str {
    headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default()
}

/// DNS rebinding needs a name that the attacker owns, so an address is always safe.
pub fn check_host(gateway: &Gateway, headers: &HeaderMap) -> Result<(), Refusal> {
    let sent = host(headers);
    let authority = sent.parse::<Authority>().ok().filter(|_| !sent.contains('@'));
    let name = authority.as_ref().map_or("", Authority::host);
    let is_listed =
        |allowed: &String| [name, sent].iter().any(|it| it.eq_ignore_ascii_case(allowed));
    if name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || name.eq_ignore_ascii_case("localhost")
        || gateway.wiring().config.server.allowed_hosts.iter().any(is_listed)
    {
        return Ok(());
    }
    let message = format!("The Host `{sent:.100}` is not among this gateway's `allowed_hosts`.");
    Err(Kind::Forbidden.because(message))
}

pub fn check_origin(gateway: &Gateway, headers: &HeaderMap) -> Result<(), Refusal> {
    let is_allowed = |origin: &str| {
        let is_own = |(_, authority): (&str, &str)| authority.eq_ignore_ascii_case(host(headers));
        let is_listed =
            |allowed: &String| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin);
        origin.split_once("://").is_some_and(is_own)
            || gateway.wiring().config.server.allowed_origins.iter().any(is_listed)
    };
    if headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_allowed)) {
        return Ok(());
    }
    Err(Kind::Forbidden.because("That Origin is not among this gateway's `allowed_origins`."))
}
