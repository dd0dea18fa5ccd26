//! The first start on an empty home: enough is set up for all three kinds of caller to begin.

use std::{
    fs,
    io::{self, IsTerminal, Write},
};

use anyhow::Context;

use super::layout::FIRST_START;
use super::{Change, Gateway, http::sign_in_url};
use crate::{
    clock::SignedDuration,
    identity::{
        Tenant, accounts,
        hosts::{self, SECRET_VARIABLE, Secret},
        keys::Scope,
        pins::{self, Pin},
        sessions, tenants,
    },
    keyring::write_private,
    services::{dnd, worlds::registry},
};

const LINK_LIFE: SignedDuration = SignedDuration::from_hours(24);

/// Does nothing if anything has been set up before. `base` is the gateway's URL.
pub async fn first_start(gateway: &Gateway, base: &str) -> anyhow::Result<()> {
    let is_default = gateway.wiring().config.server.default_service() != dnd::SERVICE;
    let worlds = format!("{base}{}/mcp", if is_default { "" } else { "/worlds" });
    let (file, base) = (gateway.home.path.join(FIRST_START), base.to_owned());
    let set_up = move |change: &mut Change| {
        if !tenants::is_pristine(change.db)? {
            return Ok(());
        }
        // Handed over before the commit, so that no secret exists that nobody was given.
        let (welcome, mut terminal) = (set_up(change, &base, &worlds)?, io::stderr());
        if terminal.is_terminal() {
            return Ok(writeln!(terminal, "\n{welcome}")?);
        }
        fs::remove_file(&file).ok();
        write_private(&file, &welcome)
            .with_context(|| format!("cannot write {}", file.display()))?;
        tracing::warn!("First start. Your keys and how to connect: {}", file.display());
        Ok(())
    };
    gateway.home.change(&Tenant::default_tenant(), "first start", set_up).await
}

fn set_up(change: &mut Change, base: &str, worlds: &str) -> anyhow::Result<String> {
    let Change { db, ring, tenant, .. } = change;
    let (owner, pin, secret) =
        (accounts::create(db, tenant, "owner")?, Pin::random(), Secret::random());
    let token = accounts::mint_token(db, ring, tenant, owner, "")?.secret;
    pins::set(db, ring, tenant, owner, &pin.to_string())?;
    accounts::set_operator(db, owner, true)?;
    let sign_in = sign_in_url(base, &sessions::mint_link(db, ring, tenant, owner, LINK_LIFE)?);
    let world = registry::create(db, tenant, owner, "My World")?;
    let key = world.mint_key(db, ring, &world.grant(None, Scope::Write), "first key")?.secret;
    let host = hosts::first(db, ring, tenant, dnd::SERVICE)?;
    hosts::add_secret(db, ring, host.id, &secret)?;
    change.concerns(owner);
    let (world, secret) = (world.id, secret.reveal());
    Ok(format!(
        r#"# Loregate has made an owner, a world and a Host. These secrets are shown only once.

# The console. This link signs the owner in once, within a day. `loregate console` makes another.
#   {sign_in}

# The world, a write key to it, and the owner's PIN:
export OW_WORLD={world}
export OW_API_KEY={key}
export OW_API_PIN={pin}

# The owner's token, for {base}/api/v2/account:
export OW_ACCOUNT_TOKEN={token}

# The secret that a SagaSmith Host signs with, for {base}/dnd/mcp:
export {SECRET_VARIABLE}={secret}

# Connect Claude Code:
#   claude mcp add --transport http onlyworlds {worlds} --header "API-Key: {key}" --header "API-Pin: {pin}"

# Connect Codex, in ~/.codex/config.toml, with the variables above set:
#   [mcp_servers.onlyworlds]
#   url = "{worlds}"
#   env_http_headers = {{ "API-Key" = "OW_API_KEY", "API-Pin" = "OW_API_PIN" }}
"#
    ))
}
