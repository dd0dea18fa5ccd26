//! Imports point one way. These tests read the sources.

use std::{fs, path::Path};

use walkdir::WalkDir;

/// A file's module and a path that it names, both from the crate's root.
#[derive(Debug)]
struct Import {
    by: Vec<String>,
    of: Vec<String>,
}

fn imports() -> Vec<Import> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut all = Vec::new();
    for entry in WalkDir::new(&root) {
        let file = entry.unwrap().into_path();
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(module) = name.strip_suffix(".rs") else { continue };
        let by = Vec::from_iter(module.trim_suffix("/mod").split('/').map(String::from));
        let source = fs::read_to_string(&file).unwrap();
        let lines = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = Vec::from_iter(lines).join("\n");
        let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
        for (start, _) in starts.filter(|(start, _)| !code[..*start].ends_with(':')) {
            for path in paths(&code[start..]) {
                all.push(Import { by: by.clone(), of: resolved(&by, &path) });
            }
        }
    }
    all
}

/// `a::{b, c}` as `a::b` and `a::c`. What follows the path is not read.
fn paths(code: &str) -> Vec<String> {
    let (mut found, mut stems, mut path) = (Vec::new(), Vec::new(), String::new());
    for letter in code.chars() {
        match letter {
            '{' => stems.push(path.clone()),
            ',' | '}' if let Some(stem) = stems.last().cloned() => {
                found.push(std::mem::replace(&mut path, stem));
                if letter == '}' {
                    stems.pop();
                }
            }
            _ if is_in_a_name(letter) || letter == ':' || !stems.is_empty() => path.push(letter),
            _ => break,
        }
    }
    found.push(path);
    found
}

fn resolved(module: &[String], path: &str) -> Vec<String> {
    let mut names = module.to_vec();
    for name in path.split(|letter| !is_in_a_name(letter)) {
        match name {
            "" => {}
            "crate" => names.clear(),
            "super" => drop(names.pop()),
            _ => names.push(name.into()),
        }
    }
    names
}

fn is_in_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The imports between two of `modules`, which lie in `parent`, each with the places of the two.
fn among(parent: &[&str], modules: &[&str]) -> Vec<(usize, usize, Import)> {
    let place = |path: &[String]| {
        let (name, above) = path.get(..=parent.len())?.split_last()?;
        modules.iter().position(|module| module == name && above == parent)
    };
    let placed = |import: Import| Some((place(&import.by)?, place(&import.of)?, import));
    let found = Vec::from_iter(imports().into_iter().filter_map(placed));
    assert!(!found.is_empty(), "no import was read");
    found
}

fn declared(source: &str) -> Vec<&str> {
    source.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect()
}

#[test]
fn a_module_imports_only_those_that_follow_it_in_the_table() {
    let lib = include_str!("../src/lib.rs");
    let rows = lib.lines().filter(|line| line.starts_with("//! | ["));
    let linked = rows.flat_map(|row| row.split("[`").skip(1));
    let table = Vec::from_iter(linked.filter_map(|rest| rest.split('`').next()));
    assert_eq!(table.len(), declared(lib).len(), "the table has only {table:?}");

    let mut upward = among(&[], &table);
    upward.retain(|&(by, of, _)| of < by);
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn no_service_imports_another() {
    let mut across = among(&["services"], &declared(include_str!("../src/services/mod.rs")));
    across.retain(|(by, of, _)| by != of);
    assert!(across.is_empty(), "{across:?}");
}
