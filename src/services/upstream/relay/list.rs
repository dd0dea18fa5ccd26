//! Lists: one page from each upstream, cut down to what the caller could use.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use super::{
    bridge,
    names::expansions,
    tickets::Purpose,
    turn::{Target, Turn},
};
use crate::{
    gate::Outcome,
    identity::tenants::Slug,
    json::{Fields, Raw, to_raw_value},
    mcp::meta,
    policy::Area,
    refusal::Refusal,
    services::upstream::{Definition, Shelf},
};

/// Where each upstream that has more goes on.
type Cursors = BTreeMap<Slug, String>;

impl Turn {
    pub async fn list(&self, shelf: Shelf) -> Result<Outcome, Refusal> {
        let (request, tickets) = (self.request(), self.tickets());
        let cursors: Option<Cursors> = tickets.sent(Purpose::Cursor(request))?;
        let name = |target: &Target| target.upstream.settings().name.clone();
        let mut targets = self.targets(shelf.area());
        targets.retain(|target| cursors.as_ref().is_none_or(|it| it.contains_key(&name(target))));

        let read = |target| {
            let mut outgoing = self.outgoing(target, request.params.clone());
            outgoing.params.remove(&["cursor"]);
            outgoing.meta.remove(&[meta::PROGRESS]);
            if let Some(cursor) = cursors.as_ref().and_then(|it| it.get(&name(&target))) {
                outgoing.params.set("cursor", cursor);
            }
            async move {
                let (catalog, asked_at) = (target.upstream.catalog(shelf), Instant::now());
                let page = self.ask(target, &outgoing).await?;
                Ok(page.map(|page| (catalog.learn(shelf, &page, asked_at), page)))
            }
        };
        let (mut result, mut items, mut next) = (Fields::default(), Vec::new(), Cursors::new());
        for (target, page) in self.with_each(targets, read).await? {
            let (definitions, page) = match page {
                Ok(page) => page,
                Err(_) if self.relay.is_bundle() => continue,
                Err(error) => return Ok(self.reply(Err(error))),
            };
            items.extend(self.visible(target, shelf, definitions).await?);
            next.extend(page.text("nextCursor").map(|cursor| (name(&target), cursor)));
            if !self.relay.is_bundle() {
                result = page;
            }
        }
        result.remove(&["nextCursor"]);
        result.set(shelf.keys().0, items);
        if !next.is_empty() {
            result.set("nextCursor", tickets.wrap(Purpose::Cursor(request), &next));
        }
        Ok(self.own_reply(result))
    }

    async fn visible(
        &self,
        target: Target<'_>,
        shelf: Shelf,
        all: Vec<Arc<Definition>>,
    ) -> Result<Vec<Raw>, Refusal> {
        let (approved, mut visible) = (target.upstream.approved().await?, Vec::new());
        for item in all {
            let is_admitted =
                shelf != Shelf::Tools || target.upstream.admits(&item, &approved).await;
            if !is_admitted {
                // The next call looks again, and is not let through by a sight from before this.
                if let Ok(line) = self.line(target, self.session()).await {
                    line.tools.lock().await.take();
                }
            } else if self.may_use(target, shelf, &item.name) {
                visible.extend(self.as_listed(target, shelf, &item));
            }
        }
        Ok(visible)
    }

    /// A template is of use if it can expand to something that a rule allows.
    fn may_use(&self, target: Target, shelf: Shelf, name: &str) -> bool {
        let leads_somewhere = || {
            let (template, policy) = (expansions(name), target.upstream.policy());
            let mut named = policy.targets().filter(|(area, _)| *area == Area::Resource);
            named.any(|(area, uri)| template.matches(&uri) && self.may_see(target, area, &uri))
        };
        self.may_see(target, shelf.area(), name) || (shelf == Shelf::Templates && leads_somewhere())
    }

    /// `None` if, in a bundle, its name would lead to something else.
    fn as_listed(&self, target: Target, shelf: Shelf, item: &Definition) -> Option<Raw> {
        let relay = &self.relay;
        // Read and written again, so that no second `name` can hide from policy in it.
        let mut listed = Fields::of(&item.json)?;
        if relay.is_bundle() {
            let leads_here = if shelf.area() == Area::Resource {
                relay.holder_of(&item.name) == Some(target.place)
            } else {
                let name = relay.members.get(target.place)?.name_of(item);
                listed.set("name", &name);
                relay
                    .known_as(shelf, &name)
                    .is_some_and(|(place, it)| place == target.place && it.name == item.name)
            };
            if !leads_here {
                let (name, bundle) = (&item.name, &relay.profile.audience.service);
                target
                    .upstream
                    .report(format!("{name:?} is left out of `{bundle}`, where its name is taken"));
                return None;
            }
        }
        if shelf == Shelf::Tools && !self.request().version.is_modern() {
            bridge::tool_for_legacy(&mut listed);
        }
        to_raw_value(&listed).ok()
    }
}
