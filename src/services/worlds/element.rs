//! An element as it is stored, and what its marks mean.

use icu_casemap::CaseMapper;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use uuid::{Uuid, fmt::Hyphenated};

use super::types::{ANY_ID, ANY_TYPE, Type};
use crate::{clock::Time, json::Raw};

pub const CHARTER_MARK: &str = "x_charter_of";
pub const PROPOSED_MARK: &str = "x_review_proposed";
pub const TRIMMED_MARK: &str = "x_served_trimmed";
/// On a Message whose recipients have all been deleted. It is then for nobody, not for everyone.
pub const ORPHAN_MARK: &str = "x_recipients_deleted";
pub const SERVER: &str = "server";
pub const ROOM_MARK: &str = "x_room_of";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Text(String),
    Integer(i32),
    /// One id at most, unless the field is a multi link.
    Links(Vec<Uuid>),
}

#[derive(Clone)]
pub struct Element {
    pub of: Type,
    pub id: Uuid,
    /// Only what is set: no empty text, and no empty list.
    pub fields: IndexMap<String, Value>,
    pub extensions: IndexMap<String, Raw>,
    pub hidden: bool,
    /// Whether `created_by` was ever reassigned.
    pub adopted: bool,
    pub stamp: Stamp,
}

/// The fields that the server sets. A member of `None` is the owner.
#[derive(Clone, Default, Serialize)]
pub struct Stamp {
    pub created_at: Time,
    pub updated_at: Time,
    pub change_seq: i64,
    pub created_by: Option<Uuid>,
    pub changed_by: Option<Uuid>,
    pub changed_via: Option<String>,
    pub changed_client: Option<String>,
}

impl Stamp {
    pub const FIELDS: [&str; 7] = [
        "created_at",
        "updated_at",
        "change_seq",
        "created_by",
        "changed_by",
        "changed_via",
        "changed_client",
    ];
}

/// Who does something to a world, by which door and with which tool, and when.
#[derive(Clone)]
pub struct Hand {
    /// `None` is the owner.
    pub member: Option<Uuid>,
    pub via: String,
    pub client: Option<String>,
    pub at: Time,
}

impl Hand {
    /// The gateway's own, on behalf of `member`.
    pub fn of_the_server(member: Option<Uuid>) -> Self {
        Self { member, via: SERVER.into(), client: None, at: Time::now() }
    }

    /// What a held write is said to rest on: its tool, or else its door.
    pub fn evidence(&self) -> &str {
        self.client.as_ref().unwrap_or(&self.via)
    }
}

impl Element {
    pub fn new(of: Type, id: Uuid, author: Option<Uuid>, now: Time) -> Self {
        let stamp = Stamp { created_at: now, created_by: author, ..Stamp::default() };
        let (fields, extensions, hidden, adopted) = <_>::default();
        Self { of, id, fields, extensions, hidden, adopted, stamp }
    }

    pub fn sign(&mut self, hand: &Hand) {
        self.stamp.updated_at = hand.at;
        self.stamp.changed_by = hand.member;
        self.stamp.changed_via = Some(hand.via.clone());
        self.stamp.changed_client = hand.client.clone();
    }

    pub fn name(&self) -> &str {
        self.text("name")
    }

    pub fn first_line(&self) -> &str {
        self.text("description").split(['\r', '\n']).next().unwrap_or_default()
    }

    /// Where it stands in the world's own time.
    pub fn date(&self) -> Option<i64> {
        match self.fields.get(self.of.date_field()?)? {
            Value::Integer(date) => Some((*date).into()),
            _ => None,
        }
    }

