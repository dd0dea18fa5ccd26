//! Putting changed files into force: `loregate.toml` and the policies.

use std::{sync::Arc, time::Duration};

use anyhow::bail;
use tokio::task::{spawn_blocking, yield_now};

use super::{
    Config, Duty, Gateway,
    policy_files::{self, PolicyFile, Stamps},
};
use crate::files::Stamp;

const POLL: Duration = Duration::from_millis(250);
/// Each policy file lengthens the pause by so much, so that looking stays a small share of the work.
const PAUSE_FOR_EACH: Duration = Duration::from_micros(500);

/// The files as they were when they were last put into force.
pub(super) struct Watcher {
    duty: Duty,
    in_force: Files,
}

#[derive(Clone, PartialEq)]
struct Files {
    config: Option<Stamp>,
    policies: Stamps,
}

impl Files {
    fn of(gateway: &Gateway) -> anyhow::Result<Self> {
        let config = gateway.home.config_stamp();
        Ok(Self { config, policies: policy_files::list(gateway, None)?.policies })
    }
}

impl Watcher {
    /// At start there is no last good policy to fall back on, so any fault is fatal.
    pub async fn start(gateway: &Gateway, duty: Duty) -> anyhow::Result<Self> {
        let in_force = Files { config: gateway.first_config, policies: Stamps::default() };
        let mut watcher = Self { duty, in_force };
        let faults = watcher.apply_policies(gateway, Files::of(gateway)?.policies, true).await;
        if !faults.is_empty() {
            bail!(Vec::from_iter(faults.iter().map(|fault| format!("{fault:#}"))).join("\n"));
        }
        watcher.attend(gateway);
        Ok(watcher)
    }

    /// A change counts once it has held still for one poll, so a file that is half written, or
    /// gone for the moment of a save, is never in force.
    pub async fn run(mut self, gateway: Arc<Gateway>) {
        let mut last_seen = Ok(self.in_force.clone());
        loop {
            let is_changing = last_seen.as_ref().is_ok_and(|seen| *seen != self.in_force);
            let files = if is_changing { 0 } else { self.in_force.policies.len() as u32 };
            tokio::time::sleep(POLL.max(PAUSE_FOR_EACH * files)).await;
            let watched = gateway.clone();
            let look = move || Files::of(&watched).map_err(|fault| format!("{fault:#}"));
            let Ok(seen) = spawn_blocking(look).await else { return };
            match &seen {
                Ok(files) if seen == last_seen && *files != self.in_force => {
                    self.apply(&gateway, files.clone()).await;
                }
                Err(fault) if seen != last_seen => {
                    tracing::error!("policies stay as they are: {fault}")
                }
                _ => {}
            }
            last_seen = seen;
        }
    }

    async fn apply(&mut self, gateway: &Arc<Gateway>, Files { config, policies }: Files) {
        let is_rewired = std::mem::replace(&mut self.in_force.config, config) != config
            && self.duty == Duty::Serve
            && reconfigure(gateway.clone()).await;
        // A policy that had no upstream a moment ago may have one now.
        for fault in self.apply_policies(gateway, policies, is_rewired).await {
            tracing::error!("{fault:#}. The last good policy stays in force.");
        }
        if is_rewired {
            tracing::info!("loregate.toml is in force");
        }
        self.attend(gateway);
    }

    async fn apply_policies(
        &mut self,
        gateway: &Gateway,
        now: Stamps,
        all: bool,
    ) -> Vec<anyhow::Error> {
        let before = std::mem::replace(&mut self.in_force.policies, now.clone());
        let gone = before.keys().filter(|path| !now.contains_key(*path));
        for file in gone.filter_map(|path| PolicyFile::at(gateway, path).ok()) {
            file.endpoint.profile.policies.install(&file.tenant, None);
            tracing::info!("{} is gone, and no longer in force", file.name());
        }
        let (home, files) = (gateway.home.path.clone(), now.clone());
        if let Ok(digest) = spawn_blocking(move || policy_files::digest(&home, &files)).await {
            gateway.policy_digest.store(Arc::new(digest));
        }
        let mut faults = Vec::new();
        for (path, _) in now.iter().filter(|(path, stamp)| all || before.get(*path) != Some(stamp))
        {
            faults.extend(policy_files::install(gateway, path).await.err());
            yield_now().await;
        }
        faults
    }

    fn attend(&self, gateway: &Gateway) {
        if self.duty == Duty::Serve {
            let wiring = gateway.wiring();
            wiring.upstreams().for_each(|it| it.attend(wiring.config.upstreams.len()));
        }
    }
}

async fn reconfigure(gateway: Arc<Gateway>) -> bool {
    let apply = move || {
        let config = Config::load(&gateway.home.config_file())?;
        if config.needs_a_restart_after(&gateway.wiring().config) {
            tracing::warn!(
                "`listen`, `metrics_listen`, `tls`, `connections`, `read_timeout_seconds`, `[files]` \
                 and `[skills]` change at the next start"
            );
        }
        gateway.configure(config)
    };
    let applied = spawn_blocking(apply).await.unwrap_or_else(|error| Err(error.into()));
    applied
        .inspect_err(|fault| {
            tracing::error!("{fault:#}. The last good configuration stays in force.")
        })
        .is_ok()
}
