//! Modules and rulebooks that a DM imported.

mod book;
mod draft;
mod module_query;
mod outline;
mod passages;
mod progress;
mod rule_search;
mod scenes;
mod set_progress;
mod words;

pub use scenes::{SceneView, current_scene, entry as scene};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::Dnd;
use crate::{
    gate::builtin::Spec,
    refusal::{Kind, Refusal},
};

pub fn tools() -> Vec<Spec<Dnd>> {
    vec![
        Spec::of::<draft::ModuleDraft>(),
        Spec::of::<module_query::ModuleQuery>(),
        Spec::of::<set_progress::ModuleSetProgress>(),
        Spec::of::<draft::RulebookDraft>(),
        Spec::of::<rule_search::RuleSearch>(),
    ]
}

fn within(limit: usize, amount: usize, what: &str, advice: &str) -> Result<(), Refusal> {
    match amount <= limit {
        true => Ok(()),
        false => Err(Kind::TooLarge.because(format!("The limit is {limit} {what}. {advice}"))),
    }
}

/// The same for the same name, and not to be guessed without `whole`.
fn id_within(whole: Uuid, name: &str) -> Uuid {
    let digest = Sha256::new().chain_update(whole).chain_update(name).finalize();
    uuid::Builder::from_custom_bytes(digest.first_chunk().copied().unwrap_or_default()).into_uuid()
}
