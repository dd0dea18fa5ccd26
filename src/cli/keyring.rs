//! `keyring`.

use serde_json::json;

use super::{Common, output};
use crate::{keyring::folder, server::layout, server::rotation};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show which generation of keys is in force, and which replicas lack the newest
    Status,
    /// Write the next generation's files, or the first's, without opening the database
    Add,
    /// Put new keys into force: those that `add` wrote, or else ones that it makes now
    Rotate,
    /// Stop honouring the cursors, tickets and signatures of earlier generations
    Retire,
}

impl Command {
    pub(super) async fn run(self, common: &Common) -> anyhow::Result<()> {
        common.refuse_a_tenant()?;
        let (out, home) = (common.out(), async { common.open().await.map(|it| it.home) });
        match self {
            Self::Status => {
                let home = home.await?;
                let (stage, ring) = (home.ring.stage(), home.ring.clone());
                let lagging = home.store.scan(move |db| rotation::lagging(db, &ring)).await?;
                out.show(json!({
                    "in_force": stage.in_force, "oldest": stage.oldest,
                    "newest": home.ring.newest().0, "replicas_that_differ": lagging,
                }))
            }
            Self::Add => {
                let keys = common.home()?.join(layout::KEYS);
                let generation = folder::add(&keys)?;
                out.show(json!({ "generation": generation, "folder": keys }))
            }
            Self::Rotate => {
                let stage = rotation::rotate(&home.await?).await?;
                output::note("Back `keys/` up again. `loregate keyring retire` ends the old keys.");
                out.show(stage)
            }
            Self::Retire => out.show(rotation::retire(&home.await?).await?),
        }
    }
}
