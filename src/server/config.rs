//! `loregate.toml`.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use anyhow::bail;
use serde::Deserialize;

use super::read_text;
use crate::{
    audit::Retention,
    gate::Limits,
    policy::Source,
    services::{dnd, worlds},
};

const SAGASMITH_PATH_VARIABLE: &str = "SAGASMITH_DND_MCP_HTTP_PATH";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub server: Server,
    pub limits: Limits,
    pub audit: Retention,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: SocketAddr,
    /// Names that a `Host` header may hold, beside `localhost` and IP addresses.
    pub allowed_hosts: Vec<String>,
    /// Pages that may call MCP endpoints, beside the gateway's own.
    pub allowed_origins: Vec<String>,
    /// The service at `/mcp`.
    pub default_service: DefaultService,
    /// One more path of `dnd`, from SagaSmith's own setting.
    #[serde(skip)]
    pub dnd_path: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DefaultService {
    Worlds,
    Dnd,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8767).into(),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            default_service: DefaultService::Worlds,
            dnd_path: None,
        }
    }
}

impl Config {
    /// A missing file means the defaults.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let text = if path.try_exists()? { read_text(path)? } else { String::new() };
        let mut config: Self = Source::new(&path.display().to_string(), &text).parse()?;
        if let Ok(path) = env::var(SAGASMITH_PATH_VARIABLE) {
            config.server.give_to_dnd(path.trim().trim_end_matches('/'))?;
        }
        Ok(config)
    }
}

impl Server {
    pub fn default_service(&self) -> &'static str {
        match self.default_service {
            DefaultService::Worlds => worlds::SERVICE,
            DefaultService::Dnd => dnd::SERVICE,
        }
    }

    fn give_to_dnd(&mut self, path: &str) -> anyhow::Result<()> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_".contains(&byte);
        let is_taken = ["/api/", "/t/", "/readyz/", "/worlds/"]
            .iter()
            .any(|taken| format!("{path}/").starts_with(taken));
        match path {
            "" | "/dnd/mcp" => {}
            "/mcp" => self.default_service = DefaultService::Dnd,
            _ if path.starts_with('/') && path.bytes().all(is_plain) && !is_taken => {
                self.dnd_path = Some(path.into());
            }
            _ => bail!("{SAGASMITH_PATH_VARIABLE} must be a free path such as /mcp, not `{path}`"),
        }
        Ok(())
    }
}
