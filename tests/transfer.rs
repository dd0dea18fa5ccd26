//! Moving a world in and out, and opening an older database.
