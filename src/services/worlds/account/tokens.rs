//! An account's tokens.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Accounts, Done, List};
use crate::{
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{
        accounts,
        keys::{self, Key, KeyKind},
    },
    json::Text,
    refusal::{Kind, Refusal},
};

#[derive(Serialize, JsonSchema)]
pub struct TokenRow {
    id: Uuid,
    name: String,
    last4: String,
    last_used_at: Option<Time>,
    revoked: bool,
}

impl From<Key> for TokenRow {
    fn from(Key { id, name, last4, last_used_at, revoked, .. }: Key) -> Self {
        Self { id, name, last4, last_used_at, revoked }
    }
}

/// Lists the account's tokens, without their secrets.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTokens {}

impl Tool for ListTokens {
    type Domain = Accounts;
    type Output = List<TokenRow>;

    const NAME: &str = "list_tokens";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        let tokens = keys::held_by(context.db, context.scope.account, KeyKind::Token)?;
        Ok(List { data: tokens.into_iter().map(TokenRow::from).collect() })
    }
}

/// Mints a token, which is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateToken {
    /// A label.
    #[serde(default)]
    name: Text<0, 80>,
}

#[derive(Serialize, JsonSchema)]
pub struct NewToken {
    #[serde(flatten)]
    row: TokenRow,
    token: String,
}

impl Tool for CreateToken {
    type Domain = Accounts;
    type Output = NewToken;

    const NAME: &str = "create_token";
    const HINTS: Hints = Hints::ADDS;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        context.require_presence()?;
        let ring = &context.docket.gate.ring;
        let tenant = &context.caller.tenant;
        let minted =
            accounts::mint_token(context.db, ring, tenant, context.scope.account, &self.name)?;
        Ok(NewToken { row: minted.key.into(), token: minted.secret })
    }
}

/// Revokes one of the account's tokens.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeToken {
    token_id: Uuid,
}

impl Tool for RevokeToken {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "revoke_token";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Self::Output, Refusal> {
        context.require_presence()?;
        let mut own = keys::held_by(context.db, context.scope.account, KeyKind::Token)?.into_iter();
        let token = own.find(|token| token.id == self.token_id);
        keys::revoke(
            context.db,
            &token.ok_or_else(|| Kind::NotFound.because("Token not found."))?,
        )?;
        Ok(Done {})
    }
}
