CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    -- A digest of the requester, the resource, the tool and the idempotency key.
    slot BLOB NOT NULL UNIQUE,
    -- Keyed digests: of the arguments, of who made the call, and of what its envelope was for.
    fingerprint BLOB NOT NULL,
    holder BLOB NOT NULL,
    terms BLOB NOT NULL,
    tool TEXT NOT NULL,
    phase TEXT,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    leased_until INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    sealed_arguments BLOB NOT NULL,
    -- The tool's result if it completed, and a JSON-RPC error if it failed.
    ending TEXT
);
CREATE INDEX tasks_of_tenant ON tasks (tenant, created_at, status, bytes);
