//! REST's `expand` and `fields`.

use std::collections::HashMap;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::values::Commas;
use crate::{
    json::Fields,
    refusal::Refusal,
    services::worlds::{
        body::{Body, Shaped, Shaper},
        element::{Stamp, TRIMMED_MARK},
        patch,
        types::{self, Type},
        view::View,
    },
    store::Db,
};

/// A reader who is not told of these would mistake what it was given.
const ALWAYS_KEPT: [&str; 3] = ["hidden", "known_of", TRIMMED_MARK];

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Served {
    Whole(Box<Body>),
    Shaped(Shaped),
}

#[derive(Serialize)]
struct Summary {
    id: Uuid,
    name: String,
    supertype: String,
    subtype: String,
    image_url: String,
}

pub struct Shape<'a> {
    expand: Vec<&'static types::Field>,
    keep: IndexSet<&'a str>,
}

impl<'a> Shape<'a> {
    pub fn new(
        of: Type,
        expand: &Option<Commas<String>>,
        keep: &'a Option<Commas<String>>,
    ) -> Result<Self, Refusal> {
        let keep =
            IndexSet::from_iter(keep.as_deref().unwrap_or_default().iter().map(String::as_str));
        let is_key = |name: &str| {
            let others = [&["type", "id"][..], &Stamp::FIELDS, &ALWAYS_KEPT].concat();
            of.field(name).is_some() || others.contains(&name) || patch::is_extension(name)
        };
        if let Some(name) = keep.iter().find(|name| !is_key(name)) {
            return Err(Refusal::invalid(
                "fields",
                format!("`{name:.100}` is not a field of {of}."),
            ));
        }
        let expand = expand.as_deref().unwrap_or_default();
        if let Some(name) =
            expand.iter().find(|name| of.field(name).and_then(|it| it.kind.target()).is_none())
        {
            return Err(Refusal::invalid(
                "expand",
                format!("`{name:.100}` is not a link of {of}."),
            ));
        }
        Ok(Self {
            expand: of.fields().iter().filter(|field| expand.contains(&field.name)).collect(),
            keep,
        })
    }

    pub fn serve(
        &self,
        db: &mut Db,
        view: &View,
        bodies: Vec<Body>,
    ) -> Result<Vec<Served>, Refusal> {
        if self.expand.is_empty() && self.keep.is_empty() {
            return Ok(bodies.into_iter().map(Box::new).map(Served::Whole).collect());
        }
        let summaries = self.summaries(db, view, &bodies)?;
        let mut shaper = Shaper::new(false);
        let shaped = |body: &Body| {
            let mut members: Fields = serde_json::from_str(&serde_json::to_string(body)?)?;
            for field in &self.expand {
                let mut linked =
                    body.element.links(&field.name).iter().filter_map(|id| summaries.get(id));
                match field.kind {
                    types::Kind::Link(_) => members.set(&field.name, linked.next()),
                    _ => members.set(&field.name, Vec::from_iter(linked)),
                }
            }
            members.retain(|key, _| {
                self.keep.is_empty() || self.keep.contains(key) || ALWAYS_KEPT.contains(&key)
            });
            shaper.shape(&members).map(Served::Shaped)
        };
        bodies.iter().map(shaped).collect()
    }

    fn summaries(
        &self,
        db: &mut Db,
        view: &View,
        bodies: &[Body],
    ) -> Result<HashMap<Uuid, Summary>, Refusal> {
        let linked = self
            .expand
            .iter()
            .flat_map(|field| bodies.iter().flat_map(|it| it.element.links(&field.name)));
        let mut summaries = HashMap::new();
        for &id in linked {
            if !summaries.contains_key(&id)
                && let Some(seen) = view.find_any(db, id)?
            {
                let [name, supertype, subtype, image_url] =
                    ["name", "supertype", "subtype", "image_url"]
                        .map(|it| seen.element.text(it).into());
                summaries.insert(id, Summary { id, name, supertype, subtype, image_url });
            }
        }
        Ok(summaries)
    }
}
