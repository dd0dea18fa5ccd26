-- The processes that serve this database. Each renews its own row.
CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    seen_at INTEGER NOT NULL,
    description TEXT NOT NULL
);
