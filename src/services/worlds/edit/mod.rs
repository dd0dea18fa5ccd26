//! How a change lands. It is planned and checked whole before anything is written.

mod bulk;
mod review;
mod rules;

use std::collections::{HashMap, HashSet};

pub use bulk::{Items, Slot};
use indexmap::IndexSet;
use serde_json::json;
use uuid::Uuid;

use super::{
    body::Body,
    element::{Element, Hand, PROPOSED_MARK},
    membership::{self, Who},
    patch::{self, Patch},
    proposals::{Proposal, USUAL_DAYS},
    storage,
    types::{Field, Type},
    view::{Seen, View, Viewer, not_found},
};
use crate::{
    json::to_raw_value,
    refusal::{Kind, Refusal},
    store::Db,
};

/// A caller in the middle of a write.
pub struct Editor<'a> {
    pub db: &'a mut Db,
    pub viewer: &'a Viewer,
    /// As it was before the write.
    pub view: View,
    pub hand: Hand,
    /// The elements that the same batch makes, which links may point at.
    promised: HashMap<Uuid, Type>,
    /// Whether a change is only asked for, and a keeper decides.
    proposes: bool,
}

/// A write that has passed every check.
pub struct Plan {
    before: Option<Seen>,
    after: Element,
    /// The ids among [`Editor::promised`] that it links to, each with its field.
    awaits: Vec<(&'static Field, Uuid)>,
    /// What it is kept as, if it must wait for a keeper.
    held: Option<Proposal>,
}

pub enum Landed {
    Created(Element),
    /// Or left as it was, by a held write that changes nothing.
    Changed(Seen),
    Held(Box<Proposal>),
}

/// What a change does with the fields that it leaves out.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Kept,
    Cleared,
}

impl<'a> Editor<'a> {
    pub fn new(db: &'a mut Db, viewer: &'a Viewer, hand: Hand) -> Result<Self, Refusal> {
        let (view, proposes) = (viewer.view(db)?, viewer.is_held());
        Ok(Self { view, db, viewer, hand, promised: HashMap::new(), proposes })
    }

    /// An element that the caller may change, or propose to change if it is held.
    pub fn open(&mut self, of: Type, id: Uuid, if_match: Option<i64>) -> Result<Seen, Refusal> {
        let seen = self.view.find(self.db, of, id)?;
        self.check_may_change(&seen)?;
        self.check_unchanged(&seen, if_match)?;
        Ok(seen)
    }

    pub fn create(&mut self, of: Type, patch: &Patch) -> Result<Landed, Refusal> {
        self.plan_create(of, patch.id.unwrap_or_else(Uuid::now_v7), patch)
            .and_then(|it| self.land(it))
    }

    pub fn update(&mut self, seen: Seen, patch: &Patch) -> Result<Landed, Refusal> {
        self.plan_change(seen, patch, Rest::Kept).and_then(|plan| self.land(plan))
    }

    /// Replaces the element whole, or makes it.
    pub fn put(&mut self, of: Type, id: Uuid, patch: &Patch) -> Result<Landed, Refusal> {
        self.plan_put(of, id, patch).and_then(|plan| self.land(plan))
    }

    pub fn edit_links(
        &mut self,
        seen: Seen,
        field: &'static Field,
        add: impl Iterator<Item = Uuid>,
        remove: &HashSet<Uuid>,
    ) -> Result<Landed, Refusal> {
        let shown = self.view.show(self.db, seen.clone())?.element;
        let mut ids: IndexSet<_> = shown.links(&field.name).iter().copied().chain(add).collect();
        ids.retain(|id| !remove.contains(id));
        self.update(seen, &Patch::of_links(field, ids)?)
    }

    /// What the caller cannot see is gone already, as far as it is told.
    pub fn delete(&mut self, of: Type, id: Uuid, if_match: Option<i64>) -> Result<(), Refusal> {
        let Some(seen) = self.view.find_any(self.db, id)?.filter(|it| it.element.of == of) else {
            return Ok(());
        };
        self.check_may_delete(&seen.element)?;
        self.check_unchanged(&seen, if_match)?;
        if membership::is_played(self.db, &self.viewer.world, id)? {
            let message = "Someone plays this Character. Give them another first.";
            return Err(Kind::CharacterPlayed.because(message).about("id"));
        }
        Ok(storage::delete(self.db, self.view.world, &seen.element, &self.hand)?)
    }

    pub fn set_hidden(&mut self, of: Type, id: Uuid, hidden: bool) -> Result<(), Refusal> {
        self.viewer.require_keeper(Kind::Forbidden, "hide or unhide an element")?;
        let element = self.view.find(self.db, of, id)?.element;
        if element.hidden != hidden {
            storage::set_hidden(self.db, self.view.world, &element, hidden, &self.hand)?;
        }
        Ok(())
    }

    /// Gives the element to another author.
    pub fn adopt(&mut self, of: Type, id: Uuid, Who(author): Who) -> Result<Body, Refusal> {
        self.viewer.require_keeper(Kind::NotAuthor, "give an element to another author")?;
        let before = self.view.find(self.db, of, id)?.element;
        if let Some(member) = author
            && membership::find(self.db, self.view.world, member)?.is_none()
        {
            return Err(Refusal::invalid("member", "That is not a member of this world."));
        }
        if before.is_read_mark() {
            return Err(rules::not_reader());
        }
        let mut after = Element { adopted: true, ..before.clone() };
        after.stamp.created_by = author;
        after.sign(&self.hand);
        storage::save(self.db, self.view.world, Some(&before), &mut after)?;
        self.show(Seen { element: after, known_of: false })
    }

