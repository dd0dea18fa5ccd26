//! Making and reading campaigns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::Text,
    keyring::{new_secret, sha256_hex},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        access::{Membership, Role, Seat, not_a_member},
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Subject},
        binding::Binding,
        campaign::{Advancement, AdvancementMode, Campaign, Phase, Settings},
        character::Notes,
        chronicle::{self, Event},
        library::{SceneView, current_scene},
        paging::{Cursor, Limit, Query},
        rules::words::Edition,
        shapes::{Facade, QueryPayload, actions},
        spelt_by_caller, table,
        view::{ACTIVE, CampaignView, Party},
    },
    store::Db,
};

/// Where SagaSmith's campaigns start, and Hosts expect them to.
const FIRST_REVISION: i64 = 2;
const EVENTS_TO_RESUME_WITH: usize = 20;

/// Creates a campaign in the lobby phase, with you as its owner.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignCreate {
    /// It need not be unique.
    name: Text<1, 256>,
    /// Every member can read it.
    #[serde(default)]
    description: Text<0, 65_536>,
    /// The rules that it is played by.
    #[serde(default)]
    edition: Edition,
    /// The language of play.
    #[serde(default = "english")]
    locale: Text<1, 35>,
    /// Whether levels are earned with experience points.
    #[serde(default)]
    advancement_mode: AdvancementMode,
    /// Makes the dice repeatable, and so foreseeable. Every member is shown that one was given.
    random_seed: Option<Text<1, 512>>,
}

fn english() -> Text<1, 35> {
    "en".parse().unwrap_or_default()
}

impl Tool for CampaignCreate {
    type Domain = Dnd;
    type Output = CampaignView;

    const NAME: &str = "campaign_create";
    const HINTS: Hints = Hints::ADDS_ONCE;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];

    fn run(&self, context: &mut Context<Dnd>) -> Result<CampaignView, Refusal> {
        let (id, owner) = (Uuid::new_v4(), context.scope.principal.clone());
        let seed = sha256_hex(self.random_seed.as_deref().unwrap_or(&new_secret("")));
        let sealed_seed = context.docket.gate.ring.seal(id.as_bytes(), seed.as_bytes());
        let campaign = Campaign {
            id,
            owner,
            name: self.name.trim().into(),
            description: self.description.to_string(),
            settings: Settings {
                edition: self.edition,
                locale: self.locale.to_string(),
                advancement: Advancement { mode: self.advancement_mode },
            },
            branch: Uuid::new_v4(),
            phase: Phase::Lobby,
            revision: FIRST_REVISION,
            sealed_seed: sealed_seed.ok_or_else(|| Refusal::internal("sealing failed"))?,
            seeded: self.random_seed.is_some(),
            position: 0,
            last_receipt: None,
        };
        let seat = Seat::new(campaign, Membership::new(Role::Owner));
        seat.campaign.insert(context.db, &context.caller.tenant, context.now)?;
        seat.membership.save(context.db, id, &seat.campaign.owner)?;
        CampaignView::of(context.db, context.scope.seat.insert(seat))
    }
}

