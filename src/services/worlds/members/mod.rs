//! Adding members, moving them to another role or Character, and removing them.
//!
//! What is stored of them is in `membership`, on which views and invitations depend.

mod characters;

pub use characters::{check_is_free, give_character, set_character};
use uuid::Uuid;

pub use super::membership::{
    Casting, Member, MemberKind, Role, Who, find, is_played, list, of_account,
};
use super::{
    feed::Epoch,
    invitations, membership, storage,
    view::View,
    world::{World, WorldKey},
};
use crate::{
    clock::Time,
    identity::{keys, pins},
    refusal::{Kind, Refusal},
    store::{Db, StoreError},
};

const MOST_SEATS_PER_SPONSOR: usize = 5;
const MOST_PLAYERS: usize = 50;

pub fn add(db: &mut Db, world: WorldKey, member: &Member) -> Result<(), Refusal> {
    member.role.check_is_for_members()?;
    check_room(db, world, member)?;
    Ok(membership::insert(db, world, member, None)?)
}

/// A guest gets a Character. Account names are not shown to other members.
pub fn add_person(
    db: &mut Db,
    world: &World,
    account: Uuid,
    role: Role,
) -> Result<Member, Refusal> {
    if account == world.owner || of_account(db, world.key, account)?.is_some() {
        return Err(
            Kind::AlreadyMember.because("That account owns this world, or is a member already.")
        );
    }
    let mut member = Member { account: Some(account), ..Member::new(MemberKind::Person, role) };
    if role == Role::Guest {
        give_character(db, world.key, &mut member, "Guest")?;
    }
    add(db, world.key, &member)?;
    Ok(member)
}

fn check_room(db: &mut Db, world: WorldKey, new: &Member) -> Result<(), Refusal> {
    let members = list(db, world)?;
    let alike = || members.iter().filter(|member| member.kind == new.kind);
    let sponsored = alike().filter(|seat| seat.sponsor == new.sponsor).count();
    match new.kind {
        MemberKind::Agent if sponsored >= MOST_SEATS_PER_SPONSOR => Err(Kind::Invalid.because(
            format!("A sponsor can answer for {MOST_SEATS_PER_SPONSOR} seats in a world."),
        )),
        MemberKind::Agent => invitations::check_room_for_a_seat(db, world),
        MemberKind::Player if alike().count() >= MOST_PLAYERS => {
            Err(Kind::WorldFull.because(format!("A world can have {MOST_PLAYERS} players.")))
        }
        _ => Ok(()),
    }
}

/// Lowering a sponsor lowers its seats. Raising it raises none.
pub fn set_role(db: &mut Db, world: WorldKey, member: &Member, role: Role) -> Result<(), Refusal> {
    role.check_is_for_members()?;
    if member.kind == MemberKind::Player {
        role.check_is_for_players()?;
    }
    if member.find_sponsor(db, world)?.is_some_and(|sponsor| sponsor.role < role) {
        return Err(Refusal::invalid("role", "A seat cannot outrank its sponsor."));
    }
    let moves = |it: &Member| match it.id == member.id {
        true => it.role != role,
        false => it.answers_to(Some(member.id)) && it.role > role,
    };
    for moved in list(db, world)?.into_iter().filter(moves) {
        invitations::revoke_all_of(db, world, moved.id)?;
        update(db, world, &Member { role, ..moved })?;
    }
    Ok(())
}

/// Stores a move of the member's own, which its feed then tells from a change in the world.
fn update(db: &mut Db, world: WorldKey, member: &Member) -> Result<(), StoreError> {
    let Member { id, role, plays, casting, .. } = *member;
    db.execute(
        "UPDATE members SET role = ?3, plays = ?4, casting = ?5, moves = moves + 1
         WHERE world = ?1 AND id = ?2",
        &[&world, &id, &role, &plays, &casting],
    )?;
    let view = View::new(db, world, role, Some(id), plays)?;
    let epoch = Epoch::of(db, &view)?.map(|epoch| epoch.number);
    db.execute(
        "UPDATE members SET moved_to = ?3 WHERE world = ?1 AND id = ?2",
        &[&world, &id, &epoch],
    )?;
    db.change_rights()
}

/// Removes a member with its keys and links, and the seats that it answers for.
pub fn remove(db: &mut Db, world: &World, member: &Member) -> Result<(), StoreError> {
    let mut leaving = list(db, world.key)?;
    leaving.retain(|other| other.id == member.id || other.answers_to(Some(member.id)));
    for Member { id, kind, plays, casting, .. } in leaving {
        let sql = "UPDATE members SET removed_at = ?3 WHERE world = ?1 AND id = ?2";
        db.execute(sql, &[&world.key, &id, &Time::now()])?;
        keys::forget(db, &world.tenant, world.id, Some(id))?;
        pins::forget(db, id)?;
        invitations::revoke_all_of(db, world.key, id)?;
        if let (MemberKind::Agent, Casting::Own, Some(character)) = (kind, casting, plays)
            && !is_played(db, world, character)?
        {
            storage::delete_if_untouched(db, world.key, character)?;
        }
    }
    Ok(())
}
