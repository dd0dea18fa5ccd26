-- An append-only log of what each replica allowed: pairs of a bucket and the time taken from it.
CREATE TABLE rate_draws (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    replica TEXT NOT NULL,
    draws BLOB NOT NULL
);
