//! What an upstream offers, as far as the gateway has seen it.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::{RwLock, RwLockReadGuard};
use serde_json::{Map, Value};

use super::params::Params;
use crate::{
    json::{Fields, Raw},
    keyring::sha256_hex,
    mcp::Method,
    policy::{Area, ToolWords},
};

/// With more on one shelf, it is cleared and fills again.
const MOST_ENTRIES: usize = 50_000;

/// One of the four lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl Shelf {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub fn listed_by(method: Method) -> Option<Self> {
        Self::ALL.into_iter().find(|shelf| shelf.method() == method)
    }

    pub fn method(self) -> Method {
        match self {
            Self::Tools => Method::ListTools,
            Self::Prompts => Method::ListPrompts,
            Self::Resources => Method::ListResources,
            Self::Templates => Method::ListTemplates,
        }
    }

    /// The key of the list in a result, and of the name in each item.
    pub fn keys(self) -> (&'static str, &'static str) {
        match self {
            Self::Tools => ("tools", "name"),
            Self::Prompts => ("prompts", "name"),
            Self::Resources => ("resources", "uri"),
            Self::Templates => ("resourceTemplates", "uriTemplate"),
        }
    }

    pub fn area(self) -> Area {
        match self {
            Self::Tools => Area::Tool,
            Self::Prompts => Area::Prompt,
            Self::Resources | Self::Templates => Area::Resource,
        }
    }
}

/// One item of a list.
pub struct Definition {
    /// Its name, URI or template.
    pub name: String,
    pub json: Raw,
    /// The same for any order of its keys.
    pub fingerprint: String,
    /// Tells its name from any that are shortened to the same.
    pub tag: String,
    pub params: Result<Params, &'static str>,
    pub words: ToolWords,
}

impl Definition {
    fn new(name: String, json: Raw) -> Self {
        let value: Value = serde_json::from_str(json.get()).unwrap_or_default();
        Self {
            tag: sha256_hex(&name).chars().take(8).collect(),
            params: Params::of(value.get("inputSchema").unwrap_or(&Value::Null)),
            words: Self::words_of((&name, &value)),
            fingerprint: fingerprint(value),
            name,
            json,
        }
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(self.json.get()).unwrap_or_default()
    }

    /// A tool or prompt, as a policy speaks of it.
    pub fn words_of((name, definition): (&String, &Value)) -> ToolWords {
        let schema = definition.get("inputSchema").cloned().unwrap_or_default();
        let of_a_tool =
            schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let of_a_prompt =
            definition.get("arguments").and_then(Value::as_array).into_iter().flatten();
        let of_a_prompt = of_a_prompt.filter_map(|it| it.get("name")?.as_str()).map(String::from);
        let arguments = of_a_tool.cloned().chain(of_a_prompt).collect();
        ToolWords {
            name: name.clone(),
            actions: Vec::new(),
            arguments,
            schema: Some(schema.into()),
        }
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.words.arguments.iter().any(|name| name == argument)
    }
}

pub fn fingerprint(mut definition: Value) -> String {
    definition.sort_all_objects();
    sha256_hex(definition.to_string())
}

/// Each with the time at which its list was asked for.
type Entries = HashMap<String, (Instant, Arc<Definition>)>;

/// Lists differ by caller and session, so this holds the newest sight of each name in any of them.
#[derive(Default)]
pub struct Catalog(RwLock<Entries>);

impl Catalog {
    /// Takes the items out of one page of a list. An item with no name is dropped.
    pub fn learn(&self, shelf: Shelf, page: &Fields, asked_at: Instant) -> Vec<Arc<Definition>> {
        let (list, name) = shelf.keys();
        let define = |json: Raw| {
            let name = Fields::of(&json)?.text(name)?;
            let known = self.get(&name).filter(|known| known.json.get() == json.get());
            Some(known.unwrap_or_else(|| Arc::new(Definition::new(name, json))))
        };
        let items = page.read::<Vec<Raw>>(list).unwrap_or_default();
        let definitions: Vec<_> = items.into_iter().filter_map(define).collect();
        let mut entries = self.0.write();
        if entries.len() > MOST_ENTRIES {
            entries.clear();
        }
        for definition in &definitions {
            // An answer that was slow to come must not replace a later one.
            if entries.get(&definition.name).is_none_or(|(known_at, _)| *known_at <= asked_at) {
                entries.insert(definition.name.clone(), (asked_at, definition.clone()));
            }
        }
        definitions
    }

    /// For names that a list lacks. What a later list had is kept.
    pub fn forget<'a>(&self, names: impl Iterator<Item = &'a String>, asked_at: Instant) {
        let mut entries = self.0.write();
        for name in names {
            if entries.get(name).is_some_and(|(known_at, _)| *known_at <= asked_at) {
                entries.remove(name);
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Definition>> {
        self.entries().get(name).map(|(_, definition)| definition.clone())
    }

    pub fn find(&self, fits: impl Fn(&Definition) -> bool) -> Option<Arc<Definition>> {
        self.entries().values().map(|(_, definition)| definition).find(|it| fits(it)).cloned()
    }

    fn entries(&self) -> RwLockReadGuard<'_, Entries> {
        self.0.read()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_list_that_was_asked_for_last_counts_whichever_comes_first() {
        let (catalog, start) = (Catalog::default(), Instant::now());
        let title_after = |title: &str, seconds| {
            let page = Fields::default().with("tools", json!([{ "name": "a", "title": title }]));
            catalog.learn(Shelf::Tools, &page, start + Duration::from_secs(seconds));
            catalog.get("a").unwrap().value()["title"].take()
        };
        let titles = [title_after("new", 2), title_after("old", 1), title_after("newest", 3)];
        assert_eq!(titles, ["new", "new", "newest"]);

        let is_kept_after = |seconds| {
            catalog.forget(["a".to_owned()].iter(), start + Duration::from_secs(seconds));
            catalog.get("a").is_some()
        };
        assert_eq!([2, 4].map(is_kept_after), [true, false]);
    }
}
