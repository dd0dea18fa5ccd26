//! What happened at a table: events, NPC conversations and snapshots.

mod conversation;
mod event;
mod kept;
mod line;
mod log;
mod recap;
mod snapshot;
mod tools;

pub use self::{
    conversation::check_nobody_is_talking,
    event::Event,
    log::recent,
    tools::{all as tools, lift_key},
};
