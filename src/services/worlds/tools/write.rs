//! Changing one element.

use std::{collections::HashSet, mem};

use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    REPEATABLE, edit, is_rest,
    values::{Done, Id},
};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    refusal::Refusal,
    services::worlds::{
        Worlds,
        body::Body,
        edit::{Editor, Landed},
        patch::{Patch, Sent},
        proposals::ProposalRow,
        types::{Kind, Type},
        view::Seen,
    },
};

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Written {
    Element(Box<Body>),
    /// Nothing has changed yet: a keeper decides.
    Held {
        #[serde(skip_serializing_if = "Option::is_none")]
        proposed: Option<bool>,
        proposal: Box<ProposalRow>,
    },
}

fn write(
    context: &mut Context<Worlds>,
    change: impl FnOnce(&mut Editor) -> Result<Landed, Refusal>,
) -> Result<Written, Refusal> {
    let proposed = (!is_rest(context)).then_some(true);
    let (status, written) = edit(context, |editor| {
        let (status, seen) = match change(editor)? {
            Landed::Created(element) => (StatusCode::CREATED, Seen { element, known_of: false }),
            Landed::Changed(seen) => (StatusCode::OK, seen),
            Landed::Held(proposal) => {
                let proposal = Box::new(proposal.show(editor.db, &editor.view)?);
                return Ok((StatusCode::ACCEPTED, Written::Held { proposed, proposal }));
            }
        };
        Ok((status, Written::Element(Box::new(editor.show(seen)?))))
    })?;
    context.delivery.status = Some(status);
    Ok(written)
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
    type Output = Written;

    const NAME: &str = "create_element";
    const HINTS: Hints = Hints::ADDS;
    const COMMON_ON_REST: &[&str] = REPEATABLE;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.patch = Patch::creating(self.r#type, mem::take(&mut self.element))?;
        self.hidden |= self.patch.hidden;
        self.patch.hidden = self.hidden;
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        write(context, |editor| editor.create(self.r#type, &self.patch))
    }
}

/// Replaces an element whole, so that what is left out becomes empty, or else creates it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplaceElement {
    r#type: Type,
    id: Id,
    /// `name`, and any other fields.
    #[serde(skip_serializing)]
    element: Sent,
    #[serde(skip_deserializing, rename(serialize = "element"))]
    #[schemars(skip)]
    patch: Patch,
}

impl Tool for ReplaceElement {
    type Domain = Worlds;
    type Output = Written;

    const NAME: &str = "replace_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.element.shift_remove("id");
        self.patch = Patch::creating(self.r#type, mem::take(&mut self.element))?;
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        write(context, |editor| editor.put(self.r#type, self.id.0, &self.patch))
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
    /// Write only if the element's `change_seq` is still this.
    if_match: Option<i64>,
}

impl Tool for UpdateElement {
    type Domain = Worlds;
    type Output = Written;

    const NAME: &str = "update_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.patch = Patch::updating(self.r#type, mem::take(&mut self.fields))?;
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        write(context, |editor| {
            let seen = editor.open(self.r#type, self.id.0, self.if_match)?;
            editor.update(seen, &self.patch)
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
    /// Write only if the element's `change_seq` is still this.
    if_match: Option<i64>,
}

/// REST answers with the whole element.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Linked {
    Links { r#type: Type, id: Uuid, field: String, values: Vec<Uuid> },
    Written(Written),
}

impl Tool for EditLinks {
    type Domain = Worlds;
    type Output = Linked;

    const NAME: &str = "edit_links";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let Self { r#type: of, id: Id(id), field: name, add, remove, if_match } = self;
        let field = of.field(name).filter(|field| matches!(field.kind, Kind::Links(_)));
        let field = field.ok_or_else(|| {
            Refusal::invalid("field", format!("`{name:.100}` is not a multi link of {of}."))
        })?;
        let removed: HashSet<_> = remove.iter().flatten().map(|id| id.0).collect();
        let written = write(context, |editor| {
            let seen = editor.open(*of, *id, *if_match)?;
            editor.edit_links(seen, field, add.iter().flatten().map(|id| id.0), &removed)
        })?;
        Ok(match written {
            Written::Element(body) if !is_rest(context) => Linked::Links {
                r#type: *of,
                id: *id,
                field: name.clone(),
                values: body.element.links(name).into(),
            },
            written => Linked::Written(written),
        })
    }
}

/// Deletes an element, and takes its id out of every link. One that is gone already is no error.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteElement {
    r#type: Type,
    id: Id,
    /// Delete only if the element's `change_seq` is still this.
    if_match: Option<i64>,
}

impl Tool for DeleteElement {
    type Domain = Worlds;
    type Output = Done;

    const NAME: &str = "delete_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        edit(context, |editor| editor.delete(self.r#type, self.id.0, self.if_match))
            .map(|()| Done {})
    }
}
