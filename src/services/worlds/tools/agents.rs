//! What agents did lately.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{values::List, view, viewer};
use crate::{
    audit::{Facet, Outcome, Recalled, Search, Term},
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    identity::keys,
    policy::CredentialKind,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        members::{self, Member, Role},
        view::AgentChange,
    },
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
        let world = &viewer.world;
        let mut seats = members::list(db, world.key)?;
        seats.retain(|seat| seat.answers_to(viewer.member_id()));
        let me = context.caller.principal().cloned();
        let own = Vec::from_iter(seats.iter().map(Member::principal).chain(me));
        let is_own = |who: &Option<String>| own.iter().any(|it| Some(&**it) == who.as_deref());
        let kinds = [CredentialKind::Seat, CredentialKind::WorldKey].map(<&str>::from);
        let is_shown = |record: &Recalled| {
            record.credential.as_deref().is_some_and(|kind| kinds.contains(&kind))
                && (viewer.role == Role::Owner
                    || is_own(&record.requester)
                    || is_own(&record.sponsor))
        };
        // An import can give a world the id of one that is gone, whose calls were someone else's.
        let Some(first_key) = world.keys(db)?.into_iter().next() else {
            return Ok(List { data: Vec::new() });
        };
        let search = Search {
            during: first_key.created_at..Time(i64::MAX),
            ..Search::ever(vec![Term::new(Facet::Resource, &world.id.to_string())])
        };
        let mut data = Vec::new();
        for record in search.run(db, &world.tenant, MOST, is_shown)?.records {
            let (why, Recalled { at, operation, outcome, credential_id, .. }) =
                (record.why(), record);
            let key = credential_id.map(|id| keys::find(db, &world.tenant, id)).transpose()?;
            let (key_name, key_last4) = key.flatten().map(|key| (key.name, key.last4)).unzip();
            data.push(AgentCall { at, operation, outcome, why, key_name, key_last4 });
        }
        Ok(List { data })
    }
}
