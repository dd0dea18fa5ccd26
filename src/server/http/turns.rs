//! Places for transfers that hold much memory or disk, shared out among accounts and tenants.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use uuid::Uuid;

use crate::{
    identity::Tenant,
    refusal::{Kind, Refusal},
};

/// How many each can have under way.
pub struct Shares {
    pub account: usize,
    pub tenant: usize,
    pub gateway: usize,
}

pub struct Turns {
    what: &'static str,
    shares: Shares,
    /// The tenant and account of each, by its ticket.
    under_way: Mutex<BTreeMap<Uuid, (Tenant, Uuid)>>,
}

/// One of the places, and the only one for its ticket.
pub struct Turn(&'static Turns, Uuid);

impl Turns {
    pub const fn new(what: &'static str, shares: Shares) -> Self {
        Self { what, shares, under_way: Mutex::new(BTreeMap::new()) }
    }

    pub fn take(
        &'static self,
        tenant: &Tenant,
        account: Uuid,
        ticket: Uuid,
    ) -> Result<Turn, Refusal> {
        let mut all = self.under_way.lock();
        let of_the_tenant = || all.values().filter(|(other, _)| other == tenant);
        let of_the_account = of_the_tenant().filter(|(_, it)| *it == account).count();
        let shares = [
            ("a ticket", usize::from(all.contains_key(&ticket)), 1),
            ("an account", of_the_account, self.shares.account),
            ("a tenant", of_the_tenant().count(), self.shares.tenant),
            ("the gateway", all.len(), self.shares.gateway),
        ];
        if let Some((whose, _, most)) = shares.into_iter().find(|(_, taken, most)| taken >= most) {
            let message = format!("The limit of {} under way for {whose} is {most}.", self.what);
            return Err(Kind::Busy.because(message).retry_in(5));
        }
        all.insert(ticket, (tenant.clone(), account));
        Ok(Turn(self, ticket))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.under_way.lock().remove(&self.1);
    }
}
