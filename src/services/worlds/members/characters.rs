//! The Characters that members play.

use uuid::Uuid;

use super::{Casting, LIVE, Member, MemberKind, list, update};
use crate::{
    refusal::{Kind, Refusal},
    services::worlds::{
        element::{Element, Hand, Value},
        registry::{World, WorldKey},
        storage,
        types::Type,
        view::View,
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

pub fn is_played(db: &mut Db, world: &World, character: Uuid) -> Result<bool, StoreError> {
    let players =
        db.number(&format!("SELECT COUNT(*) {LIVE} AND plays = ?2"), &[&world.key, &character])?;
    Ok(players > 0 || world.owner_character == Some(character))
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

/// A Character that `view` shows whole, and that someone could start to play. `param` names it.
pub fn playable(db: &mut Db, view: &View, id: Uuid, param: &str) -> Result<Element, Refusal> {
    let seen = view.find_any(db, id)?.filter(|it| it.element.of == Type::Character && !it.known_of);
    match seen.map(|seen| seen.element) {
        None => Err(Refusal::invalid(param, format!("`{param}`: character '{id}' not found."))),
        Some(character) if character.hidden => {
            Err(Kind::CharacterHidden.because("A hidden Character cannot be picked.").about(param))
        }
        Some(character) => Ok(character),
    }
}
