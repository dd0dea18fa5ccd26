//! Rules in, decision out. Nothing here does I/O.

mod advice;
mod call;
mod cases;
mod condition;
mod decide;
mod growth;
mod load;
mod mentions;
mod paths;
mod rule;
mod spelling;
mod standing;
mod survey;
mod vocabulary;

pub use advice::NO_RULE;
pub use call::{Area, Call, Operation};
pub use cases::{Case, Cases};
pub use decide::{Permit, Policy};
pub use load::{LoadError, Source};
pub use paths::{decoded_uri, is_within};
pub use spelling::folded;
pub use standing::{CredentialKind, Name, Standing};
pub use survey::{Considered, Doubt, Explanation, Grid, Outlook, Verdict};
pub use vocabulary::{ToolWords, Vocabulary};
