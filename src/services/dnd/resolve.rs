//! From a caller and a call to a seat at one table.

use uuid::Uuid;

use super::{
    Dnd,
    access::{Seat, not_a_member},
    arguments::Subject,
    campaign::Campaign,
    character,
    exposures::Exposure,
    retries::{Slot, Stored},
};
use crate::{
    clock::Time,
    gate::builtin::ToolCall,
    identity::{Caller, envelope::Envelope},
    policy::{Name, Standing},
    refusal::{Kind, Refusal},
    store::Db,
};

#[derive(Clone)]
pub struct Scope {
    pub principal: Name,
    /// `None` for a call that is about no campaign.
    pub seat: Option<Seat>,
    /// For a write with an idempotency key: where its reply goes, and what is there already.
    pub retry: Option<(Slot, Option<Stored>)>,
    /// Set by a write that only asks for a ruling, so that its key stays free.
    pub wrote_nothing: bool,
}

impl Scope {
    fn new(principal: Name, seat: Option<Seat>, retry: Option<(Slot, Option<Stored>)>) -> Self {
        Self { principal, seat, retry, wrote_nothing: false }
    }

    pub fn seat(&self) -> Result<&Seat, Refusal> {
        self.seat.as_ref().ok_or_else(not_a_member)
    }

    /// For what shows or changes hidden state, even to a DM who asked for a player's view.
    pub fn dm(&self) -> Result<&Seat, Refusal> {
        let (seat, message) = (self.seat()?, "Only a DM may do that. Ask one to.");
        seat.sees_all.then_some(seat).ok_or_else(|| Kind::Forbidden.because(message).by("dm only"))
    }

    pub fn campaign_to_change(&mut self) -> Result<&mut Campaign, Refusal> {
        self.seat.as_mut().map(|seat| &mut seat.campaign).ok_or_else(not_a_member)
    }
}

pub fn resolve(
    db: &mut Db,
    caller: &Caller,
    call: &ToolCall<Dnd>,
) -> Result<(Standing, Scope), Refusal> {
    // Only resources are read with no credential, and no member has an empty name.
    let (principal, aim) = (caller.principal().cloned().unwrap_or_default(), call.aim());
    let campaign = campaign(db, caller, &aim.subject)?;
    let slot = Slot::of(call, &caller.tenant, &principal, campaign);
    let stored = slot.map(|slot| slot.load(db)).transpose()?.flatten();

    // A retry of `campaign_create` is about the campaign that its first try made.
    let Some(campaign) = campaign.or(stored.as_ref().map(|stored| stored.campaign)) else {
        let scope = Scope::new(principal, None, slot.map(|slot| (slot, None)));
        return Ok((Standing { character: None, ..caller.standing() }, scope));
    };
    let mut seat =
        Seat::find(db, &caller.tenant, &principal, campaign)?.ok_or_else(not_a_member)?;
    seat.sees_all &= !aim.as_player;
    let acting = caller.envelope().and_then(Envelope::acting_character);
    let acting = acting.filter(|_| !matches!(aim.subject, Subject::Nothing));
    // A retry only repeats an answer, so it is judged in the phase that its first try ran in.
    let phase = stored.as_ref().map_or(seat.campaign.phase, |stored| stored.phase);
    let standing = Standing {
        resource: Some(campaign.to_string().into()),
        owner: Some(seat.campaign.owner.clone()),
        character: acting.map(|id| acting_character(db, &seat, id)).transpose()?,
        roles: vec![seat.membership.role.as_ref().into()],
        phase: Some(phase.as_ref().into()),
        ..caller.standing()
    };
    Ok((standing, Scope::new(principal, Some(seat), slot.map(|slot| (slot, stored)))))
}

/// Every way of naming a campaign must lead to the one that the envelope was signed for.
fn campaign(db: &mut Db, caller: &Caller, subject: &Subject) -> Result<Option<Uuid>, Refusal> {
    let signed = caller.envelope().map(|envelope| envelope.campaign()?.parse::<Uuid>().ok());
    let found = match subject {
        Subject::Nothing => return Ok(None),
        Subject::Campaign(named) => Some(named.or(signed.flatten()).ok_or_else(|| {
            Refusal::invalid("payload.campaign_id", "Name the campaign in `payload.campaign_id`.")
        })?),
        Subject::Character(..) if signed == Some(None) => {
            let message = "The envelope names no campaign. Sign it for the character's: with \
                           `loregate call`, give --campaign.";
            return Err(Kind::Forbidden.because(message).by("envelope: campaign"));
        }
        Subject::Character(id, _) => {
            Some(character::campaign_of(db, *id)?.ok_or_else(not_a_member)?)
        }
        Subject::Exposure(handle, named) => {
            Exposure::find(db, caller, handle, Time::now())?.campaign.or(*named)
        }
    };
    let agrees = subject.named_campaign().is_none_or(|named| Some(named) == found)
        && signed.is_none_or(|signed| found.is_none() || signed == found);
    if agrees { Ok(found) } else { Err(not_a_member()) }
}

fn acting_character(db: &mut Db, seat: &Seat, claimed: &str) -> Result<Name, Refusal> {
    match claimed.parse() {
        Ok(id)
            if seat.controls(id) && character::campaign_of(db, id)? == Some(seat.campaign.id) =>
        {
            Ok(id.to_string().into())
        }
        _ => Err(Kind::Forbidden
            .because(
                "The envelope's `acting_character_id` is not a character that you control in this \
                 campaign. A DM can grant `can_control` with access_grant.",
            )
            .by("acting character")),
    }
}
