//! Settling what waits for a keeper.

use uuid::Uuid;

use super::{Editor, Landed};
use crate::{
    refusal::{Kind, Refusal},
    services::worlds::{
        body::Body,
        element::PROPOSED_MARK,
        patch::Patch,
        proposals::{Mark, Proposal, ProposalRow, State},
        types::Type,
        view::Seen,
    },
};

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
        self.check_base(&proposal, &seen)?;
        let body = self.write(seen, &proposal.patch()?)?;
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
        if !proposal.is_by(&self.hand) {
            let message = "Only whoever made a proposal can withdraw it. Decline it instead.";
            return Err(Kind::Forbidden.because(message).by("authorship"));
        }
        proposal.check_is_open()?;
        Ok(proposal.withdraw(self.db)?)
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
        let proposal = Proposal::load(self.db, self.view.world, id)?.filter(|it| {
            it.is_on(of, element) && (is_keeper || (sees_element && it.is_by(&self.hand)))
        });
        proposal.ok_or_else(|| Kind::NotFound.because("Proposal not found."))
    }

    fn undecided(&mut self, of: Type, element: Uuid, id: Uuid) -> Result<Proposal, Refusal> {
        self.check_may_decide()?;
        let proposal = self.proposal(of, element, id)?;
        if proposal.is_by(&self.hand) {
            let message = "This proposal is your own, so another keeper must decide it.";
            return Err(Kind::OwnProposal.because(message).by("own proposal"));
        }
        proposal.check_is_open().map(|()| proposal)
    }

    fn check_base(&mut self, proposal: &Proposal, seen: &Seen) -> Result<(), Refusal> {
        let conflicts = proposal.conflicts(&seen.element)?;
        if conflicts.is_empty() {
            return Ok(());
        }
        let current = self.view.show(self.db, seen.clone())?;
        let refusal = Kind::StaleProposal.because("A proposed field has changed since.");
        Err(refusal.showing("conflicts", conflicts).showing("current", current))
    }

    fn close(
        &mut self,
        proposal: Proposal,
        state: State,
        reason: Option<&str>,
    ) -> Result<ProposalRow, Refusal> {
        let decided = proposal.decided(state, &self.hand, reason);
        decided.save(self.db, self.view.world)?;
        decided.show(self.db, &self.view)
    }
}
