//! Calls, written one to a line as `CALLER REQUEST`. Those between two blank lines are a scene.
//!
//! | Caller | Request |
//! | --- | --- |
//! | `KEY:PIN`, a bearer token, or `-` for nobody | `TOOL JSON`, or `METHOD PATH [BODY]` under `/api/v2` |
//! | `console` | `PATH`, `PATH ACTION` for a form, or `/import FILE` |
//! | `loregate`, or `afresh` for an empty home | A command |
//!
//! `$name` is one of the estate's names, `$round` counts the times that the scene was played, and
//! `$new` is new. After a line that ends in `> name`, `$name.a.b` is that part of its answer.

use super::{doors, estate::Estate, timings::Timings};
use crate::support::*;

pub fn scenes(script: &str) -> impl Iterator<Item = &str> {
    script.split("\n\n")
}

pub fn play(scene: &str, estate: &Estate, round: usize, timings: &mut Timings) {
    let mut names = json!({ "round": round });
    for line in scene.lines().filter(|line| !line.starts_with('#')) {
        let (line, kept_as) =
            line.split_once(" > ").map_or((line, None), |(line, name)| (line, Some(name)));
        let (caller, request) = first_word(line);
        let expanded = |text| expand(text, [&names, &estate.names]);
        let (door, (answer, time)) = doors::send(estate, &expanded(caller), &expanded(request));
        timings.add(door, caller, request, time);
        if let Some(name) = kept_as {
            names[name] = answer;
        }
    }
}

/// With the rest of the line.
pub fn first_word(line: &str) -> (&str, &str) {
    line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

fn expand(text: &str, names: [&Value; 2]) -> String {
    let mut pieces = text.split('$');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let rest = piece.trim_start_matches(|it: char| it.is_alphanumeric() || "_.".contains(it));
        let name = &piece[..piece.len() - rest.len()];
        let pointer = format!("/{}", name.replace('.', "/"));
        let value = match names.iter().find_map(|names| names.pointer(&pointer)) {
            Some(Value::String(value)) => value.clone(),
            Some(value) => value.to_string(),
            None if name == "new" => unique(),
            None => panic!("no ${name} in {}", names[0]),
        };
        text + &value + rest
    })
}
