//! Reading an upstream's lists, as the gateway itself.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, RwLock};

use super::Upstream;
use crate::{
    json::Fields,
    mcp::Code,
    policy::{Area, ToolWords},
    services::upstream::{
        catalog::{Catalog, Definition, Shelf},
        link::{Failure, Line, Outgoing},
    },
};

const MOST_PAGES: usize = 1000;
const PAGE_TIMEOUT: Duration = Duration::from_secs(10);
/// How old a sight of its lists may be where a decision hangs on it.
pub const FRESH: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Stock {
    catalog: Catalog,
    /// The names in the last reading.
    listed: Mutex<HashSet<String>>,
    last_read: RwLock<Option<(Instant, Result<(), Failure>)>>,
    reading: tokio::sync::Mutex<()>,
}

impl Upstream {
    pub fn catalog(&self, shelf: Shelf) -> &Catalog {
        &self.stock(shelf).catalog
    }

    fn stock(&self, shelf: Shelf) -> &Stock {
        let [tools, prompts, resources, templates] = &self.shelves;
        match shelf {
            Shelf::Tools => tools,
            Shelf::Prompts => prompts,
            Shelf::Resources => resources,
            Shelf::Templates => templates,
        }
    }

    /// Reads a whole list now. What it no longer holds is forgotten.
    pub async fn fetch(&self, shelf: Shelf) -> Result<Vec<Arc<Definition>>, Failure> {
        let (stock, asked_at) = (self.stock(shelf), Instant::now());
        let fetched = self.read_list(&self.shared, shelf, PAGE_TIMEOUT).await;
        if let Ok(all) = &fetched {
            let (mut listed, now) =
                (stock.listed.lock(), all.iter().map(|it| it.name.clone()).collect());
            stock.catalog.forget(listed.difference(&now), asked_at);
            *listed = now;
        }
        let outcome = fetched.as_ref().map(drop).map_err(Failure::clone);
        *stock.last_read.write() = Some((Instant::now(), outcome));
        fetched
    }

    /// Reads a list again if the last reading is older than `age`. A failure is soon tried again.
    pub async fn refresh(&self, shelf: Shelf, age: Duration) -> Result<(), Failure> {
        let stock = self.stock(shelf);
        let recent = || {
            let (read_at, outcome) = stock.last_read.read().clone()?;
            let age = if outcome.is_ok() { age } else { age.min(FRESH) };
            (read_at.elapsed() < age).then_some(outcome)
        };
        if let Some(outcome) = recent() {
            return outcome;
        }
        let _turn = stock.reading.lock().await;
        match recent() {
            Some(outcome) => outcome,
            None => Box::pin(self.fetch(shelf)).await.map(drop),
        }
    }

    /// Its tools and prompts, as a policy speaks of them.
    pub async fn offered(&self) -> Result<Vec<(Area, ToolWords)>, Failure> {
        let words = |area, all: Vec<Arc<Definition>>| {
            all.into_iter().map(move |it| (area, it.words.clone()))
        };
        let mut offered = Vec::from_iter(words(Area::Tool, self.fetch(Shelf::Tools).await?));
        if self.shared.current().is_some_and(|link| link.offers("prompts")) {
            offered.extend(words(Area::Prompt, self.fetch(Shelf::Prompts).await?));
        }
        Ok(offered)
    }

    /// Whatever goes wrong, no caller's call has run by it.
    pub(super) async fn read_list(
        &self,
        line: &Arc<Line>,
        shelf: Shelf,
        patience: Duration,
    ) -> Result<Vec<Arc<Definition>>, Failure> {
        let (link, mut params, mut all) = (line.open().await?, Fields::default(), Vec::new());
        for _ in 0..MOST_PAGES {
            let asked_at = Instant::now();
            let deadline = (asked_at + patience).into();
            let list = Outgoing {
                // A child that takes one request at a time is not stalled for being busy.
                deadline: (!link.is_busy()).then_some(deadline),
                params,
                ..line.own_request(shelf.method(), "")
            };
            let page = match tokio::time::timeout_at(deadline, link.ask(&list)).await {
                Ok(Ok(Ok(page))) => Ok(page),
                Ok(Ok(Err(error))) if error.read("code") == Some(Code::UNKNOWN_METHOD) => break,
                Ok(Ok(Err(error))) => Err(format!(
                    "it refuses to list: {:.200?}",
                    error.text("message").unwrap_or_default()
                )),
                Ok(Err(failure)) => Err(failure.to_string()),
                Err(_) => Err(format!("it sends no list within {patience:?}")),
            };
            let page = page.map_err(Failure::Unreachable)?;
            all.extend(self.catalog(shelf).learn(shelf, &page, asked_at));
            let Some(cursor) = page.text("nextCursor") else { break };
            params = Fields::default().with("cursor", cursor);
        }
        Ok(all)
    }
}
