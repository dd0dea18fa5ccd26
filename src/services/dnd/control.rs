//! What a caller's role and grants let them ask of a character.

use uuid::Uuid;

use super::{Dnd, character};
use crate::{
    gate::builtin::Context,
    refusal::{Kind, Refusal},
};

/// With an acting character, a player acts as that one alone.
pub fn check_control(context: &Context<Dnd>, actor: Uuid) -> Result<(), Refusal> {
    let (seat, acting) = (context.scope.seat()?, &context.permit.standing().character);
    let is_another = acting.as_deref().is_some_and(|acting| acting.parse() != Ok(actor));
    let why = match (seat.membership.role.is_dm(), seat.controls(actor), is_another) {
        (true, ..) | (_, true, false) => return Ok(()),
        (_, true, true) => "This turn is played as another character, its `acting_character_id`.",
        (_, false, _) => {
            "You do not control that character. A DM can grant `can_control` with access_grant."
        }
    };
    Err(Kind::Forbidden.because(why).by("control"))
}

/// For the parts of a call that only a DM may fill in.
pub fn check_dm(context: &Context<Dnd>, is_given: bool, what: &str) -> Result<(), Refusal> {
    match is_given && !context.scope.seat()?.membership.role.is_dm() {
        true => Err(Kind::Forbidden.because(format!("Only a DM may give {what}.")).by("dm only")),
        false => Ok(()),
    }
}

/// For what a character can do, or is being asked.
pub fn check_insight(context: &Context<Dnd>, actor: Uuid) -> Result<(), Refusal> {
    let message = "That takes `can_control` or `can_view_private` on that character.";
    character::is_granted(context.scope.seat()?, actor)
        .ok_or_else(|| Kind::Forbidden.because(message).by("control"))
}
