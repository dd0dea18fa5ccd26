//! Names and numbers as a person reads them.

use std::fmt::Display;

/// `birth_date` as `Birth date`.
pub fn label(name: impl AsRef<str>) -> String {
    let name = name.as_ref().replace("co_builder", "co-builder").replace('_', " ");
    let mut letters = name.chars();
    match name.as_str() {
        "dm" | "pc" | "npc" | "jwt" => name.to_uppercase(),
        _ => letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect(),
    }
}

/// A whole number with its thousands set apart.
pub fn number(count: impl Display) -> String {
    let digits = Vec::from_iter(count.to_string().chars());
    Vec::from_iter(digits.rchunks(3).rev().map(String::from_iter)).join(",")
}

/// The end of an id, which is its random part.
pub fn short(id: impl Display) -> String {
    let id = id.to_string();
    id.get(id.len().saturating_sub(6)..).unwrap_or(&id).into()
}

/// Whether two values read the same, as a form's field and the value that it stands for do.
pub fn same(one: impl ToString, other: impl ToString) -> bool {
    one.to_string() == other.to_string()
}
