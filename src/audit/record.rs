//! What a record says. It never holds an argument, a secret or a refusal's message.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{clock::Time, policy::Standing, refusal::Kind};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::AsRefStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    #[default]
    Allowed,
    Refused,
    /// The caller went away before there was an answer.
    Abandoned,
    /// It was allowed, as an earlier record says, and then its upstream gave no answer.
    Failed,
}

#[derive(Default, Serialize)]
pub struct Entry<'a> {
    pub at: Time,
    pub service: &'a str,
    pub operation: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<&'a str>,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Kind>,
    /// The policy rule or the guard that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<&'a str>,
    #[serde(flatten)]
    pub standing: Option<&'a Standing>,
    /// The id of the key, issuer or Host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential_id: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegated<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments_digest: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<&'a str>,
    /// What an operator's command changed, or the task that a request is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<&'a str>,
    /// How many like decisions this one record stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// Whether it is a read that the console was allowed, to draw a page. Searches need it last.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub for_page: bool,
}

/// What the Host said of itself and of the call.
#[derive(Serialize)]
pub struct Delegated<'a> {
    pub issuer: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acting_host: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room_turn: Option<&'a str>,
    pub nonce: &'a str,
    /// Present only when it is not the real owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_owner: Option<&'a str>,
}

/// An entry as it is stored.
pub struct Record {
    pub at: Time,
    pub json: String,
}

impl Entry<'_> {
    pub fn seal(&self) -> serde_json::Result<Record> {
        let mut json = Vec::with_capacity(if self.delegation.is_some() { 768 } else { 384 });
        serde_json::to_writer(&mut json, self)?;
        Ok(Record {
            at: self.at,
            json: String::from_utf8(json).map_err(serde::ser::Error::custom)?,
        })
    }
}
