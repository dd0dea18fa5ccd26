//! What only keepers do to an element: hiding it, and giving it to another author.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    edit,
    values::{Done, Id, List},
    view, viewer,
};
use crate::{
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    refusal::{Kind, Refusal},
    services::worlds::{Worlds, body::Body, members::Who, types::Type},
};

/// Hides an element from all but the keepers and its author.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HideElement {
    r#type: Type,
    id: Id,
    /// Empty: an element is hidden whole.
    fields: Option<Vec<String>>,
}

impl HideElement {
    fn set(&self, context: &mut Context<Worlds>, hidden: bool) -> Result<Done, Refusal> {
        if self.fields.as_ref().is_some_and(|fields| !fields.is_empty()) {
            return Err(Refusal::invalid(
                "fields",
                "`fields` must be empty: an element is hidden whole.",
            ));
        }
        edit(context, |editor| editor.set_hidden(self.r#type, self.id.0, hidden)).map(|()| Done {})
    }
}

impl Tool for HideElement {
    type Domain = Worlds;
    type Output = Done;

    const NAME: &str = "hide_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        self.set(context, true)
    }
}

/// Stops hiding an element.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct UnhideElement(HideElement);

impl Tool for UnhideElement {
    type Domain = Worlds;
    type Output = Done;

    const NAME: &str = "unhide_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        self.0.set(context, false)
    }
}

/// Lists the hidden elements, newest mark first.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListHidden {}

#[derive(Serialize, JsonSchema)]
pub struct Hidden {
    r#type: Type,
    id: Uuid,
    set_at: Time,
    /// A membership. Null for the owner.
    set_by: Option<Uuid>,
}

impl Tool for ListHidden {
    type Domain = Worlds;
    type Output = List<Hidden>;

    const NAME: &str = "list_hidden";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        viewer(context)?.require_keeper(Kind::Forbidden, "list what is hidden")?;
        let marks = view(context)?.hidden(context.db)?.into_iter();
        let rows = marks.map(|it| Hidden {
            r#type: it.of,
            id: it.id,
            set_at: it.hand.at,
            set_by: it.hand.member,
        });
        Ok(List { data: rows.collect() })
    }
}

/// Gives an element to another author, who can then change it, and see it even if it is hidden.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdoptElement {
    r#type: Type,
    id: Id,
    member: Who,
}

impl Tool for AdoptElement {
    type Domain = Worlds;
    type Output = Body;

    const NAME: &str = "adopt_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        edit(context, |editor| editor.adopt(self.r#type, self.id.0, self.member))
    }
}
