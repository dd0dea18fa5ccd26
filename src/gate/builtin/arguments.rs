//! From raw arguments to a tool's type. Any decoding happens here, once, before authorization.

use std::{borrow::Cow, sync::Arc};

use serde::de::{DeserializeOwned, value::MapDeserializer};
use serde_json::Value;

use super::{Domain, Spec, ToolCall};
use crate::{
    gate::dialect::Dialect,
    json::{self, Bounds, Members, Raw, RawValue, to_raw_value},
    refusal::{Kind, Refusal, read_json},
};

/// What an argument's schema declares it to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Object,
    Array,
    Integer,
    Boolean,
    Other,
}

pub fn shapes(input: &Value) -> Vec<(String, Shape)> {
    let shape = |schema: &Value| {
        let declared = schema.get("type").map(|kinds| kinds.get(0).unwrap_or(kinds));
        match declared.and_then(Value::as_str) {
            Some("object") => Shape::Object,
            Some("array") => Shape::Array,
            Some("integer") => Shape::Integer,
            Some("boolean") => Shape::Boolean,
            _ => Shape::Other,
        }
    };
    let properties = input.get("properties").and_then(Value::as_object).into_iter().flatten();
    properties.map(|(name, schema)| (name.clone(), shape(schema))).collect()
}

pub fn read<D: Domain>(
    spec: &Arc<Spec<D>>,
    arguments: Option<&RawValue>,
) -> Result<ToolCall<D>, Refusal> {
    let sent = arguments.and_then(Members::of).unwrap_or_default();
    arguments.into_iter().try_for_each(D::check_arguments)?;
    let mut values = Vec::with_capacity(sent.0.len());
    for (name, value) in &sent.0 {
        let (_, shape) = spec
            .shapes
            .iter()
            .find(|(known, _)| known == name)
            .ok_or_else(|| unknown(spec, name))?;
        // Hosts send null for what they mean to leave out.
        if !json::is_null(value) {
            values.push((name, decode::<D>(name, value, *shape)?));
        }
    }
    let members = values.iter().map(|(name, value)| (Cow::Borrowed(&***name), &**value));
    let (common, own) = members.partition(|(name, _)| spec.common.contains(&&**name));
    Ok(ToolCall {
        spec: spec.clone(),
        common: typed(&Members(common))?,
        tool: (spec.parse)(&Members(own))?,
        followed: None,
    })
}

pub fn typed<T: DeserializeOwned>(members: &Members) -> Result<T, Refusal> {
    read_json(MapDeserializer::new(members.0.iter().map(|(name, value)| (&**name, *value))))
}

fn decode<'a, D: Domain>(
    name: &str,
    value: &'a RawValue,
    shape: Shape,
) -> Result<Cow<'a, RawValue>, Refusal> {
    let lenient = D::ABOUT.dialect == Dialect::OnlyWorlds;
    let (opening, expected) = match shape {
        Shape::Object => ('{', "an object"),
        Shape::Array => ('[', "an array"),
        Shape::Integer if lenient => return Ok(coerced(value, as_integer)),
        Shape::Boolean if lenient => return Ok(coerced(value, as_boolean)),
        _ => return Ok(Cow::Borrowed(value)),
    };
    if value.get().starts_with(opening) {
        return Ok(Cow::Borrowed(value));
    }
    // Some hosts send an object or an array as a string of JSON.
    let mismatch = |detail: &str| {
        Refusal::invalid(name, format!("Invalid `{name}`: expected {expected}{detail}."))
    };
    let text = json::string(value).filter(|text| text.trim_start().starts_with(opening));
    let text = text.ok_or_else(|| mismatch(""))?;
    json::check(&text, Bounds::BODY)
        .map_err(|flaw| mismatch(&format!(", and the string is refused: {flaw}")))?;
    let decoded: Raw = serde_json::from_str(&text)?;
    D::check_arguments(&decoded)?;
    Ok(Cow::Owned(decoded))
}

/// A value that cannot be coerced is left for the tool's type to refuse.
fn coerced<T: serde::Serialize>(
    value: &RawValue,
    coerce: fn(&str) -> Option<T>,
) -> Cow<'_, RawValue> {
    let coerced =
        coerce(value.get().trim_matches('"').trim()).and_then(|value| to_raw_value(&value).ok());
    coerced.map_or(Cow::Borrowed(value), Cow::Owned)
}

fn as_integer(text: &str) -> Option<i64> {
    let whole = || {
        text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i64)
    };
    text.parse().ok().or_else(whole).or_else(|| text.parse::<bool>().ok().map(i64::from))
}

fn as_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn unknown<D: Domain>(spec: &Spec<D>, name: &str) -> Refusal {
    let known: Vec<_> = spec.shapes.iter().map(|(name, _)| name.as_str()).collect();
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    Kind::Invalid
        .because(format!("Unknown argument `{name:.100}`. `{}` takes: {known}.", spec.name))
        .about(name)
}
