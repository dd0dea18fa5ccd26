//! Importing and exporting a world's file. The gate decides each, and this moves the bytes.

mod export;
mod import;

pub use export::export;
pub use import::import;
use serde::Deserialize;
use tempfile::TempDir;
use uuid::Uuid;

use super::visit::Visit;
use crate::{
    refusal::Refusal,
    server::http::{Shares, Turn, Turns},
    server::layout,
};

const FILE: &str = "world-export.json";
/// Each holds a file on disk.
const SHARES: Shares = Shares { account: 1, tenant: 4, gateway: 16 };

#[derive(Deserialize)]
struct Named {
    id: Uuid,
    name: String,
}

/// With a folder for its file.
fn take_turn(visit: &Visit, turns: &'static Turns) -> Result<(Turn, TempDir), Refusal> {
    let turn = turns.take(visit.tenant(), visit.account()?, Uuid::new_v4())?;
    let folder = tempfile::tempdir_in(visit.gateway.home.path.join(layout::DATA));
    Ok((turn, folder.map_err(Refusal::internal)?))
}
