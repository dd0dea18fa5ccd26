//! The gate, with the services behind it.

use std::{env, sync::Arc};

use anyhow::Context;

use super::{Change, Config, Home, policy_files::PolicyFiles, upkeep};
use crate::{
    gate::{Endpoint, Gate, builtin::Builtin},
    identity::{
        Tenant, accounts,
        hosts::{self, SECRET_VARIABLE, Secret},
    },
    services::{
        dnd::{self, Dnd},
        worlds::{Accounts, Worlds},
    },
};

pub struct Gateway {
    pub home: Home,
    pub config: Config,
    pub gate: Arc<Gate>,
    endpoints: Vec<Endpoint>,
}

impl Gateway {
    /// Wires the services up, with their built-in policies.
    pub fn new(home: Home) -> anyhow::Result<Self> {
        let (config, store) = (Config::load(&home.config_file())?, &home.store);
        let gate = Gate::new(
            store.clone(),
            home.ring.clone(),
            config.limits.clone(),
            environment_secret()?,
        );
        let endpoints = vec![
            gate.guard(Builtin::new(Worlds, store)?),
            gate.guard(Builtin::new(Accounts, store)?),
            gate.guard(Builtin::new(Dnd::default(), store)?),
        ];
        Ok(Self { home, config, gate, endpoints })
    }

    /// Makes the gateway ready for calls, and starts its background work.
    pub async fn start(self) -> anyhow::Result<Arc<Self>> {
        let mut policies = PolicyFiles::default();
        policies.load_all(&self).await?;
        if let Some(secret) = environment_secret()? {
            let adopt = move |change: &mut Change| adopt_secret(change, &secret);
            let adopted = self.home.change(&Tenant::default_tenant(), "host adopt", adopt).await;
            adopted.context(SECRET_VARIABLE)?;
        }
        let gateway = Arc::new(self);
        tokio::spawn(policies.watch(gateway.clone()));
        tokio::spawn(upkeep::run(gateway.clone()));
        Ok(gateway)
    }

    /// Stores the audit records that are still waiting.
    pub async fn stop(&self) -> anyhow::Result<()> {
        self.gate.trail.flush().await.context("the last audit records could not be stored")
    }

    pub fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    pub fn endpoint(&self, service: &str) -> Option<&Endpoint> {
        self.endpoints.iter().find(|endpoint| endpoint.name() == service)
    }

    pub fn mcp_endpoint(&self, service: &str) -> anyhow::Result<&Endpoint> {
        let found = self.endpoint(service).filter(|_| service != accounts::SERVICE);
        found.with_context(|| format!("There is no service `{service:.100}`. Use worlds or dnd."))
    }
}

pub fn environment_secret() -> anyhow::Result<Option<Secret>> {
    let text = env::var(SECRET_VARIABLE).ok().filter(|text| !text.is_empty());
    text.map(Secret::new).transpose().context(SECRET_VARIABLE)
}

fn adopt_secret(change: &mut Change, secret: &Secret) -> anyhow::Result<()> {
    let Change { db, ring, tenant, .. } = change;
    let host = match hosts::list(db, ring, tenant, None)?.into_iter().next() {
        Some(first) => first,
        None => hosts::add(db, tenant, &hosts::first_name(), dnd::SERVICE)?,
    };
    if hosts::adopt(db, ring, host.id, secret)? {
        change.concerns(host.id);
    }
    Ok(())
}
