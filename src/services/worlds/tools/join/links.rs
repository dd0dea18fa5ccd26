//! The join links that a co-builder makes with its key.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        invitations::{self, Invitation, NewInvitation, Terms},
        members::Role,
        tools::{
            site,
            values::{Done, List},
            viewer,
        },
        view::Viewer,
    },
};

/// The owner makes links with an account token.
fn co_builder(context: &Context<Worlds>) -> Result<Arc<Viewer>, Refusal> {
    let viewer = viewer(context)?;
    let message =
        "This route is for a co-builder's key. The owner uses /account/worlds/{id}/links.";
    match viewer.role {
        Role::CoBuilder => Ok(viewer),
        _ => Err(Kind::NotCoBuilder.because(message).by("co-builders only")),
    }
}

/// Lists the world's join links, newest first, without their codes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListLinks {}

impl Tool for ListLinks {
    type Domain = Worlds;
    type Output = List<Invitation>;

    const NAME: &str = "list_links";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        Ok(List { data: invitations::list(context.db, co_builder(context)?.world.key)? })
    }
}

/// Makes a join link for a guest or a contributor. Its code is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateLink {
    link: Terms,
}

impl Tool for CreateLink {
    type Domain = Worlds;
    type Output = NewInvitation;

    const NAME: &str = "create_link";
    const HINTS: Hints = Hints::ADDS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.link.settle()
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let (maker, site) = (co_builder(context)?, site(context));
        maker.require_not_held("let others in")?;
        context.require_pin()?;
        invitations::mint(context.db, &context.domain.ring, &maker, &self.link, &site)
    }
}

/// Revokes a join link.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeLink {
    link_id: Uuid,
}

impl Tool for RevokeLink {
    type Domain = Worlds;
    type Output = Done;

    const NAME: &str = "revoke_link";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let keeper = co_builder(context)?;
        invitations::revoke(context.db, &keeper, self.link_id).map(|()| Done {})
    }
}
