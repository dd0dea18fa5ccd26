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
    tls::is_loopback,
};

pub fn host(headers: &HeaderMap) -> &str {
    headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default()
}

fn authority(headers: &HeaderMap) -> Option<Authority> {
    host(headers).parse().ok().filter(|_| !host(headers).contains('@'))
}

/// Whether a program on this machine sent it, and not a web page or a proxy on another's behalf.
pub fn is_local(headers: &HeaderMap, peer: IpAddr) -> bool {
    let tells_of_another = |name: &str| {
        ["origin", "forwarded", "via", "x-real-ip"].contains(&name)
            || name.starts_with("x-forwarded-")
    };
    peer.is_loopback()
        && authority(headers).is_some_and(|it| is_loopback(it.host()))
        && !headers.keys().any(|name| tells_of_another(name.as_str()))
}

/// DNS rebinding needs a name that the attacker owns, so an address is always safe.
pub fn check_host(gateway: &Gateway, headers: &HeaderMap) -> Result<(), Refusal> {
    let sent = host(headers);
    let authority = authority(headers);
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
