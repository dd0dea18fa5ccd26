//! Files and images.
