//! What agents did lately.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{values::List, view, viewer};
use crate::{
    audit::{Facet, Outcome, Recalled, Search, Term},
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    identity::keys,
    policy::{CredentialKind, Name},
    refusal::Refusal,
    services::worlds::{
        Worlds,
        members::{self, Role},
        view::{AgentChange, Viewer},
    },
    store::{Db, StoreError},
};

const MOST: usize = 30;

/// Lists the elements that you see and that an agent was the last to write, newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListAgentChanges {}

impl Tool for ListAgentChanges {
    type Domain = Worlds;
    type Output = List<AgentChange>;

    const NAME: &str = "list_agent_changes";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        Ok(List { data: view(context)?.changed_by_agents(context.db, MOST)? })
    }
}

/// Lists the latest calls with the world's keys: for the owner all, and otherwise those of your
/// own keys and seats.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListAgentCalls {}

#[derive(Serialize, JsonSchema)]
pub struct AgentCall {
    at: Time,
    operation: String,
    outcome: Outcome,
    why: Option<String>,
    /// The label of the key, which for a seat is the seat's name.
    key_name: Option<String>,
    key_last4: Option<String>,
}

impl Tool for ListAgentCalls {
    type Domain = Worlds;
    type Output = List<AgentCall>;

    const NAME: &str = "list_agent_calls";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (viewer, db) = (viewer(context)?, &mut *context.db);
        let (world, mut records) = (&viewer.world, Vec::new());
        // An import can give a world the id of one that is gone, whose calls were someone else's.
        let since = world.keys(db)?.first().map_or(context.now, |first| first.created_at);
        let kinds = [CredentialKind::Seat, CredentialKind::WorldKey].map(<&str>::from);
        let is_by_key =
            |it: &Recalled| it.credential.as_deref().is_some_and(|kind| kinds.contains(&kind));
        for requester in requesters(db, &viewer)? {
            let terms = requester.map(|it| Term::new(Facet::Requester, &it)).into_iter();
            let terms = terms.chain([Term::new(Facet::Resource, &world.id.to_string())]).collect();
            let search =
                Search { terms, during: since..Time(i64::MAX), before: None, with_pages: false };
            records.extend(search.run(db, &world.tenant, MOST, is_by_key)?.records);
        }
        records.sort_by_key(|record| Reverse(record.seq));
        let mut data = Vec::new();
        for record in records.into_iter().take(MOST) {
            let (why, Recalled { at, operation, outcome, credential_id, .. }) =
                (record.why(), record);
            let key = credential_id.map(|id| keys::find(db, &world.tenant, id)).transpose()?;
            let (key_name, key_last4) = key.flatten().map(|key| (key.name, key.last4)).unzip();
            data.push(AgentCall { at, operation, outcome, why, key_name, key_last4 });
        }
        Ok(List { data })
    }
}

/// A member and its seats. For the owner it is `None` alone, which stands for anyone.
fn requesters(db: &mut Db, viewer: &Viewer) -> Result<Vec<Option<Name>>, StoreError> {
    if viewer.role == Role::Owner {
        return Ok(vec![None]);
    }
    let own = viewer.member_id().unwrap_or_default();
    let mut all = members::list(db, viewer.world.key)?;
    all.retain(|member| member.id == own || member.answers_to(Some(own)));
    Ok(all.iter().map(|member| Some(member.principal())).collect())
}
