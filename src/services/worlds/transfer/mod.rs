//! Moving a world in and out, as OnlyWorlds' export file or its world folder.

mod export;
mod import;
mod parcel;
mod saved;

pub use export::{Layout, export};
pub use import::{Staged, begin, drop_abandoned, fill, undo};
pub use parcel::Parcel;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::membership::{MemberKind, Role};

const FORMAT: &str = "onlyworlds-world-export";
/// The `producer` of our own exports, which mark what is hidden.
const TOOL: &str = "loregate";
const WORLD_FILE: &str = "world.json";
const AUTHORS_FILE: &str = "authors.json";

/// Told what is being done, how much of it is done, and how much there is.
pub type Progress<'a> = &'a mut dyn FnMut(&'static str, usize, usize);

/// A member without its account or keys, so that `created_by` still names someone.
#[derive(Serialize, Deserialize)]
struct Author {
    id: Uuid,
    kind: MemberKind,
    role: Role,
    name: Option<String>,
    character: Option<Uuid>,
}
