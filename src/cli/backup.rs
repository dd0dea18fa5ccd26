//! `backup`, `restore` and `move`.

use std::path::PathBuf;

use serde_json::json;

use super::{Common, interruptible, output};
use crate::server::backup::{self, Copied};

#[derive(clap::Args)]
pub struct Backup {
    /// A folder that does not exist yet
    folder: PathBuf,
    /// Leave the key ring out. The backup is then useless without a copy of `keys/`
    #[arg(long)]
    without_keys: bool,
}

#[derive(clap::Args)]
pub struct Restore {
    /// What `backup` made
    folder: PathBuf,
    /// Confirm that it replaces all that the database holds
    #[arg(long)]
    yes: bool,
}

impl Backup {
    pub(super) async fn run(self, common: &Common) -> anyhow::Result<()> {
        common.refuse_a_tenant()?;
        let home = common.open().await?.home;
        let copied = interruptible(backup::take(&home, &self.folder, !self.without_keys)).await?;
        output::note(match self.without_keys {
            true => "It cannot be restored without the home's `keys/`. Keep a copy of that apart.",
            false => {
                "It holds the key ring, so keep it as private as the home. See --without-keys."
            }
        });
        show(common, &copied)
    }
}

impl Restore {
    pub(super) async fn run(self, common: &Common) -> anyhow::Result<()> {
        common.refuse_a_tenant()?;
        let (home, url) = (common.home()?, common.database_url.as_deref());
        let copied = backup::restore(&self.folder, &home, url, self.yes).await?;
        output::note(
            "PINs, locks, roles, members and Hosts are as they were then. Repeat any later change.",
        );
        show(common, &copied)
    }
}

pub(super) async fn relocate(common: &Common) -> anyhow::Result<()> {
    common.refuse_a_tenant()?;
    let rows = backup::relocate(&common.home()?, common.database_url.as_deref()).await?;
    output::note("Start the gateway again, with LOREGATE_DATABASE_URL set to that database.");
    common.out().show(json!({ "rows": rows }))
}

fn show(common: &Common, copied: &Copied) -> anyhow::Result<()> {
    if let missing @ 1.. = copied.missing_files.len() {
        output::note(format_args!("The bytes of {missing} file(s) were not found."));
    }
    common.out().show(copied)
}
