//! Where a page of a list or of the feed ends.

use std::{fmt, str::FromStr};

use uuid::Uuid;

/// A place in the order of changes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub seq: i64,
    pub id: Uuid,
}

impl Position {
    /// After everything with that sequence number.
    pub fn after(seq: i64) -> Self {
        Self { seq, id: Uuid::max() }
    }
}

impl FromStr for Position {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (seq, id) = text.split_once(':').map_or((text, None), |(seq, id)| (seq, Some(id)));
        let at = Self::after(seq.parse().ok().filter(|seq| *seq >= 0).ok_or(())?);
        Ok(Self { id: id.map_or(Ok(at.id), str::parse).map_err(drop)?, ..at })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.seq, self.id)
    }
}
