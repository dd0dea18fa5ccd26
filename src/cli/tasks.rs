//! `tasks`.

use std::time::{Duration, Instant};

use anyhow::ensure;

use super::Context;
use crate::{clock::Time, gate::tasks};

#[derive(clap::Args)]
pub struct Tasks {
    /// Wait so long for all of them to end, and fail if any is left
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,
}

impl Tasks {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        context.home.require(&context.tenant).await?;
        let (start, patience) =
            (Instant::now(), Duration::from_secs(self.wait.unwrap_or(0).into()));
        loop {
            let only = context.names_tenant.then(|| context.tenant.clone());
            let count = move |db: &mut _| tasks::unfinished(db, only, Time::now());
            let left = context.home.store.scan(count).await?;
            let is_drained = left.at_work + left.awaiting_a_poll == 0;
            if is_drained || start.elapsed() >= patience {
                context.out.show(left)?;
                ensure!(
                    is_drained || self.wait.is_none(),
                    "tasks are left. Each goes on when its caller polls it, or ends after 15 minutes"
                );
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}
