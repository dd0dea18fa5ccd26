//! Search, counts, resources, views of others, and public worlds.
