//! An element, what its marks mean, and the body that callers see.

use std::borrow::Cow;

use icu_casemap::CaseMapper;
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use uuid::Uuid;

use super::types::{BASE, Field, Kind, Type};
use crate::{clock::Time, json::Raw};

pub const CHARTER_MARK: &str = "x_charter_of";
pub const PROPOSED_MARK: &str = "x_review_proposed";
pub const TRIMMED_MARK: &str = "x_served_trimmed";
const ROOM_MARK: &str = "x_room_of";

/// What a stub of a Character keeps beside the base fields.
const KNOWN_OF_A_CHARACTER: [&str; 5] =
    ["physicality", "height", "weight", "species", "reputation"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Text(String),
    Integer(i32),
    /// One id at most, unless the field is a multi link.
    Links(Vec<Uuid>),
}

#[derive(Clone)]
pub struct Element {
    pub of: Type,
    pub id: Uuid,
    /// Only what is set: no empty text, and no empty list.
    pub fields: IndexMap<String, Value>,
    pub extensions: IndexMap<String, Raw>,
    pub hidden: bool,
    pub stamp: Stamp,
}

/// The fields that the server sets. A member of `None` is the owner.
#[derive(Clone, Default, Serialize)]
pub struct Stamp {
    pub created_at: Time,
    pub updated_at: Time,
    pub change_seq: i64,
    pub created_by: Option<Uuid>,
    pub changed_by: Option<Uuid>,
    pub changed_via: Option<String>,
    pub changed_client: Option<String>,
}

impl Stamp {
    pub const FIELDS: [&str; 7] = [
        "created_at",
        "updated_at",
        "change_seq",
        "created_by",
        "changed_by",
        "changed_via",
        "changed_client",
    ];
}

impl Element {
    pub fn new(of: Type, id: Uuid, author: Option<Uuid>, now: Time) -> Self {
        let stamp = Stamp { created_at: now, created_by: author, ..Stamp::default() };
        Self { of, id, fields: <_>::default(), extensions: <_>::default(), hidden: false, stamp }
    }

    pub fn text(&self, field: &str) -> &str {
        if let Some(Value::Text(text)) = self.fields.get(field) { text } else { "" }
    }

    pub fn links(&self, field: &str) -> &[Uuid] {
        if let Some(Value::Links(ids)) = self.fields.get(field) { ids } else { &[] }
    }

    pub fn all_links(&self) -> impl Iterator<Item = (&str, Uuid)> {
        self.fields.keys().flat_map(|field| self.links(field).iter().map(|id| (&**field, *id)))
    }

    /// `None` and an empty value both clear the field.
    pub fn set(&mut self, field: &str, value: Option<Value>) {
        let is_set = |value: &Value| match value {
            Value::Text(text) => !text.is_empty(),
            Value::Links(ids) => !ids.is_empty(),
            Value::Integer(_) => true,
        };
        match value.filter(is_set) {
            Some(value) => self.fields.insert(field.to_owned(), value),
            None => self.fields.swap_remove(field),
        };
    }

    pub fn is(&self, of: Type, folded_supertype: &str) -> bool {
        self.of == of && fold(self.text("supertype").trim()) == folded_supertype
    }

    /// Part of a chat room that is kept inside the world.
    pub fn is_room(&self) -> bool {
        let supertypes: &[&str] = match self.of {
            Type::Narrative => &["message", "board", "report"],
            Type::Relation => &["work item", "heart", "take", "vote"],
            Type::Construct => &["spec"],
            Type::Event => &["sitting"],
            Type::Character => &["member"],
            _ => &[],
        };
        self.has_mark(ROOM_MARK) && supertypes.iter().any(|supertype| self.is(self.of, supertype))
    }

    pub fn is_proposed(&self) -> bool {
        self.has_mark(PROPOSED_MARK)
    }

    pub fn is_charter(&self) -> bool {
        self.has_mark(CHARTER_MARK) && self.is(Type::Law, "charter")
    }

    fn has_mark(&self, mark: &str) -> bool {
        self.extensions.get(mark).is_some_and(|value| !is_blank(value))
    }

    /// What is left for a guest who only knows of the element.
    pub fn into_stub(mut self) -> Self {
        let character = if self.of == Type::Character { &KNOWN_OF_A_CHARACTER[..] } else { &[] };
        self.fields.retain(|field, _| {
            BASE.iter().any(|(base, _)| base == field) || character.contains(&&**field)
        });
        let Stamp { created_at, updated_at, change_seq, .. } = self.stamp;
        let stamp = Stamp { created_at, updated_at, change_seq, ..Stamp::default() };
        Self { extensions: <_>::default(), stamp, ..self }
    }
}

/// Whether a compact extension value is `[]`, `{}` or text of white space.
pub fn is_blank(value: &Raw) -> bool {
    let text = serde_json::from_str::<String>(value.get());
    matches!(value.get(), "[]" | "{}") || text.is_ok_and(|text| text.trim().is_empty())
}

/// Unicode simple case folding.
pub fn fold(text: &str) -> String {
    text.chars().map(|letter| CaseMapper::new().simple_fold(letter)).collect()
}

/// An element as one caller sees it.
pub struct Body {
    pub element: Element,
    pub known_of: bool,
    /// Link fields that lost an id, where a short list would mislead.
    pub trimmed: Vec<String>,
}

/// A field's value in the form that the field shows it.
pub struct Shown<'a>(pub &'a Field, pub Option<&'a Value>);

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0.kind, self.1) {
            (_, Some(Value::Text(text))) => text.serialize(serializer),
            (_, Some(Value::Integer(number))) => number.serialize(serializer),
            (Kind::Links(_), Some(Value::Links(ids))) => ids.serialize(serializer),
            (_, Some(Value::Links(ids))) => ids.first().serialize(serializer),
            (Kind::Text(_), None) => "".serialize(serializer),
            (Kind::Links(_), None) => serializer.collect_seq([(); 0]),
            (_, None) => serializer.serialize_none(),
        }
    }
}

impl Serialize for Body {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Parts<'a> {
            r#type: Type,
            id: Uuid,
            #[serde(flatten, serialize_with = "every_field")]
            element: &'a Element,
            #[serde(flatten)]
            stamp: &'a Stamp,
            #[serde(flatten)]
            extensions: &'a IndexMap<String, Raw>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            x_served_trimmed: &'a [String],
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            known_of: bool,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            hidden: bool,
        }

        let Self { element, known_of, trimmed } = self;
        let Element { of, id, extensions, hidden, stamp, .. } = element;
        let (r#type, id, known_of, hidden) = (*of, *id, *known_of, *hidden);
        Parts {
            r#type,
            id,
            element,
            stamp,
            extensions,
            x_served_trimmed: trimmed,
            known_of,
            hidden,
        }
        .serialize(serializer)
    }
}

fn every_field<S: Serializer>(element: &Element, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    for field in element.of.fields() {
        map.serialize_entry(&field.name, &Shown(field, element.fields.get(&field.name)))?;
    }
    map.end()
}

impl JsonSchema for Body {
    fn schema_name() -> Cow<'static, str> {
        "Element".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "description": "An element, with every field that `get_element_schema` lists.",
            "properties": {
                "type": { "type": "string" },
                "id": { "type": "string", "format": "uuid" },
                "name": { "type": "string" },
                "change_seq": { "type": "integer" },
            },
            "required": ["type", "id", "name", "change_seq"],
        })
    }
}
