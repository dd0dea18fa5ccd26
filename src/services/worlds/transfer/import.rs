//! Storing a parcel. It takes many transactions, so that other writes get their turn, but nobody
//! can find the world until the last.

use std::{collections::BTreeSet, mem, time::Duration, vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Parcel;
use crate::{
    clock::Time,
    identity::Tenant,
    json::to_raw_value,
    refusal::{Kind, Refusal},
    services::worlds::{
        element::{CHARTER_MARK, Element, ROOM_MARK},
        membership::{self, Member},
        registry::{self, Switches, World, WorldKey},
        storage::{self, Posting},
    },
    store::{Db, Store, StoreError},
};

/// Elements in one transaction, which a running gateway's writes wait behind.
const AT_ONCE: usize = 500;
const BYTES_AT_ONCE: usize = 1 << 20;
const POSTINGS_AT_ONCE: usize = 16_384;
/// In memory, where each takes about 100 bytes.
const POSTINGS_HELD: usize = 500_000;
/// Between transactions, so that another process can get the lock.
const PAUSE: Duration = Duration::from_millis(2);

/// A world that is stored whole, and that nobody can find yet.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Staged {
    key: WorldKey,
    id: Uuid,
    switches: Switches,
}

/// Settles the world's id and its elements' sequence numbers. It keeps its id unless the tenant
/// has that already.
pub fn begin(
    db: &mut Db,
    tenant: &Tenant,
    owner: Uuid,
    parcel: &mut Parcel,
) -> Result<WorldKey, Refusal> {
    let is_taken = match parcel.id.map(|id| registry::find(db, tenant, id)) {
        Some(Err(refusal)) if refusal.kind() != Kind::NotFound => return Err(refusal),
        found => found.is_some_and(|found| found.is_ok()),
    };
    let old = parcel.id.take_if(|_| is_taken);
    let id = *parcel.id.get_or_insert_with(Uuid::now_v7);
    parcel.notes.extend(
        old.map(|old| format!("This tenant has a world {old} already, so this one has a new id.")),
    );
    let mut head =
        parcel.elements.iter().map(|element| element.stamp.change_seq).max().unwrap_or(0);
    for element in &mut parcel.elements {
        if element.stamp.change_seq == 0 {
            head += 1;
            element.stamp.change_seq = head;
        }
        for mark in [ROOM_MARK, CHARTER_MARK] {
            if old.is_some() && element.extension(mark) == old {
                element.extensions.insert(mark.into(), to_raw_value(&id)?);
            }
        }
    }
    let world = registry::reserve(db, tenant, owner, &parcel.name)?;
    db.execute("UPDATE worlds SET change_seq = ?2 WHERE key = ?1", &[&world, &head])?;
    Ok(world)
}

pub async fn fill(
    store: &Store,
    world: WorldKey,
    mut parcel: Parcel,
    mut progress: impl FnMut(&'static str, usize, usize),
) -> Result<Staged, Refusal> {
    let total = parcel.elements.len();
    let mut rest = mem::take(&mut parcel.elements).into_iter();
    // One element's words lie all over their table. Those of many are written together, in its
    // order, so that a page is written once for all of them.
    let mut postings = BTreeSet::new();
    while rest.len() > 0 {
        let some = take_some(&mut rest);
        postings.extend(store.write(move |db| storage::restore_all(db, world, &some)).await?);
        tokio::time::sleep(PAUSE).await;
        if postings.len() >= POSTINGS_HELD || rest.len() == 0 {
            post_all(store, world, mem::take(&mut postings)).await?;
        }
        progress("Storing", total - rest.len(), total);
    }
    store.write(move |db| settle(db, world, &parcel)).await
}

/// The elements of the next transaction.
fn take_some(rest: &mut vec::IntoIter<Element>) -> Vec<Element> {
    let (mut some, mut bytes) = (Vec::new(), 0);
    while some.len() < AT_ONCE
        && bytes < BYTES_AT_ONCE
        && let Some(element) = rest.next()
    {
        bytes += element.bytes();
        some.push(element);
    }
    some
}

async fn post_all(
    store: &Store,
    world: WorldKey,
    postings: BTreeSet<Posting>,
) -> Result<(), StoreError> {
    let mut rest = postings.into_iter();
    while rest.len() > 0 {
        let some = Vec::from_iter(rest.by_ref().take(POSTINGS_AT_ONCE));
        store.write(move |db| storage::post(db, world, &some)).await?;
        tokio::time::sleep(PAUSE).await;
    }
    Ok(())
}

/// Stores all but the elements. The world is still out of sight.
fn settle(db: &mut Db, key: WorldKey, parcel: &Parcel) -> Result<Staged, Refusal> {
    parcel.profile.save(db, key)?;
    db.refresh_statistics()?;
    let authors: indexmap::IndexMap<_, _> =
        parcel.authors.iter().map(|author| (author.id, author)).collect();
    for author in authors.into_values() {
        let id = author.id;
        let name = author.name.clone();
        let plays = author.character;
        let member = Member { id, name, plays, ..Member::new(author.kind, author.role) };
        membership::insert(db, key, &member, Some(Time::now()))?;
    }
    db.execute(
        "UPDATE worlds SET owner_character = ?2, created_at = COALESCE(?3, created_at)
         WHERE key = ?1",
        &[&key, &parcel.owner_character, &parcel.created_at],
    )?;
    Ok(Staged { key, id: parcel.id.unwrap_or_else(Uuid::now_v7), switches: parcel.switches })
}

impl Staged {
    /// Lets `owner`, who must be the one that it was stored for, find the world.
    pub fn open(self, db: &mut Db, tenant: &Tenant, owner: Uuid) -> Result<World, Refusal> {
        let Self { key, id, switches } = self;
        let sql =
            "SELECT COUNT(*) FROM worlds WHERE key = ?1 AND owner = ?2 AND state = 'importing'";
        if db.number(sql, &[&key, &owner])? == 0 {
            return Err(registry::not_found());
        }
        registry::open(db, key, id)?;
        let [public, narrator, held] =
            [switches.public_read, switches.agent_narrator_rule, switches.agent_writes_proposed]
                .map(Some);
        registry::by_key(db, tenant, key)?.switch(db, public, narrator, held)
    }
}

pub fn undo(db: &mut Db, world: WorldKey) -> Result<(), StoreError> {
    db.execute("DELETE FROM worlds WHERE key = ?1 AND state = 'importing'", &[&world]).map(drop)
}

/// Deletes what imports that were killed have left behind.
pub fn drop_abandoned(db: &mut Db, now: Time) -> Result<(), StoreError> {
    let sql = "DELETE FROM worlds WHERE state = 'importing' AND created_at < ?1";
    db.execute(sql, &[&now.plus_days(-1)]).map(drop)
}
