//! A world, as all that is in it refers to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    identity::Tenant,
    store::{Cell, FromCell, Param, StoreError, ToParam},
};

/// A world in the database. Its id will not do, since two tenants can import the same world.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorldKey(pub(super) i64);

impl ToParam for WorldKey {
    fn to_param(&self) -> Result<Param<'_>, StoreError> {
        self.0.to_param()
    }
}

impl FromCell for WorldKey {
    fn from_cell(cell: Cell) -> Result<Self, StoreError> {
        i64::from_cell(cell).map(Self)
    }
}

#[derive(Clone, Serialize)]
pub struct World {
    #[serde(skip)]
    pub key: WorldKey,
    pub id: Uuid,
    #[serde(skip)]
    pub tenant: Tenant,
    pub owner: Uuid,
    pub name: String,
    #[serde(flatten)]
    pub switches: Switches,
    #[serde(skip)]
    pub owner_character: Option<Uuid>,
}

/// What only the owner can turn on.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Switches {
    /// Anyone may read it, with no key.
    pub public_read: bool,
    /// A seat narrates only as its own Character.
    pub agent_narrator_rule: bool,
    /// A seat's writes wait for a keeper.
    pub agent_writes_proposed: bool,
}
