//! Fights: who may act in one, who sees what of it, and that it always goes the same way.

mod authority;
mod calls;
mod cast;
mod chance;
mod fight;
mod secrets;
mod shapes;
mod story;
