//! `policy init`.

use std::{fs, io::Write, sync::Arc};

use anyhow::Context as _;
use serde_json::{Value, json};

use crate::{
    cli::{Context, upstreams},
    server::{Gateway, policy_files},
    services::upstream::{Definition, Shelf},
};

#[derive(clap::Args)]
pub struct Init {
    upstream: String,
}

impl Init {
    pub async fn run(
        self,
        gateway: &Gateway,
        Context { tenant, out, .. }: &Context,
    ) -> anyhow::Result<()> {
        let upstream = upstreams::find(gateway, tenant, &self.upstream)?;
        let tools = upstreams::tools(&upstream).await?;
        let prompts = upstream.fetch(Shelf::Prompts).await.unwrap_or_default();
        let path = policy_files::path(gateway, tenant, &self.upstream);
        path.parent().into_iter().try_for_each(fs::create_dir_all)?;
        let file = fs::File::create_new(&path);
        let mut file = file.with_context(|| {
            format!("cannot make {}. A draft replaces no policy", path.display())
        })?;
        file.write_all(draft(&self.upstream, &tools, &prompts).as_bytes())?;
        out.show(json!({ "file": path, "tools": tools.len(), "roles": ["reader", "editor"] }))
    }
}

/// Each tool is named in full, so one that is added later is refused until someone allows it.
fn draft(upstream: &str, tools: &[Arc<Definition>], prompts: &[Arc<Definition>]) -> String {
    let is_read_only = |tool: &&Arc<Definition>| {
        tool.value().pointer("/annotations/readOnlyHint") == Some(&Value::Bool(true))
    };
    let (reads, writes): (Vec<_>, Vec<_>) = tools.iter().partition(is_read_only);
    let everyone = r#""reader", "editor""#;
    let heading = format!(
        "# Who may use what of `{upstream}`. This is a draft: read it before you hand out a key.\n\
         # A deny beats an allow, and what no rule allows is refused.\n\
         roles = [{everyone}]\n"
    );
    let resources = format!(
        "\n# Resources are refused until you name them.\n\
         # [[allow]]\n# roles = [{everyone}]\n# resources = [\"*\"]\n"
    );
    let reads = rule("By the upstream's own word, these only read.", everyone, "tools", &reads);
    let writes = rule("These may change things.", r#""editor""#, "tools", &writes);
    let prompts = rule("Its prompts.", everyone, "prompts", &Vec::from_iter(prompts));
    [heading, reads, writes, prompts, resources].concat()
}

fn rule(comment: &str, roles: &str, key: &str, items: &[&Arc<Definition>]) -> String {
    // A name is the upstream's text, and must not become a wildcard.
    let names = items.iter().map(|item| &item.name).filter(|name| !name.contains(['*', '?']));
    let names: String =
        names.map(|name| format!("  {},\n", toml::Value::from(name.as_str()))).collect();
    match names.is_empty() {
        true => names,
        false => format!("\n# {comment}\n[[allow]]\nroles = [{roles}]\n{key} = [\n{names}]\n"),
    }
}
