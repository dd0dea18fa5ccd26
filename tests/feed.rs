//! The change feed, and a mirror that is kept from it.
