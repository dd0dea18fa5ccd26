//! The same documents as MCP resources. Hosts send no envelope with those, so every listed one
//! can be read without a credential, and shows only what its reader may have.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folder::{Kind, OWN_SKILL};
use crate::{
    gate::builtin::{Access, Context, Hints, Resource, Spec, Tool},
    identity::Need,
    json::Text,
    refusal::Refusal,
    services::dnd::Dnd,
};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub const RESOURCES: &[Resource] = &[
    Resource {
        uri: "sagasmith://bootstrap",
        name: "Running a table",
        description: "How to read, write, roll and keep secrets, in each phase.",
        operation: Read::NAME,
    },
    Resource {
        uri: "sagasmith://skills/overview",
        name: "Skills",
        description: "The skills that you can read, with their URIs.",
        operation: Index::<false>::NAME,
    },
    Resource {
        uri: "sagasmith://skills/assets",
        name: "Skill assets",
        description: "The other documents that you can read, with their URIs.",
        operation: Index::<true>::NAME,
    },
    Resource {
        uri: "sagasmith://skill/{skill_id}",
        name: "Skill",
        description: "One skill, by its id.",
        operation: Read::NAME,
    },
    Resource {
        uri: "sagasmith://asset/{resource_id}",
        name: "Skill asset",
        description: "One asset, by its id in unpadded base64url.",
        operation: Read::NAME,
    },
];

pub fn operations() -> Vec<Spec<Dnd>> {
    vec![Spec::of::<Read>(), Spec::of::<Index<false>>(), Spec::of::<Index<true>>()]
}

pub fn uri(kind: Kind, id: &str) -> String {
    match kind {
        Kind::Skill => format!("sagasmith://skill/{}", utf8_percent_encode(id, ESCAPED)),
        Kind::Asset => format!("sagasmith://asset/{}", BASE64.encode(id)),
    }
}

/// Reads a document. With no id, that is our own skill.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Read {
    skill_id: Option<Text<1, 4096>>,
    resource_id: Option<Text<1, 4096>>,
}

impl Tool for Read {
    type Domain = Dnd;
    type Output = String;

    const NAME: &str = "skill_resource";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Optional;

    fn access(&self) -> Access {
        Access::Scan
    }

    /// From here on, both hold plain ids.
    fn normalise(&mut self) -> Result<(), Refusal> {
        let decode = |id: &mut Option<Text<1, 4096>>, bytes: fn(&str) -> Option<Vec<u8>>| {
            let Some(id) = id else { return Ok(()) };
            let plain = bytes(id).and_then(|it| String::from_utf8(it).ok()?.parse().ok());
            *id = plain.ok_or_else(|| Refusal::invalid("uri", "Its id is not well encoded."))?;
            Ok(())
        };
        decode(&mut self.skill_id, |id| Some(percent_decode_str(id).collect()))
            .and(decode(&mut self.resource_id, |id| BASE64.decode(id.trim_end_matches('=')).ok()))
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<String, Refusal> {
        let (kind, id) = match &self.resource_id {
            Some(id) => (Kind::Asset, &**id),
            None => (Kind::Skill, self.skill_id.as_deref().unwrap_or(OWN_SKILL)),
        };
        context.domain.skills.find(context.caller, kind, id)?.text()
    }
}

/// Lists the skills, or the assets.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Index<const OF_ASSETS: bool> {}

impl<const OF_ASSETS: bool> Tool for Index<OF_ASSETS> {
    type Domain = Dnd;
    type Output = String;

    const NAME: &'static str = if OF_ASSETS { "skill_asset_index" } else { "skill_index" };
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Optional;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<String, Refusal> {
        let (kind, title) =
            if OF_ASSETS { (Kind::Asset, "Assets") } else { (Kind::Skill, "Skills") };
        let documents = context.domain.skills.list(context.caller, kind)?;
        let lines = documents.iter().map(|it| format!("- `{}`: <{}>\n", it.id, uri(kind, &it.id)));
        let lines = String::from_iter(lines);
        Ok(format!("# {title}\n\nskill_query lists and searches all that there are.\n\n{lines}"))
    }
}
