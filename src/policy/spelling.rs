//! Another server may read an argument otherwise than a condition does: `"5"` as 5, `Count` as
//! `count`, or `"[1]"` as a list. Such a value is refused before a condition sees it.

use serde_json::{Map, Value};

/// How many schemas one value is compared with. A schema can refer to itself without end.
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
    Schema(schema).check_members("args", members, &Schema(schema).choices([schema]))
}

/// The root, which `$ref`s point into.
struct Schema<'a>(&'a Value);

impl<'a> Schema<'a> {
    fn check_value(
        &self,
        place: &str,
        value: &Value,
        schemas: impl IntoIterator<Item = &'a Value>,
    ) -> Result<(), String> {
        let choices = self.choices(schemas);
        let declared: Vec<_> = choices.iter().flat_map(|choice| types(choice)).collect();
        let is_open = choices.is_empty() || choices.iter().any(|choice| is_untyped(choice));
        if !value.is_null() && !is_open && !declared.contains(&kind(value)) {
            return Err(format!("`{place}` must be of type {}", declared.join(" or ")));
        }
        match value {
            Value::Object(members) => self.check_members(place, members.iter(), &choices),
            Value::Array(items) => {
                let keywords =
                    choices.iter().flat_map(|it| [it.get("items"), it.get("prefixItems")]);
                let schemas = Vec::from_iter(keywords.flatten().flat_map(listed));
                items
                    .iter()
                    .try_for_each(|item| self.check_value(place, item, schemas.iter().copied()))
            }
            Value::String(text) if text.trim_start().starts_with(['[', '{']) => {
                let inner: Value = serde_json::from_str(text).unwrap_or_default();
                match !inner.is_null() && declared.contains(&kind(&inner)) {
                    true => Err(format!("`{place}` must not be JSON in a string")),
                    false => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn check_members<'v>(
        &self,
        place: &str,
        members: impl Iterator<Item = (&'v String, &'v Value)>,
        choices: &[&'a Value],
    ) -> Result<(), String> {
        let properties =
            || choices.iter().filter_map(|choice| choice.get("properties")?.as_object());
        for (name, value) in members {
            let mut schemas = Vec::from_iter(properties().filter_map(|all| all.get(name)));
            if schemas.is_empty() {
                let plain = folded(name);
                if let Some(meant) = properties().flat_map(Map::keys).find(|it| folded(it) == plain)
                {
                    return Err(format!("`{name}` must be spelt `{meant}`"));
                }
                schemas
                    .extend(choices.iter().filter_map(|choice| choice.get("additionalProperties")));
            }
            self.check_value(&format!("{place}.{name}"), value, schemas)?;
        }
        Ok(())
    }

    /// The schemas, and all that they refer to or combine.
    fn choices(&self, schemas: impl IntoIterator<Item = &'a Value>) -> Vec<&'a Value> {
        let (mut choices, mut next) = (Vec::from_iter(schemas), 0);
        while let Some(&schema) = choices.get(next).filter(|_| next < MOST_CHOICES) {
            let pointer = schema.get("$ref").and_then(|it| it.as_str()?.strip_prefix('#'));
            choices.extend(pointer.and_then(|pointer| self.0.pointer(pointer)));
            choices.extend(
                COMBINERS.iter().filter_map(|keyword| schema.get(keyword)).flat_map(listed),
            );
            next += 1;
        }
        choices
    }
}

const COMBINERS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let named = schema.get("type").into_iter().flat_map(listed).filter_map(Value::as_str);
    let values = schema.get("enum").into_iter().flat_map(listed).chain(schema.get("const"));
    let named = named.map(|name| if name == "integer" { "number" } else { name });
    named.chain(values.map(kind))
}

fn is_untyped(schema: &Value) -> bool {
    types(schema).next().is_none()
        && COMBINERS.iter().chain(&["$ref"]).all(|it| schema.get(it).is_none())
}

fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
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
