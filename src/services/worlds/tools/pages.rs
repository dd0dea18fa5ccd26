//! REST's reads of elements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    shape::{Served, Shape},
    values::{Commas, Id, MOST_IN_A_PAGE, Page, check_ids, number, position},
    view_as,
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::Need,
    json::Text,
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        members::Who,
        types::Type,
        view::{Filter, Order, fitting},
    },
};

/// Lists the elements of one type, in the order of their last change or of their names.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListElements {
    r#type: Type,
    /// 1 to 1000.
    #[serde(default = "number::<100>")]
    limit: i64,
    cursor: Option<String>,
    #[serde(default)]
    by_name: bool,
    /// The exact name.
    name: Option<String>,
    /// Part of the name, in any case.
    #[serde(rename(deserialize = "name__icontains"))]
    name_contains: Option<Text<0, 1000>>,
    /// The whole supertype, in any case. Empty selects the elements that have none.
    supertype: Option<String>,
    /// As for `supertype`.
    subtype: Option<String>,
    /// A Character that the field `characters` must hold.
    characters: Option<Uuid>,
    /// Only these: 1 to 200, with commas between.
    ids: Option<Commas<Uuid>>,
    created_by: Option<Who>,
    /// Link fields whose ids become summaries.
    expand: Option<Commas<String>>,
    /// The keys to keep.
    fields: Option<Commas<String>>,
    /// Read as a membership, a Character's guest, or `public`. For the owner.
    r#as: Option<String>,
}

impl Tool for ListElements {
    type Domain = Worlds;
    type Output = Page<Served>;

    const NAME: &str = "list_elements";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.limit = self.limit.clamp(1, MOST_IN_A_PAGE);
        if self.characters.is_some() && self.r#type.field("characters").is_none() {
            return Err(Refusal::invalid(
                "characters",
                format!("A {} has no `characters`.", self.r#type),
            ));
        }
        check_ids(self.ids.as_deref())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let shape = Shape::new(self.r#type, &self.expand, &self.fields)?;
        let after = position(self.cursor.as_deref())?;
        let limit = self.limit as usize;
        let filter = Filter {
            of: Some(self.r#type),
            name: self.name.as_deref(),
            name_contains: self.name_contains.as_deref(),
            supertype: self.supertype.as_deref(),
            subtype: self.subtype.as_deref(),
            ids: self.ids.as_deref(),
            created_by: self.created_by,
            links_to: self.characters.map(|character| ("characters", character)),
            ..Filter::default()
        };
        let view = view_as(context, self.r#as.as_deref())?;
        let order = if self.by_name { Order::Name } else { Order::Changed };
        if let (Order::Name, Some(last)) = (order, after) {
            let message = "The element that the last page ended with is gone. Start again.";
            view.if_seen(context.db, Some(last.id))?
                .ok_or_else(|| Refusal::invalid("cursor", message))?;
        }
        let slots = view.slots(context.db, &filter, order, after, limit + 1)?;
        let taken = fitting(slots.iter().map(|slot| slot.bytes), limit);
        let next = slots.get(taken - 1).filter(|_| slots.len() > taken).map(|slot| slot.at);
        let bodies =
            view.get_all(context.db, &Vec::from_iter(slots.iter().take(taken).map(|it| it.at.id)))?;
        Ok(Page::new(shape.serve(context.db, &view, bodies)?, next))
    }
}

/// Gets one element. One that was deleted is `410 gone`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetElement {
    r#type: Type,
    id: Id,
    /// Link fields whose ids become summaries.
    expand: Option<Commas<String>>,
    /// The keys to keep.
    fields: Option<Commas<String>>,
    /// Read as a membership, a Character's guest, or `public`. For the owner.
    r#as: Option<String>,
}

impl Tool for GetElement {
    type Domain = Worlds;
    type Output = Served;

    const NAME: &str = "get_element";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        if self.expand.is_some() || self.fields.is_some() { Access::Scan } else { Access::Read }
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (of, Id(id)) = (self.r#type, self.id);
        let shape = Shape::new(of, &self.expand, &self.fields)?;
        let view = view_as(context, self.r#as.as_deref())?;
        let db = &mut *context.db;
        let body = view.get(db, of, id).or_else(|missing| match view.grave(db, of, id)? {
            Some(grave) => Err(Kind::Gone
                .because(format!("{of} '{id}' was deleted."))
                .showing("change_seq", grave.seq)
                .showing("deleted_at", grave.hand.at)),
            None => Err(missing),
        })?;
        shape
            .serve(db, &view, vec![body])?
            .pop()
            .ok_or_else(|| Refusal::internal("a body was lost"))
    }
}
