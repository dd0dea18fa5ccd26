//! One rule, and whether it speaks of a call.

use wildmatch::WildMatch;

use super::{CredentialKind, Name, Standing, condition::Condition};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Allow,
    Deny,
}

/// An empty list matches anything.
pub struct Rule {
    /// The file and line.
    pub id: Name,
    pub effect: Effect,
    pub tools: Vec<WildMatch>,
    pub actions: Vec<String>,
    pub roles: Vec<String>,
    pub phases: Vec<String>,
    pub credentials: Vec<CredentialKind>,
    pub when: Option<Condition>,
    pub because: Option<String>,
}

impl Rule {
    pub fn covers(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|pattern| pattern.matches(tool))
    }

    pub fn covers_action(&self, action: Option<&str>) -> bool {
        admits(&self.actions, action)
    }

    pub fn applies_to(&self, standing: &Standing) -> bool {
        admits(&self.roles, standing.roles.iter().map(|role| &**role))
            && admits(&self.phases, standing.phase.as_deref())
            && (self.credentials.is_empty() || self.credentials.contains(&standing.credential))
    }
}

fn admits<'a>(named: &[String], held: impl IntoIterator<Item = &'a str>) -> bool {
    named.is_empty() || held.into_iter().any(|held| named.iter().any(|name| name == held))
}
