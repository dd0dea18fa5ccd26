//! `audit`.

use std::time::Duration;

use anyhow::Context as _;
use serde_json::json;

use super::{Context, output};
use crate::{audit, identity::tenants, json};

const PAGE: i64 = 1000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the newest records, oldest first, one JSON object a line
    Tail {
        /// How many
        #[arg(short = 'n', long, default_value_t = 100)]
        lines: u32,
        /// Go on printing records as they come
        #[arg(short, long)]
        follow: bool,
    },
    /// Check that no record was altered or removed: in every tenant, unless one is named
    Verify,
}

impl Command {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        match self {
            Self::Tail { lines, follow } => tail(context, lines, follow).await,
            Self::Verify => verify(context).await,
        }
    }
}

async fn tail(
    Context { home, tenant, .. }: Context,
    lines: u32,
    follow: bool,
) -> anyhow::Result<()> {
    let newest = home.read(&tenant, |db, _, tenant| Ok(audit::newest(db, tenant)?)).await?;
    let mut after = newest - i64::from(lines);
    while follow || after < newest {
        let page =
            home.read(&tenant, move |db, _, it| Ok(audit::read(db, it, after, PAGE)?)).await?;
        for stored in page.iter().take_while(|stored| follow || stored.seq <= newest) {
            output::line(json::with_member(&stored.record.json, "seq", &stored.seq.to_string()))?;
        }
        match page.last() {
            Some(last) => after = last.seq,
            None if follow => tokio::time::sleep(Duration::from_millis(250)).await,
            None => break,
        }
    }
    Ok(())
}

async fn verify(Context { home, tenant, names_tenant, out }: Context) -> anyhow::Result<()> {
    let all = home.store.scan(tenants::list).await?.into_iter().map(|(name, _)| name);
    let mut reports = Vec::new();
    for tenant in if names_tenant { vec![tenant] } else { all.collect() } {
        let report = home.read(&tenant, |db, ring, tenant| {
            audit::verify(db, ring, tenant).with_context(|| {
                format!("the audit trail of `{tenant}` does not verify. Compare it with a backup")
            })
        });
        let audit::Report { records, pruned, checkpoint } = report.await?;
        reports.push(json!({
            "tenant": tenant, "intact": records, "pruned": pruned, "checkpoint": checkpoint,
        }));
    }
    out.show(reports)
}
