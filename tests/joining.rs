//! Join links, members and accounts.
