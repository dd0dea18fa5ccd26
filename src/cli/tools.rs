//! `tools`: the reference of a service, made from the same declarations that serve it.

use anyhow::ensure;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Context, output::line, upstreams};
use crate::{json::one_or_many, server::Gateway};

#[derive(clap::Args)]
pub struct Tools {
    service: String,
    /// Show only this tool
    tool: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    input_schema: Schema,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    description: String,
    properties: Map<String, Value>,
    required: Vec<String>,
}

impl Tools {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        context.with_gateway(async |gateway| self.show(gateway, &context).await).await
    }

    async fn show(
        &self,
        gateway: &Gateway,
        Context { tenant, out, .. }: &Context,
    ) -> anyhow::Result<()> {
        let endpoint = gateway.mcp_endpoint(tenant, &self.service)?;
        let mut tools: Vec<Value> = match &endpoint.profile.fixed {
            Some(fixed) => serde_json::from_str(fixed.tools.get())?,
            None => {
                let upstream = upstreams::find(gateway, tenant, &self.service)?;
                upstreams::tools(&upstream).await?.iter().map(|tool| tool.value()).collect()
            }
        };
        if let Some(name) = &self.tool {
            tools.retain(|tool| tool.get("name").is_some_and(|it| it == name));
            ensure!(!tools.is_empty(), "`{}` has no tool `{name}`", self.service);
        }
        if out.json {
            return out.show(tools);
        }
        for tool in tools {
            let Listed { name, description, input_schema } = serde_json::from_value(tool)?;
            line(format_args!("{name}: {description}"))?;
            print_arguments(&input_schema, "")?;
            line("")?;
        }
        Ok(())
    }
}

/// Goes one level down, into arguments such as `payload`.
fn print_arguments(schema: &Schema, parent: &str) -> anyhow::Result<()> {
    for (name, property) in &schema.properties {
        let inner = Schema::deserialize(property).unwrap_or_default();
        let kind = property.get("enum").or(property.get("type")).unwrap_or(&Value::Null);
        let kinds = one_or_many(kind);
        let kinds = kinds.iter().filter_map(Value::as_str).filter(|kind| *kind != "null");
        let kinds = Vec::from_iter(kinds).join("|");
        let required = if schema.required.contains(name) { ", required" } else { "" };
        line(format!("  {parent}{name} ({kinds}{required}) {}", inner.description).trim_end())?;
        if parent.is_empty() {
            print_arguments(&inner, &format!("{name}."))?;
        }
    }
    Ok(())
}
