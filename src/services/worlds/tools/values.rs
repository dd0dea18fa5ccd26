//! Arguments and results that many operations have.

use std::{borrow::Cow, ops::Deref};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, value::StrDeserializer},
};
use uuid::Uuid;

use crate::{refusal::Refusal, services::worlds::view::Position};

pub const MOST_IN_A_PAGE: i64 = 1000;
const MOST_IDS: usize = 200;

/// An element's id.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Id(pub Uuid);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        id.parse().map(Self).map_err(|_| format!("id must be a UUID; got '{id:.100}'."))
    }
}

/// A list in a query string, with commas between.
#[derive(Serialize)]
pub struct Commas<T>(Vec<T>);

impl<T> Deref for Commas<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Commas<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items
            .map(|item| T::deserialize(StrDeserializer::new(item)))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl<T> JsonSchema for Commas<T> {
    fn schema_name() -> Cow<'static, str> {
        "Commas".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string" })
    }
}

/// For `#[serde(default = …)]`.
pub fn number<const N: i64>() -> i64 {
    N
}

pub fn check_ids(ids: Option<&[Uuid]>) -> Result<(), Refusal> {
    match ids.is_none_or(|ids| (1..=MOST_IDS).contains(&ids.len())) {
        true => Ok(()),
        false => Err(Refusal::invalid("ids", format!("`ids` holds 1 to {MOST_IDS} ids."))),
    }
}

/// MCP's way with a limit: too small is refused, and too large is lowered.
pub fn settle_limit(limit: &mut i64) -> Result<(), Refusal> {
    *limit = MOST_IN_A_PAGE.min(*limit);
    if *limit < 1 {
        Err(Refusal::invalid("limit", "limit must be a positive integer."))
    } else {
        Ok(())
    }
}

#[derive(Serialize, JsonSchema)]
pub struct List<T> {
    pub data: Vec<T>,
}

#[derive(Serialize, JsonSchema)]
pub struct Page<T> {
    data: Vec<T>,
    has_more: bool,
    next_cursor: Option<String>,
}

impl<T> Page<T> {
    pub fn new(data: Vec<T>, next: Option<Position>) -> Self {
        Self { data, has_more: next.is_some(), next_cursor: next.map(|at| at.to_string()) }
    }
}

pub fn position(cursor: Option<&str>) -> Result<Option<Position>, Refusal> {
    let position = cursor.filter(|cursor| !cursor.is_empty()).map(str::parse).transpose();
    position
        .map_err(|()| Refusal::invalid("cursor", "`cursor` must be the `next_cursor` of a page."))
}

/// The answer of a route that has no body.
#[derive(Serialize, JsonSchema)]
pub struct Done {}