    /// `None` if it is missing, or is no `T`.
    pub fn extension<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.extensions.get(key)?.get()).ok()
    }

    pub fn text(&self, field: &str) -> &str {
        if let Some(Value::Text(text)) = self.fields.get(field) { text } else { "" }
    }

    pub fn links(&self, field: &str) -> &[Uuid] {
        if let Some(Value::Links(ids)) = self.fields.get(field) { ids } else { &[] }
    }

    pub fn all_links(&self) -> impl Iterator<Item = (&str, Uuid)> {
        self.fields.keys().flat_map(|field| self.links(field).iter().map(|id| (&**field, *id)))
    }

    /// `None` and an empty value both clear the field.
    pub fn set(&mut self, field: &str, value: Option<Value>) {
        let is_set = |value: &Value| match value {
            Value::Text(text) => !text.is_empty(),
            Value::Links(ids) => !ids.is_empty(),
            Value::Integer(_) => true,
        };
        match value.filter(is_set) {
            Some(value) => self.fields.insert(field.to_owned(), value),
            None => self.fields.swap_remove(field),
        };
    }

    /// Drops the links that are not kept, and returns the fields that lost any.
    pub fn retain_links(&mut self, keep: impl Fn(&Uuid) -> bool) -> Vec<&'static str> {
        let mut shortened = Vec::new();
        if self.all_links().all(|(_, id)| keep(&id)) {
            return shortened;
        }
        for field in self.of.fields() {
            let ids = self.links(&field.name);
            let kept: Vec<_> = ids.iter().copied().filter(&keep).collect();
            if kept.len() < ids.len() {
                self.set(&field.name, Some(Value::Links(kept)));
                shortened.push(&*field.name);
            }
        }
        if self.links(ANY_ID).is_empty() {
            self.set(ANY_TYPE, None);
        }
        shortened
    }

    /// A text field in the form that is compared.
    pub fn folded(&self, field: &str) -> String {
        fold(self.text(field).trim())
    }

    pub fn is(&self, of: Type, folded_supertype: &str) -> bool {
        self.of == of && self.folded("supertype") == folded_supertype
    }

    pub fn is_message(&self) -> bool {
        self.is(Type::Narrative, "message")
    }

    pub fn is_to_everyone(&self) -> bool {
        self.is_message() && self.links("characters").is_empty() && !self.has_mark(ORPHAN_MARK)
    }

    /// Roughly, of its values.
    pub fn bytes(&self) -> usize {
        let of_a_field = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Links(ids) => ids.len() * Hyphenated::LENGTH,
            Value::Integer(_) => 0,
        };
        self.fields.values().map(of_a_field).sum()
    }

    pub fn is_lens(&self) -> bool {
        self.is(Type::Construct, "lens")
    }

    pub fn is_read_mark(&self) -> bool {
        self.is(Type::Relation, "read")
    }

    /// Part of a chat room that is kept inside the world.
    pub fn is_room(&self) -> bool {
        let fits = |supertype: &&str| self.is(self.of, supertype);
        self.has_mark(ROOM_MARK) && self.of.room_supertypes().iter().any(fits)
    }

    pub fn is_proposed(&self) -> bool {
        self.has_mark(PROPOSED_MARK)
    }

    /// A Charter, a Guide or a Domain.
    pub fn is_aid(&self) -> bool {
        self.has_mark(CHARTER_MARK)
            && (self.is(Type::Law, "charter")
                || self.is(Type::Construct, "guide")
                || self.is(Type::Construct, "domain"))
    }

    fn has_mark(&self, mark: &str) -> bool {
        self.extensions.get(mark).is_some_and(|value| !is_blank(value))
    }

    /// What is left for a guest who only knows of the element.
    pub fn into_stub(mut self) -> Self {
        self.fields.retain(|field, _| self.of.stub_keeps(field));
        let Stamp { created_at, updated_at, change_seq, .. } = self.stamp;
        let stamp = Stamp { created_at, updated_at, change_seq, ..Stamp::default() };
        Self { extensions: <_>::default(), stamp, ..self }
    }
}

/// Whether a compact extension value is `[]`, `{}` or text of white space.
pub fn is_blank(value: &Raw) -> bool {
    let text = serde_json::from_str::<String>(value.get());
    matches!(value.get(), "[]" | "{}") || text.is_ok_and(|text| text.trim().is_empty())
}

/// Unicode simple case folding.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().map(|letter| CaseMapper::new().simple_fold(letter)).collect()
}
