//! The policies in force for one service: the built-in one, and each tenant's own.

use std::{collections::HashMap, sync::Arc};

use parking_lot::RwLock;

use crate::{
    identity::Tenant,
    policy::{LoadError, Policy, Source, Vocabulary},
};

pub struct Policies {
    pub vocabulary: Vocabulary,
    built_in: Arc<Policy>,
    by_tenant: RwLock<HashMap<Tenant, Arc<Policy>>>,
}

impl Policies {
    pub fn new(built_in: &Source, vocabulary: Vocabulary) -> Result<Self, LoadError> {
        let built_in = Arc::new(Policy::load(built_in, &vocabulary, None)?);
        Ok(Self { vocabulary, built_in, by_tenant: RwLock::default() })
    }

    /// For a service with no built-in policy, where a tenant with no file allows nothing.
    pub fn closed() -> Arc<Self> {
        Arc::new(Self {
            vocabulary: <_>::default(),
            built_in: Arc::default(),
            by_tenant: <_>::default(),
        })
    }

    pub fn of(&self, tenant: &Tenant) -> Arc<Policy> {
        self.by_tenant.read().get(tenant).unwrap_or(&self.built_in).clone()
    }

    pub fn built_in(&self) -> &Arc<Policy> {
        &self.built_in
    }

    /// A tenant's rules replace the built-in ones, but can never allow more than they do.
    pub fn compile(&self, source: &Source) -> Result<Policy, LoadError> {
        Policy::load(
            source,
            &self.vocabulary,
            self.vocabulary.tools.as_ref().map(|_| self.built_in.clone()),
        )
    }

    /// `None` goes back to the built-in policy.
    pub fn install(&self, tenant: &Tenant, policy: Option<Policy>) {
        let mut by_tenant = self.by_tenant.write();
        match policy {
            Some(policy) => by_tenant.insert(tenant.clone(), Arc::new(policy)),
            None => by_tenant.remove(tenant),
        };
    }
}
