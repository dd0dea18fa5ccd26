//! Who may change what.

use std::collections::HashSet;

use uuid::Uuid;

use super::{Editor, Rest};
use crate::{
    refusal::{Kind, Refusal},
    services::worlds::{
        element::{CHARTER_MARK, Element, Value},
        membership::{Casting, Role},
        patch::Patch,
        types::{self, ANY_ID, ANY_TYPE, Field, Type},
        view::{Seen, Viewer},
    },
    store::Json,
};

impl Viewer {
    /// `act` finishes the sentence "Only the owner or a co-builder can".
    pub fn require_keeper(&self, kind: Kind, act: &str) -> Result<(), Refusal> {
        match self.role.is_keeper() {
            true => Ok(()),
            false => Err(kind
                .because(format!("Only the owner or a co-builder can {act}."))
                .by("keepers only")),
        }
    }

    /// `act` finishes the sentence "it cannot".
    pub fn require_not_held(&self, act: &str) -> Result<(), Refusal> {
        let message = format!("This seat's writes wait for a keeper, so it cannot {act}.");
        if self.is_held() {
            Err(Kind::ProposedOnly.because(message).by("held seat"))
        } else {
            Ok(())
        }
    }
}

impl Editor<'_> {
    fn is_author(&self, element: &Element) -> bool {
        element.stamp.created_by == self.hand.member
    }

    /// A held seat may ask for any change to what it sees, since a keeper has the last word.
    pub(super) fn check_may_change(&mut self, seen: &Seen) -> Result<(), Refusal> {
        if self.viewer.is_held() { Ok(()) } else { self.check_may_write(&seen.element) }
    }

    /// For a change that is never held.
    pub fn check_may_write(&mut self, element: &Element) -> Result<(), Refusal> {
        match self.viewer.role.is_keeper() || self.is_author(element) || self.was_given(element)? {
            true => Ok(()),
            false => Err(not_author()),
        }
    }

    /// Whether the owner gave this Character to this seat, and its sponsor could change it.
    fn was_given(&mut self, character: &Element) -> Result<bool, Refusal> {
        let Some(seat) = self.viewer.member.as_ref().filter(|member| {
            self.viewer.is_seat()
                && member.casting == Casting::Given
                && member.plays == Some(character.id)
        }) else {
            return Ok(false);
        };
        Ok(seat.find_sponsor(self.db, self.view.world)?.is_none_or(|sponsor| {
            sponsor.role.is_keeper() || character.stamp.created_by == Some(sponsor.id)
        }))
    }

    pub(super) fn check_may_delete(&self, element: &Element) -> Result<(), Refusal> {
        // Adoption is not held, so it must not make an element a held seat's own to delete.
        if !self.is_author(element) || element.adopted {
            self.viewer.require_not_held("delete what another made")?;
        }
        if self.viewer.role.is_keeper() || self.is_author(element) {
            Ok(())
        } else {
            Err(not_author())
        }
    }

    pub fn check_unchanged(&mut self, seen: &Seen, if_match: Option<i64>) -> Result<(), Refusal> {
        let now = seen.element.stamp.change_seq;
        if if_match.is_none_or(|then| then == now) {
            return Ok(());
        }
        let message = format!("The element has changed: its change_seq is now {now}.");
        let current = self.view.show(self.db, seen.clone())?;
        Err(Kind::StaleRevision.because(message).about("If-Match").showing("current", current))
    }

    /// What the caller cannot see gets the same answer as what does not exist. Returns the links
    /// to elements that are only promised.
    pub(super) fn check_links(
        &mut self,
        holder: &Element,
        patch: &Patch,
    ) -> Result<Vec<(&'static Field, Uuid)>, Refusal> {
        let mut seen = self.view.types(self.db, patch.all_links().map(|(_, _, id)| id))?;
        seen.insert(holder.id, holder.of);
        let mut awaits = Vec::new();
        for (field, of, id) in patch.all_links() {
            match (seen.get(&id), self.promised.get(&id)) {
                (Some(found), _) if *found == of => {}
                (None, Some(promised)) if *promised == of => awaits.push((field, id)),
                _ => return Err(invalid_link(field, of, id)),
            }
        }
        Ok(awaits)
    }

    /// A caller who sends back what it saw must not erase what it did not see. A single link has
    /// room for one id, so there an unseen one stays whatever is sent. Another can be proposed in
    /// its place, though: to drop that would tell anyone who asks that something is hidden there.
    pub(super) fn keep_unseen_links(
        &mut self,
        before: &Element,
        after: &mut Element,
        patch: &Patch,
    ) -> Result<(), Refusal> {
        let unseen = self.view.unseen_links(self.db, [before])?;
        for (field, _) in &patch.fields {
            let stored = before.links(&field.name);
            let sent = patch.links(&field.name);
            let is_list = matches!(field.kind, types::Kind::Links(_));
            let is_offered = self.proposes && !is_list && !sent.is_empty();
            if is_offered || !stored.iter().any(|id| unseen.contains(id)) {
                continue;
            }
            // The unseen keep their places, and the ids that were sent fill the rest.
            let mut sent = sent.iter().copied().filter(|id| !unseen.contains(id));
            let place = |&id: &Uuid| if unseen.contains(&id) { Some(id) } else { sent.next() };
            let mut merged: Vec<_> = stored.iter().filter_map(place).collect();
            merged.extend(sent.filter(|_| is_list));
            after.set(&field.name, Some(Value::Links(merged)));
        }
        if after.links(ANY_ID).iter().any(|id| unseen.contains(id)) {
            after.set(ANY_TYPE, before.fields.get(ANY_TYPE).cloned());
        }
        Ok(())
    }

    /// A guest narrates as its own Character, and only to its own circles. Under the narrator
    /// rule, a seat of any role narrates as its own Character.
    pub(super) fn hold_to_own_voice(
        &mut self,
        before: &Element,
        story: &mut Element,
        patch: &Patch,
        rest: Rest,
    ) -> Result<(), Refusal> {
        let is_guest = self.viewer.role == Role::Guest;
        let is_ruled = self.viewer.is_seat() && self.viewer.world.switches.agent_narrator_rule;
        if story.of != Type::Narrative || !(is_guest || is_ruled) {
            return Ok(());
        }
        let Some(character) = self.viewer.character() else {
            let message = "You need a Character to write a Narrative.";
            return Err(Kind::GuestNotSupported.because(message).by("narrator rule"));
        };
        let added = |field| {
            let stored: HashSet<_> = before.links(field).iter().collect();
            patch.links(field).iter().filter(move |id| !stored.contains(id))
        };
        if added("narrator").any(|narrator| *narrator != character) {
            let message = "Your Narratives are narrated by your own Character.";
            return Err(Refusal::invalid("narrator", message).by("narrator rule"));
        }
        let circles = Vec::from_iter(added("collectives").copied().filter(|_| is_guest));
        if let Some(id) = self.first_not_listing(&circles, character)? {
            let message = format!("`collectives`: '{id}' does not list your Character.");
            return Err(Kind::InvalidLink.because(message).about("collectives"));
        }
        let says_who = rest == Rest::Cleared || patch.get("narrator").is_some();
        if says_who && self.is_author(story) && story.links("narrator").is_empty() {
            story.set("narrator", Some(Value::Links(vec![character])));
        }
        Ok(())
    }

    fn first_not_listing(
        &mut self,
        collectives: &[Uuid],
        character: Uuid,
    ) -> Result<Option<Uuid>, Refusal> {
        let listing = "SELECT source FROM json_each(json(?2)) named CROSS JOIN links
            WHERE world = ?1 AND source = named.value AND field = 'characters' AND target = ?3";
        let own = match collectives {
            [] => Vec::new(),
            _ => self.db.rows(listing, &[&self.view.world, &Json(collectives), &character])?,
        };
        let own = HashSet::<Uuid>::from_iter(own);
        Ok(collectives.iter().copied().find(|id| !own.contains(id)))
    }

    pub(super) fn check_marks(&self, before: &Element, after: &Element) -> Result<(), Refusal> {
        let [was, is] =
            [before, after].map(|it| it.extensions.get(CHARTER_MARK).map(|raw| raw.get()));
        // The mark may be there already, on what only a new supertype makes a Charter.
        if was != is || (after.is_aid() && !before.is_aid()) {
            let refused = self.viewer.require_keeper(Kind::KeeperOnly, "change `x_charter_of`");
            refused.map_err(|refusal| refusal.about(CHARTER_MARK))?;
        }
        if (before.is_read_mark() || after.is_read_mark()) && !self.is_author(before) {
            return Err(not_reader());
        }
        Ok(())
    }
}

pub(super) fn check_stub_keeps(of: Type, patch: &Patch) -> Result<(), Refusal> {
    match patch.names().find(|name| !of.stub_keeps(name)) {
        Some(name) => Err(Kind::FieldNotVisible
            .because(format!("You only know of this element, and cannot see its `{name:.100}`."))
            .about(name)),
        None => Ok(()),
    }
}

pub(super) fn invalid_link(field: &Field, of: Type, id: Uuid) -> Refusal {
    Kind::InvalidLink
        .because(format!("`{}`: {of} '{id}' not found.", field.name))
        .about(&field.name)
}

fn not_author() -> Refusal {
    let message = "Only its author, the owner or a co-builder can change this element.";
    Kind::NotAuthor.because(message).by("authorship")
}

pub(super) fn not_reader() -> Refusal {
    Kind::NotReader.because("Only the reader who made a Read mark can write it.").by("authorship")
}
