//! A person's own account: its PIN, tokens and sessions.

use askama::Template;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use uuid::Uuid;

use super::{
    cookies::Slot,
    page::{Answered, Page, Reveal, unknown_action},
    visit::{Listed, Service::Account as Accounts, Visit},
};
use crate::{clock::Time, refusal::Refusal};

#[derive(Template)]
#[template(path = "console/account.html")]
pub struct Account {
    visit: Visit,
    tokens: Vec<Token>,
}

#[derive(Deserialize)]
struct Token {
    id: Uuid,
    name: String,
    last4: String,
    last_used_at: Option<Time>,
    revoked: bool,
}

#[derive(Deserialize)]
struct NewToken {
    token: String,
}

impl Page for Account {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let Listed::<Token> { data: mut tokens, .. } =
            visit.ask(Accounts, "list_tokens", json!({})).await?;
        tokens.retain(|token| !token.revoked);
        Ok(Self { visit, tokens })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        let sent = &visit.sent;
        let (operation, arguments, notice) = match action {
            "rename" => {
                ("update_account", json!({ "name": sent.text("name") }), "Your name is changed.")
            }
            "set-pin" => ("set_pin", json!({ "pin": sent.text("new_pin") }), "Your PIN is set."),
            "unlock" => ("unlock", json!({}), "Any lock is lifted, and suspended keys work again."),
            "revoke" => {
                ("revoke_token", json!({ "token_id": sent.text("id") }), "The token is revoked.")
            }
            "mint" => return mint(visit).await,
            "sign-out" => return sign_out(visit).await,
            _ => return Err(unknown_action()),
        };
        visit.change(Accounts, operation, arguments, notice).await
    }
}

async fn mint(visit: &Visit) -> Answered {
    let NewToken { token } =
        visit.act(Accounts, "create_token", json!({ "name": visit.sent.text("label") })).await?;
    Ok(visit.reveal(Reveal {
        title: "Your new token".into(),
        lead: vec![
            "It signs you in here, and can do all that you can. Keep it where you keep passwords."
                .into(),
        ],
        texts: vec![("Account token", token)],
        next: None,
    }))
}

async fn sign_out(visit: &Visit) -> Answered {
    let everywhere = json!({ "everywhere": visit.sent.is_on("everywhere") });
    visit.act::<IgnoredAny>(Accounts, "sign_out", everywhere).await?;
    Ok(visit.jar.write(Slot::Session, None, visit.go_saying("/sign-in", "You are signed out.")))
}
