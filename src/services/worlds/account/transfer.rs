//! The decisions around an import or an export, whose bytes the console moves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, owner};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    refusal::Refusal,
    services::worlds::{body::Named, transfer::Staged},
};

/// Asks to import a world, before its file is read.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct BeginImport {}

impl Tool for BeginImport {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "begin_import";
    const HINTS: Hints = Hints::READS;

    fn run(&self, _: &mut Context<Accounts>) -> Result<Done, Refusal> {
        Ok(Done {})
    }
}

/// Makes a world of what has been stored for the account. It has no key yet.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ImportWorld {
    staged: Staged,
}

impl Tool for ImportWorld {
    type Domain = Accounts;
    type Output = Named;

    const NAME: &str = "import_world";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Named, Refusal> {
        let world = self.staged.open(context.db, &context.caller.tenant, context.scope.account)?;
        context.docket.concerns(world.id);
        Ok((&world).into())
    }
}

/// Asks for a copy of the whole world, with what is hidden.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExportWorld {
    world_id: Uuid,
}

impl Tool for ExportWorld {
    type Domain = Accounts;
    type Output = Named;

    const NAME: &str = "export_world";
    const HINTS: Hints = Hints::READS;

    fn aim(&self) -> Option<Uuid> {
        Some(self.world_id)
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Named, Refusal> {
        context.require_presence()?;
        Ok((&owner(context)?.world).into())
    }
}
