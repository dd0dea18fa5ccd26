//! What is checked of a proposal before it is decided, and how it ends.

use serde::Serialize;
use uuid::Uuid;

use super::{Proposal, ProposalRow, State};
use crate::{
    json::{Raw, RawValue},
    refusal::{Kind, Refusal},
    services::worlds::{
        element::{Element, Hand},
        membership::Who,
        patch::Patch,
        replay,
        types::Type,
    },
    store::{Db, StoreError},
};

#[derive(Serialize)]
pub struct Conflict<'a> {
    field: &'a str,
    base: &'a RawValue,
    current: Raw,
}

impl Proposal {
    pub fn is_on(&self, of: Type, element: Uuid) -> bool {
        (self.0.element_type, self.0.element_id) == (of, element)
    }

    pub fn is_by(&self, hand: &Hand) -> bool {
        self.0.by == Who(hand.member)
    }

    pub fn check_is_open(&self) -> Result<(), Refusal> {
        let state = self.0.state;
        let closed = || format!("This proposal was {} already.", state.as_ref());
        (state == State::Open).ok_or_else(|| Kind::Invalid.because(closed()))
    }

    pub fn patch(&self) -> Result<Patch, Refusal> {
        Patch::updating(self.0.element_type, self.0.fields.clone())
    }

    /// The proposed fields that have changed since. Changes to others are no obstacle.
    pub fn conflicts(&self, current: &Element) -> Result<Vec<Conflict<'_>>, Refusal> {
        let mut as_it_was = current.clone();
        Patch::updating(current.of, self.0.base.clone())?.apply_to(&mut as_it_was);
        let moved = Patch::between(&as_it_was, current).to_sent().into_iter();
        let conflicts = moved.filter_map(|(field, current)| {
            let (field, base) = self.0.base.get_key_value(&field)?;
            Some(Conflict { field, base, current })
        });
        Ok(conflicts.collect())
    }

    pub fn decided(self, state: State, hand: &Hand, reason: Option<&str>) -> Self {
        Self(ProposalRow {
            state,
            decided_by: Some(Who(hand.member)),
            decided_at: Some(hand.at),
            decline_reason: reason.map(String::from),
            updated_at: hand.at,
            ..self.0
        })
    }

    pub fn withdraw(self, db: &mut Db) -> Result<(), StoreError> {
        db.execute("DELETE FROM proposals WHERE id = ?1", &[&self.0.id])?;
        replay::forget_proposal(db, self.0.id)
    }
}
