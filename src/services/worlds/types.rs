//! The 22 element types and their fields.

use std::{borrow::Cow, collections::HashMap, sync::LazyLock};

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, Display, EnumString, IntoStaticStr, VariantArray};

use crate::store::stored_as_text;

pub const SCHEMA_VERSION: &str = "00.34.01";

/// In the order of the schema, which results are sorted by.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    AsRefStr,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(try_from = "String", into = "&'static str")]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    Ability,
    Collective,
    Character,
    Construct,
    Creature,
    Event,
    Family,
    Institution,
    Language,
    Law,
    Location,
    Map,
    Marker,
    Narrative,
    Object,
    Phenomenon,
    Pin,
    Relation,
    Species,
    Title,
    Trait,
    Zone,
}

stored_as_text!(Type);

#[derive(Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// With its greatest length, in characters.
    Text(usize),
    Integer,
    Link(Type),
    Links(Type),
    /// The two halves of a Pin's link to an element of any type.
    AnyType,
    AnyId,
}

pub const ANY_TYPE: &str = "element_type";
pub const ANY_ID: &str = "element_id";

/// The fields that every type starts with.
const BASE: [(&str, usize); 5] = [
    ("name", 255),
    ("description", usize::MAX),
    ("supertype", 128),
    ("subtype", 128),
    ("image_url", 1024),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    text: Vec<String>,
    integers: Vec<String>,
    link: IndexMap<String, Type>,
    links: IndexMap<String, Type>,
}

static FIELDS: LazyLock<HashMap<Type, Vec<Field>>> = LazyLock::new(|| {
    let written: HashMap<Type, Written> =
        toml::from_str(include_str!("types.toml")).unwrap_or_default();
    written.into_iter().map(|(of, written)| (of, written.into_fields(of))).collect()
});

impl Written {
    fn into_fields(self, of: Type) -> Vec<Field> {
        let any = [(ANY_TYPE.into(), Kind::AnyType), (ANY_ID.into(), Kind::AnyId)];
        (BASE.into_iter().map(|(name, most)| (name.into(), Kind::Text(most))))
            .chain(self.text.into_iter().map(|name| (name, Kind::Text(usize::MAX))))
            .chain(self.integers.into_iter().map(|name| (name, Kind::Integer)))
            .chain(self.link.into_iter().map(|(name, to)| (name, Kind::Link(to))))
            .chain(self.links.into_iter().map(|(name, to)| (name, Kind::Links(to))))
            .chain(any.into_iter().filter(|_| of == Type::Pin))
            .map(|(name, kind)| Field { name, kind })
            .collect()
    }
}

impl Type {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// In the order that a body shows them.
    pub fn fields(self) -> &'static [Field] {
        FIELDS.get(&self).map_or(&[], Vec::as_slice)
    }

    pub fn field(self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// The field that dates an element in the world's own time.
    pub fn date_field(self) -> Option<&'static str> {
        use Type::*;
        match self {
            Character | Creature => Some("birth_date"),
            Institution | Location => Some("founding_date"),
            Collective => Some("formation_date"),
            Law => Some("date"),
            Title => Some("grant_date"),
            Construct | Event | Narrative | Relation | Zone => Some("start_date"),
            _ => None,
        }
    }

    /// Folded. With the room mark, these make an element part of a chat room.
    pub fn room_supertypes(self) -> &'static [&'static str] {
        match self {
            Self::Narrative => &["message", "board", "report"],
            Self::Relation => &["work item", "heart", "take", "vote"],
            Self::Construct => &["spec"],
            Self::Event => &["sitting"],
            Self::Character => &["member"],
            _ => &[],
        }
    }

    /// Whether a guest who only knows of the element sees this field.
    pub fn stub_keeps(self, field: &str) -> bool {
        let of_a_character = ["physicality", "height", "weight", "species", "reputation"];
        BASE.iter().any(|(base, _)| *base == field)
            || (self == Self::Character && of_a_character.contains(&field))
    }
}

impl Kind {
    pub fn target(self) -> Option<Type> {
        match self {
            Self::Link(target) | Self::Links(target) => Some(target),
            _ => None,
        }
    }
}

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(slug: String) -> Result<Self, String> {
        slug.parse().map_err(|_| {
            format!(
                "Unknown element type: '{slug:.100}'. Call list_element_types for the 22 valid \
                 slugs."
            )
        })
    }
}

impl JsonSchema for Type {
    fn schema_name() -> Cow<'static, str> {
        "Type".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "An element type.", "enum": Self::ALL })
    }
}
