//! The gate, with the services behind it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use arc_swap::ArcSwap;

use super::{
    Change, Config, Home, Wiring,
    moving::{Welcome, environment_secret},
    operator::Operator,
    reload::Watcher,
    upkeep,
};
use crate::{
    files::Stamp,
    gate::{Endpoint, Gate, builtin::Builtin},
    identity::{
        Tenant,
        hosts::{self, SECRET_VARIABLE},
        tokens::Issuers,
    },
    refusal::{Kind, Refusal},
    services::{
        dnd::{self, Dnd},
        upstream::{Commons, Relay},
        worlds::{Accounts, Worlds, media::Shelf},
    },
    telemetry::Traces,
};

/// How long the work of tasks may take to finish once the gateway stops.
const LAST_WORK: Duration = Duration::from_secs(10);

pub struct Gateway {
    pub home: Home,
    pub gate: Arc<Gate>,
    pub welcome: Welcome,
    pub shelf: Shelf,
    pub(super) first_config: Option<Stamp>,
    pub(super) policy_digest: ArcSwap<String>,
    pub(super) is_stopping: AtomicBool,
    built_in: Vec<Endpoint>,
    /// Answers where another tenant has no such upstream.
    vacant: Endpoint,
    commons: Arc<Commons>,
    wiring: Arc<ArcSwap<Wiring>>,
}

/// What a gateway is started for.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    /// It starts its upstreams at once, and follows changes to the configuration.
    Serve,
    /// It starts an upstream when that is called, and follows changes to policies alone.
    OneCaller,
}

impl Gateway {
    /// Wires the services up, with their built-in policies. No upstream is contacted yet.
    pub fn new(home: Home) -> anyhow::Result<Self> {
        // Taken first, so that an edit from now on is seen as one.
        let first_config = home.config_stamp();
        let (config, store) = (Config::load(&home.config_file())?, &home.store);
        let gate = Gate::new(store.clone(), home.ring.clone(), environment_secret()?);
        let shelf = Shelf::open(&config.files, &home.path)?;
        let usual_origin = config.server.origin(config.server.listen);
        let mut built_in = vec![
            gate.guard(Arc::new(Builtin::new(
                Worlds { ring: home.ring.clone(), usual_origin },
                store,
            )?)),
            gate.guard(Arc::new(Builtin::new(Accounts, store)?)),
            gate.guard(Arc::new(Builtin::new(Dnd::with_skills(config.skills.clone()), store)?)),
        ];
        let wiring = Arc::<ArcSwap<Wiring>>::default();
        let operator = Operator::over(&built_in, &wiring);
        built_in.push(gate.guard(Arc::new(Builtin::new(operator, store)?)));
        let commons = Commons::new(store, &home.ring);
        let vacant = gate.guard(Arc::new(Relay::vacant(&commons)));
        let (welcome, policy_digest, is_stopping) = <_>::default();
        let gateway = Self {
            home,
            gate,
            welcome,
            shelf,
            first_config,
            policy_digest,
            is_stopping,
            built_in,
            vacant,
            commons,
            wiring,
        };
        gateway.configure(config)?;
        Ok(gateway)
    }

    /// Calls under way finish on what they began with. On `Err`, nothing has changed.
    pub(super) fn configure(&self, config: Config) -> anyhow::Result<()> {
        self.gate.configure(&config.limits, Issuers::new(&config.issuers, &self.gate.issuers())?);
        let before = self.wiring();
        let now = Arc::new(Wiring::new(config, &before, &self.gate, &self.commons));
        self.wiring.store(now.clone());
        for (tenant, name, relay) in before.relays() {
            if now.served(tenant, name.as_str()).is_none_or(|it| !Arc::ptr_eq(&it.relay, relay)) {
                relay.close();
            }
        }
        Ok(())
    }

    /// Puts the policy files into force, and starts the background work.
    pub async fn start(self, duty: Duty) -> anyhow::Result<Arc<Self>> {
        let watcher = Watcher::start(&self, duty).await?;
        let gateway = Arc::new(self);
        tokio::spawn(watcher.run(gateway.clone()));
        tokio::spawn(upkeep::run(gateway.clone()));
        Ok(gateway)
    }

    /// Makes the secret in [`SECRET_VARIABLE`] a Host's key.
    pub async fn adopt_environment_secret(&self) -> anyhow::Result<()> {
        let Some(secret) = environment_secret()? else { return Ok(()) };
        let adopt = move |change: &mut Change| {
            let host = hosts::adopt(change.db, change.ring, change.tenant, dnd::SERVICE, &secret)?;
            if let Some(host) = host {
                change.concerns(host);
            }
            Ok(())
        };
        self.home
            .change(&Tenant::default_tenant(), "host adopt", adopt)
            .await
            .context(SECRET_VARIABLE)
    }

    /// Fails, and says why, if a load balancer should send calls elsewhere.
    pub async fn check_readiness(&self) -> Result<(), Refusal> {
        if self.is_stopping.load(Ordering::Relaxed) {
            return Err(Kind::Busy.because("The gateway is stopping."));
        }
        self.gate.store.check()?;
        self.gate.trail.check_room()?;
        Ok(self.gate.store.epoch().await.map(drop)?)
    }

    /// Ends what would otherwise go on for ever. Calls under way go on.
    pub fn end_streams(&self) {
        self.wiring().relays().for_each(|(_, _, relay)| relay.close());
    }

    /// Ends the children, lets tasks finish, and stores the audit records that are still waiting.
    pub async fn stop(&self) -> anyhow::Result<()> {
        self.commons.stop().await;
        self.gate.workers.close();
        tokio::time::timeout(LAST_WORK, self.gate.workers.wait()).await.ok();
        self.gate.telemetry.get().iter().flat_map(|it| &it.traces).for_each(Traces::stop);
        self.gate.trail.flush().await.context("the last audit records could not be stored")
    }

    pub fn wiring(&self) -> Arc<Wiring> {
        self.wiring.load_full()
    }

    pub fn built_in(&self) -> &[Endpoint] {
        &self.built_in
    }

    pub fn endpoint(&self, tenant: &Tenant, service: &str) -> anyhow::Result<Endpoint> {
        self.find(tenant, service).with_context(|| {
            let wiring = self.wiring();
            let names = self.built_in.iter().map(Endpoint::name).chain(wiring.names(tenant));
            format!(
                "there is no service `{service:.100}`. There are: {}",
                Vec::from_iter(names).join(", ")
            )
        })
    }

    pub fn mcp_endpoint(&self, tenant: &Tenant, service: &str) -> anyhow::Result<Endpoint> {
        let endpoint = self.endpoint(tenant, service)?;
        anyhow::ensure!(endpoint.speaks_mcp(), "`{service}` is not served over MCP");
        Ok(endpoint)
    }

    /// What a caller from outside meets. Only the default tenant is known to exist, so only there
    /// is a missing service told from one that refuses the credential.
    pub(super) fn reached(&self, tenant: &Tenant, service: &str) -> Option<Endpoint> {
        let vacant = || (*tenant != Tenant::default_tenant()).then(|| self.vacant.clone());
        self.find(tenant, service).or_else(vacant).filter(Endpoint::speaks_mcp)
    }

    fn find(&self, tenant: &Tenant, service: &str) -> Option<Endpoint> {
        let built_in = self.built_in.iter().find(|endpoint| endpoint.name() == service).cloned();
        built_in.or_else(|| Some(self.wiring.load().served(tenant, service)?.endpoint.clone()))
    }
}
