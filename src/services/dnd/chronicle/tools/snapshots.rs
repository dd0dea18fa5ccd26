//! Making, reading and restoring snapshots.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::{Int, Text},
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        access::not_a_member,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, REVISION},
        campaign::Phase,
        chronicle::{
            recap::Recap,
            snapshot::{MOST_SNAPSHOTS, Shelf, Snapshot},
        },
        paging::{Cursor, Limit, Query},
        rules::words::Edition,
        shapes::{Facade, QueryPayload, actions, needed},
    },
    store::Db,
};

type Slot = Int<1, MOST_SNAPSHOTS>;

/// Saves the campaign in the next slot: its characters, world, fight, events, open conversations
/// and module progress. For a DM. It leaves the campaign's revision alone.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SnapshotCreate {
    /// The campaign to save.
    campaign_id: Uuid,
    /// What to know it by, such as `Before the crypt`.
    #[serde(default)]
    label: Text<0, 300>,
    /// The id of the snapshot that was last made or restored. It is empty for the first.
    #[serde(default)]
    expected_head_snapshot_id: Text<0, 45>,
}

impl Tool for SnapshotCreate {
    type Domain = Dnd;
    type Output = Snapshot;

    const NAME: &str = "snapshot_create";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = &[IDENTITY, REVISION, IDEMPOTENCY_KEY];

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Snapshot, Refusal> {
        let campaign = &context.scope.dm()?.campaign;
        let shelf = Shelf::of(context.db, campaign.id)?;
        let head = shelf.head().map(|head| head.id.to_string()).unwrap_or_default();
        if !head.eq_ignore_ascii_case(self.expected_head_snapshot_id.trim()) {
            let message = format!("`expected_head_snapshot_id` must be the head, \"{head}\".");
            return Err(Refusal::invalid("expected_head_snapshot_id", message));
        }
        shelf.save(context.db, campaign, self.label.trim(), context.now)
    }
}

/// Puts the campaign back as a snapshot has it, on a new branch and at a new revision. What it
/// replaces is saved first. Members and their grants stay as they are now. For a DM, in the lobby
/// or in combat.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SnapshotRestore {
    /// The campaign to put back.
    campaign_id: Uuid,
    /// The snapshot's slot, as snapshot_query lists it.
    slot: Slot,
    /// The current `branch_id`, which is in any answer's `host_context_binding`. Required.
    expected_branch_id: Option<Uuid>,
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    /// Its `branch_id` is the new branch.
    #[serde(flatten)]
    snapshot: Snapshot,
    campaign_revision: i64,
    tool_profile: Phase,
    /// Where what was replaced is saved. Null if there was no room for it.
    undo_slot: Option<i64>,
}

impl Tool for SnapshotRestore {
    type Domain = Dnd;
    type Output = Restored;

    const NAME: &str = "snapshot_restore";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, REVISION, IDEMPOTENCY_KEY];

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Restored, Refusal> {
        let branch = needed(self.expected_branch_id, Self::NAME, "expected_branch_id")?;
        context.scope.dm()?.campaign.check_branch("expected_branch_id", Some(branch))?;
        let (seat, db) = (context.scope.seat.as_mut().ok_or_else(not_a_member)?, &mut *context.db);
        let shelf = Shelf::of(db, self.campaign_id)?;
        let mut snapshot = shelf.at(self.slot.get())?.clone();
        let label = format!("Before restoring slot {}", snapshot.slot);
        let undo_slot = match shelf.save(db, &seat.campaign, &label, context.now) {
            Err(refusal) if refusal.kind() == Kind::TooLarge => None,
            saved => Some(saved?.slot),
        };
        snapshot.restore(db, seat)?;
        (snapshot.branch_id, snapshot.is_head) = (seat.campaign.branch, true);
        let (campaign_revision, tool_profile) = (seat.campaign.revision, seat.campaign.phase);
        Ok(Restored { snapshot, campaign_revision, tool_profile, undo_slot })
    }
}

/// Reads a campaign's snapshots. For a DM. `list` gives all, by slot, and `lineage` those that led
/// to one. `verify` says whether one is intact, `recap` what changed since its parent, and `core`
/// which rules it was played by.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SnapshotQuery {
    /// The campaign whose snapshots they are.
    campaign_id: Uuid,
    /// `verify`, `recap` and `core` need `payload.slot`.
    #[serde(default)]
    view: View,
    /// Which snapshot is meant.
    #[serde(default)]
    payload: Payload,
    /// For `list` and `lineage`: text that an entry must contain, as in its label.
    #[serde(default)]
    query: Query,
    /// For `list` and `lineage`: how many a page holds.
    #[serde(default)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(View: List Verify Lineage Recap Core);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Payload {
    /// The snapshot's slot. For `lineage`, the default is the one last made or restored.
    slot: Option<Slot>,
    #[serde(flatten)]
    shared: QueryPayload,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Found {
    Many(Vec<Snapshot>),
    Verdict { valid: bool, captured_campaign_revision: i64 },
    Recap(Recap),
    Core { snapshot: Snapshot, edition: Edition, conversion_required: bool },
}

impl Tool for SnapshotQuery {
    type Domain = Dnd;
    type Output = Facade<Found>;

    const NAME: &str = "snapshot_query";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];
    const ACTIONS: &[&str] = View::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.payload.shared.gather(&self.query, self.limit, &self.cursor);
        self.payload.shared.check_campaign(self.campaign_id)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.view.into())
    }

    fn access(&self) -> Access {
        Access::Scan
    }

    fn aim(&self) -> Aim {
        Aim { as_player: self.payload.shared.is_for_a_player(), ..self.campaign_id.into() }
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        context.scope.dm()?;
        let all = match self.find(context.db)? {
            Found::Many(all) => all,
            one => return Ok(Facade::ok(self.view, one)),
        };
        let (page, paged) = self.payload.shared.window().sift(context, all)?;
        Ok(Facade::ok(self.view, Found::Many(page)).paged(paged))
    }
}

impl SnapshotQuery {
    fn find(&self, db: &mut Db) -> Result<Found, Refusal> {
        let shelf = Shelf::of(db, self.campaign_id)?;
        let named = self.payload.slot.map(|slot| shelf.at(slot.get())).transpose()?;
        let one = || needed(named, self.view, "payload.slot");
        Ok(match self.view {
            View::List => Found::Many(shelf.0),
            View::Lineage => {
                let line = std::iter::successors(named.or(shelf.head()), |it| shelf.parent(it));
                Found::Many(Vec::from_iter(line).into_iter().rev().cloned().collect())
            }
            View::Verify => Found::Verdict {
                valid: one()?.verified(db)?.is_some(),
                captured_campaign_revision: one()?.captured_campaign_revision,
            },
            View::Recap => {
                let parent = shelf.parent(one()?).map(|parent| parent.content(db)).transpose()?;
                let content = one()?.content(db)?;
                Found::Recap(Recap::of(db, self.campaign_id, parent.as_ref(), &content)?)
            }
            // Both editions are built in, so no save needs converting.
            View::Core => Found::Core {
                edition: one()?.content(db)?.settings.edition,
                snapshot: one()?.clone(),
                conversion_required: false,
            },
        })
    }
}
