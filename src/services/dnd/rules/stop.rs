//! The two ways in which a rule can stop.

pub type Played<T> = Result<T, Stop>;

pub enum Stop {
    /// The rules forbid it. The sentence says why, and names nobody but those whom the call named.
    Foul(String),
    /// The data does not say what happens.
    Unruled(String),
}

/// Stops with a [`Stop::Foul`] unless the condition holds.
macro_rules! require {
    ($holds:expr, $($why:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::services::dnd::rules::stop::Stop::Foul(format!($($why)+)));
        }
    };
}
pub(crate) use require;

pub fn foul(why: impl Into<String>) -> Stop {
    Stop::Foul(why.into())
}
