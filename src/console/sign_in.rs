//! Signing in, with a link's code or an account token.

use askama::Template;
use axum::response::Response;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{
    cookies::Slot,
    page::{Answered, Page},
    visit::{Service, Visit, has_ended},
};
use crate::{
    identity::{Presented, keys::LINK_PREFIX},
    refusal::{Kind, Refusal},
};

#[derive(Template)]
#[template(path = "console/sign-in.html")]
pub struct SignIn {
    visit: Visit,
}

impl Page for SignIn {
    const IS_OPEN: bool = true;

    async fn load(visit: Visit) -> Result<Self, Refusal> {
        Ok(Self { visit })
    }

    async fn act(visit: &Visit, _: &str) -> Answered {
        begin_session(visit, code_in(visit.sent.text("secret")), visit.go("")).await
    }
}

/// People paste a whole link as well as its code.
pub fn code_in(pasted: &str) -> &str {
    pasted.rsplit('#').next().unwrap_or(pasted)
}

/// Puts the session's cookie on `response`.
pub async fn begin_session(visit: &Visit, secret: &str, response: Response) -> Answered {
    #[derive(Deserialize)]
    struct SignedIn {
        session: String,
    }

    let (presented, message) = match secret.starts_with(LINK_PREFIX) {
        true => (
            Presented { console: Some(secret.into()), ..Presented::default() },
            "This link has been used, or has expired. Ask the operator for another.",
        ),
        false => (
            Presented { bearer: Some(secret.into()), ..Presented::default() },
            "That is not a working account token. One starts with ow_a_.",
        ),
    };
    let reworded = |refusal: Refusal| match refusal.kind() {
        Kind::Unauthenticated | Kind::KeyRevoked | Kind::Expired => {
            Kind::Unauthenticated.because(message)
        }
        _ => refusal,
    };
    let signed_in = visit.act_as(presented, Service::Account, "sign_in", json!({})).await;
    let SignedIn { session } = signed_in.map_err(reworded)?;
    if visit.session.is_some() {
        end_old_session(visit).await?;
    }
    Ok(visit.jar.write(Slot::Session, Some(&session), response))
}

/// A browser that lost the old cookie could never sign it out, so it keeps it unless this works.
async fn end_old_session(visit: &Visit) -> Result<(), Refusal> {
    match visit.act::<IgnoredAny>(Service::Account, "sign_out", json!({})).await {
        Err(why) if !has_ended(&why) => Err(why.kind().because(format!(
            "You are still signed in as before, since that session could not be ended. {why} If you \
             used a link, ask for a new one."
        ))),
        _ => Ok(()),
    }
}
