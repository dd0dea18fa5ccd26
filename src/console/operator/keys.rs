//! Service keys.

use askama::Template;
use serde_json::json;

use crate::{
    console::{
        page::{Answered, Page, Reveal, unknown_action},
        visit::{Service::Operator, Visit},
        world::connect,
    },
    refusal::Refusal,
    server::operator::keys::{ListServiceKeys, NewServiceKey, ServiceKeys},
};

#[derive(Template)]
#[template(path = "console/operator/keys.html")]
pub struct Keys {
    visit: Visit,
    page: ServiceKeys,
}

impl Page for Keys {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let from = visit.query.text("from").parse().ok();
        Ok(Self { page: visit.look_up(ListServiceKeys { from }).await?, visit })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        match action {
            "create" => create(visit).await,
            "revoke" => {
                let key = json!({ "key_id": visit.sent.text("id") });
                visit
                    .change(
                        Operator,
                        "revoke_service_key",
                        key,
                        "The key is revoked. It stops at once.",
                    )
                    .await
            }
            _ => Err(unknown_action()),
        }
    }
}

async fn create(visit: &Visit) -> Answered {
    let sent = &visit.sent;
    let new = json!({
        "service": sent.text("service"), "principal": sent.text("principal"),
        "roles": sent.list("roles"), "name": sent.text("label"),
    });
    let NewServiceKey { service, key } = visit.act(Operator, "create_service_key", new).await?;
    let url = format!("{}/{service}/mcp", visit.site());
    let clients = connect::clients(service.as_str(), &url, &[("API-Key", &key)]);
    let texts = [("Key", key)].into_iter().chain(clients).collect();
    Ok(visit.reveal(Reveal {
        title: format!("A new key for {service}"),
        texts,
        ..Reveal::default()
    }))
}
