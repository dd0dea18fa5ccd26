//! One rule, and whether it speaks of a call.

use std::num::NonZero;

use wildmatch::WildMatch;

use super::{
    Area, CredentialKind, Name, Standing,
    condition::Condition,
    paths::{bare_uri, folded_uri},
};

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Effect {
    Allow,
    Deny,
    /// So many calls a minute, by one caller, of each tool.
    #[strum(to_string = "limit of {0} a minute")]
    Limit(NonZero<u32>),
}

/// An empty list matches anything.
pub struct Rule {
    /// The file and line.
    pub id: Name,
    pub effect: Effect,
    /// A rule that names tools, resources or prompts speaks only of those that it names.
    pub patterns: Vec<(Area, WildMatch)>,
    pub actions: Vec<String>,
    pub roles: Vec<String>,
    pub phases: Vec<String>,
    pub credentials: Vec<CredentialKind>,
    pub when: Option<Condition>,
    pub because: Option<String>,
}

impl Rule {
    pub fn covers(&self, area: Area, name: &str) -> bool {
        let fits = |pattern: &WildMatch| match area {
            Area::Resource => self.fits_uri(pattern, name),
            _ => pattern.matches(name),
        };
        self.patterns.is_empty() || self.patterns_of(area).any(fits)
    }

    /// Servers differ in what they make of a URI. An allow must fit every reading, and a deny any.
    fn fits_uri(&self, pattern: &WildMatch, uri: &str) -> bool {
        let (written, bare) = (pattern.pattern(), bare_uri(uri));
        let lenient = WildMatch::new(&folded_uri(&written));
        let fits_folded = |uri: &str| lenient.matches(&folded_uri(uri));
        if self.effect != Effect::Allow {
            let unescaped = uri.replace("%23", "#").replace("%3F", "?");
            return pattern.matches(uri)
                || [uri, bare, bare_uri(&unescaped)].into_iter().any(fits_folded);
        }
        // A `?` in a pattern is a wildcard, or else the start of its own query.
        let ends = written.match_indices(['?', '#']).map(|(at, _)| at).chain([written.len()]);
        let mut paths = ends.filter_map(|end| written.get(..end));
        pattern.matches(uri)
            && paths.any(|path| WildMatch::new(path).matches(bare))
            && (fits_folded(uri) || lenient.matches(&(folded_uri(uri) + "/")))
    }

    pub fn patterns_of(&self, area: Area) -> impl Iterator<Item = &WildMatch> {
        self.patterns.iter().filter(move |(of, _)| *of == area).map(|(_, pattern)| pattern)
    }

    pub fn covers_action(&self, action: Option<&str>) -> bool {
        admits(&self.actions, action)
    }

    pub fn applies_to(&self, standing: &Standing) -> bool {
        self.unmet_by(standing).is_none()
    }

    /// The first of the rule's keys that `standing` does not match.
    pub fn unmet_by(&self, standing: &Standing) -> Option<&'static str> {
        if !admits(&self.roles, standing.roles.iter().map(|role| &**role)) {
            Some("roles")
        } else if !admits(&self.phases, standing.phase.as_deref()) {
            Some("phases")
        } else if !self.credentials.is_empty() && !self.credentials.contains(&standing.credential) {
            Some("credentials")
        } else {
            None
        }
    }

    pub fn is_for_everyone(&self) -> bool {
        self.applies_to(&Standing::default()) && self.credentials.is_empty() && self.when.is_none()
    }
}

fn admits<'a>(named: &[String], held: impl IntoIterator<Item = &'a str>) -> bool {
    named.is_empty() || held.into_iter().any(|held| named.iter().any(|name| name == held))
}
