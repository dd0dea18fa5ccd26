//! Settling what waits for a keeper.

use serde::Serialize;
use uuid::Uuid;

use super::{Mark, Proposal, ProposalRow, State};
use crate::{
    json::{Raw, RawValue},
    refusal::{Kind, Refusal},
    services::worlds::{
        body::Body,
        edit::{Editor, Landed},
        element::PROPOSED_MARK,
        members::Who,
        patch::Patch,
        replay,
        types::Type,
        view::Seen,
    },
};

#[derive(Serialize)]
struct Conflict<'a> {
    field: &'a str,
    base: &'a RawValue,
    current: Raw,
}

impl Editor<'_> {
    /// The write is the keeper's own.
    pub fn accept(
        &mut self,
        of: Type,
        element: Uuid,
        id: Uuid,
    ) -> Result<(ProposalRow, Body), Refusal> {
        let proposal = self.undecided(of, element, id)?;
        let seen = self.view.find(self.db, of, element)?;
        self.check_base(&proposal.0, &seen)?;
        let body = self.write(seen, &Patch::updating(of, proposal.0.fields.clone())?)?;
        Ok((self.close(proposal, State::Accepted, None)?, body))
    }

    pub fn decline(
        &mut self,
        of: Type,
        element: Uuid,
        id: Uuid,
        reason: Option<&str>,
    ) -> Result<ProposalRow, Refusal> {
        let proposal = self.undecided(of, element, id)?;
        self.close(proposal, State::Declined, reason)
    }

    pub fn withdraw(&mut self, of: Type, element: Uuid, id: Uuid) -> Result<(), Refusal> {
        let proposal = self.proposal(of, element, id)?;
        if proposal.0.by != Who(self.hand.member) {
            let message = "Only whoever made a proposal can withdraw it. Decline it instead.";
            return Err(Kind::Forbidden.because(message).by("authorship"));
        }
        check_is_open(&proposal)?;
        self.db.execute("DELETE FROM proposals WHERE id = ?1", &[&id])?;
        Ok(replay::forget_proposal(self.db, id)?)
    }

    /// Accepts a proposed element, and returns it. Or else declines it, which deletes it.
    pub fn review(
        &mut self,
        of: Type,
        id: Uuid,
        accepts: bool,
        if_match: Option<i64>,
    ) -> Result<Option<Body>, Refusal> {
        self.check_may_decide()?;
        let seen = self.view.find(self.db, of, id)?;
        if !seen.element.is_proposed() {
            return Err(
                Kind::NotProposed.because(format!("This element has no `{PROPOSED_MARK}`."))
            );
        }
        if self.hand.member.is_some() && Mark::of(&seen.element).names(self.hand.member) {
            let message = "You proposed this element, so another keeper must review it.";
            return Err(Kind::ProposedOnly.because(message).by("own proposal"));
        }
        self.check_unchanged(&seen, if_match)?;
        let unmarked = Patch { extensions: vec![(PROPOSED_MARK.into(), None)], ..Patch::default() };
        match accepts {
            true => self.write(seen, &unmarked).map(Some),
            false => self.delete(of, id, None).map(|()| None),
        }
    }

    fn write(&mut self, seen: Seen, patch: &Patch) -> Result<Body, Refusal> {
        match self.update(seen, patch)? {
            Landed::Changed(seen) => self.show(seen),
            _ => Err(Refusal::internal("a keeper's decision was held")),
        }
    }

    fn check_may_decide(&self) -> Result<(), Refusal> {
        self.viewer.require_not_held("decide what is proposed")?;
        self.viewer.require_keeper(Kind::Forbidden, "decide what is proposed")
    }

    /// A keeper sees any, and its proposer sees it for as long as it sees the element.
    fn proposal(&mut self, of: Type, element: Uuid, id: Uuid) -> Result<Proposal, Refusal> {
        let is_keeper = self.viewer.role.is_keeper();
        let sees_element = is_keeper || self.view.if_seen(self.db, Some(element))?.is_some();
        let proposal = Proposal::load(self.db, self.view.world, id)?.filter(|Proposal(row)| {
            (row.element_type, row.element_id) == (of, element)
                && (is_keeper || (sees_element && row.by == Who(self.hand.member)))
        });
        proposal.ok_or_else(|| Kind::NotFound.because("Proposal not found."))
    }

    fn undecided(&mut self, of: Type, element: Uuid, id: Uuid) -> Result<Proposal, Refusal> {
        self.check_may_decide()?;
        let proposal = self.proposal(of, element, id)?;
        if proposal.0.by == Who(self.hand.member) {
            let message = "This proposal is your own, so another keeper must decide it.";
            return Err(Kind::OwnProposal.because(message).by("own proposal"));
        }
        check_is_open(&proposal).map(|()| proposal)
    }

    /// Changes to fields that were not proposed are no obstacle.
    fn check_base(&mut self, proposal: &ProposalRow, seen: &Seen) -> Result<(), Refusal> {
        let mut as_it_was = seen.element.clone();
        Patch::updating(as_it_was.of, proposal.base.clone())?.apply_to(&mut as_it_was);
        let moved = Patch::between(&as_it_was, &seen.element).to_sent().into_iter();
        let conflicts = Vec::from_iter(moved.filter_map(|(field, current)| {
            let (field, base) = proposal.base.get_key_value(&field)?;
            Some(Conflict { field, base, current })
        }));
        if conflicts.is_empty() {
            return Ok(());
        }
        let current = self.view.show(self.db, seen.clone())?;
        let refusal = Kind::StaleProposal.because("A proposed field has changed since.");
        Err(refusal.showing("conflicts", conflicts).showing("current", current))
    }

    fn close(
        &mut self,
        Proposal(row): Proposal,
        state: State,
        reason: Option<&str>,
    ) -> Result<ProposalRow, Refusal> {
        let decided = Proposal(ProposalRow {
            state,
            decided_by: Some(Who(self.hand.member)),
            decided_at: Some(self.hand.at),
            decline_reason: reason.map(String::from),
            updated_at: self.hand.at,
            ..row
        });
        decided.save(self.db, self.view.world)?;
        decided.show(self.db, &self.view)
    }
}

fn check_is_open(Proposal(row): &Proposal) -> Result<(), Refusal> {
    match row.state {
        State::Open => Ok(()),
        state => {
            Err(Kind::Invalid.because(format!("This proposal was {} already.", state.as_ref())))
        }
    }
}
