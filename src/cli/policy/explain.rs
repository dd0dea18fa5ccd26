//! `policy explain`.

use std::{path::PathBuf, sync::Arc};

use anyhow::ensure;
use serde_json::json;
use uuid::Uuid;

use crate::{
    cli::{Context, keys, output},
    gate::Endpoint,
    identity::{Caller, Credential},
    policy::{Area, CredentialKind, Explanation, Name, Operation, Standing},
    server::{Gateway, policy_files},
};

#[derive(clap::Args)]
pub struct Explain {
    service: String,
    /// The tool, or with --resource a URI, or with --prompt a prompt
    name: String,
    /// A JSON object. Without it, a condition on arguments is shown and not judged
    arguments: Option<String>,
    #[arg(long, conflicts_with = "prompt")]
    resource: bool,
    #[arg(long)]
    prompt: bool,
    /// For a built-in tool that has several [default: the one in the arguments]
    #[arg(long)]
    action: Option<String>,

    /// Judge the holder of this key, by its id
    #[arg(long, value_name = "ID", conflicts_with = "principal")]
    key: Option<Uuid>,
    /// Judge this requester. On an upstream, its roles come from the membership list
    #[arg(long, alias = "as")]
    principal: Option<Name>,
    /// In place of the roles that are found. Repeatable
    #[arg(long = "role", value_name = "ROLE")]
    roles: Vec<Name>,
    #[arg(long)]
    phase: Option<Name>,
    /// Such as jwt or envelope_v2 [default: service_key]
    #[arg(long, value_name = "KIND")]
    credential: Option<CredentialKind>,
    #[arg(long)]
    host: Option<Name>,
    #[arg(long)]
    character: Option<Name>,
    /// Judge by this file, and not by the policy in force
    #[arg(long)]
    file: Option<PathBuf>,
}

impl Explain {
    pub async fn run(self, gateway: &Gateway, context: &Context) -> anyhow::Result<()> {
        let endpoint = policy_files::governed(gateway, &context.tenant, &self.service)?;
        let policy = super::load(gateway, &context.tenant, &endpoint, self.file.as_deref())?;
        let (mut call, standing) = (self.call(&endpoint)?, self.standing(gateway, context).await?);
        if self.arguments.is_some() {
            let offered =
                super::offered(gateway, &context.tenant, &endpoint).await?.into_iter().flatten();
            let mut named = offered.filter(|(area, it)| *area == call.area && it.name == call.name);
            call.schema = named.next().and_then(|(_, it)| it.schema);
        }
        for role in standing.roles.iter().filter(|role| !policy.roles.contains(role)) {
            output::note(format_args!("The policy knows no role `{role}`."));
        }
        super::check_phase(&policy, standing.phase.as_ref())?;
        let Explanation { verdict, rule, told, rules } = policy.explain(&call, &standing);
        let mut shown =
            json!({ "verdict": verdict, "rule": rule, "told": told, "caller": standing });
        if context.out.json {
            shown.as_object_mut().map(|shown| shown.insert("rules".into(), json!(rules)));
            return context.out.show(shown);
        }
        context.out.show(shown)?;
        output::line("")?;
        if rules.is_empty() {
            output::line("No rule speaks of it.")
        } else {
            context.out.show(rules)
        }
    }

    fn call(&self, endpoint: &Endpoint) -> anyhow::Result<Operation> {
        let area = match (self.resource, self.prompt) {
            (true, _) => Area::Resource,
            (_, true) => Area::Prompt,
            _ => Area::Tool,
        };
        let (action, arguments) = (self.action.as_deref(), self.arguments.as_deref());
        Ok(endpoint.profile.policies.vocabulary.operation((area, &self.name), action, arguments)?)
    }

    async fn standing(
        &self,
        gateway: &Gateway,
        Context { home, tenant, .. }: &Context,
    ) -> anyhow::Result<Standing> {
        let credential = match (self.key, &self.principal) {
            (Some(id), _) => {
                let key =
                    home.read(tenant, move |db, _, tenant| keys::find(db, tenant, id)).await?;
                ensure!(
                    !key.revoked,
                    "that key is revoked, so it is refused before any rule is read"
                );
                Credential::Key(Arc::new(key))
            }
            (None, Some(principal)) => Credential::Stdio(principal.clone()),
            (None, None) => Credential::None,
        };
        let caller = Caller { tenant: tenant.clone(), credential };
        let service = caller.key().map_or(&self.service, |key| &key.grant.service);
        let wiring = gateway.wiring();
        let served = wiring.served(tenant, service);
        let reaches = served.is_some_and(|it| {
            it.relay.upstreams().any(|it| it.settings().name.as_str() == self.service)
        });
        ensure!(
            reaches || *service == self.service,
            "that key is for `{service}`, so it is refused before any rule is read"
        );
        let found = match served {
            Some(served) => served.relay.standing(&caller).await?,
            None => caller.standing(),
        };
        Ok(Standing {
            credential: self
                .credential
                .or(self.key.map(|_| found.credential))
                .unwrap_or(CredentialKind::ServiceKey),
            roles: if self.roles.is_empty() { found.roles.clone() } else { self.roles.clone() },
            phase: self.phase.clone(),
            host: self.host.clone(),
            character: self.character.clone(),
            ..found
        })
    }
}
