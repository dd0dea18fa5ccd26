//! Storing a parcel. It takes many transactions, so that other writes get their turn, but nobody
//! can find the world until the last.

use uuid::Uuid;

use super::Parcel;
use crate::{
    clock::Time,
    identity::Tenant,
    json::to_raw_value,
    refusal::{Kind, Refusal},
    services::worlds::{
        element::{CHARTER_MARK, Element, ROOM_MARK},
        members::{self, Member},
        registry::{self, World, WorldKey},
        storage,
    },
    store::{Db, StoreError},
};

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

pub fn store(db: &mut Db, world: WorldKey, elements: &[Element]) -> Result<(), StoreError> {
    elements.iter().try_for_each(|element| storage::restore(db, world, element))
}

pub fn finish(
    db: &mut Db,
    tenant: &Tenant,
    key: WorldKey,
    parcel: &Parcel,
) -> Result<World, Refusal> {
    parcel.profile.save(db, key)?;
    db.refresh_statistics()?;
    let authors: indexmap::IndexMap<_, _> =
        parcel.authors.iter().map(|author| (author.id, author)).collect();
    for author in authors.into_values() {
        let id = author.id;
        let name = author.name.clone();
        let plays = author.character;
        let member = Member { id, name, plays, ..Member::new(author.kind, author.role) };
        members::insert(db, key, &member, Some(Time::now()))?;
    }
    db.execute(
        "UPDATE worlds SET owner_character = ?2, created_at = COALESCE(?3, created_at)
         WHERE key = ?1",
        &[&key, &parcel.owner_character, &parcel.created_at],
    )?;
    registry::open(db, key, parcel.id.unwrap_or_else(Uuid::now_v7))?;
    let switches = parcel.switches;
    let [public, narrator, held] =
        [switches.public_read, switches.agent_narrator_rule, switches.agent_writes_proposed]
            .map(Some);
    registry::by_key(db, tenant, key)?.switch(db, public, narrator, held)
}

pub fn undo(db: &mut Db, world: WorldKey) -> Result<(), StoreError> {
    db.execute("DELETE FROM worlds WHERE key = ?1 AND state = 'importing'", &[&world]).map(drop)
}

/// Deletes what imports that were killed have left behind.
pub fn drop_abandoned(db: &mut Db, now: Time) -> Result<(), StoreError> {
    let sql = "DELETE FROM worlds WHERE state = 'importing' AND created_at < ?1";
    db.execute(sql, &[&now.plus_days(-1)]).map(drop)
}
