//! Another server may read an argument otherwise than a condition does: `"5"` as 5, `Count` as
//! `count`, or `"[1]"` as a list. Such a value is refused before a condition sees it.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
    fmt::Display,
};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::json::one_or_many;

/// How many schemas one value is compared with.
const MOST_CHOICES: usize = 256;

/// What is left of a name for a reader that ignores case, as Go's JSON reader does.
pub fn folded(name: &str) -> String {
    name.trim().to_uppercase().to_lowercase()
}

/// Checks the arguments that `is_read` picks against a tool's input schema.
pub fn check(
    arguments: &Map<String, Value>,
    schema: &Value,
    is_read: impl Fn(&str) -> bool,
) -> Result<(), String> {
    let members = arguments.iter().filter(|(name, _)| is_read(name));
    Choices::of(schema, [schema])?.check_members(&"args", members)
}

/// The schemas that one value may follow, with all that they refer to or combine.
struct Choices<'a> {
    /// What `$ref`s point into.
    root: &'a Value,
    schemas: Vec<&'a Value>,
    /// Empty if any will do.
    types: Vec<&'a str>,
    /// The names of their properties, by what is left of each when it is folded.
    by_folded: OnceCell<HashMap<String, &'a str>>,
}

impl<'a> Choices<'a> {
    fn of(root: &'a Value, given: impl IntoIterator<Item = &'a Value>) -> Result<Self, String> {
        let (mut waiting, mut schemas) = (Vec::from_iter(given), Vec::<&Value>::new());
        while let Some(schema) = waiting.pop() {
            if schemas.iter().any(|seen| std::ptr::eq(*seen, schema)) {
                continue;
            }
            if schemas.len() == MOST_CHOICES {
                return Err(format!(
                    "the tool's schema has over {MOST_CHOICES} choices for one value"
                ));
            }
            schemas.push(schema);
            waiting.extend(under(schema, &["anyOf", "oneOf", "allOf"]));
            if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
                let decoded = percent_decode_str(reference).decode_utf8_lossy();
                let target = decoded.strip_prefix('#').and_then(|pointer| root.pointer(pointer));
                waiting.push(target.ok_or("the tool's schema has a `$ref` that leads outside it")?);
            }
        }
        let untyped = schemas.iter().filter(|schema| types(schema).next().is_none());
        let is_open =
            untyped.flat_map(|schema| under(schema, &["anyOf", "oneOf"])).any(takes_anything);
        let types = schemas.iter().filter(|_| !is_open).flat_map(|it| types(it)).collect();
        Ok(Self { root, schemas, types, by_folded: OnceCell::new() })
    }

    fn check(&self, place: &dyn Display, value: &Value) -> Result<(), String> {
        let is_declared = |value: &Value| self.types.contains(&kind(value));
        if !value.is_null() && !self.types.is_empty() && !is_declared(value) {
            let types = Vec::from_iter(BTreeSet::from_iter(self.types.iter().copied()));
            return Err(format!("`{place}` must be of type {}", types.join(" or ")));
        }
        match value {
            _ if self.schemas.is_empty() => Ok(()),
            Value::Object(members) => self.check_members(place, members.iter()),
            Value::Array(items) => {
                let choices = Self::of(self.root, self.under(&["items", "prefixItems"]))?;
                items.iter().try_for_each(|item| choices.check(place, item))
            }
            Value::String(text)
                if text.trim_start().starts_with(['[', '{'])
                    && serde_json::from_str(text).is_ok_and(|inner| is_declared(&inner)) =>
            {
                Err(format!("`{place}` must not be JSON in a string"))
            }
            _ => Ok(()),
        }
    }

    fn check_members<'v>(
        &self,
        place: &dyn Display,
        members: impl Iterator<Item = (&'v String, &'v Value)>,
    ) -> Result<(), String> {
        let properties = Vec::from_iter(self.under(&["properties"]).filter_map(Value::as_object));
        for (name, value) in members {
            let mut schemas = Vec::from_iter(properties.iter().filter_map(|all| all.get(name)));
            if schemas.is_empty() {
                let known = properties.iter().flat_map(|all| all.keys());
                let fold_all = || known.map(|it| (folded(it), it.as_str())).collect();
                if let Some(meant) = self.by_folded.get_or_init(fold_all).get(&folded(name)) {
                    return Err(format!("`{name}` must be spelt `{meant}`"));
                }
                schemas.extend(self.under(&["additionalProperties"]));
            }
            Self::of(self.root, schemas)?.check(&format_args!("{place}.{name:.64}"), value)?;
        }
        Ok(())
    }

    fn under(&self, keywords: &'static [&str]) -> impl Iterator<Item = &'a Value> {
        self.schemas.iter().flat_map(move |schema| under(schema, keywords))
    }
}

/// What a schema holds under these keywords, each of which may be a list.
fn under<'a>(schema: &'a Value, keywords: &'static [&str]) -> impl Iterator<Item = &'a Value> {
    keywords.iter().filter_map(|keyword| schema.get(keyword)).flat_map(one_or_many)
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let named = under(schema, &["type"]).filter_map(Value::as_str);
    let named = named.map(|name| if name == "integer" { "number" } else { name });
    named.chain(under(schema, &["enum"]).chain(schema.get("const")).map(kind))
}

fn takes_anything(schema: &Value) -> bool {
    under(schema, &["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"]).next().is_none()
}

fn kind(value: &Value) -> &str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
