//! `host_context_binding`: it tells a Host whose context a result belongs in.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::access::{ActorGrant, Role, Seat};
use crate::{
    json::{self, Members, Raw, RawValue, to_raw_value},
    keyring::sha256_hex,
};

pub const DOMAIN: &str = "sagasmith-dnd";
const KEY: &str = "host_context_binding";

#[derive(Serialize, JsonSchema)]
pub struct Binding {
    #[serde(flatten)]
    context: HostContext,
    /// A digest of the keys above. When it changes, a Host starts its conversation anew.
    context_epoch: String,
    memory_policy: &'static str,
    authorization_epoch: u8,
}

// These two are hashed as canonical JSON, so their fields are in the order of their names.
#[derive(Serialize, JsonSchema)]
struct HostContext {
    audience: &'static str,
    authorization_fingerprint: String,
    branch_id: Uuid,
    campaign_id: Uuid,
    domain: &'static str,
    principal_fingerprint: String,
    role: Role,
}

#[derive(Serialize)]
struct Authorization<'a> {
    actor_grants: &'a [ActorGrant],
    campaign_id: Uuid,
    principal_id: &'a str,
    role: Role,
}

impl Binding {
    /// `principal` is spelt as the Host spells it, since the Host checks the fingerprint.
    pub fn new(seat: &Seat, principal: &str) -> serde_json::Result<Self> {
        let (campaign_id, role) = (seat.campaign.id, seat.membership.role);
        let actor_grants = seat.membership.grants();
        let authorization =
            Authorization { actor_grants, campaign_id, principal_id: principal, role };
        let context = HostContext {
            audience: if seat.sees_all { "dm" } else { "player" },
            authorization_fingerprint: sha256_hex(serde_json::to_vec(&authorization)?),
            branch_id: seat.campaign.branch,
            campaign_id,
            domain: DOMAIN,
            principal_fingerprint: sha256_hex(principal),
            role,
        };
        Ok(Self {
            context_epoch: sha256_hex(serde_json::to_vec(&context)?),
            context,
            memory_policy: "domain_authoritative",
            authorization_epoch: 0,
        })
    }

    pub fn into_authorization_fingerprint(self) -> String {
        self.context.authorization_fingerprint
    }

    /// Puts the binding inside the reply's `result` if that is an object, and else beside it.
    pub fn attach_to(&self, reply: &RawValue) -> serde_json::Result<Raw> {
        let binding = serde_json::to_string(self)?;
        let bound = |object: &RawValue| {
            RawValue::from_string(json::with_member(object.get(), KEY, &binding))
        };
        let mut members = Members::of(reply).unwrap_or_default();
        let Some(result) = members.get("result").filter(|result| json::is_object(result)) else {
            return bound(reply);
        };
        let result = bound(result)?;
        members.set("result", &result);
        to_raw_value(&members)
    }
}
