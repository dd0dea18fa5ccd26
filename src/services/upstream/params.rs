//! `Mcp-Param-*`: the arguments that a tool's schema asks to have repeated in headers.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::{
    json::RawValue,
    mcp::Mirrors,
    refusal::{Kind, Refusal},
};

const KEYWORD: &str = "x-mcp-header";
/// Keywords whose values are data, in which the keyword means nothing.
const DATA: [&str; 4] = ["default", "const", "enum", "examples"];

#[derive(Default)]
pub struct Params(Vec<Param>);

struct Param {
    header: HeaderName,
    /// A JSON pointer into the arguments.
    place: String,
}

impl Params {
    /// Fails for a schema that uses the keyword where the protocol forbids it.
    pub fn of(schema: &Value) -> Result<Self, &'static str> {
        let mut params = Self::default();
        params.gather(schema, Some("")).map(|()| params)
    }

    /// `place` is `None` once the way from the root has led through anything but `properties`.
    fn gather(&mut self, schema: &Value, place: Option<&str>) -> Result<(), &'static str> {
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.gather(schema, None));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                (KEYWORD, name) => {
                    self.add(name, schema, place).ok_or("its `x-mcp-header` is invalid")?
                }
                ("properties", Value::Object(properties)) => {
                    for (name, property) in properties {
                        let step = name.replace('~', "~0").replace('/', "~1");
                        self.gather(property, place.map(|it| format!("{it}/{step}")).as_deref())?;
                    }
                }
                (keyword, _) if DATA.contains(&keyword) => {}
                _ => self.gather(value, None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &Value, schema: &Value, place: Option<&str>) -> Option<()> {
        let name = name.as_str().filter(|name| !name.is_empty())?;
        let header: HeaderName = format!("{}{name}", Mirrors::PARAM_PREFIX).parse().ok()?;
        let is_fit = matches!(schema.get("type")?.as_str()?, "string" | "boolean" | "integer")
            && self.0.iter().all(|other| other.header != header);
        let place = place.filter(|place| is_fit && !place.is_empty())?.to_owned();
        self.0.push(Param { header, place });
        Some(())
    }

    /// Puts the headers for `arguments` into `headers`. Those that the caller `sent` must agree
    /// with the body. Any that the schema does not explain are passed on, as the protocol demands.
    pub fn mirror(
        &self,
        arguments: Option<&RawValue>,
        sent: Option<&HeaderMap>,
        headers: &mut HeaderMap,
    ) -> Result<(), Refusal> {
        headers
            .extend(sent.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())));
        let arguments = arguments.filter(|_| !self.0.is_empty());
        let arguments = arguments.and_then(|it| serde_json::from_str::<Value>(it.get()).ok());
        for Param { header, place } in &self.0 {
            let value = arguments.as_ref().and_then(|arguments| arguments.pointer(place));
            let text = value.and_then(as_text);
            let agrees = |sent: &HeaderMap| match (Mirrors(sent).decoded(header.as_str()), &text) {
                (None, None) => true,
                (Some(Some(said)), Some(text)) => {
                    said == **text
                        || said
                            .parse()
                            .ok()
                            .is_some_and(|it| value.and_then(Value::as_f64) == Some(it))
                }
                _ => false,
            };
            if !sent.is_none_or(agrees) {
                let message =
                    format!("The {header} header is missing, malformed or differs from the body.");
                return Err(Kind::HeaderMismatch.because(message).by("mirrored header"));
            }
            let text = text.and_then(|text| HeaderValue::from_str(&Mirrors::encode(&text)).ok());
            if let Some(text) = text {
                headers.insert(header, text);
            }
        }
        Ok(())
    }
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(|it| it.to_string()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
