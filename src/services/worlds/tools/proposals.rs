//! Proposing, listing what is proposed, and deciding it.

use std::mem;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    REPEATABLE, edit,
    values::{Done, Id, MOST_IN_A_PAGE, Page, number, position},
    view,
};
use crate::{
    clock::{SignedDuration, Time},
    gate::builtin::{Access, Context, Hints, Tool},
    identity::Need,
    json::Text,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        body::Body,
        patch::{Patch, Sent},
        proposals::{ProposalRow, Queue, QueueQuery, Row, Wanted},
        types::Type,
    },
};

/// For a clock that differs from the caller's, and for the time that its request took.
const LEEWAY: SignedDuration = SignedDuration::from_mins(5);

/// Proposes a change to an element that you see. Any member's key can, with no PIN.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Propose {
    r#type: Type,
    id: Id,
    /// The new values, by field name.
    #[serde(skip_serializing)]
    fields: Sent,
    #[serde(skip_deserializing, rename(serialize = "fields"))]
    #[schemars(skip)]
    patch: Patch,
    /// What the change rests on.
    evidence: Text<1, 2000>,
    /// An ISO time, 1 to 365 days ahead. The default is 30.
    expires: Option<Time>,
}

#[derive(Serialize, JsonSchema)]
pub struct Proposed {
    proposal: ProposalRow,
}

impl Tool for Propose {
    type Domain = Worlds;
    type Output = Proposed;

    const NAME: &str = "propose";
    const HINTS: Hints = Hints::ADDS;
    const NEED: Need = Need::Propose;
    const COMMON_ON_REST: &[&str] = REPEATABLE;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.patch = Patch::updating(self.r#type, mem::take(&mut self.fields))?;
        Ok(())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let ahead =
            context.now.plus_days(1).plus(-LEEWAY)..=context.now.plus_days(365).plus(LEEWAY);
        if self.expires.is_some_and(|expires| !ahead.contains(&expires)) {
            return Err(Refusal::invalid("expires", "`expires` must be 1 to 365 days ahead."));
        }
        edit(context, |editor| {
            let seen = editor.view.find(editor.db, self.r#type, self.id.0)?;
            let same =
                || Refusal::invalid("fields", "None of these values differs from the element's.");
            let proposal = editor.propose(&seen, &self.patch)?.ok_or_else(same)?;
            let proposal = proposal.resting_on(&self.evidence, self.expires);
            proposal.save(editor.db, editor.view.world)?;
            Ok(Proposed { proposal: proposal.show(editor.db, &editor.view)? })
        })
    }
}

/// Lists the proposals on one element, newest first: all for a keeper, and otherwise your own.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListProposals {
    r#type: Type,
    id: Id,
    #[serde(default)]
    state: Wanted,
    /// An ISO time. It keeps the rows updated at or after it.
    since: Option<Time>,
    /// 1 to 1000.
    #[serde(default = "number::<100>")]
    limit: i64,
    cursor: Option<String>,
}

impl Tool for ListProposals {
    type Domain = Worlds;
    type Output = Page<Row>;

    const NAME: &str = "list_proposals";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (view, db) = (view(context)?, &mut *context.db);
        view.find(db, self.r#type, self.id.0)?;
        let query = query(self.state, self.since, self.limit, &self.cursor)?;
        let (rows, next) = Queue::of(db, &view, Some(self.id.0))?.page(db, &query)?;
        Ok(Page::new(rows, next))
    }
}

/// Lists the world's proposals and proposed elements, newest first: all for a keeper, and
/// otherwise your own.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListQueue {
    /// Only this element's.
    element: Option<Uuid>,
    #[serde(default)]
    state: Wanted,
    /// An ISO time. It keeps the rows updated at or after it.
    since: Option<Time>,
    /// 1 to 1000.
    #[serde(default = "number::<100>")]
    limit: i64,
    cursor: Option<String>,
}

impl Tool for ListQueue {
    type Domain = Worlds;
    type Output = Page<Row>;

    const NAME: &str = "list_world_proposals";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (view, db) = (view(context)?, &mut *context.db);
        let queue = Queue::of(db, &view, self.element)?.with_new_elements(db, self.element)?;
        context.delivery.etag = Some(queue.etag());
        let (rows, next) =
            queue.page(db, &query(self.state, self.since, self.limit, &self.cursor)?)?;
        Ok(Page::new(rows, next))
    }
}

fn query(
    state: Wanted,
    since: Option<Time>,
    limit: i64,
    cursor: &Option<String>,
) -> Result<QueueQuery, Refusal> {
    let limit = limit.clamp(1, MOST_IN_A_PAGE) as usize;
    Ok(QueueQuery { state, since, after: position(cursor.as_deref())?, limit })
}

/// Accepts another's proposal, as your own write.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptProposal {
    r#type: Type,
    id: Id,
    proposal_id: Uuid,
}

#[derive(Serialize, JsonSchema)]
pub struct Accepted {
    proposal: ProposalRow,
    element: Body,
}

impl Tool for AcceptProposal {
    type Domain = Worlds;
    type Output = Accepted;

    const NAME: &str = "accept_proposal";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (proposal, element) =
            edit(context, |it| it.accept(self.r#type, self.id.0, self.proposal_id))?;
        Ok(Accepted { proposal, element })
    }
}

/// Declines another's proposal.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeclineProposal {
    r#type: Type,
    id: Id,
    proposal_id: Uuid,
    reason: Option<Text<0, 2000>>,
}

impl Tool for DeclineProposal {
    type Domain = Worlds;
    type Output = Proposed;

    const NAME: &str = "decline_proposal";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let Self { r#type: of, id: Id(id), proposal_id, reason } = self;
        Ok(Proposed {
            proposal: edit(context, |it| it.decline(*of, *id, *proposal_id, reason.as_deref()))?,
        })
    }
}

/// Withdraws your own proposal, while it is undecided.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WithdrawProposal {
    r#type: Type,
    id: Id,
    proposal_id: Uuid,
}

impl Tool for WithdrawProposal {
    type Domain = Worlds;
    type Output = Done;

    const NAME: &str = "withdraw_proposal";
    const HINTS: Hints = Hints::OVERWRITES;
    const NEED: Need = Need::Propose;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        edit(context, |editor| editor.withdraw(self.r#type, self.id.0, self.proposal_id))
            .map(|()| Done {})
    }
}

/// Settles a proposed element. Accepting clears its mark, and declining deletes it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewElement {
    r#type: Type,
    id: Id,
    decision: Decision,
    /// Sent back with a decline, and not kept.
    reason: Option<Text<0, 2000>>,
    /// The `change_seq` of the element as it was reviewed.
    if_match: Option<i64>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Accept,
    Decline,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Reviewed {
    Accepted {
        element: Box<Body>,
    },
    Declined {
        deleted: Uuid,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<Text<0, 2000>>,
    },
}

impl Tool for ReviewElement {
    type Domain = Worlds;
    type Output = Reviewed;

    const NAME: &str = "review_element";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let accepts = self.decision == Decision::Accept;
        Ok(
            match edit(context, |editor| {
                editor.review(self.r#type, self.id.0, accepts, self.if_match)
            })? {
                Some(element) => Reviewed::Accepted { element: Box::new(element) },
                None => Reviewed::Declined { deleted: self.id.0, reason: self.reason.clone() },
            },
        )
    }
}
