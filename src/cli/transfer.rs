//! `world import` and `world export`.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use serde_json::json;
use uuid::Uuid;

use super::{Context, interruptible, output::note};
use crate::{
    identity::{accounts, keys::Scope},
    server::Change,
    services::worlds::{
        registry::{self, WorldKey},
        transfer::{self, Layout, Parcel},
    },
    store::Db,
};

const BETWEEN_REPORTS: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Import {
    /// An export file, or a world folder
    path: PathBuf,
    /// The name or id of the account that will own it, which needs a PIN
    #[arg(long)]
    owner: String,
}

#[derive(clap::Args)]
pub struct Export {
    world: Uuid,
    /// The file or folder to make
    path: PathBuf,
    /// [default: file if the path ends in .json, else folder]
    #[arg(long, value_enum)]
    format: Option<Layout>,
}

/// Short work says nothing.
fn progress() -> impl FnMut(&'static str, usize, usize) {
    let mut last = Instant::now();
    move |doing, done, total| {
        if last.elapsed() >= BETWEEN_REPORTS {
            note(format_args!("{doing} elements: {done} of {total}"));
            last = Instant::now();
        }
    }
}

impl Import {
    pub(super) async fn run(self, context: Context) -> anyhow::Result<()> {
        let Context { home, tenant, out, .. } = &context;
        let owner = home
            .read(tenant, move |db, _, tenant| Ok(accounts::find(db, tenant, &self.owner)?))
            .await?;
        anyhow::ensure!(
            owner.has_pin,
            "`{0}` has no PIN yet. Set one with `loregate pin set {0}`",
            owner.name
        );
        let mut parcel = Parcel::read(&self.path, &mut progress())?;
        let begin = move |change: &mut Change| {
            Ok((transfer::begin(change.db, change.tenant, owner.id, &mut parcel)?, parcel))
        };
        let (world, mut parcel) = home.change(tenant, "world import", begin).await?;
        let notes = std::mem::take(&mut parcel.notes);
        let count = parcel.elements.len();
        let imported = fill(&context, world, parcel, owner.id).await;
        if imported.is_err() {
            home.store.write(move |db| transfer::undo(db, world)).await.ok();
        }
        let (id, key) = imported?;
        notes.iter().for_each(note);
        note(format_args!(
            "Set OW_WORLD to this id and OW_API_KEY to this key. Its PIN is `{}`'s.",
            owner.name
        ));
        out.show(json!({ "id": id, "elements": count, "key": key }))
    }
}

/// Returns the world's id, and a write key.
async fn fill(
    Context { home, tenant, .. }: &Context,
    world: WorldKey,
    parcel: Parcel,
    owner: Uuid,
) -> anyhow::Result<(Uuid, String)> {
    let filled = async { Ok(transfer::fill(&home.store, world, parcel, progress()).await?) };
    let staged = interruptible(filled).await?;
    let finish = move |change: &mut Change| {
        let world = staged.open(change.db, change.tenant, owner)?;
        let key = world.mint_key(change.db, change.ring, &world.grant(None, Scope::Write), "")?;
        change.concerns(world.id);
        Ok((world.id, key.secret))
    };
    home.change(tenant, "world import", finish).await
}

impl Export {
    pub(super) async fn run(
        self,
        Context { home, tenant, out, .. }: Context,
    ) -> anyhow::Result<()> {
        let Self { world, path, format } = self;
        let is_json =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let layout = format.unwrap_or(if is_json { Layout::File } else { Layout::Folder });
        let write = move |db: &mut Db, _: &_, tenant: &_| {
            let world = registry::find(db, tenant, world)?;
            transfer::export(db, &world, layout, &path, &mut progress())
        };
        let exported = home.read(&tenant, write).await?;
        let record = move |change: &mut Change| {
            change.concerns(world);
            Ok(())
        };
        home.change(&tenant, "world export", record).await?;
        out.show(exported)
    }
}
