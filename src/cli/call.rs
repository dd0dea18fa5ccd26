//! `call`: one tool call, through the same gate as any other.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context as _;
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde_json::Value;

use super::{
    Context, interruptible, output,
    remote::{self, Message, Remote},
};
use crate::{
    clock::Time,
    gate::{Arrival, Endpoint},
    identity::{
        Presented,
        envelope::{Draft, Purpose, campaign_in, revision_in},
        hosts::{self, Secret},
    },
    json::{self, Bounds},
    keyring::{DigestKey, new_secret},
    mcp::{self, Trace},
    outbound::Url,
    server::{Duty, Gateway, moving::environment_secret},
    services::worlds,
};

#[derive(clap::Args)]
pub struct Call {
    /// `worlds`, `dnd`, an upstream or a bundle
    service: String,
    tool: String,
    /// A JSON object
    #[arg(default_value = "{}")]
    arguments: String,
    /// A world key or service key [default: OW_API_KEY for `worlds`, else LOREGATE_KEY]
    #[arg(long)]
    key: Option<String>,
    /// A JWT from the tenant's issuer
    #[arg(long, env = "LOREGATE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A PIN or seat secret
    #[arg(long, env = "OW_API_PIN", hide_env_values = true)]
    pin: Option<String>,
    /// Sign an envelope for this requester, as a Host would
    #[arg(long = "as", value_name = "PRINCIPAL", conflicts_with = "key")]
    requester: Option<String>,
    /// The Host that signs [default: SAGASMITH_AUTH_CONTEXT_SECRET, or else the tenant's first]
    #[arg(long, requires = "requester")]
    host: Option<String>,
    /// The envelope's issuer
    #[arg(long, requires = "requester", default_value = "loregate-cli")]
    issuer: String,
    /// The envelope's campaign [default: the one in the arguments]
    #[arg(long, requires = "requester", value_name = "ID")]
    campaign: Option<String>,
    /// The envelope's acting character
    #[arg(long, requires = "requester", value_name = "ID")]
    character: Option<String>,
    /// Send the call to this MCP endpoint [default: answer it from the home, with no server]
    #[arg(long)]
    url: Option<Url>,
    /// Trust these certificates for --url [default: the system's]
    #[arg(long, requires = "url", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Save the result's image in this file
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
}

impl Call {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        json::check(&self.arguments, Bounds::BODY).context("the arguments are refused")?;
        let gateway = Gateway::new(context.home.clone())?;
        let endpoint = gateway.mcp_endpoint(&context.tenant, &self.service)?;
        let envelope = match &self.requester {
            Some(requester) => {
                let target = endpoint.profile.audience.envelope_target.as_ref();
                let target = target.context("this service takes keys, not envelopes")?;
                Some(self.sign(&context, target, requester).await?)
            }
            None => None,
        };
        let arguments = serde_json::from_str(&self.arguments)?;
        let message = Message::call(&self.tool, arguments, envelope)?;
        let presented = self.presented();
        let reply = match &self.url {
            Some(url) => {
                Remote::new(url, self.ca_file.as_deref(), presented)?.send(message).await?
            }
            None => {
                let arrival = Arrival::local(context.tenant, presented);
                self.answer_here(gateway, &endpoint, arrival, &message.body).await?
            }
        };
        let reply = serde_json::from_slice(&reply).context("the answer is not JSON")?;
        print(&reply, context.out.json)?;
        self.image.iter().try_for_each(|file| save_image(&reply, file))
    }

    fn presented(&self) -> Presented {
        let variable = if self.service == worlds::SERVICE { "OW_API_KEY" } else { "LOREGATE_KEY" };
        let key = self.key.clone().or_else(|| env::var(variable).ok());
        let key = key.filter(|key| !key.is_empty() && self.requester.is_none());
        let pin = self.pin.clone().filter(|pin| !pin.is_empty() && self.service == worlds::SERVICE);
        Presented { key, pin, bearer: self.token.clone(), ..Presented::default() }
    }

    async fn sign(
        &self,
        context: &Context,
        service: &str,
        requester: &str,
    ) -> anyhow::Result<Value> {
        let arguments: Value = serde_json::from_str(&self.arguments)?;
        let draft = Draft {
            purpose: Purpose { service, operation: &self.tool, requester, tenant: "" },
            issuer: &self.issuer,
            acting_host: &self.issuer,
            campaign: self.campaign.as_deref().or(campaign_in(&arguments)).unwrap_or("local:cli"),
            character: self.character.as_deref(),
            room_turn: &new_secret("turn-"),
            base_revision: revision_in(&arguments).unwrap_or(0),
        };
        let signed = draft.sign(&self.signing_key(context).await?, Time::now());
        signed.context("cannot make the envelope")
    }

    async fn signing_key(
        &self,
        Context { home, tenant, names_tenant, .. }: &Context,
    ) -> anyhow::Result<DigestKey> {
        let named = self.host.clone();
        let from_environment = environment_secret()?.filter(|_| named.is_none() && !names_tenant);
        if let Some(key) = from_environment.as_ref().and_then(Secret::key) {
            return Ok(key);
        }
        let host = home.read(tenant, move |db, ring, tenant| match named {
            Some(name) => Ok(Some(hosts::find(db, ring, tenant, &name)?)),
            None => Ok(hosts::list(db, ring, tenant, None)?.into_iter().next()),
        });
        let key = host.await?.and_then(|host| host.live_keys(Time::now()).next().cloned());
        key.context("there is no Host secret to sign with. See `loregate host add`")
    }

    async fn answer_here(
        &self,
        gateway: Gateway,
        endpoint: &Endpoint,
        arrival: Arrival,
        body: &str,
    ) -> anyhow::Result<Vec<u8>> {
        if self.requester.is_some() {
            gateway.adopt_environment_secret().await?;
        }
        let gateway = gateway.start(Duty::OneCaller).await?;
        let body = mcp::parse(body.as_bytes(), None, 1);
        let answer =
            async { Ok(endpoint.answer(&Arc::new(arrival), body, &Trace::default()).await) };
        let answer = interruptible(answer).await;
        gateway.stop().await?;
        Ok(answer?.body.map(|reply| reply.json).unwrap_or_default())
    }
}

/// Prints the result's data or, as JSON, the whole result with its receipt.
fn print(reply: &Value, whole: bool) -> anyhow::Result<()> {
    if whole {
        reply.get("result").into_iter().try_for_each(output::line)?;
        return remote::result(reply).map(drop);
    }
    let result = remote::result(reply)?;
    let blocks = result.get("content").and_then(Value::as_array).into_iter().flatten();
    let texts: Option<Vec<_>> = blocks.map(|block| block.get("text")?.as_str()).collect();
    let shown = match (result.get("structuredContent"), texts) {
        (None, Some(texts)) if !texts.is_empty() => texts.join("\n"),
        (data, _) => format!("{:#}", data.unwrap_or(result)),
    };
    shown.lines().try_for_each(output::line)
}

fn save_image(reply: &Value, file: &Path) -> anyhow::Result<()> {
    let blocks = reply.pointer("/result/content").and_then(Value::as_array).into_iter().flatten();
    let mut images = blocks.filter(|block| block.get("type").is_some_and(|kind| kind == "image"));
    let data = images.find_map(|image| image.get("data")?.as_str());
    let bytes = BASE64.decode(data.context("the result has no image")?)?;
    std::fs::write(file, bytes).with_context(|| format!("cannot write {}", file.display()))
}
