//! The web console. It is a client of the gate: a page shows only what the operations that it
//! calls have answered, for the person who is signed in, and a form is one more such call.

mod account;
mod assets;
mod campaigns;
mod cookies;
mod form;
mod guard;
mod home;
mod join;
mod operator;
mod page;
mod sign_in;
mod transfer;
mod visit;
mod words;
mod world;

use std::sync::Arc;

use axum::{Router, middleware::map_response};
use page::{Missing, page};

use crate::server::{Gateway, http::CONSOLE};

pub fn router() -> Router<Arc<Gateway>> {
    let pages = [
        ("", page::<home::Home>()),
        ("/", page::<home::Home>()),
        ("/sign-in", page::<sign_in::SignIn>()),
        ("/join", page::<join::Join>()),
        ("/account", page::<account::Account>()),
        ("/import", transfer::import()),
        ("/worlds/{world}", page::<world::Elements>()),
        ("/worlds/{world}/elements/{type}/{element}", page::<world::Element>()),
        ("/worlds/{world}/proposals", page::<world::Proposals>()),
        ("/worlds/{world}/agents", page::<world::Agents>()),
        ("/worlds/{world}/members", page::<world::Members>()),
        ("/worlds/{world}/keys", page::<world::Keys>()),
        ("/worlds/{world}/settings", page::<world::Settings>()),
        ("/campaigns", page::<campaigns::Campaigns>()),
        ("/campaigns/{campaign}", page::<campaigns::Campaign>()),
        ("/operator/audit", page::<operator::Audit>()),
        ("/operator/audit/{seq}", page::<operator::Record>()),
        ("/operator/policy", page::<operator::Policy>()),
        ("/operator/hosts", page::<operator::Hosts>()),
        ("/operator/keys", page::<operator::Keys>()),
        ("/operator/upstreams", page::<operator::Upstreams>()),
        ("/operator/accounts", page::<operator::Accounts>()),
        ("/{*rest}", page::<Missing>()),
    ];
    let mut router = assets::router();
    for (path, handler) in pages {
        router = router.route(&format!("/t/{{tenant}}{CONSOLE}{path}"), handler.clone());
        router = router.route(&format!("{CONSOLE}{path}"), handler);
    }
    router.layer(map_response(guard::harden))
}
