//! An input is an envelope, whose signature need not be right.

#![no_main]

use std::sync::LazyLock;

use loregate::{
    clock::{SignedDuration, Time},
    identity::envelope::{Envelope, Fault, Purpose},
    json::{RawValue, to_raw_value},
    keyring::DigestKey,
    refusal::Refusal,
};
use serde_json::{Value, json};

static KEY: LazyLock<DigestKey> = LazyLock::new(|| DigestKey::new(b"the Host's key").unwrap());
/// The seeds, signed. Most inputs are small changes to one of them.
static GENUINE: LazyLock<[Value; 2]> = LazyLock::new(|| {
    [include_str!("../seeds/envelope/v1"), include_str!("../seeds/envelope/v2")]
        .map(|seed| Envelope::sign(serde_json::from_str(seed).unwrap(), &KEY).unwrap())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(raw) = serde_json::from_slice::<&RawValue>(input) else { return };
    let envelope = match Envelope::parse(raw) {
        Ok(envelope) => envelope,
        Err(fault) => return assert!(Refusal::from(fault).message().chars().count() < 300),
    };
    assert!(!envelope.is_signed_by(&KEY), "a made-up signature verifies");

    let sent: Value = serde_json::from_str(raw.get()).unwrap();
    let normal: Value = serde_json::from_slice(envelope.canonical()).unwrap();
    assert!(normal.as_object().unwrap().keys().is_sorted());
    assert_eq!(meaning(&normal), meaning(&sent));

    // The normal form is its own normal form, so its signature is good for what was sent.
    let mut signed = Envelope::sign(normal.clone(), &KEY).unwrap();
    assert!(verifies_with(&sent, &signed));
    for genuine in &*GENUINE {
        assert_eq!(verifies_with(&sent, genuine), meaning(&sent) == meaning(genuine));
    }

    check_life(&envelope, &normal);

    let (name, value) = normal.as_object().unwrap().iter().cycle().nth(input.len() % 60).unwrap();
    signed[name] = match value {
        Value::Number(number) => json!(number.as_u64().unwrap() ^ 1),
        Value::String(text) => json!(format!("{text}x")),
        list => json!([format!("{}x", list[0].as_str().unwrap())]),
    };
    assert!(!verifies_with(&signed, &signed), "`{name}` is not signed");
});

fn parse(envelope: &Value) -> Result<Envelope, Fault> {
    Envelope::parse(&to_raw_value(envelope).unwrap())
}

fn verifies_with(fields: &Value, signed: &Value) -> bool {
    let mut fields = fields.clone();
    fields["signature"] = signed["signature"].clone();
    parse(&fields).is_ok_and(|envelope| envelope.is_signed_by(&KEY))
}

/// An envelope without what may differ under one signature: padding, order, zone and `null`.
fn meaning(envelope: &Value) -> Value {
    let is_padding = |letter: char| letter.is_whitespace() || ('\x1c'..' ').contains(&letter);
    let text = |value: &Value| value.as_str().unwrap_or("").trim_matches(is_padding).to_owned();
    let fields = envelope.as_object().unwrap().iter().filter(|(name, _)| *name != "signature");
    let plain = |(name, value): (&String, &Value)| {
        let value = match value {
            Value::Number(_) => value.clone(),
            Value::Array(items) => {
                json!(std::collections::BTreeSet::from_iter(items.iter().map(text)))
            }
            _ if name.ends_with("_at") => json!(text(value).parse::<Time>().unwrap().0),
            _ => json!(text(value)),
        };
        (name.clone(), value)
    };
    fields.map(plain).collect()
}

fn check_life(envelope: &Envelope, normal: &Value) {
    let time = |value: &Value| value.as_str().map(|text| text.parse::<Time>().unwrap());
    let issued = time(&normal["issued_at"]).unwrap();
    let after = |seconds| issued.plus(SignedDuration::from_secs(seconds));
    assert_eq!(envelope.check_time(after(-31)), Err(Fault::Future));
    assert_eq!(envelope.check_time(issued), Ok(()));
    assert_eq!(envelope.check_time(after(15 * 60)), Err(Fault::Expired));
    let forgotten = Time(envelope.remember_until(after(-30)).0 + 1);
    assert_eq!(envelope.check_time(forgotten), Err(Fault::Expired), "it outlives its nonce");

    let purpose = Purpose { service: "next", operation: "tool", requester: "user:b", tenant: "" };
    let next = envelope.passed_on(purpose, &KEY, issued).unwrap();
    assert!(
        verifies_with(&next, &next) && time(&next["expires_at"]) <= time(&normal["expires_at"])
    );
}
