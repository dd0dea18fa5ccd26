//! How the store fails, and what a caller is told of it.

use super::lanes::{LONGEST_WAIT, MOST_WAITING};
use crate::refusal::{Kind, Refusal};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("database: {0}")]
    Database(String),
    #[error("the database cannot be written, and its disk may be full: {0}")]
    Full(String),
    #[error("another process has held the database's write lock for 10 s")]
    Locked,
    #[error("the write may have been applied, but the database did not say so ({0})")]
    InDoubt(String),
    #[error(transparent)]
    Away(#[from] Outage),
    #[error("the database holds a value that cannot be read: {0}")]
    Unreadable(String),
    #[error("text cannot hold the character U+0000")]
    Nul,
    #[error("{MOST_WAITING} transactions are waiting, or one has waited for {LONGEST_WAIT:?}")]
    Busy,
    #[error("The answer would be over the limit of {0} bytes. Ask for fewer items at once.")]
    TooMuch(usize),
}

/// Why a process cannot use its database for now.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Outage {
    #[error("The database is not available")]
    Unreachable,
    #[error("The database cannot be written, and its disk may be full")]
    Full,
    #[error("The database has been moved, or taken over by a newer Loregate")]
    Superseded,
    #[error("This process lacks the keys that are in force in the key ring")]
    KeyRing,
}

impl StoreError {
    pub(super) fn outage(&self) -> Outage {
        match self {
            Self::Away(outage) => *outage,
            Self::Full(_) => Outage::Full,
            _ => Outage::Unreachable,
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        use StoreError::*;
        if let Database(_) | Full(_) | Locked | InDoubt(_) = error {
            tracing::error!(cause = %error, "the database failed");
        }
        let message = match error {
            Nul => return Kind::Invalid.because("Text cannot hold the character U+0000."),
            TooMuch(_) => return Kind::TooLarge.because(error.to_string()),
            Unreadable(_) => return Self::internal(error),
            Busy | Locked => format!("Busy: {error}. Try again."),
            Database(_) | Full(_) | Away(_) => format!("{}. Try again.", error.outage()),
            InDoubt(_) => "The database went away, and the write may have been applied. Repeat it \
                           with the same idempotency key, or read before you write again."
                .into(),
        };
        Kind::Busy.because(message).retry_in(5).by("database")
    }
}
