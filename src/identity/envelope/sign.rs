//! Making an envelope, as a Host does.

use serde_json::{Value, json};

use super::{
    Envelope, Fault, Field,
    field::{TRUSTED_HOST, V2},
};
use crate::{
    clock::{SignedDuration, Time},
    json::to_raw_value,
    keyring::{DigestKey, new_secret},
};

const LIFE: SignedDuration = SignedDuration::from_mins(5);

/// What a fresh envelope is for.
#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    pub service: &'a str,
    pub operation: &'a str,
    pub requester: &'a str,
    /// Empty for the default tenant.
    pub tenant: &'a str,
}

/// A v2 envelope for one operation, still to be signed.
pub struct Draft<'a> {
    pub purpose: Purpose<'a>,
    pub issuer: &'a str,
    pub acting_host: &'a str,
    pub campaign: &'a str,
    pub character: Option<&'a str>,
    pub room_turn: &'a str,
    pub base_revision: u64,
}

/// The campaign that a SagaSmith tool's arguments name.
pub fn campaign_in(arguments: &Value) -> Option<&str> {
    let places = ["/campaign_id", "/payload/campaign_id", "/data/campaign_id"].into_iter();
    places.filter_map(|at| arguments.pointer(at)?.as_str()).map(str::trim).find(|id| !id.is_empty())
}

/// The revision that they expect.
pub fn revision_in(arguments: &Value) -> Option<u64> {
    let keys = ["expected_revision", "expected_campaign_revision", "base_revision"];
    keys.into_iter().find_map(|key| arguments.get(key)?.as_u64())
}

impl Draft<'_> {
    pub fn sign(&self, key: &DigestKey, now: Time) -> Result<Value, Fault> {
        let Purpose { service, operation, requester, tenant } = self.purpose;
        let fields = json!({
            "schema": V2,
            "issuer": self.issuer,
            "target_service": service,
            "authorized_audience": service,
            "caller_principal": self.issuer,
            "workload_identity": self.issuer,
            "requester_principal": requester,
            "resource_owner_principal": requester,
            "acting_host_principal": self.acting_host,
            "acting_character_id": self.character.unwrap_or_default(),
            "allowed_operations": [operation],
            "conversation_principal": self.issuer,
            "tenant_id": tenant,
            "campaign_id": self.campaign,
            "room_turn_id": self.room_turn,
            "base_revision": self.base_revision,
            "principal_source": TRUSTED_HOST,
            "issued_at": now,
            "expires_at": now.plus(LIFE),
            "nonce": new_secret(""),
        });
        Envelope::sign(fields, key)
    }
}

impl Envelope {
    /// Adds `signature` to the other fields of an envelope.
    pub fn sign(mut fields: Value, key: &DigestKey) -> Result<Value, Fault> {
        let set_signature = |fields: &mut Value, signature: [u8; 32]| {
            let fields = fields.as_object_mut().ok_or(Fault::NotAnObject)?;
            fields.insert("signature".into(), const_hex::encode(signature).into());
            to_raw_value(fields).map_err(|_| Fault::NotAnObject)
        };
        let unsigned = Self::parse(&set_signature(&mut fields, [0; 32])?)?;
        set_signature(&mut fields, key.hmac(unsigned.canonical()))?;
        Ok(fields)
    }

    /// The same delegation in the same version, for the next server. A v2 envelope is narrowed to
    /// one operation, and expires no later than this one. A v1 keeps its session and epoch.
    pub fn passed_on(&self, purpose: Purpose, key: &DigestKey, now: Time) -> Result<Value, Fault> {
        let Purpose { service, operation, requester, tenant } = purpose;
        let renewed = |(name, field): &(&str, Field)| {
            let value = match *name {
                "target_service" | "authorized_audience" => service.into(),
                "allowed_operations" => json!([operation]),
                "requester_principal" | "actor_principal" => requester.into(),
                "tenant_id" => tenant.into(),
                "nonce" => new_secret("").into(),
                "issued_at" => json!(now),
                "expires_at" => json!(self.expires_at().min(now.plus(LIFE))),
                _ => json!(field),
            };
            ((*name).to_owned(), value)
        };
        Self::sign(Value::Object(self.fields.iter().map(renewed).collect()), key)
    }
}
