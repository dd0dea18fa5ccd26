//! An element as one caller is shown it.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer, ser::SerializeMap};
use uuid::Uuid;

use super::{
    element::{Element, Stamp, Value},
    types::{Field, Kind, Type},
    world::World,
};
use crate::{
    json::{Fields, Raw},
    refusal::Refusal,
    store::StoreError,
};

/// Only a [`View`](super::view::View) makes one.
#[derive(Clone)]
pub struct Body {
    pub element: Element,
    pub known_of: bool,
    /// Link fields that lost an id, where a short list would mislead.
    pub trimmed: Vec<&'static str>,
}

/// A body with some of its members taken out, or replaced.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Shaped(pub Fields);

/// Makes the bodies of an answer that may show one element many times, and keeps it in bounds.
pub struct Shaper {
    /// A compact body has no empty members but its name.
    is_compact: bool,
    room: usize,
}

impl Shaper {
    const BYTES: usize = 32 << 20;

    pub fn new(is_compact: bool) -> Self {
        Self { is_compact, room: Self::BYTES }
    }

    pub fn shape(&mut self, body: &impl Serialize) -> Result<Shaped, Refusal> {
        let text = serde_json::to_string(body)?;
        self.room = self.room.checked_sub(text.len()).ok_or(StoreError::TooMuch(Self::BYTES))?;
        let mut members: Fields = serde_json::from_str(&text)?;
        let is_empty = |value: &str| matches!(value, "null" | "\"\"" | "[]" | "{}");
        members.retain(|key, value| !self.is_compact || key == "name" || !is_empty(value.get()));
        Ok(Shaped(members))
    }
}

/// An element, or a world, by its id and name.
#[derive(Serialize, JsonSchema)]
pub struct Named {
    pub id: Uuid,
    pub name: String,
}

impl From<&Element> for Named {
    fn from(element: &Element) -> Self {
        Self { id: element.id, name: element.name().into() }
    }
}

impl From<&World> for Named {
    fn from(world: &World) -> Self {
        Self { id: world.id, name: world.name.clone() }
    }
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
            x_served_trimmed: &'a [&'static str],
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            known_of: bool,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            hidden: bool,
        }

        let Self { element, known_of, trimmed: x_served_trimmed } = self;
        let Element { of, id, extensions, hidden, stamp, .. } = element;
        let r#type = *of;
        let id = *id;
        let known_of = *known_of;
        let hidden = *hidden;
        Parts { r#type, id, element, stamp, extensions, x_served_trimmed, known_of, hidden }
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
