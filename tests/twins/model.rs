//! Who sees what, worked out from the owner's copy of a world and nothing else.

use std::collections::BTreeMap;

use super::dice::CHOSEN_IDS;
use crate::support::*;

const ANY_STUB_KEEPS: &str =
    "id type name description supertype subtype image_url created_at updated_at change_seq";
const A_CHARACTERS_KEEPS: &str = "physicality height weight species reputation";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    Unseen,
    Stub,
    Whole,
}

pub enum Reader {
    Public,
    /// With its membership, unless it is the owner's read key.
    Contributor(Option<String>),
    Guest {
        member: String,
        character: String,
    },
}

pub struct Model {
    pub elements: BTreeMap<String, Value>,
    pub played: Vec<Value>,
    pub reader: Reader,
}

impl Model {
    pub fn sight(&self, id: &str) -> Sight {
        let it = &self.elements[id];
        let is_whole = match &self.reader {
            Reader::Public => is_open(it) && !is_room(it) && !is_proposed(it),
            Reader::Contributor(member) => {
                is_open(it) || member.as_ref().is_some_and(|member| it["created_by"] == *member)
            }
            Reader::Guest { member, character } => {
                it["created_by"] == *member || (is_open(it) && self.is_granted(it, character))
            }
        };
        match &self.reader {
            _ if is_whole => Sight::Whole,
            Reader::Guest { character, .. }
                if is_open(it)
                    && links(&self.elements[character]).any(|target| target == id)
                    && self.sight(character) == Sight::Whole =>
            {
                Sight::Stub
            }
            _ => Sight::Unseen,
        }
    }

    fn is_granted(&self, it: &Value, character: &str) -> bool {
        let lists_her = |it: &Value| ids(&it["characters"]).contains(&character);
        let charter = self.charter();
        match it["type"].as_str().unwrap() {
            "collective" | "construct" | "event" | "relation" | "title" => lists_her(it),
            "narrative" => {
                let is_circle = |id: &&str| {
                    let collective = &self.elements[*id];
                    is_open(collective) && lists_her(collective)
                };
                let is_for_her = lists_her(it) || it["characters"] == json!([]);
                it["narrator"] == character
                    || ids(&it["collectives"]).iter().any(is_circle)
                    || (it["supertype"] == "Message" && is_for_her)
            }
            "character" => self.played.contains(&it["id"]),
            "law" => charter == Some(it),
            "object" if !is_proposed(it) => {
                charter.is_some_and(|law| text(&law["description"]).contains(&text(&it["id"])))
            }
            _ => false,
        }
    }

    fn charter(&self) -> Option<&Value> {
        let charters = self.elements.values().filter(|it| it["supertype"] == "Charter");
        charters
            .filter(|it| is_open(it) && !is_proposed(it))
            .max_by_key(|it| text(&it["created_at"]))
    }

    /// Each body that the reader should be served, by id.
    pub fn view(&self) -> BTreeMap<String, Value> {
        let seen = self.elements.keys().filter(|id| self.sight(id) != Sight::Unseen);
        seen.map(|id| (id.clone(), self.served(id))).collect()
    }

    fn served(&self, id: &str) -> Value {
        let (it, is_stub) = (&self.elements[id], self.sight(id) == Sight::Stub);
        let (mut body, mut trimmed) = (json!({}), Vec::new());
        for (key, value) in it.as_object().unwrap() {
            let mut seen = ids(value);
            seen.retain(|id| self.sight(id) != Sight::Unseen);
            let is_withheld = is_stub && !stub_keeps(it, key);
            body[key] = match value {
                _ if is_withheld && key.starts_with("x_") => continue,
                Value::Array(_) if is_withheld => json!([]),
                Value::String(_) if is_withheld && is_text(key, value) => json!(""),
                _ if is_withheld => Value::Null,
                _ if seen == ids(value) => value.clone(),
                _ => {
                    trimmed.push(key);
                    if value.is_array() { json!(seen) } else { Value::Null }
                }
            };
        }
        let tells = it["supertype"] == "Message" || it["supertype"] == "Lens";
        if tells && !trimmed.is_empty() && !matches!(self.reader, Reader::Public) {
            body["x_served_trimmed"] = json!(trimmed);
        }
        if is_stub {
            body["known_of"] = json!(true);
        }
        body
    }
}

pub fn stub_keeps(it: &Value, key: &str) -> bool {
    let is_among = |keys: &str| keys.split(' ').any(|kept| kept == key);
    is_among(ANY_STUB_KEEPS) || (it["type"] == "character" && is_among(A_CHARACTERS_KEEPS))
}

fn is_text(key: &str, value: &Value) -> bool {
    ids(value).is_empty() && key != "created_by" && !key.starts_with("changed_")
}

fn is_open(it: &Value) -> bool {
    it["hidden"] != true
}

fn is_proposed(it: &Value) -> bool {
    !it["x_review_proposed"].is_null()
}

fn is_room(it: &Value) -> bool {
    !it["x_room_of"].is_null() && (it["supertype"] == "Message" || it["supertype"] == "Work item")
}

fn links(it: &Value) -> impl Iterator<Item = &str> {
    it.as_object().unwrap().values().flat_map(ids)
}

fn ids(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(all) => all.iter().flat_map(ids).collect(),
        Value::String(id) if id.starts_with(CHOSEN_IDS) && id.len() == 36 => vec![id],
        _ => Vec::new(),
    }
}
