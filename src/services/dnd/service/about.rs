//! What the service is, and whether it is well.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{folder::OWN_SKILL, query::SkillQuery};
use crate::{
    gate::{
        Arrival,
        builtin::{Context, Hints, Tool},
    },
    mcp::{TASKS, Version},
    refusal::Refusal,
    services::dnd::{Dnd, SERVICE, SYSTEM, character::CharacterType},
};

/// Says what this server is: its protocols, its tools, and how it knows who you are.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerCapabilities {}

#[derive(Serialize, JsonSchema)]
pub struct Capabilities {
    /// The newest MCP revision that is served.
    contract_version: &'static str,
    protocol_versions: Vec<&'static str>,
    /// The one that this call came by.
    transport: &'static str,
    state_owner: &'static str,
    server_version: &'static str,
    zero_knowledge_bootstrap: Bootstrap,
    principal_binding: PrincipalBinding,
    features: Features,
    tool_exposure: ToolExposure,
}

#[derive(Serialize, JsonSchema)]
struct Bootstrap {
    skill_tool: &'static str,
    skill_entrypoint: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct PrincipalBinding {
    /// The kind of credential that this call came with.
    mode: &'static str,
    /// Whom it was made as, whatever any argument says.
    principal_id: String,
}

#[derive(Serialize, JsonSchema)]
struct Features {
    extensions: [&'static str; 1],
    signed_receipts: bool,
    content_packs: bool,
    server_paths: bool,
}

#[derive(Serialize, JsonSchema)]
struct ToolExposure {
    /// False: every tool is listed to everyone, and each call is judged by itself.
    needs_loading: bool,
    tools: Vec<&'static str>,
}

impl Tool for ServerCapabilities {
    type Domain = Dnd;
    type Output = Capabilities;

    const NAME: &str = "server_capabilities";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Dnd>) -> Result<Capabilities, Refusal> {
        let transport = match &*context.docket.arrival {
            Arrival { address: Some(_), .. } => "streamable-http",
            Arrival { outlet: Some(_), .. } => "stdio",
            _ => "command line",
        };
        Ok(Capabilities {
            contract_version: Version::Modern.as_str(),
            protocol_versions: Version::ALL.iter().map(|version| version.as_str()).collect(),
            transport,
            state_owner: env!("CARGO_PKG_NAME"),
            server_version: env!("CARGO_PKG_VERSION"),
            zero_knowledge_bootstrap: Bootstrap {
                skill_tool: SkillQuery::NAME,
                skill_entrypoint: OWN_SKILL,
            },
            principal_binding: PrincipalBinding {
                mode: context.permit.standing().credential.into(),
                principal_id: context.scope.principal.to_string(),
            },
            features: Features {
                extensions: [TASKS],
                signed_receipts: true,
                content_packs: false,
                server_paths: false,
            },
            tool_exposure: ToolExposure {
                needs_loading: false,
                tools: context.domain.catalog.iter().map(|(name, _)| *name).collect(),
            },
        })
    }
}

/// Reads from the database that holds the campaigns. It is an error if that fails.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StorageStatus {}

#[derive(Serialize, JsonSchema)]
pub struct Storage {
    status: &'static str,
    /// The version of the campaigns' tables.
    schema_version: i64,
}

impl Tool for StorageStatus {
    type Domain = Dnd;
    type Output = Storage;

    const NAME: &str = "storage_status";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Dnd>) -> Result<Storage, Refusal> {
        let Context { db, caller, .. } = context;
        db.number("SELECT revision FROM campaigns WHERE tenant = ?1 LIMIT 1", &[&caller.tenant])?;
        let version = db.number("SELECT version FROM migrations WHERE part = ?1", &[&SERVICE])?;
        Ok(Storage { status: "ok", schema_version: version })
    }
}

/// Lists the game systems that a campaign can use.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SystemList {}

#[derive(Serialize, JsonSchema)]
pub struct Systems {
    result: [System; 1],
}

#[derive(Serialize, JsonSchema)]
struct System {
    id: &'static str,
    display_name: &'static str,
    character_types: [CharacterType; 3],
    /// The settings that the system adds to a new campaign.
    campaign_defaults: Map<String, Value>,
}

impl Tool for SystemList {
    type Domain = Dnd;
    type Output = Systems;

    const NAME: &str = "system_list";
    const HINTS: Hints = Hints::READS;

    fn run(&self, _: &mut Context<Dnd>) -> Result<Systems, Refusal> {
        let system = System {
            id: SYSTEM,
            display_name: "Dungeons & Dragons 5e",
            character_types: [CharacterType::Pc, CharacterType::Npc, CharacterType::Monster],
            campaign_defaults: Map::new(),
        };
        Ok(Systems { result: [system] })
    }
}
