//! The tenant's accounts, and who each is at its campaigns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Nothing, Operator};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{
        Principal,
        accounts::{self, Account},
    },
    refusal::Refusal,
};

const PAGE: usize = 50;

/// Lists accounts by name.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListAccounts {
    /// The name to start at.
    pub from: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AccountPage {
    pub accounts: Vec<Account>,
    pub next: Option<String>,
}

impl Tool for ListAccounts {
    type Domain = Operator;
    type Output = AccountPage;

    const NAME: &str = "list_accounts";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let mut accounts =
            accounts::page(context.db, &context.caller.tenant, &self.from, PAGE as i64 + 1)?;
        let next = accounts.get(PAGE).map(|account| account.name.clone());
        accounts.truncate(PAGE);
        Ok(AccountPage { accounts, next })
    }
}

/// Lets an account see campaigns as one principal does. Without a principal, it ends that.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LinkAccount {
    pub account_id: Uuid,
    pub principal: Option<Principal>,
}

impl Tool for LinkAccount {
    type Domain = Operator;
    type Output = Nothing;

    const NAME: &str = "link_account";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        context.require_presence()?;
        let id = accounts::get(context.db, &context.caller.tenant, self.account_id)?.id;
        accounts::link(context.db, id, self.principal.as_deref())?;
        context
            .docket
            .concerns(format_args!("{id} {}", self.principal.as_deref().unwrap_or("unlinked")));
        Ok(Nothing {})
    }
}
