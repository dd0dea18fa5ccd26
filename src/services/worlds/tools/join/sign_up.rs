//! Accepting a person's link without an account.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::open;
use crate::{
    gate::builtin::{Context, Hints, Tool},
    identity::{
        Need, accounts,
        pins::{self, Pin},
    },
    json::Text,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        domain::Aim,
        invitations::{self, Reader},
        members,
    },
};

/// Spends a person's code on a new account, which becomes a member. Its token is shown this once.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignUp {
    code: String,
    name: Text<1, 80>,
    pin: Pin,
}

#[derive(Serialize, JsonSchema)]
pub struct SignedUp {
    world_id: Uuid,
    token: String,
}

impl Tool for SignUp {
    type Domain = Worlds;
    type Output = SignedUp;

    const NAME: &str = "sign_up";
    const HINTS: Hints = Hints::ADDS;
    const NEED: Need = Need::Nothing;

    fn aim(&self) -> Aim {
        Aim::JoinCode(self.code.clone())
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<SignedUp, Refusal> {
        let (link, world, _) = open(context, &self.code)?;
        if link.terms.reader != Reader::Person {
            return Err(invitations::not_found());
        }
        let (db, ring, tenant) = (&mut *context.db, &context.domain.ring, &world.tenant);
        link.spend(db)?;
        let account = accounts::create(db, tenant, self.name.trim())?;
        pins::set(db, ring, tenant, account, &self.pin.to_string())?;
        members::add_person(db, &world, account, link.terms.role())?;
        context.docket.concerns(accounts::principal(account));
        let token = accounts::mint_token(db, ring, tenant, account, "from joining")?.secret;
        Ok(SignedUp { world_id: world.id, token })
    }
}
