//! The three tools that describe the element types. They need no key.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    gate::builtin::{Context, Hints, Tool},
    identity::Need,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        element::{Stamp, fold},
        types::{ANY_ID, ANY_TYPE, Kind, Type},
    },
};

type Names = Vec<&'static str>;

fn names(of: Type, is_wanted: impl Fn(Kind) -> bool) -> Names {
    of.fields().iter().filter(|field| is_wanted(field.kind)).map(|field| &*field.name).collect()
}

fn targets(of: Type) -> impl Iterator<Item = (&'static str, Type)> {
    of.fields().iter().filter_map(|field| Some((&*field.name, field.kind.target()?)))
}

/// Lists the 22 element types, each with a one-line summary.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListElementTypes {}

impl Tool for ListElementTypes {
    type Domain = Worlds;
    type Output = IndexMap<&'static str, String>;

    const NAME: &str = "list_element_types";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Nothing;

    fn run(&self, _: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let summary = |of: Type| {
            let scalars = names(of, |kind| matches!(kind, Kind::Text(_) | Kind::Integer)).len();
            let distinct: BTreeSet<&str> = targets(of).map(|(_, target)| target.into()).collect();
            format!(
                "{of:?} — {scalars} scalar field(s), {} link field(s); links to {}{}",
                targets(of).count(),
                Vec::from_iter(distinct).join(", "),
                if of == Type::Pin { "; plus a generic link to any element type" } else { "" },
            )
        };
        Ok(Type::ALL.iter().map(|&of| (of.into(), summary(of))).collect())
    }
}

/// Gives the writable fields of one element type, by kind, and the type that each link points at.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetElementSchema {
    r#type: Type,
}

#[derive(Serialize, JsonSchema)]
pub struct ElementSchema {
    r#type: Type,
    text: Names,
    integer: Names,
    single_link: Names,
    multi_link: Names,
    generic: Vec<Generic>,
    link_targets: IndexMap<&'static str, &'static str>,
    output_order: Names,
}

#[derive(Serialize, JsonSchema)]
struct Generic {
    element_type_field: &'static str,
    element_id_field: &'static str,
}

impl Tool for GetElementSchema {
    type Domain = Worlds;
    type Output = ElementSchema;

    const NAME: &str = "get_element_schema";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Nothing;

    fn run(&self, _: &mut Context<Worlds>) -> Result<ElementSchema, Refusal> {
        let of = self.r#type;
        let generic = Generic { element_type_field: ANY_TYPE, element_id_field: ANY_ID };
        Ok(ElementSchema {
            r#type: of,
            text: names(of, |kind| matches!(kind, Kind::Text(_))),
            integer: names(of, |kind| kind == Kind::Integer),
            single_link: names(of, |kind| matches!(kind, Kind::Link(_))),
            multi_link: names(of, |kind| matches!(kind, Kind::Links(_))),
            generic: Vec::from_iter((of == Type::Pin).then_some(generic)),
            link_targets: targets(of).map(|(name, target)| (name, target.into())).collect(),
            output_order: [&["id"], &*names(of, |_| true), &Stamp::FIELDS].concat(),
        })
    }
}

/// Finds the types and fields whose names contain some text.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchSchema {
    /// Part of a name, in any case.
    query: String,
}

impl Tool for SearchSchema {
    type Domain = Worlds;
    type Output = IndexMap<&'static str, Names>;

    const NAME: &str = "search_schema";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Nothing;

    fn run(&self, _: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let query = fold(self.query.trim());
        if query.is_empty() {
            return Err(Refusal::invalid("query", "query must be a non-empty string."));
        }
        let found = |&of: &Type| {
            let mut fields = names(of, |_| true);
            fields.retain(|name| fold(name).contains(&query));
            (!fields.is_empty() || of.as_ref().contains(&query)).then_some((of.into(), fields))
        };
        Ok(Type::ALL.iter().filter_map(found).collect())
    }
}
