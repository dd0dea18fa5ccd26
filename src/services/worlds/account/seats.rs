//! Agent seats, which a person makes and answers for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, List, place, site};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::Text,
    refusal::{Kind, Refusal},
    services::worlds::{
        credentials::SeatKey,
        members::{self, Casting, Member, MemberKind, Role},
        view::Viewer,
        world::World,
    },
    store::Db,
};

/// A sponsor's own seats or, for the owner, all of them.
fn seats_in_reach(db: &mut Db, place: &Viewer) -> Result<Vec<Member>, Refusal> {
    let mut seats = members::list(db, place.world.key)?;
    seats.retain(|seat| seat.answers_to(place.member_id()));
    Ok(seats)
}

fn find_seat(context: &mut Context<Accounts>, id: Uuid) -> Result<(World, Member), Refusal> {
    let place = place(context)?;
    let seat = seats_in_reach(context.db, &place)?.into_iter().find(|seat| seat.id == id);
    Ok((place.world, seat.ok_or_else(|| Kind::NotFound.because("Seat not found."))?))
}

/// A seat with its credentials, which are shown this once.
#[derive(Serialize, JsonSchema)]
pub struct KeyedSeat {
    #[serde(flatten)]
    seat: Member,
    #[serde(flatten)]
    credentials: SeatKey,
}

fn issue(
    context: &mut Context<Accounts>,
    world: &World,
    seat: Member,
) -> Result<KeyedSeat, Refusal> {
    context.require_pin()?;
    let site = site(context);
    let credentials = world.issue_seat_key(context.db, &context.docket.gate.ring, &seat, &site)?;
    Ok(KeyedSeat { seat, credentials })
}

/// Lists seats, without their keys.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListSeats {
    world_id: Uuid,
}

impl Tool for ListSeats {
    type Domain = Accounts;
    type Output = List<Member>;

    const NAME: &str = "list_seats";
    const HINTS: Hints = Hints::READS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let place = place(context)?;
        Ok(List { data: seats_in_reach(context.db, &place)? })
    }
}

/// Makes a seat for an agent, with its own key and secret.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateSeat {
    world_id: Uuid,
    name: Text<1, 80>,
    /// At most your own. The default is `contributor`, or your own if that is lower.
    role: Option<Role>,
    #[serde(default)]
    character: Plays,
}

/// The Character that the seat plays: a `new` one, `none`, or the sponsor's own (`mine`).
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Plays {
    #[default]
    New,
    None,
    Mine,
}

impl Tool for CreateSeat {
    type Domain = Accounts;
    type Output = KeyedSeat;

    const NAME: &str = "create_seat";
    const HINTS: Hints = Hints::ADDS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<KeyedSeat, Refusal> {
        let place = place(context)?;
        let role = self.role.unwrap_or(Role::Contributor.min(place.role));
        if role > place.role {
            let message = "A seat cannot outrank its sponsor.";
            return Err(Refusal::invalid("role", message).by("seat above sponsor"));
        }
        let sponsor = place.member_id();
        let name = Some(self.name.to_string());
        let mut seat = Member { sponsor, name, ..Member::new(MemberKind::Agent, role) };
        match (self.character, &place.member) {
            (Plays::New, _) => {
                members::give_character(context.db, place.world.key, &mut seat, &self.name)?;
            }
            (Plays::None, _) => {}
            (Plays::Mine, Some(sponsor)) => {
                (seat.plays, seat.casting) = (sponsor.plays, Casting::Sponsors)
            }
            (Plays::Mine, None) => {
                return Err(Refusal::invalid("character", "`mine` is for members, not the owner."));
            }
        }
        members::add(context.db, place.world.key, &seat)?;
        issue(context, &place.world, seat)
    }
}

/// Removes a seat. Its key stops at once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveSeat {
    world_id: Uuid,
    seat_id: Uuid,
}

impl Tool for RemoveSeat {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "remove_seat";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Done, Refusal> {
        let (world, seat) = find_seat(context, self.seat_id)?;
        members::remove(context.db, &world, &seat)?;
        Ok(Done {})
    }
}

/// Gives a seat a new key and secret, and revokes the old.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReplaceSeatKey {
    world_id: Uuid,
    seat_id: Uuid,
}

impl Tool for ReplaceSeatKey {
    type Domain = Accounts;
    type Output = KeyedSeat;

    const NAME: &str = "replace_seat_key";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<KeyedSeat, Refusal> {
        let (world, seat) = find_seat(context, self.seat_id)?;
        issue(context, &world, seat)
    }
}
