//! The roles, and how they rank.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};

use crate::{
    refusal::{Kind, Refusal},
    store::stored_as_text,
};

// Lowest first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    AsRefStr,
    EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// The view of a demo key, and of whoever has no key. No member has it.
    Public,
    Guest,
    Contributor,
    CoBuilder,
    Owner,
}

stored_as_text!(Role);

impl Role {
    pub const NAMES: &[&str] = &["owner", "co_builder", "contributor", "guest", "public"];

    pub fn is_keeper(self) -> bool {
        self >= Self::CoBuilder
    }

    pub fn check_is_for_members(self) -> Result<(), Refusal> {
        match self {
            Self::Guest | Self::Contributor | Self::CoBuilder => Ok(()),
            _ => Err(Refusal::invalid("role", "A role is co_builder, contributor or guest.")),
        }
    }

    pub fn check_is_for_players(self) -> Result<(), Refusal> {
        let fixed = || Kind::PlayerRoleFixed.because("A player is always a guest.").about("role");
        (self == Self::Guest).ok_or_else(fixed)
    }
}
