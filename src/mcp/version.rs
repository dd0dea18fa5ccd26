//! The protocol revisions that are served.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantArray};

/// Newest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(into = "&'static str")]
pub enum Version {
    #[strum(serialize = "2026-07-28")]
    Modern,
    #[strum(serialize = "2025-11-25")]
    November2025,
    #[strum(serialize = "2025-06-18")]
    June2025,
    #[strum(serialize = "2025-03-26")]
    March2025,
}

impl Version {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn is_modern(self) -> bool {
        self == Self::Modern
    }

    pub fn legacy(text: &str) -> Option<Self> {
        text.parse().ok().filter(|version: &Self| !version.is_modern())
    }

    /// What `initialize` answers to a request for `wanted`.
    pub fn negotiate(wanted: &str) -> Self {
        Self::legacy(wanted).unwrap_or(Self::November2025)
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
