//! Time as the contracts write it: UTC, to the microsecond.

use std::{
    fmt::{self, Display},
    str::FromStr,
};

pub use jiff::SignedDuration;
use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    tz::Offset,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An instant, in microseconds since the Unix epoch. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(description = "An ISO 8601 time.")]
pub struct Time(#[schemars(with = "String")] pub i64);

impl Time {
    pub fn now() -> Self {
        Timestamp::now().into()
    }

    pub fn plus(self, span: SignedDuration) -> Self {
        Self(self.0.saturating_add(span.as_micros().clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }

    pub fn plus_days(self, days: i64) -> Self {
        self.plus(SignedDuration::from_secs(days.saturating_mul(24 * 60 * 60)))
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1_000_000)
    }

    pub fn date(self) -> Date {
        Offset::UTC.to_datetime(self.timestamp()).date()
    }

    /// In UTC, by a pattern of `strftime`.
    pub fn format(self, pattern: &str) -> String {
        self.timestamp().strftime(pattern).to_string()
    }

    /// How far it is from now, as a person would say it.
    pub fn in_words(self) -> String {
        let span = Self::now().since(self);
        let (count, unit) = match span.as_mins().unsigned_abs() {
            0 => return if span.is_negative() { "in a moment" } else { "just now" }.into(),
            minutes @ ..60 => (minutes, "minute"),
            minutes @ ..1410 => ((minutes + 30) / 60, "hour"),
            minutes @ ..45_000 => ((minutes + 720) / 1440, "day"),
            _ => return self.format("on %-d %b %Y"),
        };
        let words = format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
        if span.is_negative() { format!("in {words}") } else { format!("{words} ago") }
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::MAX)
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
        let digits = if self.0 % 1_000_000 == 0 { 0 } else { 6 };
        write!(f, "{:.digits$}", self.timestamp().display_with_offset(Offset::UTC))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// ISO 8601. A time with no offset is in UTC, and a day alone means its start.
impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let in_utc = |_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
        let timestamp = text.parse::<Timestamp>().or_else(in_utc);
        timestamp.map(Self::from).map_err(|_| "expected a time such as 2027-01-02T10:00:00Z")
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
