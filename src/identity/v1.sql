-- The key ring that this database's digests and sealed secrets belong to.
CREATE TABLE key_ring (fingerprint TEXT NOT NULL);

CREATE TABLE tenants (
    name TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL
);

CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (tenant, name)
);

-- A holder is an account, with its PIN, or a seat, with its secret.
CREATE TABLE pins (
    holder TEXT PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    digest BLOB NOT NULL,
    lockout TEXT NOT NULL
);

CREATE TABLE keys (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    digest BLOB NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    service TEXT NOT NULL,
    principal TEXT NOT NULL,
    roles TEXT NOT NULL,
    scope TEXT NOT NULL,
    see_hidden INTEGER NOT NULL,
    world TEXT,
    member TEXT,
    holder TEXT,
    name TEXT NOT NULL,
    last4 TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    last_used_at INTEGER,
    revoked_at INTEGER,
    locks_caused INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX keys_of_tenant ON keys (tenant);
CREATE INDEX keys_of_world ON keys (world);
CREATE INDEX keys_of_holder ON keys (holder);

CREATE TABLE hosts (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name TEXT NOT NULL,
    reach TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (tenant, name)
);

-- `sealed` is null for a secret that lives in the server's environment.
CREATE TABLE host_keys (
    fingerprint BLOB PRIMARY KEY,
    host TEXT NOT NULL REFERENCES hosts ON DELETE CASCADE,
    sealed BLOB,
    expires_at INTEGER
);
CREATE INDEX keys_of_host ON host_keys (host);

-- The keys of removed Hosts, so that one left in the environment does not come back by itself.
CREATE TABLE removed_host_keys (fingerprint BLOB PRIMARY KEY);

-- An append-only log. A row holds the digests of the nonces that one Host spent in one commit.
CREATE TABLE nonces (
    seq INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    keep_until INTEGER NOT NULL,
    digests BLOB NOT NULL
);
CREATE INDEX nonces_by_age ON nonces (keep_until);
