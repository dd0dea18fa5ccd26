//! Printing: JSON for scripts, and aligned columns for people.

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde::Serialize;
use serde_json::Value;
use tabwriter::TabWriter;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints an object, or a list of like objects.
    pub fn show(self, value: impl Serialize) -> anyhow::Result<()> {
        let value = serde_json::to_value(value)?;
        let rows: Vec<Vec<String>> = match &value {
            _ if self.json => return line(value),
            Value::Array(items) => {
                let items = items.iter().filter_map(Value::as_object);
                let first = items.clone().next();
                let heading = first.map(|item| item.keys().map(|key| key.to_uppercase()).collect());
                let rows = items.map(|item| item.values().map(cell).collect());
                heading.into_iter().chain(rows).collect()
            }
            Value::Object(members) => {
                members.iter().map(|(key, value)| vec![format!("{key}:"), cell(value)]).collect()
            }
            other => return line(other),
        };
        if rows.is_empty() {
            note("None yet.");
        }
        let mut table = TabWriter::new(io::stdout().lock());
        rows.iter().try_for_each(|row| writeln!(table, "{}", row.join("\t")))?;
        Ok(table.flush()?)
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => printable(text),
        other => printable(&other.to_string()),
    }
}

/// One line of standard output.
pub fn line(text: impl Display) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(&text.to_string()))?)
}

/// Many lines, in one write.
pub fn lines(all: impl Iterator<Item = String>) -> anyhow::Result<()> {
    let text = String::from_iter(all.map(|line| printable(&line) + "\n"));
    Ok(io::stdout().write_all(text.as_bytes())?)
}

/// For the person, on standard error, where it does not disturb a script.
pub fn note(text: impl Display) {
    for line in text.to_string().lines() {
        writeln!(io::stderr(), "{}", printable(line)).ok();
    }
}

/// Someone else's text must not drive the terminal. In a JSON string, the escape means the same.
fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}') {
            true => safe += &format!("\\u{:04x}", u32::from(letter)),
            false => safe.push(letter),
        }
    }
    safe
}

/// As when the output goes to `head`.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
