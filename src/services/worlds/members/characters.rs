//! The Characters that members play.

use uuid::Uuid;

use super::{Casting, Member, MemberKind, is_played, list, update};
use crate::{
    refusal::Refusal,
    services::worlds::{
        element::{Element, Hand, Value},
        storage,
        types::Type,
        world::{World, WorldKey},
    },
    store::{Db, StoreError},
};

/// Makes a Character for a member who is about to join, with that member as its author.
pub fn give_character(
    db: &mut Db,
    world: WorldKey,
    member: &mut Member,
    name: &str,
) -> Result<(), StoreError> {
    let hand = Hand::of_the_server(Some(member.id));
    let supertype = if member.kind == MemberKind::Agent { "Agent" } else { "Guest" };
    let mut character = Element::new(Type::Character, Uuid::now_v7(), hand.member, hand.at);
    character.set("name", Some(Value::Text(name.into())));
    character.set("supertype", Some(Value::Text(supertype.into())));
    character.sign(&hand);
    member.plays = Some(character.id);
    storage::save(db, world, None, &mut character)
}

/// The seats that play whatever this member plays follow it.
pub fn set_character(
    db: &mut Db,
    world: WorldKey,
    member: &Member,
    plays: Option<Uuid>,
    casting: Casting,
) -> Result<(), StoreError> {
    for other in list(db, world)? {
        if other.id == member.id && (other.plays, other.casting) != (plays, casting) {
            update(db, world, &Member { plays, casting, ..other })?;
        } else if other.answers_to(Some(member.id)) && other.casting == Casting::Sponsors {
            update(db, world, &Member { plays, ..other })?;
        }
    }
    Ok(())
}

pub fn check_is_free(
    db: &mut Db,
    world: &World,
    character: Uuid,
    param: &str,
) -> Result<(), Refusal> {
    match is_played(db, world, character)? {
        true => Err(Refusal::invalid(param, "Someone plays that Character already.")),
        false => Ok(()),
    }
}
