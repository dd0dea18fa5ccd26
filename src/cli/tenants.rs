//! `tenant`.

use anyhow::ensure;
use serde_json::json;

use super::Context;
use crate::identity::{Tenant, tenants};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a tenant, served under /t/NAME
    Create { name: Tenant },
    /// List the tenants
    List,
    /// Delete a tenant with all its data, its audit trail included
    Remove {
        name: Tenant,
        /// Confirm the deletion
        #[arg(long)]
        yes: bool,
    },
}

impl Command {
    pub(super) async fn run(self, Context { home, out, .. }: Context) -> anyhow::Result<()> {
        match self {
            Self::Create { name } => {
                home.create_tenant(&name).await?;
                out.show(json!({ "name": name, "path": format!("/t/{name}") }))
            }
            Self::List => {
                let row = |(name, created_at)| json!({ "name": name, "created_at": created_at });
                out.show(Vec::from_iter(home.store.scan(tenants::list).await?.into_iter().map(row)))
            }
            Self::Remove { name, yes } => {
                let (default, gone) = (Tenant::default_tenant(), name.clone());
                ensure!(name != default, "the tenant `default` cannot be removed");
                home.require(&name).await?;
                ensure!(yes, "this deletes everything in `{name}` for good. Add --yes to go on");
                home.change(&default, "tenant remove", move |change| {
                    change.concerns(&gone);
                    Ok(tenants::remove(change.db, &gone)?)
                })
                .await?;
                out.show(json!({ "removed": name }))
            }
        }
    }
}
