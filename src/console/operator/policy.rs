//! A service's policy as a grid, and the form that explains one decision.

use askama::Template;
use serde_json::json;
use strum::VariantArray;

use crate::{
    console::{
        page::Page,
        visit::{Service::Operator, Visit},
    },
    policy::{Area, CredentialKind, Explanation, Outlook, Verdict},
    refusal::{Kind, Refusal},
    server::operator::policy::{Matrix, Row},
    services::dnd,
};

#[derive(Template)]
#[template(path = "console/operator/policy.html")]
pub struct Policy {
    visit: Visit,
    service: String,
    matrix: Matrix,
    explanation: Option<Explanation>,
}

impl Page for Policy {
    async fn load(mut visit: Visit) -> Result<Self, Refusal> {
        let query = visit.query.clone();
        let service = query.given("service").unwrap_or(dnd::SERVICE).to_owned();
        let (phase, credential) = (query.given("phase"), query.given("credential"));
        let grid = json!({ "service": service, "phase": phase, "credential": credential });
        let matrix: Matrix = visit.ask(Operator, "get_grid", grid).await?;
        let mut explanation = None;
        if query.is_on("name") {
            let [area, name, action, arguments, requester, host, character] =
                ["area", "name", "action", "arguments", "requester", "host", "character"]
                    .map(|it| query.given(it));
            let question = json!({
                "service": service, "phase": matrix.phase, "credential": credential, "area": area,
                "name": name, "action": action, "arguments": arguments, "requester": requester,
                "roles": query.list("roles"), "host": host, "character": character,
            });
            match visit.ask(Operator, "explain_decision", question).await {
                Err(refusal) if refusal.kind() == Kind::Invalid => visit.refusal = Some(refusal),
                answer => explanation = Some(answer?),
            }
        }
        Ok(Self { visit, service, matrix, explanation })
    }
}

impl Policy {
    fn credentials(&self) -> Vec<&'static str> {
        CredentialKind::VARIANTS.iter().map(<&str>::from).collect()
    }

    /// The query that explains one cell of the grid.
    fn why(&self, row: &Row, column: &usize) -> String {
        let role = self.matrix.roles.get(*column).cloned().flatten().unwrap_or_default();
        let query = self.visit.query.only(&["service", "phase", "credential"]);
        let query = query.with("area", row.area).with("name", &row.name).with("roles", role);
        query.with("action", row.action.as_deref().unwrap_or_default()).to_string()
    }
}
