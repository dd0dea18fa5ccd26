//! JSON Schemas in the plain form that every MCP host accepts: an object at the root, no
//! references, and no bare `true`.

use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, ReplaceBoolSchemas, RestrictFormats},
};
use serde_json::{Map, Value, json};

use super::Domain;
use crate::{
    gate::dialect::{Dialect, ToolError},
    json::Bounds,
};

/// The description of `T`, and its schema with the named ones of the domain's common arguments.
pub fn input<T: JsonSchema, D: Domain>(common: &[&str]) -> (String, Value) {
    let bound = RecursiveTransform(|schema: &mut Schema| {
        bound_uuid(schema);
        D::BOUNDS.into_iter().for_each(|bounds| bound_free_form(schema, bounds));
    });
    let settings = || plain().for_deserialize().with_transform(bound.clone());
    let (mut schema, shared) = (generate::<T>(settings()), generate::<D::Common>(settings()));
    let shared =
        |name: &&str| Some(((*name).to_owned(), shared.get("properties")?.get(name)?.clone()));
    if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
        properties.extend(common.iter().filter_map(shared));
    }
    let description = schema.shift_remove("description");
    (description.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned(), schema.into())
}

/// Some clients check errors against the schema too, so it must admit ours.
pub fn output<T: JsonSchema>(dialect: Dialect) -> Value {
    let settings = || plain().for_serialize();
    let mut success = generate::<T>(settings());
    success.insert("type".into(), "object".into());
    match dialect {
        Dialect::OnlyWorlds | Dialect::Plain => success.into(),
        Dialect::SagaSmith => {
            json!({ "type": "object", "anyOf": [success, generate::<ToolError>(settings())] })
        }
    }
}

fn plain() -> SchemaSettings {
    let mut no_bare_booleans = ReplaceBoolSchemas::default();
    no_bare_booleans.skip_additional_properties = true;
    SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(no_bare_booleans)
        .with_transform(RestrictFormats::default())
        .with_transform(RecursiveTransform(unwrap_lines))
        .with_transform(RecursiveTransform(drop_what_says_nothing))
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> Map<String, Value> {
    let mut schema =
        std::mem::take(settings.into_generator().into_root_schema_for::<T>().ensure_object());
    schema.retain(|key, _| key != "$schema" && key != "title");
    schema
}

/// Doc comments break their lines to fit the source.
fn unwrap_lines(schema: &mut Schema) {
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// Few validators look at `format`. The longest form is a URN.
fn bound_uuid(schema: &mut Schema) {
    if schema.get("format").is_some_and(|format| format == "uuid") {
        schema.insert("maxLength".into(), uuid::fmt::Urn::LENGTH.into());
    }
}

/// What no type bounds, the domain's limits on all arguments do.
fn bound_free_form(schema: &mut Schema, bounds: Bounds) {
    let has = |key| schema.get(key).is_some();
    let is_anything = !["type", "anyOf", "oneOf", "enum", "const"].into_iter().any(has);
    let is_object = |kind: &Value| kind == "object" || kind.get(0).is_some_and(|it| it == "object");
    let is_open = schema.get("type").is_some_and(is_object)
        && schema.get("additionalProperties").is_none_or(|others| others != false);
    let limits = [
        ("maxLength", is_anything, bounds.characters),
        ("maxItems", is_anything, bounds.entries),
        ("maxProperties", is_anything || is_open, bounds.entries),
    ];
    let Some(schema) = schema.as_object_mut() else { return };
    for (key, _, most) in limits.into_iter().filter(|(_, applies, _)| *applies) {
        schema.entry(key).or_insert(most.into());
    }
}

/// Every client reads the whole listing. An object's fields state their own defaults.
fn drop_what_says_nothing(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, value| match key.as_str() {
        "default" => {
            !(value.is_null() || value.is_object() || value.as_array().is_some_and(Vec::is_empty))
        }
        "minLength" => *value != 0,
        "additionalProperties" => *value != true,
        _ => true,
    });
}
