//! `console`.

use anyhow::{Context as _, ensure};
use http::Uri;
use serde_json::json;

use super::{Context, output};
use crate::{
    clock::{SignedDuration, Time},
    identity::{
        accounts::{self, Account},
        sessions,
    },
    server::{Change, Config, http::sign_in_url, replicas},
};

#[derive(clap::Args)]
pub struct Link {
    /// Its name or id [default: the tenant's first operator]
    account: Option<String>,
    /// Where people reach the gateway, such as https://lore.example [default: where it listens]
    #[arg(long, value_name = "URL")]
    origin: Option<Uri>,
    /// How long the link waits to be used, up to 168h
    #[arg(long, default_value = "1h", value_name = "TIME")]
    valid_for: SignedDuration,
}

impl Link {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        let Self { account, origin, valid_for } = self;
        ensure!(
            valid_for.is_positive() && valid_for <= sessions::LIFE,
            "--valid-for is 1s to 168h"
        );
        let is_bare =
            |url: &Uri| url.scheme().is_some() && url.path() == "/" && url.query().is_none();
        ensure!(
            origin.iter().all(is_bare),
            "--origin is a scheme and a host, such as https://lore.example"
        );
        let server = Config::load(&home.config_file())?.server;
        let mint = move |change: &mut Change| {
            let Change { db, ring, tenant, .. } = change;
            let running = replicas::live(db, Time::now())?.pop().and_then(|it| it.origin);
            let origin = origin.map(|url| url.to_string()).or(running);
            let origin = origin.unwrap_or_else(|| server.origin(server.listen));
            let site = tenant.site(origin.trim_end_matches('/'));
            let Account { id, name, .. } = match &account {
                Some(named) => accounts::find(db, tenant, named)?,
                None => accounts::first_operator(db, tenant)?.context(
                    "there is no operator. Name an account, or see `loregate account operator`",
                )?,
            };
            let code = sessions::mint_link(db, ring, tenant, id, valid_for)?;
            change.concerns(id);
            Ok((name, sign_in_url(&site, &code)))
        };
        let (name, link) = home.change(&tenant, "console link", mint).await?;
        if out.json {
            return out.show(json!({ "account": name, "link": link }));
        }
        output::note(format_args!("This link signs in as `{name}`, once, within {valid_for:#}."));
        output::line(link)
    }
}
