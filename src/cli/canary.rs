//! `canary`: whether a running gateway does its job, as a client finds it.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Output,
    remote::{self, Message, Remote},
};
use crate::{
    identity::Presented, json::to_raw_value, keyring::new_secret, mcp::Method, outbound::Url,
};

const PATIENCE: Duration = Duration::from_secs(15);
const ROLL: &str = "dnd_dice_roll";

#[derive(clap::Args)]
pub struct Canary {
    /// The endpoint of `dnd`
    #[arg(long, default_value = "http://127.0.0.1:8767/dnd/mcp")]
    url: Url,
    /// From `loregate key create --service dnd --principal service:canary`
    #[arg(long, env = "LOREGATE_KEY", hide_env_values = true)]
    key: String,
    /// Trust these certificates [default: the system's]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

struct Flight {
    remote: Remote,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    step: &'static str,
    milliseconds: u128,
}

impl Canary {
    pub(super) async fn run(self, out: Output) -> anyhow::Result<()> {
        let presented = Presented { key: Some(self.key), ..Presented::default() };
        let remote = Remote::new(&self.url, self.ca_file.as_deref(), presented)?;
        let mut flight = Flight { remote, steps: Vec::new() };
        flight.fly().await?;
        out.show(flight.steps)
    }
}

impl Flight {
    /// It keeps one campaign of its own, and rolls one die there.
    async fn fly(&mut self) -> anyhow::Result<()> {
        self.ask("discovery", Message::plain(Method::Discover)?, "/supportedVersions").await?;
        let tools = self.ask("listing", Message::plain(Method::ListTools)?, "/tools").await?;
        let mut names = tools.as_array().into_iter().flatten().filter_map(|it| it.get("name"));
        ensure!(
            names.any(|name| name == ROLL),
            "there is no `{ROLL}`: --url must be that of `dnd`"
        );

        let new = json!({ "name": "Canary", "idempotency_key": "canary" });
        let id = self.call("set-up", "campaign_create", &new, "/id").await?;
        let get = json!({ "view": "get", "payload": { "campaign_id": id } });
        let before = self.call("read", "campaign_query", &get, "/result/revision").await?;
        let roll = json!({
            "campaign_id": id, "expression": "1d20", "expected_campaign_revision": before,
            "idempotency_key": new_secret("canary-"),
        });
        let first = self.call("write", ROLL, &roll, "").await?;
        let again = self.call("same write again", ROLL, &roll, "").await?;
        ensure!(first == again, "a repeated write got another answer than the first");
        let after = self.call("read again", "campaign_query", &get, "/result/revision").await?;
        ensure!(
            after.as_i64() == before.as_i64().and_then(|it| it.checked_add(1)),
            "one write took the revision from {before} to {after}"
        );
        Ok(())
    }

    async fn call(
        &mut self,
        step: &'static str,
        tool: &str,
        arguments: &Value,
        wanted: &str,
    ) -> anyhow::Result<Value> {
        let message = Message::call(tool, to_raw_value(arguments)?, None)?;
        self.ask(step, message, &format!("/structuredContent{wanted}")).await
    }

    /// `wanted` points into the result.
    async fn ask(
        &mut self,
        step: &'static str,
        message: Message<'_>,
        wanted: &str,
    ) -> anyhow::Result<Value> {
        let start = Instant::now();
        let found = async {
            let reply = tokio::time::timeout(PATIENCE, self.remote.send(message)).await;
            let reply = reply.ok().with_context(|| format!("no answer in {PATIENCE:?}"))??;
            let reply = serde_json::from_slice(&reply).context("the answer is not JSON")?;
            let found = remote::result(&reply)?.pointer(wanted).cloned();
            found.with_context(|| format!("the answer has no `{wanted}`"))
        };
        let found = found.await.with_context(|| format!("the step `{step}` failed"))?;
        self.steps.push(Step { step, milliseconds: start.elapsed().as_millis() });
        Ok(found)
    }
}
