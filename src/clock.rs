//! Time as the contracts write it: UTC, to the microsecond.

use std::fmt::{self, Display};

pub use jiff::SignedDuration;
use jiff::{Timestamp, tz::Offset};
use serde::{Serialize, Serializer};

/// An instant, in microseconds since the Unix epoch. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
pub struct Time(#[schemars(with = "String")] pub i64);

impl Time {
    pub fn now() -> Self {
        Timestamp::now().into()
    }

    pub fn plus(self, span: SignedDuration) -> Self {
        Self(self.0.saturating_add(span.as_micros().clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }

    pub fn since(self, earlier: Self) -> SignedDuration {
        SignedDuration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_microsecond())
    }
}

/// `2027-01-02T10:00:00.250000+00:00`, with no fraction on a whole second. Envelopes are signed
/// over exactly this form.
impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timestamp = Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::MAX);
        let digits = if self.0 % 1_000_000 == 0 { 0 } else { 6 };
        write!(f, "{:.digits$}", timestamp.display_with_offset(Offset::UTC))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
