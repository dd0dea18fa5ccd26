//! Sending a message, and marking some as read, with no key to the world.

use std::collections::HashSet;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, place};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Text, to_raw_value},
    refusal::{Kind, Refusal},
    services::worlds::{
        body::Body,
        edit::{Editor, Landed},
        lens,
        patch::Patch,
        tools::edit_as,
        types::Type,
        view::{Filter, Order, Seen},
    },
};

const MOST_MARKED: usize = 200;

fn create(editor: &mut Editor, of: Type, element: serde_json::Value) -> Result<Body, Refusal> {
    let patch = Patch::creating(of, serde_json::from_str(to_raw_value(&element)?.get())?)?;
    match editor.create(of, &patch)? {
        Landed::Created(element) => editor.show(Seen { element, known_of: false }),
        _ => Err(Refusal::internal("a person's write was held")),
    }
}

/// Sends a Message, narrated by your Character.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendMessage {
    world_id: Uuid,
    /// The subject.
    name: Text<0, 255>,
    story: String,
    /// The recipients. None means everyone.
    characters: Option<Vec<Uuid>>,
    /// The message that it answers.
    parent_narrative: Option<Uuid>,
}

impl Tool for SendMessage {
    type Domain = Accounts;
    type Output = Body;

    const NAME: &str = "send_message";
    const HINTS: Hints = Hints::ADDS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let Self { name, story, characters, parent_narrative, .. } = self;
        let place = place(context)?;
        edit_as(context, &place, |editor| {
            let narrator = editor.view.if_seen(editor.db, editor.view.character)?;
            let message = serde_json::json!({
                "name": name, "supertype": "Message", "story": story, "narrator": narrator,
                "characters": characters, "parent_narrative": parent_narrative,
            });
            create(editor, Type::Narrative, message)
        })
    }
}

/// Adds messages to your Character's Read mark.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkRead {
    world_id: Uuid,
    /// 1 to 200.
    narratives: IndexSet<Uuid>,
}

#[derive(Serialize, JsonSchema)]
pub struct Marked {
    /// The Read mark.
    relation: Uuid,
    /// Whether it was made just now.
    created: bool,
    /// The ids that are no message which you see.
    skipped: Vec<Uuid>,
}

impl Tool for MarkRead {
    type Domain = Accounts;
    type Output = Marked;

    const NAME: &str = "mark_read";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        if !(1..=MOST_MARKED).contains(&self.narratives.len()) {
            return Err(Refusal::invalid(
                "narratives",
                format!("`narratives` holds 1 to {MOST_MARKED} ids."),
            ));
        }
        let place = place(context)?;
        edit_as(context, &place, |editor| {
            let needs_one = || {
                Kind::GuestNotSupported.because("You need a Character to mark messages as read.")
            };
            let actor = editor.view.character.ok_or_else(needs_one)?;
            let ids = Vec::from_iter(self.narratives.iter().copied());
            let filter = Filter { ids: Some(&ids), ..Filter::kind(Type::Narrative, "message") };
            let messages = editor.view.ids(editor.db, &filter, Order::Newest, MOST_MARKED)?;
            let skipped = ids.iter().copied().filter(|id| !messages.contains(id)).collect();
            let Some((mark, field)) =
                lens::read_mark(editor.db, &editor.view)?.zip(Type::Relation.field("narratives"))
            else {
                let mark = serde_json::json!({
                    "name": "Read", "supertype": "Read", "actor": actor, "narratives": messages,
                });
                return Ok(Marked {
                    relation: create(editor, Type::Relation, mark)?.element.id,
                    created: true,
                    skipped,
                });
            };
            let relation = mark.element.id;
            editor.edit_links(mark, field, messages.into_iter(), &HashSet::new())?;
            Ok(Marked { relation, created: false, skipped })
        })
    }
}
