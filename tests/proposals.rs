//! Proposals, and seats whose writes are held.
