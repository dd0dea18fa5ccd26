//! The documents that there are: our own skill, and the Markdown in the operator's folder.
//!
//! A caller's text never becomes a path. It is only compared with the ids of what a walk found.

use std::{
    collections::HashSet,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::{
    identity::Caller,
    refusal::{self, Refusal},
    services::dnd::markdown,
};

pub const OWN_SKILL: &str = "loregate.table";
const OWN_SOURCE: &str = "loregate";
const OWN_TEXT: &str = include_str!("../../../../skills/table/SKILL.md");
/// What SagaSmith calls its own folder, so that its ids hold here too.
const SOURCE: &str = "dnd";

const MOST_ENTRIES: usize = 10_000;
const MOST_DEPTH: usize = 12;
const MOST_BYTES: usize = 512 * 1024;

/// The `[skills]` table of the configuration.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Skills {
    pub folder: PathBuf,
    /// Whether resources serve the folder to callers with no credential.
    open: bool,
}

impl Default for Skills {
    fn default() -> Self {
        Self { folder: "skills".into(), open: false }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Skill,
    Asset,
}

pub struct Document {
    pub id: String,
    pub source: &'static str,
    /// `None` for our own.
    path: Option<PathBuf>,
}

impl Skills {
    /// What this caller may read: our own skill first, and then by path.
    pub fn list(&self, caller: &Caller, kind: Kind) -> Result<Vec<Document>, Refusal> {
        let own = Document { id: OWN_SKILL.into(), source: OWN_SOURCE, path: None };
        let mut documents = Vec::from_iter((kind == Kind::Skill).then_some(own));
        let may_read = self.open || caller.principal().is_some();
        let Some(root) = may_read.then(|| self.folder.canonicalize().ok()).flatten() else {
            return Ok(documents);
        };
        let is_shown = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let walk = WalkDir::new(&root).max_depth(MOST_DEPTH).sort_by_file_name();
        for (seen, entry) in walk.into_iter().filter_entry(is_shown).flatten().enumerate() {
            if seen > MOST_ENTRIES {
                return Err(refusal::Kind::TooLarge.because(format!(
                    "The skills folder is over its limit of {MOST_ENTRIES} files and folders. \
                     Tell the operator."
                )));
            }
            documents.extend(Document::at(&root, &entry, kind));
        }
        let mut ids = HashSet::new();
        documents.retain(|document| {
            let is_first = ids.insert(document.id.clone());
            if !is_first {
                tracing::warn!(id = ?document.id, "a second skill of one id is left out");
            }
            is_first
        });
        Ok(documents)
    }

    pub fn find(&self, caller: &Caller, kind: Kind, id: &str) -> Result<Document, Refusal> {
        let found = self.list(caller, kind)?.into_iter().find(|it| it.id == id.trim());
        found.ok_or_else(|| {
            let message = format!("There is no {kind} `{id:.200}`. See skill_query's `list`.");
            refusal::Kind::NotFound.because(message)
        })
    }
}

impl Document {
    fn at(root: &Path, entry: &DirEntry, kind: Kind) -> Option<Self> {
        let relative = entry.path().strip_prefix(root).ok()?;
        let is_skill = entry.file_name().eq_ignore_ascii_case("SKILL.md");
        if !relative.extension()?.eq_ignore_ascii_case("md") || is_skill != (kind == Kind::Skill) {
            return None;
        }
        let id = match (kind, relative.parent()?.to_str()?) {
            (Kind::Asset, _) => format!("{SOURCE}:{}", relative.to_str()?),
            (Kind::Skill, "") => format!("{SOURCE}.root"),
            (Kind::Skill, folder) => format!("{SOURCE}.{}", folder.replace('/', ".")),
        };
        // The walk enters no linked folder. A linked file must be in the folder itself.
        let path = match entry.file_type().is_file() {
            true => entry.path().to_owned(),
            false => entry.path().canonicalize().ok().filter(|it| it.is_file())?,
        };
        path.starts_with(root).then_some(Self { id, source: SOURCE, path: Some(path) })
    }

    pub fn text(&self) -> Result<String, Refusal> {
        let Some(path) = &self.path else { return Ok(markdown::clean(OWN_TEXT)) };
        let unfit = |why: &str| {
            refusal::Kind::Invalid.because(format!("`{}` {why}. Tell the operator.", self.id))
        };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|_| unfit("cannot be read"))?;
        if bytes.len() > MOST_BYTES {
            return Err(unfit(&format!("is over the limit of {MOST_BYTES} bytes")));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed { Err(unfit("is not UTF-8 text")) } else { Ok(markdown::clean(&text)) }
    }
}
