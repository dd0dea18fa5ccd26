//! Reading the modules that are in use.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use super::{
    book::{Book, Counts, Shelf},
    progress::{Progress, Scope},
    scenes::{self, Entry, Origin, SceneView},
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        access::Seat,
        arguments::{Aim, IDENTITY},
        paging::{Cursor, Limit, Query},
        shapes::{Facade, QueryPayload, actions, needed},
    },
    store::Db,
};

/// Reads the modules in use. Players see a module's title, and only those scenes that a DM opened
/// to them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModuleQuery {
    /// The campaign.
    campaign_id: Uuid,
    /// `list`: the modules. `index`: their scenes, without text. `scene`: one scene with its text.
    /// `current`: the current scene, or null. `progress`: the scenes that have progress.
    #[serde(default)]
    view: View,
    /// What the view is about.
    #[serde(default)]
    payload: Payload,
    /// For `list`, `index` and `progress`: text that an item must contain.
    #[serde(default)]
    query: Query,
    /// How many items a page has.
    #[serde(default)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    cursor: Option<Cursor>,
}

actions!(View: List Index Scene Current Progress);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Payload {
    /// For `index` and `progress`: only this module's scenes.
    module_id: Option<Uuid>,
    /// For `scene`: which.
    scene_id: Option<Uuid>,
    /// Whose progress: `party` (the default), `group:<name>` or `player:<character id>`. Where a
    /// scope has none of its own, the party's is shown.
    scope_id: Option<Scope>,
    #[serde(flatten)]
    shared: QueryPayload,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Found {
    Modules(Vec<Module>),
    Scenes(Vec<Listed>),
    Scene(Option<SceneView>),
}

#[derive(Serialize, JsonSchema)]
pub struct Module {
    id: Uuid,
    campaign_id: Uuid,
    title: String,
    active: bool,
    #[serde(flatten)]
    source: Option<Source>,
}

/// For DMs alone.
#[derive(Serialize, JsonSchema)]
struct Source {
    source_key: String,
    checksum: String,
    #[serde(flatten)]
    counts: Option<Counts>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    #[serde(flatten)]
    entry: Entry,
    #[serde(flatten)]
    origin: Option<Origin>,
    #[serde(flatten)]
    progress: Option<Progress>,
}

impl Tool for ModuleQuery {
    type Domain = Dnd;
    type Output = Facade<Found>;

    const NAME: &str = "module_query";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = &[IDENTITY];
    const ACTIONS: &[&str] = View::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        self.payload.shared.gather(&self.query, self.limit, &self.cursor);
        self.payload.scope_id.get_or_insert_default();
        self.payload.shared.check_campaign(self.campaign_id)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.view.into())
    }

    fn access(&self) -> Access {
        if matches!(self.view, View::Index | View::Progress) { Access::Scan } else { Access::Read }
    }

    fn aim(&self) -> Aim {
        Aim { as_player: self.payload.shared.is_for_a_player(), ..self.campaign_id.into() }
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let (seat, db) = (&context.scope.seat()?.clone(), &mut *context.db);
        let (scope, window) =
            (&self.payload.scope_id.clone().unwrap_or_default(), self.payload.shared.window());
        scope.check(db, seat)?;
        let (found, paged) = match self.view {
            View::Current => {
                return Ok(Facade::ok(self.view, Found::Scene(scenes::current(db, seat, scope)?)));
            }
            View::Scene => {
                let id = needed(self.payload.scene_id, self.view, "payload.scene_id")?;
                let entry = scenes::entry(db, seat, id)?;
                let progress = entry.progress(db, seat, scope)?;
                let scene = entry.read(db, seat, progress)?;
                return Ok(Facade::ok(self.view, Found::Scene(Some(scene))));
            }
            View::List => {
                let books = Shelf::Module.active(db, seat.campaign.id)?.into_iter();
                let (page, paged) = window.sift(context, books.map(|it| Module::new(it, seat)))?;
                (Found::Modules(page), paged)
            }
            View::Index | View::Progress => {
                let ids = self.scenes(db, seat, scope)?;
                let (page, paged) = window.search(context, ids, |db, id| {
                    let entry = scenes::entry(db, seat, id)?;
                    let (origin, progress) = entry.progress(db, seat, scope)?.unzip();
                    Ok(Listed { entry, origin, progress })
                })?;
                (Found::Scenes(page), paged)
            }
        };
        Ok(Facade::ok(self.view, found).paged(paged))
    }
}

impl ModuleQuery {
    /// Those that the view lists for this member, in order.
    fn scenes(&self, db: &mut Db, seat: &Seat, scope: &Scope) -> Result<Vec<Uuid>, Refusal> {
        let mut modules = Shelf::Module.active(db, seat.campaign.id)?;
        if let Some(id) = self.payload.module_id {
            modules.retain(|module| module.id == id);
            if modules.is_empty() {
                let message =
                    format!("No module `{id}` is in use here. `list` gives those that are.");
                return Err(Kind::NotFound.because(message));
            }
        }
        let mut ids = Vec::new();
        for module in &modules {
            ids.extend(scenes::known(db, seat, module)?);
        }
        if self.view == View::Progress {
            let visited = HashSet::<_>::from_iter(scope.visited(db, seat)?);
            ids.retain(|id| visited.contains(id));
        }
        Ok(ids)
    }
}

impl Module {
    fn new(Book { id, campaign, details, is_active, .. }: Book, seat: &Seat) -> Self {
        let (source_key, checksum, counts) = (details.source_key, details.checksum, details.counts);
        let source = seat.sees_all.then_some(Source { source_key, checksum, counts });
        Self { id, campaign_id: campaign, title: details.title, active: is_active, source }
    }
}
