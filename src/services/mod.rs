//! What is behind the gate. No service imports another.

pub mod dnd;
pub mod upstream;
pub mod worlds;
