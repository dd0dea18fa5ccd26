//! JSON that stays raw until someone needs its values, and the checks that make that safe.

mod bounded;
mod fields;
mod members;
mod strict;

pub use bounded::{Int, List, Text};
pub use fields::Fields;
pub use members::{Members, Object};
use serde::{Deserialize, Deserializer};
pub use serde_json::value::{RawValue, to_raw_value};
pub use strict::{Bounds, Flaw, check};

use crate::refusal::{Kind, Refusal};

pub type Raw = Box<RawValue>;

/// Reads a caller's value, naming the field at fault on failure.
///
/// A message that ends in a full stop is a whole sentence, and goes to the caller as it is.
pub fn read<'de, T, D>(source: D) -> Result<T, Refusal>
where
    T: Deserialize<'de>,
    D: Deserializer<'de, Error = serde_json::Error>,
{
    serde_path_to_error::deserialize(source).map_err(|error| {
        let (path, cause) = (error.path().to_string(), cause(error.inner()));
        let missing = cause.strip_prefix("missing field `").and_then(|it| it.strip_suffix('`'));
        let missing = missing.map(|name| format!("{path}.{name}"));
        let refusal = match path.as_str() {
            "." => Kind::Invalid.because(format!("Invalid arguments: {cause}.")),
            _ if cause.ends_with('.') => Refusal::invalid(&path, cause),
            _ => Refusal::invalid(&path, format!("Invalid `{path}`: {cause}.")),
        };
        missing.iter().fold(refusal, |it, param| it.about(param.trim_start_matches('.')))
    })
}

/// The text of a body, without any byte order mark.
pub fn text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().map(|text| text.trim_start_matches('\u{feff}'))
}

/// An error's message without its position, which would be relative to a fragment.
pub fn cause(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string();
    message.strip_suffix(&position).map(str::to_owned).unwrap_or(message)
}

/// The same JSON text with no white space between tokens. Numbers keep every digit.
pub fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |&character: &char| {
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => in_string = !in_string,
            _ => {}
        }
        in_string || !character.is_ascii_whitespace()
    };
    json.chars().filter(keep).collect()
}

/// A compact object with one more member, whose `key` needs no escapes and is not in it yet.
pub fn with_member(object: &str, key: &str, value: &str) -> String {
    let open = object.trim_suffix('}');
    [open, if open == "{" { "\"" } else { ",\"" }, key, "\":", value, "}"].concat()
}

pub fn is_object(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

pub fn is_null(value: &RawValue) -> bool {
    value.get() == "null"
}

/// The items of a list, or else the value itself.
pub fn one_or_many(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
