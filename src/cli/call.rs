//! `call`: one tool call, through the same gate as any other.

use std::{env, sync::Arc};

use anyhow::{Context as _, bail, ensure};
use serde_json::{Value, json};

use super::{Context, hosts, output};
use crate::{
    clock::Time,
    gate::Arrival,
    identity::{self, Presented, envelope::Draft, hosts::Secret},
    json::{self, Bounds, Raw},
    keyring::DigestKey,
    mcp::{self, Mirrors, Trace, Version, meta},
    server::{Gateway, environment_secret},
    services::worlds,
};

#[derive(clap::Args)]
pub struct Call {
    /// `worlds` or `dnd`
    service: String,
    tool: String,
    /// A JSON object
    #[arg(default_value = "{}")]
    arguments: String,
    /// A world key or service key [default: OW_API_KEY for `worlds`, else LOREGATE_KEY]
    #[arg(long)]
    key: Option<String>,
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
    url: Option<String>,
}

impl Call {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        json::check(&self.arguments, Bounds::BODY).context("the arguments are refused")?;
        let gateway = Gateway::new(context.home.clone())?;
        let target = gateway.mcp_endpoint(&self.service)?.profile.audience.envelope_target.clone();
        let envelope = match &self.requester {
            Some(requester) => {
                let target = target.context("this service takes keys, not envelopes")?;
                Some(self.sign(&context, &target, requester).await?)
            }
            None => None,
        };
        let (body, presented) = (self.body(envelope)?, self.presented());
        let reply = match &self.url {
            Some(url) => tokio::task::block_in_place(|| self.post(url, &presented, &body))?,
            None => {
                self.answer_here(gateway, Arrival::local(context.tenant, presented), &body).await?
            }
        };
        print(&reply, context.out.json)
    }

    fn presented(&self) -> Presented {
        let variable = if self.service == worlds::SERVICE { "OW_API_KEY" } else { "LOREGATE_KEY" };
        let key = self.key.clone().or_else(|| env::var(variable).ok());
        let key = key.filter(|key| !key.is_empty() && self.requester.is_none());
        let pin = self.pin.clone().filter(|pin| !pin.is_empty() && self.service == worlds::SERVICE);
        Presented { key, pin, ..Presented::default() }
    }

    async fn sign(
        &self,
        context: &Context,
        service: &str,
        requester: &str,
    ) -> anyhow::Result<Value> {
        let arguments: Value = serde_json::from_str(&self.arguments)?;
        let first_of = |places: [&str; 2]| places.into_iter().find_map(|at| arguments.pointer(at));
        let campaign = first_of(["/campaign_id", "/payload/campaign_id"]).and_then(Value::as_str);
        let revision = first_of(["/expected_revision", "/expected_campaign_revision"]);
        let draft = Draft {
            issuer: &self.issuer,
            service,
            operation: &self.tool,
            requester,
            campaign: self.campaign.as_deref().or(campaign).unwrap_or("local:cli"),
            character: self.character.as_deref(),
            base_revision: revision.and_then(Value::as_u64).unwrap_or(0),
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
            Some(name) => hosts::find(db, ring, tenant, &name).map(Some),
            None => Ok(identity::hosts::list(db, ring, tenant, None)?.into_iter().next()),
        });
        let key = host.await?.and_then(|host| host.live_keys(Time::now()).next().cloned());
        key.context("there is no Host secret to sign with. See `loregate host add`")
    }

    fn body(&self, envelope: Option<Value>) -> anyhow::Result<String> {
        let meta = json!({
            meta::VERSION: Version::Modern, meta::CAPABILITIES: {}, meta::ENVELOPE: envelope,
        });
        let (name, arguments) = (json!(self.tool), serde_json::from_str::<Raw>(&self.arguments)?);
        let params = format!(r#"{{"name":{name},"arguments":{arguments},"_meta":{meta}}}"#);
        Ok(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#))
    }

    async fn answer_here(
        &self,
        gateway: Gateway,
        arrival: Arrival,
        body: &str,
    ) -> anyhow::Result<Vec<u8>> {
        let (gateway, body) = (gateway.start().await?, mcp::parse(body.as_bytes(), None, 1));
        let endpoint = gateway.mcp_endpoint(&self.service)?;
        let answer = endpoint.answer(&Arc::new(arrival), body, &Trace::default()).await;
        gateway.stop().await?;
        Ok(answer.body.map(|reply| reply.json).unwrap_or_default())
    }

    fn post(&self, url: &str, presented: &Presented, body: &str) -> anyhow::Result<Vec<u8>> {
        // A redirect would carry the credentials to another address.
        let config = ureq::post(url).config().http_status_as_error(false).max_redirects(0);
        let mut request = (config.build().content_type("application/json"))
            .header("accept", "application/json")
            .header(Mirrors::VERSION, Version::Modern.as_str())
            .header(Mirrors::METHOD, mcp::Method::CallTool.as_str())
            .header(Mirrors::NAME, &*Mirrors::encode(&self.tool));
        for (name, value) in [("api-key", &presented.key), ("api-pin", &presented.pin)] {
            request = value.iter().fold(request, |request, value| request.header(name, value));
        }
        let response = request.send(body).with_context(|| format!("cannot reach {url}"));
        Ok(response?.into_body().into_with_config().limit(u64::MAX).read_to_vec()?)
    }
}

/// Prints the result's data or, as JSON, the whole result with its receipt.
fn print(reply: &[u8], whole: bool) -> anyhow::Result<()> {
    let reply: Value = serde_json::from_slice(reply).context("the answer is not JSON")?;
    let text =
        |at| reply.pointer(at).and_then(Value::as_str).unwrap_or("the answer has no message");
    let Some(result) = reply.get("result") else { bail!("{}", text("/error/message")) };
    if whole {
        output::line(result)?;
    }
    ensure!(
        result.get("isError") != Some(&Value::Bool(true)),
        "{}",
        text("/result/content/0/text")
    );
    let data = result.get("structuredContent").unwrap_or(result);
    if whole { Ok(()) } else { format!("{data:#}").lines().try_for_each(output::line) }
}
