//! The client's address, behind the proxies that the operator trusts.

use std::net::{IpAddr, SocketAddr};

use http::HeaderMap;

use crate::server::config::Network;

/// Each proxy adds its own peer at the end of `X-Forwarded-For`. What stands before the first
/// that is not trusted is the client's own word.
pub fn client(trusted: &[Network], headers: &HeaderMap, peer: IpAddr) -> IpAddr {
    let is_trusted = |address: &IpAddr| trusted.iter().any(|network| network.0.contains(address));
    if !is_trusted(&peer) {
        return peer;
    }
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut client = peer;
    for hop in hops.map_while(address) {
        client = hop;
        if !is_trusted(&hop) {
            break;
        }
    }
    client
}

/// Some proxies add the port.
fn address(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop.parse().or_else(|_| hop.parse().map(|it: SocketAddr| it.ip()));
    address.ok().as_ref().map(IpAddr::to_canonical)
}
