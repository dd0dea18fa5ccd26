//! Making an envelope, as a Host does.

use serde_json::{Value, json};

use super::{
    Envelope, Fault,
    field::{TRUSTED_HOST, V2},
};
use crate::{
    clock::{SignedDuration, Time},
    json::to_raw_value,
    keyring::{DigestKey, new_secret},
};

const LIFE: SignedDuration = SignedDuration::from_mins(5);

/// A v2 envelope for one operation, still to be signed.
pub struct Draft<'a> {
    pub issuer: &'a str,
    pub service: &'a str,
    pub operation: &'a str,
    pub requester: &'a str,
    pub campaign: &'a str,
    pub character: Option<&'a str>,
    pub base_revision: u64,
}

impl Draft<'_> {
    pub fn sign(&self, key: &DigestKey, now: Time) -> Result<Value, Fault> {
        let fields = json!({
            "schema": V2,
            "issuer": self.issuer,
            "target_service": self.service,
            "authorized_audience": self.service,
            "caller_principal": self.issuer,
            "workload_identity": self.issuer,
            "requester_principal": self.requester,
            "resource_owner_principal": self.requester,
            "acting_host_principal": self.issuer,
            "acting_character_id": self.character.unwrap_or_default(),
            "allowed_operations": [self.operation],
            "conversation_principal": self.issuer,
            "tenant_id": "",
            "campaign_id": self.campaign,
            "room_turn_id": new_secret("turn-"),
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
}
