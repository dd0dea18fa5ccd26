//! The draught, and lenses.
