//! Upstreams' health, and their definitions that wait for approval.

use askama::Template;
use serde_json::json;

use crate::{
    console::{
        page::{Answered, Page},
        visit::{Service, Visit},
    },
    refusal::Refusal,
    server::operator::upstreams::{ListUpstreams, Report},
    services::upstream::Health,
};

#[derive(Template)]
#[template(path = "console/operator/upstreams.html")]
pub struct Upstreams {
    visit: Visit,
    upstreams: Vec<Report>,
}

impl Page for Upstreams {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        Ok(Self { upstreams: visit.look_up(ListUpstreams {}).await?.upstreams, visit })
    }

    async fn act(visit: &Visit, _: &str) -> Answered {
        let [upstream, fingerprint] =
            ["upstream", "fingerprint"].map(|field| visit.sent.text(field));
        let shown = json!({ "upstream": upstream, "fingerprint": fingerprint });
        visit
            .change(
                Service::Operator,
                "approve_definition",
                shown,
                "Approved. The tool is served again.",
            )
            .await
    }
}

/// Those of a diff, without its heading. A definition can hide instructions in characters that
/// show as nothing, so those are spelt out.
fn lines(diff: &str) -> Vec<String> {
    let spelt = |letter: char| match letter {
        '"' | '\'' | '\\' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    };
    let shown = |line: &str| match line.starts_with("@@") {
        true => "…".to_owned(),
        false => line.chars().map(spelt).collect(),
    };
    diff.lines().skip_while(|line| !line.starts_with("@@")).map(shown).collect()
}
