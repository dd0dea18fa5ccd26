//! `audit`.

use std::time::Duration;

use anyhow::Context as _;
use serde_json::json;

use super::{Context, output};
use crate::{
    audit,
    clock::Time,
    identity::{Tenant, tenants},
    json,
    server::Home,
};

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
    /// Print all records, or those of a span, as JSON Lines: of every tenant, unless one is named
    Export(Export),
    /// Check that no record was altered or removed: in every tenant, unless one is named
    Verify,
}

#[derive(clap::Args)]
pub struct Export {
    /// From this time on, such as 2027-01-02 or 2027-01-02T10:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Up to this time, and without it
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// Go on after this `seq` of the tenant's, where the last export ended
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
}

impl Command {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        match self {
            Self::Tail { lines, follow } => tail(context, lines, follow).await,
            Self::Export(export) => export.run(context).await,
            Self::Verify => verify(context).await,
        }
    }
}

async fn tail(
    Context { home, tenant, .. }: Context,
    lines: u32,
    follow: bool,
) -> anyhow::Result<()> {
    let newest = newest_seq(&home, &tenant).await?;
    let mut after = newest - i64::from(lines);
    while follow || after < newest {
        let page = page_after(&home, &tenant, after).await?;
        output::lines(page.iter().take_while(|it| follow || it.seq <= newest).map(numbered))?;
        match page.last() {
            Some(last) => after = last.seq,
            None if follow => tokio::time::sleep(Duration::from_millis(250)).await,
            None => break,
        }
    }
    Ok(())
}

impl Export {
    /// A page at a time, so that a slow reader holds no snapshot open.
    async fn run(self, context: Context) -> anyhow::Result<()> {
        let tenants = chosen(&context).await?;
        let is_clear = self.after.is_none() || tenants.len() == 1;
        anyhow::ensure!(is_clear, "each tenant numbers its own records, so --after needs --tenant");
        let span = self.since.unwrap_or(Time(i64::MIN))..self.until.unwrap_or(Time(i64::MAX));
        for tenant in tenants {
            let (home, name) = (&context.home, json!(tenant).to_string());
            let newest = newest_seq(home, &tenant).await?;
            let mut after = i64::try_from(self.after.unwrap_or(0))?;
            anyhow::ensure!(
                after <= newest,
                "the trail ends at {newest}. If it was restored, go on with --since"
            );
            while after < newest {
                let page = page_after(home, &tenant, after).await?;
                let wanted =
                    page.iter().filter(|it| it.seq <= newest && span.contains(&it.record.at));
                output::lines(wanted.map(|it| json::with_member(&numbered(it), "tenant", &name)))?;
                after = page.last().map_or(newest, |last| last.seq);
            }
        }
        Ok(())
    }
}

async fn newest_seq(home: &Home, tenant: &Tenant) -> anyhow::Result<i64> {
    home.read(tenant, |db, _, tenant| Ok(audit::newest(db, tenant)?)).await
}

async fn page_after(home: &Home, tenant: &Tenant, seq: i64) -> anyhow::Result<Vec<audit::Stored>> {
    home.read(tenant, move |db, _, tenant| Ok(audit::read(db, tenant, seq, PAGE)?)).await
}

fn numbered(stored: &audit::Stored) -> String {
    json::with_member(&stored.record.json, "seq", &stored.seq.to_string())
}

/// The tenant that is named, or else all.
async fn chosen(context: &Context) -> anyhow::Result<Vec<Tenant>> {
    if context.names_tenant {
        return Ok(vec![context.tenant.clone()]);
    }
    Ok(context.home.store.scan(tenants::list).await?.into_iter().map(|(name, _)| name).collect())
}

async fn verify(context: Context) -> anyhow::Result<()> {
    let mut reports = Vec::new();
    for tenant in chosen(&context).await? {
        let report = context.home.read(&tenant, |db, ring, tenant| {
            audit::verify(db, ring, tenant).with_context(|| {
                format!("the audit trail of `{tenant}` does not verify. Compare it with a backup")
            })
        });
        let audit::Report { records, pruned, checkpoint } = report.await?;
        reports.push(json!({
            "tenant": tenant, "intact": records, "pruned": pruned, "checkpoint": checkpoint,
        }));
    }
    context.out.show(reports)
}
