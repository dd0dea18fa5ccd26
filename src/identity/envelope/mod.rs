//! SagaSmith's signed delegation envelope, v2 and v1.
//!
//! The signature covers the normal form of the fields, not the bytes that arrived, so an
//! [`Envelope`] holds only that form.

mod fault;
mod field;
mod sign;

pub use fault::Fault;
pub use field::Field;
use field::{Rule, V1, V1_FIELDS, V2, V2_FIELDS};
use serde::{Serializer, ser::SerializeMap};
use serde_json::Value;
pub use sign::{Draft, Purpose, campaign_in, revision_in};
use subtle::ConstantTimeEq;

use crate::{
    clock::{SignedDuration, Time},
    json::{Members, RawValue},
    keyring::{Digest, DigestKey},
};

/// More than every field at its longest, with each character escaped. Anyone can have one parsed.
const MOST_BYTES: usize = 256 * 1024;
const LONGEST_LIFE: SignedDuration = SignedDuration::from_mins(15);
const V1_LIFE: SignedDuration = SignedDuration::from_mins(5);
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug)]
pub struct Envelope {
    fields: Vec<(&'static str, Field)>,
    canonical: Vec<u8>,
    signature: Digest,
}

impl Envelope {
    /// Checks the form. It says nothing yet about who signed it.
    pub fn parse(json: &RawValue) -> Result<Self, Fault> {
        ensure(json.get().len() <= MOST_BYTES, || Fault::TooLarge(MOST_BYTES))?;
        let mut sent: Members<Value> =
            serde_json::from_str(json.get()).map_err(|_| Fault::NotAnObject)?;
        let schema = sent.0.iter().find(|(name, _)| name == "schema");
        let rules: &[(&str, Rule)] = match schema.and_then(|(_, schema)| schema.as_str()) {
            Some(V2) => &V2_FIELDS,
            Some(V1) => &V1_FIELDS,
            _ => return Err(Fault::Schema),
        };
        let names = rules.iter().map(|(name, _)| *name).chain(["signature"]);
        arrange(&mut sent, names)?;
        let (mut values, mut fields) = (sent.0.into_iter(), Vec::with_capacity(rules.len()));
        for (&(name, rule), (_, value)) in rules.iter().zip(&mut values) {
            let unfit = || Fault::FieldValue(name, rule.describe());
            fields.push((name, rule.normalise(value).ok_or_else(unfit)?));
        }
        let signature = values.next().and_then(|(_, value)| field::signature(&value));
        let signature =
            signature.ok_or_else(|| Fault::FieldValue("signature", "64 hex digits".into()))?;

        let envelope = Self { canonical: canonical(&fields), fields, signature };
        let life = envelope.expires_at().since(envelope.issued_at());
        if life.is_positive() && life <= LONGEST_LIFE { Ok(envelope) } else { Err(Fault::Lifetime) }
    }

    /// The bytes that are signed.
    pub fn canonical(&self) -> &[u8] {
        &self.canonical
    }

    pub fn is_signed_by(&self, key: &DigestKey) -> bool {
        key.hmac(&self.canonical).ct_eq(&self.signature).into()
    }

    pub fn check_time(&self, now: Time) -> Result<(), Fault> {
        ensure(self.issued_at() <= now.plus(CLOCK_SKEW), || Fault::Future)?;
        // A v1 envelope is still good at its last instant, and a v2 one is not.
        ensure(now < self.expires_at() || (now == self.expires_at() && !self.is_v2()), || {
            Fault::Expired
        })
    }

    /// A v2 envelope gets these checks in either era. A v1 envelope has none of these fields,
    /// which is why a modern request cannot use one.
    pub fn check_target(&self, modern: bool, service: &str, operation: &str) -> Result<(), Fault> {
        let Some(Field::Operations(allowed)) = self.field("allowed_operations") else {
            return ensure(!modern, || Fault::V2Required);
        };
        ensure(self.text("target_service") == Some(service), || {
            Fault::TargetService(service.into())
        })?;
        ensure(self.text("authorized_audience") == Some(service), || {
            Fault::Audience(service.into())
        })?;
        ensure(allowed.iter().any(|name| name == operation), || Fault::Operation(operation.into()))
    }

    /// For a service whose tool list no exposure changes, so that the epoch never moves.
    pub fn check_first_epoch(&self) -> Result<(), Fault> {
        ensure(self.integer("authorization_epoch").is_none_or(|epoch| epoch == 0), || Fault::Epoch)
    }

    pub fn check_campaign(&self, campaign: &str) -> Result<(), Fault> {
        ensure(self.campaign() == Some(campaign), || Fault::Campaign)
    }

