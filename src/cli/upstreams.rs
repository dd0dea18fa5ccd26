//! `upstream`.

use std::sync::Arc;

use anyhow::{Context as _, anyhow, ensure};
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Context, output};
use crate::{
    identity::Tenant,
    server::{Change, Gateway},
    services::upstream::{Definition, Shelf, Upstream, pins::Pins},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Try each of the tenant's upstreams, and say which fail and why
    List,
    /// Approve an upstream's tool definitions as they are now. From then on, others are withheld
    Pin {
        upstream: String,
        /// Approve only this tool. Repeatable
        #[arg(long = "tool", value_name = "TOOL")]
        tools: Vec<String>,
    },
    /// Show the definitions that are new or changed since they were pinned. Fails if there are any
    Diff { upstream: String },
    /// Stop pinning an upstream's definitions
    Unpin { upstream: String },
}

impl Command {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        let Context { home, tenant, out, .. } = &context;
        let run = async |gateway: &Gateway| match self {
            Self::List => {
                let wiring = gateway.wiring();
                let own = wiring.upstreams().filter(|it| it.settings().tenant == *tenant);
                let rows = join_all(own.map(|upstream| row(&context, upstream))).await;
                out.show(rows.into_iter().collect::<anyhow::Result<Vec<_>>>()?)
            }
            Self::Pin { upstream, tools } => {
                pin(&context, &*find(gateway, tenant, &upstream)?, tools).await
            }
            Self::Diff { upstream } => diff(&context, &*find(gateway, tenant, &upstream)?).await,
            Self::Unpin { upstream } => {
                let name = upstream.parse().map_err(|why| anyhow!("{why}"))?;
                let unpin = move |change: &mut Change| {
                    ensure!(Pins::remove(change.db, change.tenant, &name)?, "`{name}` has no pins");
                    change.concerns(&name);
                    Ok(json!({ "unpinned": name }))
                };
                out.show(home.change(tenant, "upstream unpin", unpin).await?)
            }
        };
        context.with_gateway(run).await
    }
}

pub fn find(gateway: &Gateway, tenant: &Tenant, name: &str) -> anyhow::Result<Arc<Upstream>> {
    let upstream = gateway.wiring().upstream(tenant, name).cloned();
    upstream.with_context(|| {
        format!(
            "`{tenant}` has no upstream `{name}`. Add an [[upstream]] to {}",
            gateway.home.config_file().display()
        )
    })
}

pub async fn tools(upstream: &Upstream) -> anyhow::Result<Vec<Arc<Definition>>> {
    let tools = upstream.fetch(Shelf::Tools).await;
    tools.with_context(|| format!("the upstream `{}` is not available", upstream.settings().name))
}

/// Its pins, with whatever differs from them in `tools` now pending.
async fn compared(
    context: &Context,
    upstream: &Upstream,
    tools: &[Arc<Definition>],
) -> anyhow::Result<Option<Pins>> {
    let name = upstream.settings().name.clone();
    let mut pins = context
        .home
        .read(&context.tenant, move |db, _, tenant| Ok(Pins::load(db, tenant, &name)?))
        .await?;
    if let Some(pins) = &mut pins {
        tools.iter().for_each(|tool| pins.notice(&tool.name, tool.value()));
    }
    Ok(pins)
}

async fn row(context: &Context, upstream: &Upstream) -> anyhow::Result<Value> {
    let tools = upstream.fetch(Shelf::Tools).await;
    let version = if tools.is_ok() { upstream.version().await.ok() } else { None };
    let pins = compared(context, upstream, tools.as_deref().unwrap_or_default()).await?;
    Ok(json!({
        "name": upstream.settings().name, "state": if tools.is_ok() { "up" } else { "failed" },
        "protocol": version, "tools": tools.as_ref().ok().map(Vec::len),
        "pinned": pins.as_ref().map(|it| it.approved.len()),
        "withheld": pins.map(|it| it.pending.len()),
        "why": tools.err().map(|failure| failure.to_string()),
    }))
}

async fn pin(
    Context { home, tenant, out, .. }: &Context,
    upstream: &Upstream,
    only: Vec<String>,
) -> anyhow::Result<()> {
    let (name, tools) = (upstream.settings().name.clone(), tools(upstream).await?);
    let approve = move |change: &mut Change| {
        let mut pins = Pins::load(change.db, change.tenant, &name)?.unwrap_or_default();
        let is_first = pins.approved.is_empty();
        tools.iter().for_each(|tool| pins.notice(&tool.name, tool.value()));
        let chosen = if only.is_empty() { pins.pending.keys().cloned().collect() } else { only };
        let mut diffs = String::new();
        for tool in &chosen {
            diffs.extend((!is_first).then(|| pins.diff(tool)));
            ensure!(pins.approve(tool), "`{tool}` is not waiting for approval");
        }
        pins.save_approved(change.db, change.tenant, &name)?;
        change.concerns(&name);
        let (pinned, withheld) = (pins.approved.len(), pins.pending.len());
        Ok((diffs, json!({ "approved": chosen, "pinned": pinned, "withheld": withheld })))
    };
    let (diffs, shown) = home.change(tenant, "upstream pin", approve).await?;
    output::note(diffs);
    out.show(shown)
}

async fn diff(context: &Context, upstream: &Upstream) -> anyhow::Result<()> {
    let (name, tools) = (&upstream.settings().name, tools(upstream).await?);
    let pins = compared(context, upstream, &tools).await?;
    let pins =
        pins.with_context(|| format!("`{name}` has no pins. See `loregate upstream pin {name}`"))?;
    let diffs = pins.pending.keys().map(|tool| (tool, pins.diff(tool)));
    if context.out.json {
        context.out.show(Vec::from_iter(
            diffs.map(|(tool, diff)| json!({ "tool": tool, "diff": diff })),
        ))?;
    } else {
        String::from_iter(diffs.map(|(_, diff)| diff)).lines().try_for_each(output::line)?;
    }
    let withheld = pins.pending.len();
    ensure!(
        withheld == 0,
        "{withheld} tool(s) are withheld. `loregate upstream pin {name}` approves them"
    );
    output::note("Every tool is as it was pinned.");
    Ok(())
}
