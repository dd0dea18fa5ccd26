//! What the parts of a sheet are made with.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    marker::PhantomData,
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de::IntoDeserializer};
use strum::VariantArray;

use crate::json::{Int, Text};

pub type Id = Text<0, 300>;
pub type Label = Text<0, 300>;
pub type Prose = Text<0, 4000>;
pub type Bonus = Int<-1000, 1000>;
pub type Amount<const DEFAULT: i64 = 0> = Int<0, 1_000_000_000, DEFAULT>;
/// In a schema, for what it describes in another place. Schemas here have no references, and every
/// client reads all of them.
pub type Elsewhere = serde_json::Map<String, serde_json::Value>;

/// In a schema, for a map whose keys are a set of words.
pub struct ByWord<K, V>(PhantomData<(K, V)>);

impl<K: JsonSchema, V: JsonSchema> JsonSchema for ByWord<K, V> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}By{}", V::schema_name(), K::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (keys, values) = (generator.subschema_for::<K>(), generator.subschema_for::<V>());
        json_schema!({ "type": "object", "propertyNames": keys, "additionalProperties": values })
    }
}

/// Declares parts in which everything may be left out, and whose other keys are kept as sent. What
/// follows `maybe` has no default, and is left out again.
macro_rules! parts {
    ($(
        $(#[$doc:meta])* $part:ident { $($(#[$about:meta])* $field:ident: $kind:ty,)* }
        $(maybe { $($(#[$note:meta])* $optional:ident: $value:ty,)* })?;
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default)]
        pub struct $part {
            $($(#[$about])* pub $field: $kind,)*
            $($(
                $(#[$note])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $optional: Option<$value>,
            )*)?
            #[serde(flatten)]
            pub rest: serde_json::Map<String, serde_json::Value>,
        }
    )*};
}
pub(super) use parts;

/// SagaSmith writes `""` for a word, a formula or an id that is not there.
pub fn unless_blank<'de, D, T>(source: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    let text = Option::<String>::deserialize(source)?.filter(|text| !text.trim().is_empty());
    text.map(|text| T::deserialize(text.into_deserializer())).transpose()
}

pub fn fill<K: VariantArray + Ord + Copy, V: Default>(entries: &mut BTreeMap<K, V>) {
    for key in K::VARIANTS {
        entries.entry(*key).or_default();
    }
}

pub fn check_ids<'a>(what: &str, ids: impl Iterator<Item = &'a Id>) -> Result<(), String> {
    let ids: Vec<&str> = ids.map(|id| &**id).collect();
    match ids.contains(&"") || !are_distinct(&ids) {
        true => Err(format!("each {what} needs an `id` of its own")),
        false => Ok(()),
    }
}

pub fn are_distinct<T: Ord>(ids: &[T]) -> bool {
    BTreeSet::from_iter(ids).len() == ids.len()
}
