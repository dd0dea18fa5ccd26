//! Holding an upstream's tools to their pinned definitions.

use std::{sync::Arc, time::Instant};

use super::{FRESH, Upstream};
use crate::{
    services::upstream::{
        Definition, Shelf,
        link::{Failure, Line},
        pins::{Approved, Pins},
    },
    store::{Db, StoreError},
};

impl Upstream {
    pub async fn approved(&self) -> Result<Approved, StoreError> {
        let load = || {
            let (tenant, name) = self.id.clone();
            move |db: &mut Db| Ok(Some(Pins::load(db, &tenant, &name)?.map(Pins::fingerprints)))
        };
        Ok(self.access.commons.pins.get::<StoreError, _>(&self.id, load).await?.flatten())
    }

    /// The tool as the server at the end of this very line listed it a moment ago. Each child and
    /// each session can have tools of its own.
    pub async fn sight(
        &self,
        line: &Arc<Line>,
        tool: &str,
        deadline: Instant,
    ) -> Result<Option<Arc<Definition>>, Failure> {
        let mut sight = line.tools.lock().await;
        let recent = sight.as_ref().filter(|(seen_at, _)| seen_at.elapsed() < FRESH);
        if let Some(definition) = recent.and_then(|(_, tools)| tools.get(tool)) {
            return Ok(Some(definition.clone()));
        }
        let patience = deadline.saturating_duration_since(Instant::now());
        let tools = self.read_list(line, Shelf::Tools, patience).await?.into_iter();
        let (_, tools) =
            sight.insert((Instant::now(), tools.map(|it| (it.name.clone(), it)).collect()));
        Ok(tools.get(tool).cloned())
    }

    /// Whether a tool may be listed and called. If not, the operator is told why, once.
    pub async fn admits(&self, tool: &Definition, approved: &Approved) -> bool {
        let Definition { name, fingerprint, params, .. } = tool;
        if let Err(why) = params {
            self.report(format!("the tool {name:?} is left out: {why}"));
            return false;
        }
        let is_approved = approved.as_ref().is_none_or(|it| it.get(name) == Some(fingerprint));
        if !is_approved && !self.watch.knows(fingerprint) {
            let held = Box::pin(self.hold(tool)).await;
            // Until it is stored it is tried again, or it could never be approved in the console.
            if held.is_ok() {
                self.watch.is_news(fingerprint);
            }
            let diff = held.unwrap_or_else(|error| error.to_string());
            let approval = format!("loregate upstream pin {}", self.id.1);
            self.report(format!("the tool {name:?} is withheld until `{approval}`: {diff:?}"));
        }
        is_approved
    }

    /// Keeps the definition for the operator to approve, and returns its diff.
    async fn hold(&self, tool: &Definition) -> Result<String, StoreError> {
        let ((tenant, upstream), name, value) = (self.id.clone(), tool.name.clone(), tool.value());
        let hold = move |db: &mut Db| {
            let Some(mut pins) = Pins::load(db, &tenant, &upstream)? else {
                return Ok(String::new());
            };
            pins.notice(&name, value);
            pins.save(db, &tenant, &upstream).map(|()| pins.diff(&name))
        };
        self.access.commons.store.write(hold).await
    }
}
