//! The handshake by which SagaSmith Hosts find a tool before they call it.
//!
//! Every tool is always listed here, so an exposure is advice, and its revision stays 0.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use crate::{
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    json::{Int, List, Text},
    policy::{Area, Name, Operation},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, IDENTITY, Subject},
        binding::Binding,
        campaign::Phase,
        exposures::{Exposure, IDLE_LIFE},
        paging::{Cursor, Offset, Paged, Query, Window},
        shapes::actions,
        spelt_by_caller,
    },
};

/// Always at hand, so a search leaves them out.
const CORE: [&str; 7] = [
    "exposure",
    "server_capabilities",
    "storage_status",
    "campaign_query",
    "game_phase",
    "skill_query",
    "resolution_presentation",
];

/// Finds the tools that your role may use in the campaign's phase (`search`), and keeps a list of
/// those you mean to use (`open`, `set`, `get`). It is advice: it grants and hides nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExposureTool {
    /// What to do.
    action: Action,
    /// The campaign whose role and phase a search goes by.
    campaign_id: Option<Uuid>,
    /// From `open`. Without it, nothing is kept from one call to the next.
    exposure_handle: Option<Text<0, 256>>,
    /// For `search`: words that a tool's name or description must contain.
    #[serde(default)]
    query: Query,
    /// For `set`.
    #[serde(default)]
    add_tool_ids: List<Text<0, 256>, 100>,
    /// For `set`.
    #[serde(default)]
    remove_tool_ids: List<Text<0, 256>, 100>,
    /// The most matches in a page.
    #[serde(default)]
    limit: Int<1, 100, 20>,
    /// How many matches to skip. Not with a cursor.
    #[serde(default)]
    offset: Offset,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(Action: Open Get Search Set);

#[derive(Serialize, JsonSchema)]
pub struct Status {
    exposure_id: Option<String>,
    revision: u8,
    campaign_id: Option<Uuid>,
    principal_id: String,
    phase: Phase,
    loaded_tools: BTreeSet<String>,
    visible_tools: Vec<&'static str>,
    authorization_fingerprint: Option<String>,
    created_at: Time,
    updated_at: Time,
    expires_at: Time,
    #[serde(flatten)]
    more: More,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum More {
    Opened {
        exposure_handle: String,
        catalog_effect: &'static str,
        native_dynamic_tools: bool,
    },
    Searched {
        matches: Vec<Match>,
        #[serde(flatten)]
        paged: Paged,
    },
    Set {
        changed: bool,
    },
    Nothing {},
}

#[derive(Serialize, JsonSchema)]
struct Match {
    tool_id: &'static str,
    description: String,
    loaded: bool,
    #[schemars(with = "Vec<String>")]
    roles: Vec<Name>,
}

impl Tool for ExposureTool {
    type Domain = Dnd;
    type Output = Status;

    const NAME: &str = "exposure";
    const HINTS: Hints = Hints::ADDS;
    const COMMON: &[&str] = &[IDENTITY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.exposure_handle.take_if(|handle| handle.is_empty() || self.action == Action::Open);
        Ok(())
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn access(&self) -> Access {
        let is_kept = self.action == Action::Open || self.exposure_handle.is_some();
        if is_kept { Access::Write } else { Access::Read }
    }

    fn aim(&self) -> Aim {
        match (&self.exposure_handle, self.campaign_id) {
            (Some(handle), campaign) => Subject::Exposure(handle.to_string(), campaign).into(),
            (None, campaign) => campaign.map(Aim::from).unwrap_or_default(),
        }
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Status, Refusal> {
        let (dnd, now) = (context.domain, context.now);
        let mut handle = self.exposure_handle.as_deref().map(String::from);
        let mut exposure = match &handle {
            Some(handle) => Exposure::find(context.db, context.caller, handle, now)?,
            None => {
                Exposure { campaign: self.campaign_id, loaded: <_>::default(), created_at: now }
            }
        };
        let more = match self.action {
            Action::Get => More::Nothing {},
            Action::Search => self.search(context, &exposure)?,
            Action::Set => self.set(dnd, &mut exposure)?,
            Action::Open => More::Opened {
                exposure_handle: handle.insert(exposure.open(context.db, context.caller)?).clone(),
                catalog_effect: "guidance_only",
                native_dynamic_tools: false,
            },
        };
        self.exposure_handle.iter().try_for_each(|it| exposure.keep(context.db, it, now))?;
        let (principal, seat) = (spelt_by_caller(context), context.scope.seat.as_ref());
        let binding = seat.map(|seat| Binding::new(seat, principal)).transpose()?;
        Ok(Status {
            exposure_id: handle,
            revision: 0,
            campaign_id: seat.map(|seat| seat.campaign.id),
            principal_id: principal.into(),
            phase: seat.map_or(Phase::Lobby, |seat| seat.campaign.phase),
            loaded_tools: exposure.loaded,
            visible_tools: dnd.catalog.iter().map(|(name, _)| *name).collect(),
            authorization_fingerprint: binding.map(Binding::into_authorization_fingerprint),
            created_at: exposure.created_at,
            updated_at: now,
            expires_at: now.plus(IDLE_LIFE),
            more,
        })
    }
}

impl ExposureTool {
    fn search(&self, context: &Context<Dnd>, exposure: &Exposure) -> Result<More, Refusal> {
        let (policy, standing) = (context.permit.policy(), context.permit.standing());
        let query = self.query.to_lowercase();
        let is_wanted = |(name, description): &&(&str, String)| {
            let text = format!("{name} {description}").to_lowercase();
            !CORE.contains(name)
                && query.split_whitespace().all(|word| text.contains(word))
                && policy.could_allow(&Operation::any(Area::Tool, name), standing)
        };
        let describe = |(name, description): &(&'static str, String)| Match {
            tool_id: name,
            description: description.clone(),
            loaded: exposure.loaded.contains(*name),
            roles: policy.roles_for(&Operation::any(Area::Tool, name), standing),
        };
        let matches = context.domain.catalog.iter().filter(is_wanted).map(describe).collect();
        let (limit, offset, cursor) = (self.limit.get(), self.offset.get(), self.cursor.as_deref());
        let (matches, paged) =
            Window { query: &query, limit, offset, cursor }.cut(context, matches)?;
        Ok(More::Searched { matches, paged })
    }

    fn set(&self, dnd: &Dnd, exposure: &mut Exposure) -> Result<More, Refusal> {
        let before = exposure.loaded.clone();
        for wanted in self.add_tool_ids.iter().map(|id| &**id) {
            let (name, _) =
                dnd.catalog.iter().find(|(name, _)| *name == wanted).ok_or_else(|| {
                    Refusal::invalid("add_tool_ids", format!("There is no tool `{wanted:.100}`."))
                })?;
            exposure.loaded.insert((*name).into());
        }
        exposure.loaded.retain(|name| self.remove_tool_ids.iter().all(|gone| &**gone != name));
        Ok(More::Set { changed: exposure.loaded != before })
    }
}
