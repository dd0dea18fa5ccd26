//! Hosts, what each may vouch for, and their secrets.

use askama::Template;
use serde_json::json;

use crate::{
    console::{
        page::{Answered, Page, Reveal, unknown_action},
        visit::{Service::Operator, Visit},
    },
    identity::hosts::{Host, SECRET_VARIABLE},
    refusal::Refusal,
    server::operator::hosts::{self, ListHosts, NewSecret},
};

#[derive(Template)]
#[template(path = "console/operator/hosts.html")]
pub struct Hosts {
    visit: Visit,
    all: hosts::Hosts,
}

impl Hosts {
    /// Whether the form that was refused is the one that changes this Host.
    fn is_refused(&self, host: &Host) -> bool {
        self.visit.tried("set") && self.visit.sent.text("id") == host.id.to_string()
    }

    /// With those that it has and that are gone from the configuration, so that saving keeps them.
    fn services_for<'a>(&'a self, host: &'a Host) -> indexmap::IndexSet<&'a String> {
        self.all.services.iter().chain(&host.reach.services).collect()
    }
}

impl Page for Hosts {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        Ok(Self { all: visit.look_up(ListHosts {}).await?, visit })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        let (sent, id) = (&visit.sent, visit.sent.text("id"));
        let NewSecret { host, secret, vouches_for_nobody } = match action {
            "add" => visit.act(Operator, "add_host", json!({ "name": sent.text("name") })).await?,
            "rotate" => {
                let hours = sent.text("overlap").parse::<i64>().ok();
                visit
                    .act(Operator, "rotate_host", json!({ "host_id": id, "overlap_hours": hours }))
                    .await?
            }
            "set" => return set(visit).await,
            "remove" => {
                return visit
                    .change(
                        Operator,
                        "remove_host",
                        json!({ "host_id": id }),
                        "The Host is removed.",
                    )
                    .await;
            }
            _ => return Err(unknown_action()),
        };
        let advice = "It vouches for nobody yet. Say for whom under Change what it may do.";
        Ok(visit.reveal(Reveal {
            title: format!("The secret of {host}"),
            lead: Vec::from_iter(vouches_for_nobody.then(|| advice.into())),
            texts: vec![
                ("In the Host's environment", format!("{SECRET_VARIABLE}={secret}")),
                ("The URL that it calls", format!("{}/dnd/mcp", visit.site())),
            ],
            next: None,
        }))
    }
}

async fn set(visit: &Visit) -> Answered {
    let sent = &visit.sent;
    // So that a field left empty never widens anything by accident, "any" is spelt `*`.
    let limit = |field| Some(sent.list(field)).filter(|list| *list != ["*"]);
    let reach = json!({
        "host_id": sent.text("id"), "services": sent.list("service"), "v1": sent.is_on("v1"),
        "issuers": limit("issuers"), "principal_prefixes": limit("prefixes"),
    });
    visit.change(Operator, "set_host", reach, "Saved. It holds from the next call.").await
}
