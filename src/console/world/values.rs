//! An element's fields, as a person reads them.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::{
    clock::Time,
    console::{
        visit::{Listed, Service, Visit},
        words,
    },
    json::one_or_many,
    refusal::Refusal,
    services::worlds::{FieldKind, Type, is_extension},
};

/// The links on one page that are shown by name.
const MOST_NAMED: usize = 1000;

#[derive(Deserialize)]
pub struct Body {
    #[serde(rename = "type")]
    pub of: Type,
    pub id: Uuid,
    pub change_seq: i64,
    pub updated_at: Time,
    pub created_by: Option<Uuid>,
    pub changed_by: Option<Uuid>,
    #[serde(default)]
    pub hidden: bool,
    #[serde(default)]
    pub known_of: bool,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

impl Body {
    pub fn text(&self, field: &str) -> &str {
        self.fields.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn is_proposed(&self) -> bool {
        self.fields.contains_key("x_review_proposed")
    }

    /// The fields and extensions that hold something.
    pub fn filled(&self) -> Vec<(&str, Content)> {
        let is_content = |name: &str| self.of.field(name).is_some() || is_extension(name);
        let all =
            self.fields.iter().filter(|(name, _)| is_content(name) && *name != "x_review_proposed");
        let read = all.map(|(name, value)| (name.as_str(), Content::of(self.of, name, value)));
        read.filter(|(_, content)| !content.is_empty()).collect()
    }
}

#[derive(PartialEq)]
pub enum Content {
    Text(String),
    Links(Vec<Uuid>),
}

impl Content {
    pub fn of(of: Type, field: &str, value: &Value) -> Self {
        match (of.field(field).map(|field| field.kind), value) {
            (Some(FieldKind::Link(_) | FieldKind::Links(_) | FieldKind::AnyId), _) => Self::Links(
                one_or_many(value).iter().filter_map(|id| id.as_str()?.parse().ok()).collect(),
            ),
            (_, Value::Null) => Self::Text(String::new()),
            (_, Value::String(text)) => Self::Text(text.clone()),
            (_, other) => Self::Text(other.to_string()),
        }
    }

    pub fn links(&self) -> &[Uuid] {
        if let Self::Links(ids) = self { ids } else { &[] }
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty()) || *self == Self::Links(Vec::new())
    }
}

/// An extension keeps its key as it is.
pub fn heading(of: &Type, field: &str) -> String {
    if of.field(field).is_some() { words::label(field) } else { field.into() }
}

#[derive(Clone, Deserialize)]
pub struct Label {
    #[serde(rename = "type")]
    pub of: Type,
    pub id: Uuid,
    pub name: String,
    pub hidden: bool,
}

/// What some elements are called, as far as they are seen.
pub struct Labels(HashMap<Uuid, Label>);

impl Labels {
    pub async fn load(visit: &Visit, ids: Vec<Uuid>) -> Result<Self, Refusal> {
        let mut ids = IndexSet::<Uuid>::from_iter(ids);
        ids.truncate(MOST_NAMED);
        if ids.is_empty() {
            return Ok(Self(HashMap::new()));
        }
        let wanted = json!({ "ids": ids, "as": visit.seen_as() });
        let Listed::<Label> { data, .. } =
            visit.ask_here(Service::Worlds, "name_elements", wanted).await?;
        Ok(Self(data.into_iter().map(|label| (label.id, label)).collect()))
    }

    pub fn get(&self, id: &Uuid) -> Option<&Label> {
        self.0.get(id)
    }

    pub fn name(&self, id: &Uuid) -> String {
        match self.get(id) {
            Some(label) if !label.name.trim().is_empty() => label.name.clone(),
            _ => format!("…{}", words::short(id)),
        }
    }
}
