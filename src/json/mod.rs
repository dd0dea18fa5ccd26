//! JSON that stays raw until someone needs its values, and the checks that make that safe.

mod bounded;
mod fields;
mod members;
mod nested;
mod strict;

use std::borrow::Cow;

pub use bounded::{Int, List, Text};
pub use fields::Fields;
pub use members::{Members, Object};
pub use nested::levels;
pub use serde_json::value::{RawValue, to_raw_value};
pub use strict::{Bounds, Flaw, check};

pub type Raw = Box<RawValue>;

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

/// A string's text, which is copied only if it holds an escape.
pub fn string(value: &RawValue) -> Option<Cow<'_, str>> {
    match value.get().strip_prefix('"')?.strip_suffix('"')? {
        plain if !plain.contains('\\') => Some(plain.into()),
        _ => serde_json::from_str::<String>(value.get()).ok().map(Cow::Owned),
    }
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
