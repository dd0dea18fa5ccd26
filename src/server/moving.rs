//! The settings of SagaSmith's own D&D server, which a Host that moves over can keep.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::{Context, anyhow, bail, ensure};

use crate::{
    identity::{
        Bound, Principal,
        hosts::{SECRET_VARIABLE, Secret},
    },
    policy::Name,
};

const TRANSPORT: &str = "SAGASMITH_DND_MCP_TRANSPORT";
const HOST: &str = "SAGASMITH_DND_MCP_HTTP_HOST";
const PORT: &str = "SAGASMITH_DND_MCP_HTTP_PORT";
pub(super) const PATH: &str = "SAGASMITH_DND_MCP_HTTP_PATH";
const PRINCIPAL: &str = "SAGASMITH_DND_MCP_BOUND_PRINCIPAL_ID";
const SKILLS: &str = "SAGASMITH_DND_SKILLS_DIR";

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Stdio,
    Http,
}

/// What those settings make of `dnd` in the default tenant, on one listener.
#[derive(Default)]
pub struct Welcome {
    pub(super) bound: Option<Bound>,
    /// Whether it is served under any name, as a container is called by its neighbours.
    pub(super) has_any_name: bool,
}

/// A blank variable is one that is not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn environment_secret() -> anyhow::Result<Option<Secret>> {
    let text = env::var(SECRET_VARIABLE).ok().filter(|text| !text.is_empty());
    text.map(Secret::new).transpose().context(SECRET_VARIABLE)
}

pub fn transport() -> anyhow::Result<Option<Transport>> {
    let named = |name: String| match name.to_ascii_lowercase().as_str() {
        "stdio" => Ok(Transport::Stdio),
        "streamable-http" => Ok(Transport::Http),
        _ => bail!("{TRANSPORT} must be `stdio` or `streamable-http`, not `{name}`"),
    };
    variable(TRANSPORT).map(named).transpose()
}

/// Whether a Host expects `dnd` at `/mcp`, unless it names another path.
pub(super) fn expects_http() -> bool {
    matches!(transport(), Ok(Some(Transport::Http))) || variable(HOST).or(variable(PORT)).is_some()
}

pub(super) fn skills_folder() -> Option<PathBuf> {
    let folder = PathBuf::from(variable(SKILLS)?);
    if !folder.is_dir() {
        tracing::warn!("{SKILLS} names no folder, so only the built-in skill is served");
    }
    Some(folder)
}

/// `usual`, with the host and port that are set.
pub fn address(usual: SocketAddr) -> anyhow::Result<SocketAddr> {
    let port = variable(PORT).map_or(Ok(usual.port()), |port| port.parse());
    let port = port.with_context(|| format!("{PORT} must be a number up to 65535"))?;
    match variable(HOST) {
        None => Ok((usual.ip(), port).into()),
        Some(host) if host.eq_ignore_ascii_case("localhost") => {
            Ok((Ipv4Addr::LOCALHOST, port).into())
        }
        Some(host) => {
            let found = (host.trim_matches(['[', ']']), port).to_socket_addrs();
            let found = found.ok().and_then(|mut all| all.next());
            found.with_context(|| format!("{HOST} must be an address of this machine"))
        }
    }
}

/// Beside a secret, every call still needs an envelope, if the service takes any.
pub fn bound(takes_envelopes: bool) -> anyhow::Result<Option<Bound>> {
    let Some(principal) = variable(PRINCIPAL) else { return Ok(None) };
    let principal = principal.parse::<Principal>().map_err(|why| anyhow!("{PRINCIPAL}: {why}"))?;
    let needs_envelope = takes_envelopes && environment_secret()?.is_some();
    Ok(Some(Bound { principal: Name::from(&*principal), needs_envelope }))
}

impl Welcome {
    /// A principal that is bound for stdio's sake opens no listener.
    pub fn at(address: SocketAddr) -> anyhow::Result<Self> {
        let is_local = address.ip().to_canonical().is_loopback();
        let bound = if transport()? == Some(Transport::Http) { bound(true)? } else { None };
        if let Some(Bound { principal, needs_envelope: false }) = &bound {
            ensure!(
                is_local,
                "{PRINCIPAL} would let anyone who reaches {address} act as `{principal}`. Listen \
                 on 127.0.0.1, or set {SECRET_VARIABLE}"
            );
            tracing::warn!("any program on this machine can call `dnd` as `{principal}`");
        }
        Ok(Self { bound, has_any_name: !is_local && variable(HOST).is_some() })
    }
}
