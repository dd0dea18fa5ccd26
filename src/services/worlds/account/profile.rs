//! The account itself, and its PIN.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    identity::{
        accounts::{self, Account},
        pins::{self, Pin},
    },
    json::Text,
    refusal::Refusal,
    services::worlds::registry,
};

/// Shows the account.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAccount {}

impl Tool for GetAccount {
    type Domain = Accounts;
    type Output = Account;

    const NAME: &str = "get_account";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Account, Refusal> {
        accounts::get(context.db, &context.caller.tenant, context.scope.account)
    }
}

/// Sets the PIN that goes with all of the account's keys.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetPin {
    pin: Pin,
}

impl Tool for SetPin {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "set_pin";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Done, Refusal> {
        context.require_presence()?;
        let ring = &context.docket.gate.ring;
        let tenant = &context.caller.tenant;
        pins::set(context.db, ring, tenant, context.scope.account, &self.pin.to_string())?;
        Ok(Done {})
    }
}

/// Lifts a PIN lock, on the account and on its seats, and reinstates suspended keys.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Unlock {}

#[derive(Serialize, JsonSchema)]
pub struct Unlocked {
    reinstated_keys: Vec<Uuid>,
}

impl Tool for Unlock {
    type Domain = Accounts;
    type Output = Unlocked;

    const NAME: &str = "unlock";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Unlocked, Refusal> {
        context.require_presence()?;
        let tenant = &context.caller.tenant;
        let account = context.scope.account;
        Ok(Unlocked { reinstated_keys: registry::unlock(context.db, tenant, account)? })
    }
}

/// Renames the account.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateAccount {
    name: Text<1, 80>,
}

impl Tool for UpdateAccount {
    type Domain = Accounts;
    type Output = Account;

    const NAME: &str = "update_account";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        accounts::rename(
            context.db,
            &context.caller.tenant,
            context.scope.account,
            self.name.trim(),
        )?;
        GetAccount {}.run(context)
    }
}
