//! Rules in, decision out. Nothing here does I/O.

mod advice;
mod cases;
mod condition;
mod decide;
mod load;
mod rule;
mod standing;
mod vocabulary;

pub use cases::{Case, Cases};
pub use decide::{Call, Permit, Policy};
pub use load::{LoadError, Source};
pub use standing::{CredentialKind, Name, Standing};
pub use vocabulary::{ToolWords, Vocabulary};
