//! The body of a write, checked against its element's type.

use indexmap::{IndexMap, IndexSet};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value as Json;
use uuid::Uuid;

use super::{
    element::{PROPOSED_MARK, Shown, TRIMMED_MARK, Value, is_blank},
    types::{ANY_ID, ANY_TYPE, Field, Kind, Type},
};
use crate::{
    json::{self, Raw, RawValue},
    refusal::Refusal,
};

const EXTENSION_PREFIXES: [&str; 3] = ["x_", "atlas_", "shadow_"];
const MOST_LINKS: usize = 10_000;

/// A body as it was sent.
pub type Sent = IndexMap<String, Raw>;

#[derive(Default)]
pub struct Patch {
    pub id: Option<Uuid>,
    pub hidden: bool,
    /// `None` clears the field.
    pub fields: Vec<(&'static Field, Option<Value>)>,
    /// Compact. `None` removes the key.
    pub extensions: Vec<(String, Option<Raw>)>,
}

impl Patch {
    /// For a new element, which may choose its id and be hidden from the start.
    pub fn creating(of: Type, mut sent: Sent) -> Result<Self, Refusal> {
        if !sent.contains_key("name") {
            return Err(Refusal::invalid("name", "A new element needs a `name`."));
        }
        let id = sent.shift_remove("id").map_or(Ok(None), |id| serde_json::from_str(id.get()));
        let id = id.map_err(|_| expected("id", "a UUID"))?;
        let hidden = read_hidden(&sent)?;
        Ok(Self { id, hidden, ..Self::updating(of, sent)? })
    }

    pub fn updating(of: Type, sent: Sent) -> Result<Self, Refusal> {
        read_hidden(&sent)?;
        let mut patch = Self::default();
        for (key, value) in sent {
            let refuse = |why: String| Err(Refusal::invalid(&key, format!("`{key:.100}` {why}.")));
            match (of.field(&key), key.as_str()) {
                (Some(field), _) => patch.fields.push((field, read_value(field, &value)?)),
                // Clients send a body back as they read it, with these left in.
                (_, "id" | "world" | "hidden" | "created_by" | "changed_by") => {}
                (_, "changed_via" | "changed_client") => {}
                (_, "type" | "created_at" | "updated_at" | "change_seq")
                | (_, "known_of" | TRIMMED_MARK) => {
                    return refuse("is set by the server, and cannot be written".into());
                }
                _ if EXTENSION_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) => {
                    let value = RawValue::from_string(json::compact(value.get()))?;
                    if key == PROPOSED_MARK && is_blank(&value) {
                        return refuse("cannot be empty. Send null to clear it".into());
                    }
                    patch.extensions.push((key, (!json::is_null(&value)).then_some(value)));
                }
                _ => {
                    return refuse(format!(
                        "is not a field of {of}. Call get_element_schema, or start a key of your \
                         own with `x_`"
                    ));
                }
            }
        }
        let is_set = |field| patch.get(field).map(Option::is_some);
        if is_set(ANY_TYPE) != is_set(ANY_ID) {
            let message = format!("`{ANY_TYPE}` and `{ANY_ID}` are set, or cleared, together.");
            return Err(Refusal::invalid(ANY_ID, message));
        }
        Ok(patch)
    }

    /// A patch that replaces one multi link.
    pub fn of_links(field: &'static Field, ids: IndexSet<Uuid>) -> Result<Self, Refusal> {
        Ok(Self { fields: vec![(field, Some(links(field, ids)?))], ..Self::default() })
    }

    /// `None` if the patch leaves the field alone.
    pub fn get(&self, name: &str) -> Option<&Option<Value>> {
        self.fields.iter().find(|(field, _)| field.name == name).map(|(_, value)| value)
    }

    pub fn links(&self, name: &str) -> &[Uuid] {
        if let Some(Some(Value::Links(ids))) = self.get(name) { ids } else { &[] }
    }

    /// The type that the ids sent for `field` must have.
    pub fn target_of(&self, field: &Field) -> Option<Type> {
        match (field.kind, self.get(ANY_TYPE)) {
            (Kind::AnyId, Some(Some(Value::Text(slug)))) => slug.parse().ok(),
            (kind, _) => kind.target(),
        }
    }
}

/// What a policy sees: the values as they will be stored.
impl Serialize for Patch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.id.iter().try_for_each(|id| map.serialize_entry("id", id))?;
        for (field, value) in &self.fields {
            map.serialize_entry(&field.name, &Shown(field, value.as_ref()))?;
        }
        self.extensions.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

fn read_hidden(sent: &Sent) -> Result<bool, Refusal> {
    let hidden = sent.get("hidden").map_or(Ok(None), |flag| serde_json::from_str(flag.get()));
    hidden.map(Option::unwrap_or_default).map_err(|_| expected("hidden", "true, false or null"))
}

fn read_value(field: &Field, raw: &RawValue) -> Result<Option<Value>, Refusal> {
    let (name, json) = (&field.name, serde_json::from_str(raw.get())?);
    let value = match (field.kind, json) {
        (_, Json::Null) => return Ok(None),
        (Kind::AnyType, Json::String(slug)) if slug.is_empty() => return Ok(None),
        (Kind::Text(most), Json::String(text)) => bounded(name, text, most)?,
        (Kind::Text(most), Json::Number(_)) => bounded(name, raw.get().to_owned(), most)?,
        (Kind::Text(_), _) => return Err(expected(name, "text")),
        (Kind::Integer, json) => {
            let number = integer(&json).ok_or_else(|| expected(name, "a 32-bit integer"));
            Value::Integer(number?)
        }
        (Kind::Link(_) | Kind::AnyId, json) => {
            let id = serde_json::from_value(json).map_err(|_| expected(name, "a UUID, or null"));
            Value::Links(vec![id?])
        }
        (Kind::Links(_), json) => {
            let ids = serde_json::from_value(json).map_err(|_| expected(name, "a list of UUIDs"));
            links(field, ids?)?
        }
        (Kind::AnyType, json) => {
            let of = serde_json::from_value::<Type>(json);
            Value::Text(of.map_err(|_| expected(name, "an element type, or null"))?.to_string())
        }
    };
    Ok(Some(value))
}

fn bounded(name: &str, text: String, most: usize) -> Result<Value, Refusal> {
    match text.len() > most && text.chars().count() > most {
        true => Err(expected(name, &format!("at most {most} characters"))),
        false => Ok(Value::Text(text)),
    }
}

/// `"7"`, `7.9` and `7` are all 7, and `true` is 1.
fn integer(json: &Json) -> Option<i32> {
    let whole = match json {
        Json::Bool(flag) => i64::from(*flag),
        Json::Number(number) => number.as_f64()? as i64,
        Json::String(digits) => digits.trim().parse().ok()?,
        _ => return None,
    };
    whole.try_into().ok()
}

fn links(field: &Field, ids: IndexSet<Uuid>) -> Result<Value, Refusal> {
    match ids.len() {
        ..=MOST_LINKS => Ok(Value::Links(ids.into_iter().collect())),
        _ => Err(expected(&field.name, &format!("at most {MOST_LINKS} links"))),
    }
}

fn expected(name: &str, what: &str) -> Refusal {
    Refusal::invalid(name, format!("`{name}` must be {what}."))
}
