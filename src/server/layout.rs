//! The names of what a home holds.

pub const CONFIG: &str = "loregate.toml";
pub const DATA: &str = "data";
pub const FIRST_START: &str = "first-start.env";
pub const KEYS: &str = "keys";
pub const POLICIES: &str = "policies";
