//! The fields of each envelope version, and the normal form of each kind of value.

use serde::Serialize;

use crate::{clock::Time, json::RawValue};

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
    pub fn normalise(self, value: &RawValue) -> Option<Field> {
        match self {
            Self::Required(most) => required(string(value)?, most).map(Field::Text),
            Self::Optional => {
                let text: Option<String> = serde_json::from_str(value.get()).ok()?;
                trimmed(text.unwrap_or_default(), 300).map(Field::Text)
            }
            Self::Integer => value.get().parse().ok().map(Field::Integer),
            Self::Operations => operations(value).map(Field::Operations),
            Self::Timestamp => timestamp(&required(string(value)?, 64)?).map(Field::Time),
            Self::Exactly(word) => {
                trimmed(string(value)?, 300).filter(|text| text == word).map(Field::Text)
            }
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

pub fn string(value: &RawValue) -> Option<String> {
    serde_json::from_str(value.get()).ok()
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

fn operations(value: &RawValue) -> Option<Vec<String>> {
    let names: Vec<String> = serde_json::from_str(value.get()).ok()?;
    (1..=MOST_OPERATIONS).contains(&names.len()).then_some(())?;
    let checked = |name| required(name, 100).filter(|name| name != "*");
    let mut names = names.into_iter().map(checked).collect::<Option<Vec<_>>>()?;
    names.sort_unstable();
    names.is_sorted_by(|a, b| a < b).then_some(names)
}

fn timestamp(text: &str) -> Option<Time> {
    // The parser takes these forms too, and the Hosts' own verifier does not.
    let unusual = text.ends_with(['z', ']']) || text.get(16..19) == Some(":60");
    text.parse::<jiff::Timestamp>().ok().filter(|_| !unusual).map(Time::from)
}
