//! JSON Schemas in the plain form that every MCP host accepts: an object at the root, no
//! references, and no bare `true`.

use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, ReplaceBoolSchemas, RestrictFormats},
};
use serde_json::{Map, Value, json};

use crate::gate::dialect::{Dialect, ToolError};

/// The description of `T`, and its schema with the named properties of `Common` added.
pub fn input<T: JsonSchema, Common: JsonSchema>(common: &[&str]) -> (String, Value) {
    let settings = || SchemaSettings::draft2020_12().for_deserialize();
    let (mut schema, shared) = (generate::<T>(settings()), generate::<Common>(settings()));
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
    let settings = || SchemaSettings::draft2020_12().for_serialize();
    let mut success = generate::<T>(settings());
    success.insert("type".into(), "object".into());
    match dialect {
        Dialect::OnlyWorlds | Dialect::Plain => success.into(),
        Dialect::SagaSmith => {
            json!({ "type": "object", "anyOf": [success, generate::<ToolError>(settings())] })
        }
    }
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> Map<String, Value> {
    let mut no_bare_booleans = ReplaceBoolSchemas::default();
    no_bare_booleans.skip_additional_properties = true;
    let settings = settings
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(no_bare_booleans)
        .with_transform(RestrictFormats::default())
        .with_transform(RecursiveTransform(unwrap_lines))
        .with_transform(RecursiveTransform(bound_uuid));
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
