//! The upstreams and bundles of one version of the configuration.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::Config;
use crate::{
    gate::{Endpoint, Gate, Policies},
    identity::{Tenant, tenants::Slug},
    outbound::Pools,
    services::upstream::{Commons, Relay, Upstream},
};

#[derive(Default)]
pub struct Wiring {
    pub config: Config,
    served: HashMap<Tenant, BTreeMap<Slug, Served>>,
}

#[derive(Clone)]
pub struct Served {
    pub relay: Arc<Relay>,
    pub endpoint: Endpoint,
}

impl Wiring {
    /// What is the same as in `before` is kept, with its children, sessions and connections. An
    /// upstream whose settings change keeps its policy.
    pub(super) fn new(
        config: Config,
        before: &Self,
        gate: &Arc<Gate>,
        commons: &Arc<Commons>,
    ) -> Self {
        let mut wiring = Self::default();
        let serve = |wiring: &mut Self, tenant: &Tenant, name: &Slug, relay: Relay| {
            let serve = |relay: Relay| {
                let relay = Arc::new(relay);
                Served { endpoint: gate.guard(relay.clone()), relay }
            };
            let served = match before.served(tenant, name.as_str()) {
                Some(old) if old.relay.is_same_as(&relay) => old.clone(),
                Some(old) => serve(relay.succeeding(&old.relay)),
                None => serve(relay),
            };
            wiring.served.entry(tenant.clone()).or_default().insert(name.clone(), served);
        };
        let pools = &mut Pools::default();
        for settings in &config.upstreams {
            let old = before.upstream(&settings.tenant, settings.name.as_str());
            let new = Upstream::new(
                settings,
                old.map_or_else(Policies::closed, |it| it.policies.clone()),
                commons,
                pools,
            );
            let upstream = old.filter(|old| old.is_same_as(&new)).unwrap_or(&new);
            serve(&mut wiring, &settings.tenant, &settings.name, Relay::single(upstream, commons));
        }
        for settings in &config.bundles {
            let members = settings
                .upstreams
                .iter()
                .filter_map(|it| wiring.upstream(&settings.tenant, it.as_str()));
            let relay = Relay::bundle(settings, &Vec::from_iter(members.cloned()), commons);
            serve(&mut wiring, &settings.tenant, &settings.name, relay);
        }
        Self { config, ..wiring }
    }

    pub fn served(&self, tenant: &Tenant, name: &str) -> Option<&Served> {
        self.served.get(tenant)?.get(name)
    }

    pub fn names(&self, tenant: &Tenant) -> impl Iterator<Item = &str> {
        self.served.get(tenant).into_iter().flat_map(BTreeMap::keys).map(Slug::as_str)
    }

    pub fn upstream(&self, tenant: &Tenant, name: &str) -> Option<&Arc<Upstream>> {
        self.served(tenant, name).filter(|it| !it.relay.is_bundle())?.relay.upstreams().next()
    }

    /// In the order of the configuration.
    pub fn upstreams(&self) -> impl Iterator<Item = &Arc<Upstream>> {
        self.config.upstreams.iter().filter_map(|it| self.upstream(&it.tenant, it.name.as_str()))
    }

    pub(super) fn relays(&self) -> impl Iterator<Item = (&Tenant, &Slug, &Arc<Relay>)> {
        let all =
            self.served.iter().flat_map(|(tenant, all)| all.iter().map(move |it| (tenant, it)));
        all.map(|(tenant, (name, served))| (tenant, name, &served.relay))
    }
}
