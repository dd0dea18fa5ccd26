//! What the service says about itself, and its skills. None of it is about a campaign.

mod about;
mod folder;
mod query;
mod reading;
mod resources;

pub use folder::Skills;
pub use resources::{RESOURCES, operations};

use super::Dnd;
use crate::gate::builtin::Spec;

pub fn tools() -> Vec<Spec<Dnd>> {
    vec![
        Spec::of::<about::ServerCapabilities>(),
        Spec::of::<about::StorageStatus>(),
        Spec::of::<about::SystemList>(),
        Spec::of::<query::SkillQuery>(),
    ]
}

impl Dnd {
    pub fn with_skills(skills: Skills) -> Self {
        Self { skills, ..Self::default() }
    }
}
