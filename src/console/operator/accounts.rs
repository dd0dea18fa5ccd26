//! The tenant's accounts, and their links to campaign principals.

use askama::Template;
use serde_json::json;

use crate::{
    console::{
        page::{Answered, Page},
        visit::{Service, Visit},
    },
    refusal::Refusal,
    server::operator::accounts::{AccountPage, ListAccounts},
};

#[derive(Template)]
#[template(path = "console/operator/accounts.html")]
pub struct Accounts {
    visit: Visit,
    page: AccountPage,
}

impl Page for Accounts {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let from = visit.query.text("from").into();
        Ok(Self { page: visit.look_up(ListAccounts { from }).await?, visit })
    }

    async fn act(visit: &Visit, _: &str) -> Answered {
        let principal = visit.sent.given("principal");
        let link = json!({ "account_id": visit.sent.text("id"), "principal": principal });
        let notice =
            if principal.is_some() { "The account is linked." } else { "The link is gone." };
        visit.change(Service::Operator, "link_account", link, notice).await
    }
}
