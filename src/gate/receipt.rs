//! The receipt that a Host gets for a delegated call, signed so that anyone can check it offline.

use anyhow::{Context, ensure};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::{Data, Docket};
use crate::{
    clock::Time,
    identity::{Delegation, envelope::Field},
    json::{self, Raw, RawValue},
    keyring::{PublicKeys, sha256_hex},
};

#[derive(Serialize)]
#[serde(untagged)]
enum Item<'a> {
    Repeated(&'a Field),
    Text(&'a str),
    Number(Option<i64>),
    Time(Time),
}

struct Sorted<'a>(Vec<(&'static str, Item<'a>)>);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, item)| (name, item)))
    }
}

/// The signature covers all other keys, in the envelope's own canonical form.
pub(super) fn issue(
    docket: &Docket,
    delegation: &Delegation,
    data: &Data,
) -> serde_json::Result<Raw> {
    let (keys, result) = (docket.gate.ring.in_force(), sha256_hex(data.json.get()));
    let mut items = Vec::with_capacity(32);
    items.extend(
        delegation.envelope.receipt_fields().map(|(name, field)| (name, Item::Repeated(field))),
    );
    items.extend([
        ("campaign_revision", Item::Number(data.committed_revision)),
        ("gateway_host", Item::Text(delegation.host.name.as_str())),
        ("gateway_tenant", Item::Text(docket.arrival.tenant.as_str())),
        ("key_id", Item::Text(&keys.public.kid)),
        ("result_sha256", Item::Text(&result)),
        ("revision", Item::Number(data.revision)),
        ("signed_at", Item::Time(Time::now())),
        ("tool", Item::Text(&docket.request.name)),
    ]);
    items.sort_by_key(|(name, _)| *name);
    let canonical = serde_json::to_string(&Sorted(items))?;
    let signature = format!("\"{}\"", keys.sign(canonical.as_bytes()));
    RawValue::from_string(json::with_member(&canonical, "gateway_signature", &signature))
}

/// Checks a receipt, however it was reformatted, and the result's text if that is at hand.
pub fn verify(
    mut receipt: Map<String, Value>,
    text: Option<&str>,
    published: &PublicKeys,
) -> anyhow::Result<()> {
    let signature = receipt.remove("gateway_signature");
    let signature = signature
        .as_ref()
        .and_then(Value::as_str)
        .context("the receipt has no `gateway_signature`")?;
    receipt.sort_keys();
    let says = |name: &str, value: &str| receipt.get(name).and_then(Value::as_str) == Some(value);
    let key = published.keys.iter().find(|key| says("key_id", &key.kid));
    let key = key.context("the receipt's `key_id` is not among these keys")?;
    ensure!(
        key.verifies(&serde_json::to_vec(&receipt)?, signature),
        "the receipt's signature does not match it"
    );
    ensure!(
        text.is_none_or(|text| says("result_sha256", &sha256_hex(text))),
        "the receipt is for another result"
    );
    Ok(())
}
