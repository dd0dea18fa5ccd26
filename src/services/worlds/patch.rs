//! The body of a write, checked against its element's type.

use indexmap::{IndexMap, IndexSet};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value as Json;
use uuid::Uuid;

use super::{
    body::Shown,
    element::{Element, ORPHAN_MARK, PROPOSED_MARK, TRIMMED_MARK, Value, is_blank},
    types::{ANY_ID, ANY_TYPE, Field, Kind, Type},
};
use crate::{
    json::{self, Raw, RawValue},
    refusal::{self, Refusal},
};

const EXTENSION_PREFIXES: [&str; 3] = ["x_", "atlas_", "shadow_"];
const EXTENSION_BYTES: usize = 65_536;
/// More than one request can hold.
const ELEMENT_BYTES: usize = 3 << 20;
const MOST_LINKS: usize = 10_000;

/// A body as it was sent.
pub type Sent = IndexMap<String, Raw>;

#[derive(Clone, Default)]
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
            return Err(Refusal::invalid("name", "A whole element needs a `name`."));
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
            use refusal::Kind::*;
            let refuse = |kind: refusal::Kind, why: &str| {
                Err(kind.because(format!("`{key:.100}` {why}.")).about(&key))
            };
            match (of.field(&key), key.as_str()) {
                (Some(field), _) => patch.fields.push((field, read_value(field, &value)?)),
                // Clients send a body back as they read it, with these left in.
                (_, "id" | "world" | "hidden" | "created_by" | "changed_by") => {}
                (_, "changed_via" | "changed_client") => {}
                (_, "type" | "created_at" | "updated_at" | "change_seq") => {
                    return refuse(Invalid, "is set by the server, and cannot be written");
                }
                (_, "known_of") => {
                    return refuse(
                        KnownOfNotWritable,
                        "marks a stub, which is not the whole element",
                    );
                }
                (_, TRIMMED_MARK) => {
                    let why = "marks a copy that lacks some links, and cannot be written";
                    return refuse(ServedTrimmedNotWritable, why);
                }
                _ if is_extension(&key) => {
                    let value = RawValue::from_string(json::compact(value.get()))?;
                    if key == PROPOSED_MARK && is_blank(&value) {
                        return refuse(ReviewMarkEmpty, "cannot be empty. Send null to clear it");
                    }
                    patch.extensions.push((key, (!json::is_null(&value)).then_some(value)));
                }
                _ => {
                    let why = format!(
                        "is not a field of {of}. Call get_element_schema, or start a key of your \
                         own with `x_`"
                    );
                    return refuse(Invalid, &why);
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

    /// The patch that turns `from` into `to`.
    pub fn between(from: &Element, to: &Element) -> Self {
        let differs = |name: &str| from.fields.get(name) != to.fields.get(name);
        let fields = to.of.fields().iter().filter(|field| match field.kind {
            Kind::AnyType | Kind::AnyId => differs(ANY_TYPE) || differs(ANY_ID),
            _ => differs(&field.name),
        });
        let keys: IndexSet<_> = to.extensions.keys().chain(from.extensions.keys()).collect();
        let keys = keys.into_iter().filter(|key| {
            let [before, after] = [from, to].map(|it| it.extensions.get(*key).map(|raw| raw.get()));
            before != after
        });
        Self {
            fields: fields.map(|field| (field, to.fields.get(&field.name).cloned())).collect(),
            extensions: keys.map(|key| (key.clone(), to.extensions.get(key).cloned())).collect(),
            ..Self::default()
        }
    }

    /// Also clears whatever `current` has and the patch leaves out. Returns the names of those.
    pub fn make_whole(&mut self, current: &Element) -> Vec<String> {
        let blank = Element::new(current.of, current.id, None, <_>::default());
        let mut rest = Self::between(current, &blank);
        let sent: IndexSet<_> = self.names().map(String::from).collect();
        // A client that drops keys which it does not know must not publish a Message by that.
        rest.retain(|name| !sent.contains(name) && name != ORPHAN_MARK);
        let omitted = rest.names().map(String::from).collect();
        self.fields.extend(rest.fields);
        self.extensions.extend(rest.extensions);
        omitted
    }

    pub fn apply_to(&self, element: &mut Element) {
        for (field, value) in &self.fields {
            element.set(&field.name, value.clone());
        }
        merge_extensions(&mut element.extensions, self.extensions.iter().cloned());
    }

    /// The fields and extensions that it sets or clears.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let fields = self.fields.iter().map(|(field, _)| &*field.name);
        fields.chain(self.extensions.iter().map(|(key, _)| &**key))
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.fields.retain(|(field, _)| keep(&field.name));
        self.extensions.retain(|(key, _)| keep(key));
    }

    pub fn retain_links(&mut self, keep: impl Fn(&Uuid) -> bool) {
        for (_, value) in &mut self.fields {
            if let Some(Value::Links(ids)) = value {
                ids.retain(&keep);
            }
        }
        if self.links(ANY_ID).is_empty() {
            let halves = self.fields.iter_mut().filter(|(field, _)| field.kind == Kind::AnyType);
            halves.for_each(|(_, value)| *value = None);
        }
    }

    /// As a caller would send it.
    pub fn to_sent(&self) -> Sent {
        serde_json::to_string(self).and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
    }

    /// Each link that is sent: its field, the type that it must have, and its id.
    pub fn all_links(&self) -> impl Iterator<Item = (&'static Field, Type, Uuid)> {
        let typed =
            self.fields.iter().filter_map(|&(field, _)| Some((field, self.target_of(field)?)));
        typed.flat_map(|(field, of)| self.links(&field.name).iter().map(move |id| (field, of, *id)))
    }

    /// `None` if the patch leaves the field alone.
    pub fn get(&self, name: &str) -> Option<&Option<Value>> {
        self.fields.iter().find(|(field, _)| field.name == name).map(|(_, value)| value)
    }

    pub fn links(&self, name: &str) -> &[Uuid] {
        if let Some(Some(Value::Links(ids))) = self.get(name) { ids } else { &[] }
    }

    fn target_of(&self, field: &Field) -> Option<Type> {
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
        if self.hidden {
            map.serialize_entry("hidden", &true)?;
        }
        for (field, value) in &self.fields {
            map.serialize_entry(&field.name, &Shown(field, value.as_ref()))?;
        }
        self.extensions.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

pub fn is_extension(key: &str) -> bool {
    EXTENSION_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// `None` removes a key.
fn merge_extensions(into: &mut Sent, changes: impl Iterator<Item = (String, Option<Raw>)>) {
    let mut removed = IndexSet::new();
    for (key, value) in changes {
        match value {
            Some(value) => drop(into.insert(key, value)),
            None => drop(removed.insert(key)),
        }
    }
    into.retain(|key, _| !removed.contains(key));
}

/// One that was stored larger can still be changed, if that does not make it grow.
pub fn check_size(element: &Element, bytes_before: usize) -> Result<(), Refusal> {
    if element.bytes() > ELEMENT_BYTES.max(bytes_before) {
        let message = format!("An element's fields can hold {ELEMENT_BYTES} bytes in all.");
        return Err(refusal::Kind::Invalid.because(message));
    }
    check_extensions(&element.extensions)
}

pub fn check_extensions(extensions: &Sent) -> Result<(), Refusal> {
    if serde_json::to_vec(extensions)?.len() > EXTENSION_BYTES {
        let message = format!("Extensions can hold {EXTENSION_BYTES} bytes in all.");
        return Err(Refusal::invalid("extensions", message));
    }
    Ok(())
}

fn read_hidden(sent: &Sent) -> Result<bool, Refusal> {
    let hidden = sent.get("hidden").map_or(Ok(None), |flag| serde_json::from_str(flag.get()));
    hidden.map(Option::unwrap_or_default).map_err(|_| expected("hidden", "true, false or null"))
}

fn read_value(field: &Field, raw: &RawValue) -> Result<Option<Value>, Refusal> {
    let name = &field.name;
    let json = serde_json::from_str(raw.get())?;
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
    // The short fields are columns too, and PostgreSQL cannot store that character.
    if most < usize::MAX && text.contains('\0') {
        return Err(expected(name, "free of the character U+0000"));
    }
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