    /// Keeps a change beside an element that the caller sees, for a keeper to decide.
    pub fn propose(&mut self, seen: &Seen, patch: &Patch) -> Result<Option<Proposal>, Refusal> {
        self.proposes = true;
        let plan = self.compose(Some(seen.clone()), seen.element.clone(), patch, Rest::Kept)?;
        Proposal::of(&seen.element, &plan.after, &self.hand)
            .map(|proposal| proposal.check_room(self.db, self.view.world, 0).map(|()| proposal))
            .transpose()
    }

    /// An element as the caller sees it now that the write is done.
    pub fn show(&mut self, seen: Seen) -> Result<Body, Refusal> {
        self.view = self.viewer.view(self.db)?;
        Ok(self.view.show(self.db, seen)?)
    }

    fn plan_put(&mut self, of: Type, id: Uuid, patch: &Patch) -> Result<Plan, Refusal> {
        match self.view.find_any(self.db, id)?.filter(|seen| seen.element.of == of) {
            Some(seen) => {
                self.check_may_change(&seen)?;
                self.plan_change(seen, patch, Rest::Cleared)
            }
            None => self.plan_create(of, id, patch),
        }
    }

    fn plan_create(&mut self, of: Type, id: Uuid, patch: &Patch) -> Result<Plan, Refusal> {
        if patch.hidden {
            self.viewer.require_keeper(Kind::HiddenNotAllowed, "create a hidden element")?;
        }
        if storage::exists(self.db, self.view.world, id)? {
            let taken = format!("An element with the id '{id}' already exists in this world.");
            return Err(match self.view.if_seen(self.db, Some(id))? {
                Some(_) => Kind::IdConflict.because(taken).about("id"),
                None => not_found(of, id),
            });
        }
        // Agents obey the Objects that a Charter names, and anyone can choose an id.
        if of == Type::Object && storage::is_named_by_a_charter(self.db, self.view.world, id)? {
            self.viewer
                .require_keeper(Kind::KeeperOnly, "create an Object that a Charter names")?;
        }
        let blank = Element::new(of, id, self.hand.member, self.hand.at);
        let mut plan =
            self.compose(None, Element { hidden: patch.hidden, ..blank }, patch, Rest::Cleared)?;
        if self.viewer.is_held() {
            let mark = json!({
                "by": self.hand.member,
                "evidence": self.hand.evidence(),
                "expires": self.hand.at.plus_days(USUAL_DAYS).date(),
            });
            plan.after.extensions.insert(PROPOSED_MARK.into(), to_raw_value(&mark)?);
        }
        Ok(plan)
    }

    fn plan_change(&mut self, seen: Seen, patch: &Patch, rest: Rest) -> Result<Plan, Refusal> {
        let mut patch = patch.clone();
        let mut omitted = Vec::new();
        let stored = seen.element.clone();
        if rest == Rest::Cleared {
            omitted = patch.make_whole(&self.view.show(self.db, seen.clone())?.element);
        }
        let mut plan = self.compose(Some(seen), stored.clone(), &patch, rest)?;
        if self.viewer.is_held() {
            plan.held =
                Proposal::of(&stored, &plan.after, &self.hand).map(|it| it.omitting(omitted));
            plan.held.iter().try_for_each(|it| it.check_room(self.db, self.view.world, 0))?;
        }
        Ok(plan)
    }

    /// Applies `patch` to `after`, which starts as the stored element or a blank one.
    fn compose(
        &mut self,
        before: Option<Seen>,
        mut after: Element,
        patch: &Patch,
        rest: Rest,
    ) -> Result<Plan, Refusal> {
        if before.as_ref().is_some_and(|seen| seen.known_of) {
            rules::check_stub_keeps(after.of, patch)?;
        }
        let awaits = self.check_links(&after, patch)?;
        let stored = after.clone();
        patch.apply_to(&mut after);
        self.keep_unseen_links(&stored, &mut after, patch)?;
        self.hold_to_own_voice(&stored, &mut after, patch, rest)?;
        self.check_marks(&stored, &after)?;
        patch::check_size(&after, stored.bytes())?;
        after.sign(&self.hand);
        Ok(Plan { before, after, awaits, held: None })
    }

    fn land(&mut self, Plan { before, mut after, held, .. }: Plan) -> Result<Landed, Refusal> {
        let world = self.view.world;
        match (before, held) {
            (_, Some(proposal)) => {
                proposal.save(self.db, world)?;
                Ok(Landed::Held(Box::new(proposal)))
            }
            (Some(seen), None) if self.viewer.is_held() => Ok(Landed::Changed(seen)),
            (Some(seen), None) => {
                storage::save(self.db, world, Some(&seen.element), &mut after)?;
                Ok(Landed::Changed(Seen { element: after, ..seen }))
            }
            (None, None) => {
                storage::save(self.db, world, None, &mut after)?;
                Ok(Landed::Created(after))
            }
        }
    }
}
