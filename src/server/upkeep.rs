//! Keeps what grows by itself within its bounds.

use std::{sync::Arc, time::Duration};

use super::Gateway;
use crate::{
    audit,
    clock::Time,
    gate::{rates::Ledger, tasks},
    identity::{Nonces, Tenant, sessions, tenants},
    services::worlds,
    store::{Db, Store, StoreError},
};

const PERIOD: Duration = Duration::from_secs(60);
const TENANTS_AT_ONCE: usize = 100;

pub async fn run(gateway: Arc<Gateway>) {
    loop {
        if let Err(error) = once(&gateway).await {
            tracing::error!("upkeep failed: {error:#}");
        }
        tokio::time::sleep(PERIOD).await;
    }
}

async fn once(gateway: &Gateway) -> anyhow::Result<()> {
    let store = &gateway.home.store;
    gateway.gate.ledger.tidy();
    gateway.gate.trail.tidy();
    gateway.wiring().relays().for_each(|(_, _, relay)| relay.tidy());
    store.write(|db| Nonces::prune(db, Time::now())).await?;
    store.write(|db| sessions::prune(db, Time::now())).await?;
    store.write(|db| worlds::prune(db, Time::now())).await?;
    store.write(|db| tasks::prune(db, Time::now())).await?;
    store.write(|db| Ledger::prune(db, Time::now())).await?;
    for some in store.scan(tenants::list).await?.chunks(TENANTS_AT_ONCE) {
        let some = Vec::from_iter(some.iter().map(|(tenant, _)| tenant.clone()));
        for tenant in with_work_to_do(gateway, some).await? {
            if let Err(damage) = prune_trail(gateway, &tenant).await {
                tracing::error!(%tenant, %damage, "the audit trail cannot be pruned");
            }
            index_trail(store, &tenant).await?;
        }
    }
    Ok(gateway.shelf.sweep(store).await?)
}

/// One that cannot be read is among them, so that its fault is reported.
async fn with_work_to_do(
    gateway: &Gateway,
    mut tenants: Vec<Tenant>,
) -> Result<Vec<Tenant>, StoreError> {
    let keep = gateway.wiring().config.audit;
    let sift = move |db: &mut Db| {
        tenants.retain(|tenant| {
            audit::is_due(db, tenant, keep, Time::now()).unwrap_or(true)
                || audit::Tallies::are_due(db, tenant).unwrap_or(true)
        });
        Ok(tenants)
    };
    gateway.home.store.scan(sift).await
}

/// A page at a time, so that other writes get their turn.
async fn prune_trail(gateway: &Gateway, tenant: &Tenant) -> Result<(), audit::Damage> {
    let (store, keep) = (&gateway.home.store, gateway.wiring().config.audit);
    loop {
        let (ring, asked, pruned) = (gateway.home.ring.clone(), tenant.clone(), tenant.clone());
        if !store.scan(move |db| audit::is_due(db, &asked, keep, Time::now())).await?
            || !store.write(move |db| audit::prune(db, &ring, &pruned, keep, Time::now())).await?
        {
            return Ok(());
        }
    }
}

/// The counting is done outside the write, which only stores it.
async fn index_trail(store: &Store, tenant: &Tenant) -> Result<(), StoreError> {
    loop {
        let (asked, saved) = (tenant.clone(), tenant.clone());
        let Some(tallies) = store.scan(move |db| audit::Tallies::due(db, &asked)).await? else {
            return Ok(());
        };
        store.write(move |db| tallies.save(db, &saved)).await?;
    }
}
