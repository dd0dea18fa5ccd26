//! The owner's join links.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, List, owner, site};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    refusal::Refusal,
    services::worlds::invitations::{self, Invitation, NewInvitation, Terms},
};

/// Lists the world's join links, newest first, without their codes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListLinks {
    world_id: Uuid,
}

impl Tool for ListLinks {
    type Domain = Accounts;
    type Output = List<Invitation>;

    const NAME: &str = "list_links";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        Ok(List { data: invitations::list(context.db, owner(context)?.world.key)? })
    }
}

/// Makes a join link for an agent, a person or players. Its code is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateLink {
    world_id: Uuid,
    link: Terms,
}

impl Tool for CreateLink {
    type Domain = Accounts;
    type Output = NewInvitation;

    const NAME: &str = "create_link";
    const HINTS: Hints = Hints::ADDS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.link.settle()
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let (owner, site) = (owner(context)?, site(context));
        context.require_pin()?;
        invitations::mint(context.db, &context.docket.gate.ring, &owner, &self.link, &site)
    }
}

/// Revokes a join link.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeLink {
    world_id: Uuid,
    link_id: Uuid,
}

impl Tool for RevokeLink {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "revoke_link";
    const HINTS: Hints = Hints::OVERWRITES;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let owner = owner(context)?;
        invitations::revoke(context.db, &owner, self.link_id).map(|()| Done {})
    }
}
