//! The forms that a message can take over HTTP, and which of them a client accepts.

use http::{
    HeaderMap,
    header::{ACCEPT, CONTENT_TYPE},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    EventStream,
    Html,
}

impl Format {
    const ALL: [Self; 3] = [Self::Json, Self::EventStream, Self::Html];

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::EventStream => "text/event-stream",
            Self::Html => "text/html",
        }
    }

    /// Whether the message with these headers is in this format.
    pub fn is_content_of(self, headers: &HeaderMap) -> bool {
        let sent = headers
            .get(CONTENT_TYPE)
            .and_then(|value| value.as_bytes().split(|byte| *byte == b';').next());
        sent.is_some_and(|name| {
            name.trim_ascii().eq_ignore_ascii_case(self.media_type().as_bytes())
        })
    }

    fn fit(self, range: &[u8]) -> Option<Fit> {
        let own = self.media_type().as_bytes();
        match range.strip_suffix(b"*") {
            None => range.eq_ignore_ascii_case(own).then_some(Fit::Name),
            Some(b"*/") => Some(Fit::Anything),
            Some(family) => (family.ends_with(b"/")
                && own.get(..family.len())?.eq_ignore_ascii_case(family))
            .then_some(Fit::Family),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Anything,
    Family,
    Name,
}

/// For each format, the range of `Accept` that fits it best, and whether that range welcomes it.
pub struct Accept([Option<(Fit, bool)>; 3]);

impl Accept {
    pub fn of(headers: &HeaderMap) -> Self {
        if headers.get(ACCEPT).is_none_or(|accept| accept.is_empty()) {
            return Self([Some((Fit::Anything, true)); 3]);
        }
        let mut best = [None; 3];
        for range in headers
            .get_all(ACCEPT)
            .iter()
            .flat_map(|line| line.as_bytes().split(|byte| *byte == b','))
        {
            let mut parts = range.split(|byte| *byte == b';').map(<[u8]>::trim_ascii);
            let name = parts.next().unwrap_or_default();
            let weight =
                parts.find_map(|part| str::from_utf8(part.strip_prefix(b"q=")?).ok()?.parse().ok());
            for (best, format) in best.iter_mut().zip(Format::ALL) {
                *best = format.fit(name).map(|fit| (fit, weight.unwrap_or(1.0) > 0.0)).max(*best);
            }
        }
        Self(best)
    }

    /// JSON if the client takes it, else a stream of one event.
    pub fn for_reply(&self) -> Option<Format> {
        [Format::Json, Format::EventStream].into_iter().find(|format| self.fit(*format).is_some())
    }

    /// Whether the client asks for this format by name, not by wildcard.
    pub fn names(&self, format: Format) -> bool {
        self.fit(format) == Some(Fit::Name)
    }

    fn fit(&self, format: Format) -> Option<Fit> {
        self.0.get(format as usize)?.and_then(|(fit, is_welcome)| is_welcome.then_some(fit))
    }
}
