//! In a bundle, which upstream a name or a URI belongs to.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use wildmatch::WildMatch;

use super::{Member, Relay};
use crate::{
    refusal::Refusal,
    services::upstream::{Definition, Shelf, Upstream, server::FRESH, settings::is_portable},
};

const NAME_CHARS: usize = 64;

impl Member {
    /// The name that callers see. One that has to be changed or cut ends in a digest of the
    /// original, so it stays unique and does not depend on what else is listed.
    pub fn name_of(&self, item: &Definition) -> String {
        let name = format!("{}{}", self.prefix, item.name);
        if (1..=NAME_CHARS).contains(&name.len()) && name.chars().all(is_portable) {
            return name;
        }
        let letters = name.chars().map(|letter| if is_portable(letter) { letter } else { '_' });
        format!("{}_{}", String::from_iter(letters.take(NAME_CHARS - 1 - item.tag.len())), item.tag)
    }

    fn find(&self, shelf: Shelf, name: &str) -> Option<Arc<Definition>> {
        let catalog = self.upstream.catalog(shelf);
        let bare =
            catalog.get(name.strip_prefix(&self.prefix)?).filter(|it| self.name_of(it) == name);
        bare.or_else(|| catalog.find(|it| name.ends_with(&it.tag) && self.name_of(it) == name))
    }
}

impl Relay {
    /// The upstream with the longest prefix that fits, or else those that have none.
    pub(super) fn claimants(&self, name: &str) -> Vec<(usize, &Member)> {
        let fitting =
            || self.members.iter().enumerate().filter(|(_, it)| name.starts_with(&it.prefix));
        let longest = fitting().map(|(_, member)| member.prefix.len()).max();
        fitting().filter(|(_, member)| Some(member.prefix.len()) == longest).collect()
    }

    /// The tool or prompt that callers know as `name`.
    pub(super) fn known_as(&self, shelf: Shelf, name: &str) -> Option<(usize, Arc<Definition>)> {
        let mut claimants = self.claimants(name).into_iter();
        claimants.find_map(|(place, member)| Some((place, member.find(shelf, name)?)))
    }

    /// URIs turn up inside results, so they cannot be given prefixes. One belongs to the first
    /// upstream that lists it or, failing that, a template for it.
    pub(super) fn holder_of(&self, uri: &str) -> Option<usize> {
        let lists = |upstream: &Arc<Upstream>| {
            URI_SHELVES.iter().any(|it| upstream.catalog(*it).get(uri).is_some())
        };
        let listed = self.upstreams().position(lists);
        listed.or_else(|| {
            self.first_with(&[Shelf::Templates], |it| expansions(&it.name).matches(uri))
        })
    }

    /// The same, having read the lists again if need be. Failing all, it goes by its scheme.
    pub(super) async fn find_holder(&self, uri: &str) -> Option<usize> {
        if !self.is_bundle() {
            return (!self.members.is_empty()).then_some(0);
        }
        if self.holder_of(uri).is_none() {
            refresh(&Vec::from_iter(self.members.iter().enumerate()), &URI_SHELVES, FRESH)
                .await
                .ok();
        }
        let shares_scheme =
            |item: &Definition| item.name.split(':').next() == uri.split(':').next();
        self.holder_of(uri).or_else(|| self.first_with(&URI_SHELVES, shares_scheme))
    }

    fn first_with(&self, shelves: &[Shelf], fits: impl Fn(&Definition) -> bool) -> Option<usize> {
        self.upstreams().position(|upstream| {
            shelves.iter().any(|it| upstream.catalog(*it).find(&fits).is_some())
        })
    }
}

const URI_SHELVES: [Shelf; 2] = [Shelf::Resources, Shelf::Templates];

/// Fails if any of them does, once all have had their time.
pub(super) async fn refresh(
    members: &[(usize, &Member)],
    shelves: &[Shelf],
    age: Duration,
) -> Result<(), Refusal> {
    let mut reads = Vec::new();
    for (_, Member { upstream, .. }) in members {
        for shelf in shelves {
            reads.push(upstream.promptly(upstream.refresh(*shelf, age)));
        }
    }
    join_all(reads).await.into_iter().collect()
}

/// Each `{expression}` of a URI template stands for anything.
pub(super) fn expansions(template: &str) -> WildMatch {
    let fixed =
        template.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after));
    WildMatch::new(&Vec::from_iter(fixed).join("*"))
}
