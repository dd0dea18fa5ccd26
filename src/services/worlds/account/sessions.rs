//! Signing in to the console, and out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Accounts, Done};
use crate::{
    clock::Time,
    gate::builtin::{Context, Hints, Tool},
    identity::{
        Need,
        accounts::{self, Account},
        keys, pins, sessions,
    },
    refusal::Refusal,
};

/// Begins a session, for an account token or a sign-in link. A link is spent by it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SignIn {}

#[derive(Serialize, JsonSchema)]
pub struct SignedIn {
    session: String,
}

impl Tool for SignIn {
    type Domain = Accounts;
    type Output = SignedIn;

    const NAME: &str = "sign_in";
    const HINTS: Hints = Hints::ADDS;
    const NEED: Need = Need::SignIn;

    fn run(&self, context: &mut Context<Accounts>) -> Result<SignedIn, Refusal> {
        let (caller, ring) = (context.caller, &context.docket.gate.ring);
        let proof = caller.key().ok_or_else(|| Refusal::internal("a sign-in had no key"))?;
        let session =
            sessions::begin(context.db, ring, &caller.tenant, context.scope.account, proof)?;
        Ok(SignedIn { session })
    }
}

/// Says who is signed in.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetSession {}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    pub account: Account,
    /// Whether it began so lately that it need not give the PIN to show who is there.
    pub is_fresh: bool,
    pub pin_locked_until: Option<Time>,
}

impl Tool for GetSession {
    type Domain = Accounts;
    type Output = Session;

    const NAME: &str = "get_session";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Session, Refusal> {
        let (caller, account, now) = (context.caller, context.scope.account, context.now);
        Ok(Session {
            account: accounts::get(context.db, &caller.tenant, account)?,
            is_fresh: caller.session().is_some_and(|session| sessions::is_fresh(session, now)),
            pin_locked_until: pins::locked_until(context.db, account, now)?,
        })
    }
}

/// Ends this session, or all of the account's.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SignOut {
    #[serde(default)]
    everywhere: bool,
}

impl Tool for SignOut {
    type Domain = Accounts;
    type Output = Done;

    const NAME: &str = "sign_out";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Accounts>) -> Result<Done, Refusal> {
        match context.caller.session() {
            Some(own) if !self.everywhere => keys::revoke(context.db, own)?,
            _ => sessions::end_all(context.db, context.scope.account)?,
        }
        Ok(Done {})
    }
}
