//! What an upstream offers, as far as the gateway has seen it.

use std::{collections::HashMap, sync::Arc};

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
    /// Each argument, with the JSON types that its schema allows. None are listed if any will do.
    pub arguments: Vec<(String, Vec<String>)>,
}

impl Definition {
    fn new(name: String, json: Raw) -> Self {
        let value: Value = serde_json::from_str(json.get()).unwrap_or_default();
        let schema = value.get("inputSchema").unwrap_or(&Value::Null);
        let of_a_tool = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let of_a_tool =
            of_a_tool.map(|(name, schema)| (name.clone(), types(schema).unwrap_or_default()));
        let of_a_prompt = value.get("arguments").and_then(Value::as_array).into_iter().flatten();
        let of_a_prompt =
            of_a_prompt.filter_map(|it| Some((it.get("name")?.as_str()?.into(), Vec::new())));
        Self {
            tag: sha256_hex(&name).chars().take(8).collect(),
            params: Params::of(schema),
            arguments: of_a_tool.chain(of_a_prompt).collect(),
            fingerprint: fingerprint(value),
            name,
            json,
        }
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(self.json.get()).unwrap_or_default()
    }

    pub fn words_of((name, definition): (&String, &Value)) -> Option<ToolWords> {
        Some(Self::new(name.clone(), crate::json::to_raw_value(definition).ok()?).words())
    }

    pub fn words(&self) -> ToolWords {
        let arguments = self.arguments.iter().map(|(name, _)| name.clone()).collect();
        ToolWords { name: self.name.clone(), actions: Vec::new(), arguments }
    }

    /// Many servers read `"5"` as 5, and some read `Count` as `count`. A condition would not.
    pub fn check_spelling(&self, arguments: &Map<String, Value>) -> Result<(), String> {
        for (sent, value) in arguments {
            let exact = self.arguments.iter().find(|(name, _)| name == sent);
            let alike = || self.arguments.iter().find(|(name, _)| folded(name) == folded(sent));
            match exact.or_else(alike) {
                Some((name, _)) if name != sent => {
                    return Err(format!("`{sent}` must be spelt `{name}`"));
                }
                Some((name, types))
                    if !types.is_empty() && !types.iter().any(|it| is_a(it, value)) =>
                {
                    return Err(format!("`{name}` must be of type {}", types.join(" or ")));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn fingerprint(mut definition: Value) -> String {
    definition.sort_all_objects();
    sha256_hex(definition.to_string())
}

/// What is left of a name for a reader that ignores case, as Go's JSON reader does.
pub fn folded(name: &str) -> String {
    name.trim().to_uppercase().to_lowercase()
}

fn types(schema: &Value) -> Option<Vec<String>> {
    match schema.get("type").or(schema.get("anyOf")).or(schema.get("oneOf")).unwrap_or(schema) {
        Value::String(name) => Some(vec![name.clone()]),
        Value::Array(choices) => {
            choices.iter().map(types).collect::<Option<Vec<_>>>().map(|it| it.concat())
        }
        _ => None,
    }
}

fn is_a(name: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(_) => name == "boolean",
        Value::Number(_) => name == "number" || name == "integer",
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

type Entries = HashMap<String, Arc<Definition>>;

/// Lists differ by caller and session, so this holds the newest sight of each name in any of them.
#[derive(Default)]
pub struct Catalog(RwLock<Entries>);

impl Catalog {
    /// Takes the items out of one page of a list. An item with no name is dropped.
    pub fn learn(&self, shelf: Shelf, page: &Fields) -> Vec<Arc<Definition>> {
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
        entries.extend(definitions.iter().map(|it| (it.name.clone(), it.clone())));
        definitions
    }

    pub fn get(&self, name: &str) -> Option<Arc<Definition>> {
        self.entries().get(name).cloned()
    }

    pub fn find(&self, fits: impl Fn(&Definition) -> bool) -> Option<Arc<Definition>> {
        self.entries().values().find(|definition| fits(definition)).cloned()
    }

    fn entries(&self) -> RwLockReadGuard<'_, Entries> {
        self.0.read()
    }
}