/// Reads campaigns. `list` gives those that you are a member of. With `payload.campaign_id`: `get`
/// gives one, with its revision and phase; `party` its shared inventory; `binding` your context in
/// it; `resume` what a Host needs to pick it up again.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignQuery {
    /// What to read.
    #[serde(default)]
    view: View,
    /// What it is about.
    #[serde(default)]
    payload: Payload,
    /// For `list`: text that a campaign must contain.
    #[serde(default)]
    query: Query,
    /// The most items in a page.
    #[serde(default)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(View: List Get Party Resume Binding);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Payload {
    /// For `list`: only campaigns with this status, such as `active`.
    status: Option<Text<0, 100>>,
    #[serde(flatten)]
    shared: QueryPayload,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Found {
    List(#[schemars(with = "Vec<Notes>")] Vec<CampaignView>),
    Campaign(Box<CampaignView>),
    Party {
        #[serde(flatten)]
        party: Box<Party>,
        derived: Load,
    },
    Binding(Binding),
    Resume(Box<Resume>),
}

/// What the party's inventory comes to.
#[derive(Serialize, JsonSchema)]
pub struct Load {
    total_weight_oz: f64,
    wallet_value_cp: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Resume {
    #[schemars(with = "Notes")]
    campaign: CampaignView,
    branches: [Branch; 1],
    current_branch: Branch,
    manifest: Option<Notes>,
    /// As `module_query` `current` gives it.
    #[schemars(with = "Option<Notes>")]
    current_scene: Option<SceneView>,
    continuity: Continuity,
    resume_invariants: Invariants,
}

#[derive(Serialize, JsonSchema)]
struct Continuity {
    /// The latest, as `campaign_event` lists them.
    #[schemars(with = "Vec<Notes>")]
    events: Vec<Event>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Branch {
    id: Uuid,
    campaign_id: Uuid,
    name: &'static str,
    is_current: bool,
}

#[derive(Serialize, JsonSchema)]
struct Invariants {
    discard_pre_restore_context: bool,
    context_receipt_revision: i64,
}

impl Resume {
    fn of(db: &mut Db, seat: &Seat) -> Result<Self, Refusal> {
        let Campaign { id: campaign_id, branch: id, revision, .. } = seat.campaign;
        let branch = Branch { id, campaign_id, name: "main", is_current: true };
        Ok(Self {
            campaign: CampaignView::of(db, seat)?,
            branches: [branch],
            current_branch: branch,
            manifest: None,
            current_scene: current_scene(db, seat)?,
            continuity: Continuity { events: chronicle::recent(db, seat, EVENTS_TO_RESUME_WITH)? },
            resume_invariants: Invariants {
                discard_pre_restore_context: true,
                context_receipt_revision: revision,
            },
        })
    }
}

impl Tool for CampaignQuery {
    type Domain = Dnd;
    type Output = Facade<Found>;

    const NAME: &str = "campaign_query";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];
    const ACTIONS: &[&str] = View::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.payload.shared.gather(&self.query, self.limit, &self.cursor);
        Ok(())
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.view.into())
    }

    fn access(&self) -> Access {
        if self.view == View::List { Access::Scan } else { Access::Read }
    }

    fn aim(&self) -> Aim {
        let payload = &self.payload.shared;
        let subject = match self.view {
            View::List if payload.campaign_id.is_none() => Subject::Nothing,
            _ => Subject::Campaign(payload.campaign_id),
        };
        Aim { subject, as_player: payload.is_for_a_player() }
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let found = match self.view {
            View::List => return self.list(context),
            View::Get => {
                Found::Campaign(CampaignView::of(context.db, context.scope.seat()?)?.into())
            }
            View::Party => {
                let party =
                    Party::from(table::state(context.db, context.scope.seat()?.campaign.id)?.0);
                let total_weight_oz = party.inventory.weight_in_ounces();
                let wallet_value_cp = party.inventory.wallet.value_in_copper();
                Found::Party {
                    party: party.into(),
                    derived: Load { total_weight_oz, wallet_value_cp },
                }
            }
            View::Resume => Found::Resume(Resume::of(context.db, context.scope.seat()?)?.into()),
            View::Binding => {
                Found::Binding(Binding::new(context.scope.seat()?, spelt_by_caller(context))?)
            }
        };
        let status = if let Found::Campaign(campaign) = &found { campaign.status } else { "ok" };
        Ok(Facade::ok(self.view, found).status(status))
    }
}

impl CampaignQuery {
    fn list(&self, context: &mut Context<Dnd>) -> Result<Facade<Found>, Refusal> {
        let Payload { status, shared } = &self.payload;
        let (caller, principal) = (context.caller, context.scope.principal.clone());
        let mut ids = Seat::campaigns(context.db, &caller.tenant, &principal)?;
        // What a model reads in one room's turn may be told to that room.
        let room = caller.envelope().filter(|it| it.is_for_a_whole_turn());
        let room = room.and_then(|envelope| envelope.campaign()?.parse::<Uuid>().ok());
        ids.retain(|id| {
            room.is_none_or(|room| room == *id) && status.as_deref().is_none_or(|it| it == ACTIVE)
        });
        let view = |db: &mut Db, id| {
            let seat = Seat::find(db, &caller.tenant, &principal, id)?.ok_or_else(not_a_member)?;
            let sees_all = seat.sees_all && !shared.is_for_a_player();
            CampaignView::of(db, &Seat { sees_all, ..seat })
        };
        let (views, paged) = shared.window().search(context, ids, view)?;
        Ok(Facade::ok(self.view, Found::List(views)).paged(paged))
    }
}
