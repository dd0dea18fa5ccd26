//! Whose a task is.

use serde::Serialize;

use crate::{
    gate::Docket,
    identity::{
        Caller,
        envelope::{Envelope, Fault},
    },
    keyring::Digest,
    mcp::Method,
    refusal::{Kind, Refusal},
};

/// What every request about a task must have in common with the call that made it.
#[derive(Clone, Copy, PartialEq)]
pub struct Claim {
    /// The tenant, the service, the requester, and the key, issuer or Host that vouched for it.
    pub(super) holder: Digest,
    /// What the envelope was signed for, if there was one.
    pub(super) terms: Digest,
}

/// The delegation that a task's work is done under.
#[derive(Serialize)]
pub(super) struct Authority<'a> {
    requester_principal: &'a str,
    resource_owner_principal: Option<&'a str>,
    acting_host_principal: Option<&'a str>,
    campaign_id: Option<&'a str>,
    room_turn_id: Option<&'a str>,
    base_revision: Option<u64>,
}

impl<'a> From<&'a Envelope> for Authority<'a> {
    fn from(envelope: &'a Envelope) -> Self {
        Self {
            requester_principal: envelope.requester(),
            resource_owner_principal: envelope.resource_owner(),
            acting_host_principal: envelope.acting_host(),
            campaign_id: envelope.campaign(),
            room_turn_id: envelope.room_turn(),
            base_revision: envelope.base_revision(),
        }
    }
}

impl Claim {
    pub fn of(docket: &Docket, caller: &Caller) -> Result<Self, Refusal> {
        if caller.envelope().is_some_and(Envelope::is_for_a_whole_turn) {
            let refusal = Refusal::from(Fault::OneOperation(docket.request.operation().into()));
            // Hosts expect this of a call as a fault of the request.
            return Err(match docket.request.method {
                Method::CallTool => refusal.of_kind(Kind::Invalid),
                _ => refusal,
            });
        }
        let (service, standing) = (&docket.profile.audience.service, caller.standing());
        let holder =
            (&caller.tenant, service, caller.credential_id(), standing.requester, standing.host);
        let terms = (caller.envelope().map(Authority::from), standing.character);
        let ring = &docket.gate.ring;
        Ok(Self {
            holder: ring.label("task holder", &[&serde_json::to_vec(&holder)?]),
            terms: ring.label("task terms", &[&serde_json::to_vec(&terms)?]),
        })
    }

    pub(super) fn check_terms(self, other: Self) -> Result<(), Refusal> {
        if self.terms == other.terms { Ok(()) } else { Err(Fault::TaskTerms.into()) }
    }
}
