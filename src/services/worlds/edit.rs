//! Who may change what, and how a change lands.

use uuid::Uuid;

use super::{
    element::{Body, CHARTER_MARK, Element, Value},
    members::Role,
    patch::Patch,
    storage,
    types::{self, ANY_ID, ANY_TYPE, Type},
    view::{Viewer, not_found},
};
use crate::{
    clock::Time,
    refusal::{Kind, Refusal},
    store::Db,
};

const EXTENSION_BYTES: usize = 65_536;

/// A caller in the middle of a write.
pub struct Editor<'a> {
    pub db: &'a mut Db,
    pub viewer: &'a Viewer,
    /// The way that the write came in, and the tool that the caller says it is.
    pub via: &'static str,
    pub client: Option<&'a str>,
    pub now: Time,
}

impl Editor<'_> {
    pub fn create(&mut self, of: Type, patch: &Patch, hidden: bool) -> Result<Body, Refusal> {
        if hidden && !self.viewer.role.is_keeper() {
            let message = "Only the owner or a co-builder can create a hidden element.";
            return Err(Kind::HiddenNotAllowed.because(message).by("keepers only"));
        }
        let id = patch.id.unwrap_or_else(Uuid::now_v7);
        if storage::type_of(self.db, self.viewer.world, id)?.is_some() {
            let taken = format!("An element with the id '{id}' already exists in this world.");
            return Err(match self.viewer.type_of(self.db, id)? {
                Some(_) => Kind::IdConflict.because(taken).about("id"),
                None => not_found(of, id),
            });
        }
        let blank = Element::new(of, id, self.viewer.member_id(), self.now);
        self.apply(Element { hidden, ..blank }, patch)
    }

    /// The stored element, if the caller may change it.
    pub fn open(&mut self, of: Type, id: Uuid) -> Result<Element, Refusal> {
        let (element, _) = self.viewer.find(self.db, of, id)?;
        if !self.viewer.role.is_keeper() && !self.is_author(&element) {
            let message = "Only its author, the owner or a co-builder can change this element.";
            return Err(Kind::NotAuthor.because(message).by("authorship"));
        }
        Ok(element)
    }

    pub fn apply(&mut self, before: Element, patch: &Patch) -> Result<Body, Refusal> {
        self.check_links(&before, patch)?;
        let mut after = before.clone();
        for (field, value) in &patch.fields {
            after.set(&field.name, value.clone());
        }
        for (key, value) in &patch.extensions {
            match value {
                Some(value) => after.extensions.insert(key.clone(), value.clone()),
                None => after.extensions.shift_remove(key),
            };
        }
        self.keep_unseen_links(&before, &mut after, patch)?;
        self.hold_to_own_voice(&mut after, patch)?;
        self.check_marks(&before, &after)?;

        after.stamp.updated_at = self.now;
        after.stamp.changed_by = self.viewer.member_id();
        after.stamp.changed_via = Some(self.via.into());
        after.stamp.changed_client = self.client.map(String::from);
        storage::save(self.db, self.viewer.world, &mut after)?;
        Ok(self.viewer.show(self.db, after, false)?)
    }

    fn is_author(&self, element: &Element) -> bool {
        element.stamp.created_by == self.viewer.member_id()
    }

    /// What the caller cannot see gets the same answer as what does not exist.
    fn check_links(&mut self, holder: &Element, patch: &Patch) -> Result<(), Refusal> {
        for (field, _) in &patch.fields {
            let Some(target) = patch.target_of(field) else { continue };
            for &id in patch.links(&field.name) {
                let is_holder = id == holder.id && target == holder.of;
                if !is_holder && self.viewer.type_of(self.db, id)? != Some(target) {
                    let message = format!("`{}`: {target} '{id}' not found.", field.name);
                    return Err(Kind::InvalidLink.because(message).about(&field.name));
                }
            }
        }
        Ok(())
    }

    /// A caller who sends back what it saw must not erase what it did not see. A single link has
    /// room for one id, so there an unseen one stays whatever is sent.
    fn keep_unseen_links(
        &mut self,
        before: &Element,
        after: &mut Element,
        patch: &Patch,
    ) -> Result<(), Refusal> {
        let unseen = self.viewer.unseen_links(self.db, before)?;
        for (field, _) in &patch.fields {
            let (stored, sent) = (before.links(&field.name), patch.links(&field.name));
            if !stored.iter().any(|id| unseen.contains(id)) {
                continue;
            }
            // The unseen keep their places, and the ids that were sent fill the rest.
            let mut sent = sent.iter().copied();
            let place = |&id: &Uuid| if unseen.contains(&id) { Some(id) } else { sent.next() };
            let mut merged: Vec<_> = stored.iter().filter_map(place).collect();
            merged.extend(sent.filter(|_| matches!(field.kind, types::Kind::Links(_))));
            after.set(&field.name, Some(Value::Links(merged)));
        }
        if after.links(ANY_ID).iter().any(|id| unseen.contains(id)) {
            after.set(ANY_TYPE, before.fields.get(ANY_TYPE).cloned());
        }
        Ok(())
    }

    /// A guest narrates as its own Character, and only to its own circles.
    fn hold_to_own_voice(&mut self, story: &mut Element, patch: &Patch) -> Result<(), Refusal> {
        if self.viewer.role != Role::Guest || story.of != Type::Narrative {
            return Ok(());
        }
        let Some(character) = self.viewer.character() else {
            let message = "A guest needs a Character to write a Narrative.";
            return Err(Kind::GuestNotSupported.because(message).by("narrator rule"));
        };
        if patch.links("narrator").iter().any(|narrator| *narrator != character) {
            let message = "A guest's Narrative is narrated by its own Character.";
            return Err(Refusal::invalid("narrator", message).by("narrator rule"));
        }
        for &id in patch.links("collectives") {
            let circle = self.viewer.get(self.db, Type::Collective, id)?;
            if !circle.element.links("characters").contains(&character) {
                let message = format!("`collectives`: '{id}' does not list your Character.");
                return Err(Kind::InvalidLink.because(message).about("collectives"));
            }
        }
        if story.links("narrator").is_empty() {
            story.set("narrator", Some(Value::Links(vec![character])));
        }
        Ok(())
    }

    fn check_marks(&self, before: &Element, after: &Element) -> Result<(), Refusal> {
        let charter_of = |element: &Element| {
            element.extensions.get(CHARTER_MARK).map(|mark| mark.get().to_owned())
        };
        if charter_of(before) != charter_of(after) && !self.viewer.role.is_keeper() {
            let message = format!("Only the owner or a co-builder can change `{CHARTER_MARK}`.");
            return Err(Kind::KeeperOnly.because(message).about(CHARTER_MARK).by("keepers only"));
        }
        let is_read_mark = [before, after].iter().any(|state| state.is(Type::Relation, "read"));
        if is_read_mark && !self.is_author(before) {
            let message = "Only the reader who made a Read mark can write it.";
            return Err(Kind::NotReader.because(message).by("authorship"));
        }
        if serde_json::to_vec(&after.extensions)?.len() > EXTENSION_BYTES {
            let message =
                format!("An element's extensions can hold {EXTENSION_BYTES} bytes in all.");
            return Err(Refusal::invalid("extensions", message));
        }
        Ok(())
    }
}
