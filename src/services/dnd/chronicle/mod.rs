//! What happened at a table: events, NPC conversations and snapshots.

mod conversation;
mod event;
mod kept;
mod line;
pub mod log;
mod recap;
mod snapshot;
mod tools;

#[allow(unused_imports)]
pub use self::{
    conversation::conversation_is_open,
    event::{Audience, Event, NewEvent},
    tools::{all as tools, lift_key},
};
