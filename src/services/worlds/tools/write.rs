//! The tools that change a world.

use std::{collections::HashSet, mem};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Id, viewer};
use crate::{
    gate::{
        Door,
        builtin::{Context, Hints, Tool},
    },
    refusal::Refusal,
    services::worlds::{
        Worlds,
        edit::Editor,
        element::Body,
        members::MemberKind,
        patch::{Patch, Sent},
        types::{Kind, Type},
    },
};

fn edit<T>(
    context: &mut Context<Worlds>,
    change: impl FnOnce(&mut Editor) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let (viewer, arrival) = (viewer(context, None)?, &context.docket.arrival);
    let via = match (&viewer.member, arrival.door) {
        (Some(member), _) if member.kind == MemberKind::Agent => "seat",
        (_, Door::Mcp) => "mcp",
        (_, Door::Rest) => "api",
    };
    let (client, now) = (arrival.client.as_deref(), context.now);
    change(&mut Editor { db: context.db, viewer: &viewer, via, client, now })
}

/// Creates an element. Read the world's Charter first, if it has one. An element of a chat room
/// needs `x_room_of` together with the room's type and supertype, or it becomes lore.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateElement {
    r#type: Type,
    /// `name`, and any fields that `get_element_schema` lists. An `id` fixes the UUID. Keys that
    /// start with `x_` hold any JSON.
    #[serde(skip_serializing)]
    element: Sent,
    #[serde(skip_deserializing, rename(serialize = "element"))]
    #[schemars(skip)]
    patch: Patch,
    /// Hide it from everyone but the owner and co-builders. Only they can ask for this.
    #[serde(default)]
    hidden: bool,
}

impl Tool for CreateElement {
    type Domain = Worlds;
    type Output = Body;

    const NAME: &str = "create_element";
    const HINTS: Hints = Hints::ADDS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.patch = Patch::creating(self.r#type, mem::take(&mut self.element))?;
        self.hidden |= self.patch.hidden;
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Body, Refusal> {
        edit(context, |editor| editor.create(self.r#type, &self.patch, self.hidden))
    }
}

/// Changes some fields of an element, and leaves the rest. Each field that is sent is overwritten:
/// "" clears text, and a list of links is replaced whole. To add or remove a link, use
/// `edit_links`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateElement {
    r#type: Type,
    id: Id,
    /// The new values, by field name.
    #[serde(skip_serializing)]
    fields: Sent,
    #[serde(skip_deserializing, rename(serialize = "fields"))]
    #[schemars(skip)]
    patch: Patch,
}

impl Tool for UpdateElement {
    type Domain = Worlds;
    type Output = Body;

    const NAME: &str = "update_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.patch = Patch::updating(self.r#type, mem::take(&mut self.fields))?;
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Body, Refusal> {
        edit(context, |editor| {
            let element = editor.open(self.r#type, self.id.0)?;
            editor.apply(element, &self.patch)
        })
    }
}

/// Adds ids to one list of links, or removes some, and leaves the others as they are.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditLinks {
    r#type: Type,
    id: Id,
    /// A field that `get_element_schema` lists under `multi_link`.
    field: String,
    /// Elements to link to.
    add: Option<Vec<Id>>,
    /// Elements to link to no longer.
    remove: Option<Vec<Id>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Links {
    r#type: Type,
    id: Uuid,
    field: String,
    values: Vec<Uuid>,
}

impl Tool for EditLinks {
    type Domain = Worlds;
    type Output = Links;

    const NAME: &str = "edit_links";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Links, Refusal> {
        let Self { r#type: of, id: Id(id), field: name, add, remove } = self;
        let field = of.field(name).filter(|field| matches!(field.kind, Kind::Links(_)));
        let field = field.ok_or_else(|| {
            Refusal::invalid("field", format!("`{name:.100}` is not a multi link of {of}."))
        })?;
        let removed: HashSet<_> = remove.iter().flatten().map(|id| id.0).collect();
        let body = edit(context, |editor| {
            let element = editor.open(*of, *id)?;
            let seen = editor.viewer.show(editor.db, element.clone(), false)?.element;
            let mut ids: IndexSet<_> = seen.links(name).iter().copied().collect();
            ids.extend(add.iter().flatten().map(|id| id.0));
            ids.retain(|id| !removed.contains(id));
            editor.apply(element, &Patch::of_links(field, ids)?)
        })?;
        let values = body.element.links(name).to_vec();
        Ok(Links { r#type: *of, id: *id, field: name.clone(), values })
    }
}
