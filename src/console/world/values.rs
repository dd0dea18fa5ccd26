//! An element's fields, as a person reads them.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::{
    clock::Time,
    console::{
        visit::{Listed, Service, Visit},
        words,
    },
    json::{Fields, Raw},
    refusal::Refusal,
    services::worlds::{FieldKind, PROPOSED_MARK, Type, is_extension},
};

/// The links on one page that are shown by name.
const MOST_NAMED: usize = 1000;

#[derive(Deserialize)]
#[serde(try_from = "Raw")]
pub struct Body {
    pub about: About,
    /// Raw, so that an extension's numbers keep every digit.
    pub fields: Fields,
}

#[derive(Deserialize)]
pub struct About {
    #[serde(rename = "type")]
    pub of: Type,
    pub id: Uuid,
    pub name: String,
    pub change_seq: i64,
    pub updated_at: Time,
    pub created_by: Option<Uuid>,
    pub changed_by: Option<Uuid>,
    #[serde(default)]
    pub hidden: bool,
    #[serde(default)]
    pub known_of: bool,
}

impl TryFrom<Raw> for Body {
    type Error = serde_json::Error;

    fn try_from(json: Raw) -> serde_json::Result<Self> {
        Ok(Self {
            about: serde_json::from_str(json.get())?,
            fields: serde_json::from_str(json.get())?,
        })
    }
}

impl Body {
    pub fn is_proposed(&self) -> bool {
        self.fields.has(PROPOSED_MARK)
    }

    /// The fields and extensions that hold something.
    pub fn filled(&self) -> Vec<(&str, Content)> {
        let of = self.about.of;
        let is_content =
            |name| of.field(name).is_some() || (is_extension(name) && name != PROPOSED_MARK);
        let all = self.fields.iter().filter(|(name, _)| is_content(name));
        let read = all.map(|(name, _)| (name, Content::of(of, name, &self.fields)));
        read.filter(|(_, content)| !content.is_empty()).collect()
    }
}

#[derive(PartialEq)]
pub enum Content {
    Text(String),
    Links(Vec<Uuid>),
}

impl Content {
    /// An extension is shown as its JSON, in which `"1"` is not `1`.
    pub fn of(of: Type, field: &str, values: &Fields) -> Self {
        match of.field(field).map(|field| field.kind) {
            Some(FieldKind::Links(_)) => Self::Links(values.read(field).unwrap_or_default()),
            Some(FieldKind::Link(_) | FieldKind::AnyId) => {
                Self::Links(Vec::from_iter(values.read(field)))
            }
            Some(FieldKind::Text(_) | FieldKind::AnyType) => {
                Self::Text(values.text(field).unwrap_or_default())
            }
            Some(FieldKind::Integer) | None => {
                let json = values.get(field).filter(|_| values.has(field));
                Self::Text(json.map(ToString::to_string).unwrap_or_default())
            }
        }
    }

    pub fn links(&self) -> &[Uuid] {
        if let Self::Links(ids) = self { ids } else { &[] }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            Self::Links(ids) => ids.is_empty(),
        }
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
