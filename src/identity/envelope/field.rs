//! The fields of each envelope version, and the normal form of each kind of value.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{clock::Time, keyring::Digest};

pub const V1: &str = "sagasmith.auth-context/v1";
pub const V2: &str = "sagasmith.auth-context/v2";
pub const TRUSTED_HOST: &str = "trusted-host";

const MOST_OPERATIONS: usize = 100;

#[derive(Clone, Copy)]
pub enum Rule {
    /// Text of at most so many characters, and not blank.
    Required(usize),
    Optional,
    Integer,
    Operations,
    Timestamp,
    Exactly(&'static str),
}

const NAME: Rule = Rule::Required(300);

/// In the order of the signed form, without `signature`.
pub const V2_FIELDS: [(&str, Rule); 20] = [
    ("acting_character_id", Rule::Optional),
    ("acting_host_principal", NAME),
    ("allowed_operations", Rule::Operations),
    ("authorized_audience", NAME),
    ("base_revision", Rule::Integer),
    ("caller_principal", NAME),
    ("campaign_id", NAME),
    ("conversation_principal", NAME),
    ("expires_at", Rule::Timestamp),
    ("issued_at", Rule::Timestamp),
    ("issuer", NAME),
    ("nonce", Rule::Required(128)),
    ("principal_source", Rule::Exactly(TRUSTED_HOST)),
    ("requester_principal", NAME),
    ("resource_owner_principal", NAME),
    ("room_turn_id", NAME),
    ("schema", Rule::Exactly(V2)),
    ("target_service", NAME),
    ("tenant_id", Rule::Optional),
    ("workload_identity", NAME),
];

pub const V1_FIELDS: [(&str, Rule); 12] = [
    ("actor_principal", NAME),
    ("authorization_epoch", Rule::Integer),
    ("campaign_id", Rule::Optional),
    ("channel", NAME),
    ("conversation_principal", NAME),
    ("host", NAME),
    ("issued_at", Rule::Timestamp),
    ("nonce", Rule::Required(128)),
    ("principal_source", Rule::Exactly(TRUSTED_HOST)),
    ("schema", Rule::Exactly(V1)),
    ("session_id", NAME),
    ("tenant_id", Rule::Optional),
];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Field {
    Text(String),
    Integer(u64),
    Operations(Vec<String>),
    Time(Time),
}

impl Rule {
    pub fn normalise(self, value: Value) -> Option<Field> {
        match (self, value) {
            (Self::Required(most), Value::String(text)) => required(text, most).map(Field::Text),
            (Self::Optional, Value::String(text)) => trimmed(text, 300).map(Field::Text),
            (Self::Optional, Value::Null) => Some(Field::Text(String::new())),
            (Self::Integer, number) => number.as_u64().map(Field::Integer),
            (Self::Operations, Value::Array(names)) => operations(names).map(Field::Operations),
            (Self::Timestamp, Value::String(text)) => {
                timestamp(&required(text, 64)?).map(Field::Time)
            }
            (Self::Exactly(word), Value::String(text)) => {
                trimmed(text, 300).filter(|text| text == word).map(Field::Text)
            }
            _ => None,
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Required(most) => format!("a string of 1 to {most} characters"),
            Self::Optional => "null, or a string of at most 300 characters".into(),
            Self::Integer => "an integer, zero or more".into(),
            Self::Operations => {
                format!(
                    "1 to {MOST_OPERATIONS} different names of 1 to 100 characters, none of them `*`"
                )
            }
            Self::Timestamp => "an RFC 3339 time with a zone".into(),
            Self::Exactly(word) => format!("`{word}`"),
        }
    }
}

/// The decoder would take a leading `0x`, and signers do not.
pub fn signature(value: &Value) -> Option<Digest> {
    const_hex::decode_to_array(trim(value.as_str().filter(|text| !text.contains('x'))?)).ok()
}

/// Signers trim as Python does, which takes four control characters more than Rust.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter))
}

fn trimmed(text: String, most: usize) -> Option<String> {
    let text = if trim(&text).len() == text.len() { text } else { trim(&text).to_owned() };
    (text.len() <= most || text.chars().count() <= most).then_some(text)
}

fn required(text: String, most: usize) -> Option<String> {
    trimmed(text, most).filter(|text| !text.is_empty())
}

fn operations(names: Vec<Value>) -> Option<Vec<String>> {
    (1..=MOST_OPERATIONS).contains(&names.len()).then_some(())?;
    let checked = |name| required(String::deserialize(name).ok()?, 100).filter(|name| name != "*");
    let mut names = names.into_iter().map(checked).collect::<Option<Vec<_>>>()?;
    names.sort_unstable();
    names.is_sorted_by(|a, b| a < b).then_some(names)
}

fn timestamp(text: &str) -> Option<Time> {
    // The parser takes these forms too, and the Hosts' own verifier does not.
    let unusual = text.ends_with(['z', ']']) || text.get(16..19) == Some(":60");
    text.parse::<jiff::Timestamp>().ok().filter(|_| !unusual).map(Time::from)
}