    pub fn check_revision(&self, revision: u64) -> Result<(), Fault> {
        ensure(self.base_revision().is_none_or(|base| base == revision), || Fault::BaseRevision)
    }

    /// A v2 envelope overrides any other principal. A v1 envelope must agree with it.
    pub fn check_actor(&self, principal: &str) -> Result<(), Fault> {
        ensure(self.is_v2() || self.requester() == principal, || Fault::Actor)
    }

    pub fn is_v2(&self) -> bool {
        self.fields.len() == V2_FIELDS.len()
    }

    /// A hosted room turn signs all its operations at once. Other Hosts sign the one they call.
    pub fn is_for_a_whole_turn(&self) -> bool {
        matches!(self.field("allowed_operations"), Some(Field::Operations(all)) if all.len() > 1)
    }

    pub fn requester(&self) -> &str {
        self.either("requester_principal", "actor_principal")
    }

    pub fn issuer(&self) -> &str {
        self.either("issuer", "host")
    }

    /// The nonce, after the name that it is unique under.
    pub fn nonce(&self) -> (&str, &str) {
        (self.either("workload_identity", "host"), self.text("nonce").unwrap_or_default())
    }

    pub fn tenant(&self) -> Option<&str> {
        self.text("tenant_id")
    }

    pub fn campaign(&self) -> Option<&str> {
        self.text("campaign_id")
    }

    pub fn acting_character(&self) -> Option<&str> {
        self.text("acting_character_id")
    }

    pub fn acting_host(&self) -> Option<&str> {
        self.text("acting_host_principal")
    }

    pub fn resource_owner(&self) -> Option<&str> {
        self.text("resource_owner_principal")
    }

    pub fn room_turn(&self) -> Option<&str> {
        self.text("room_turn_id")
    }

    pub fn base_revision(&self) -> Option<u64> {
        self.integer("base_revision")
    }

    /// Until when the nonce must be remembered.
    pub fn remember_until(&self, now: Time) -> Time {
        self.expires_at().max(now.max(self.issued_at()).plus(V1_LIFE))
    }

    /// The fields that a receipt repeats, in order of name.
    pub fn receipt_fields(&self) -> impl Iterator<Item = (&'static str, &Field)> {
        let repeated =
            |name| !matches!(name, "principal_source" | "issued_at" | "host" | "channel");
        self.fields
            .iter()
            .filter(move |(name, _)| repeated(name))
            .map(|(name, field)| (*name, field))
    }

    fn issued_at(&self) -> Time {
        self.time("issued_at").unwrap_or_default()
    }

    fn expires_at(&self) -> Time {
        self.time("expires_at").unwrap_or_else(|| self.issued_at().plus(V1_LIFE))
    }

    fn either(&self, v2: &str, v1: &str) -> &str {
        self.text(if self.is_v2() { v2 } else { v1 }).unwrap_or_default()
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|(key, _)| *key == name).map(|(_, field)| field)
    }

    /// Empty text counts as absent.
    fn text(&self, name: &str) -> Option<&str> {
        match self.field(name)? {
            Field::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    fn integer(&self, name: &str) -> Option<u64> {
        if let Field::Integer(number) = self.field(name)? { Some(*number) } else { None }
    }

    fn time(&self, name: &str) -> Option<Time> {
        if let Field::Time(time) = self.field(name)? { Some(*time) } else { None }
    }
}

/// Puts the members in the order of `names`, which must be all of them.
fn arrange(
    Members(sent): &mut Members<Value>,
    names: impl Iterator<Item = &'static str>,
) -> Result<(), Fault> {
    let mut rest = sent.as_mut_slice();
    for name in names {
        let place = rest.iter().position(|(key, _)| key == name);
        rest.swap(0, place.ok_or_else(|| Fault::FieldSet(name.into(), "missing"))?);
        rest.split_off_first_mut();
    }
    rest.first().map_or(Ok(()), |(key, _)| Err(Fault::FieldSet(key.to_string(), "unknown")))
}

/// serde_json escapes exactly what the signers escape.
fn canonical(fields: &[(&str, Field)]) -> Vec<u8> {
    let mut writer = serde_json::Serializer::new(Vec::with_capacity(1024));
    let written = writer.serialize_map(None).and_then(|mut map| {
        fields.iter().try_for_each(|(name, field)| map.serialize_entry(name, field))?;
        map.end()
    });
    written.map(|()| writer.into_inner()).unwrap_or_default()
}

fn ensure(holds: bool, fault: impl FnOnce() -> Fault) -> Result<(), Fault> {
    holds.ok_or_else(fault)
}
