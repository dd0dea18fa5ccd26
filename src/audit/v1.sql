-- `link` is a keyed digest of the row and of the link before it.
CREATE TABLE audit_records (
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    at INTEGER NOT NULL,
    record TEXT NOT NULL,
    link BLOB NOT NULL,
    PRIMARY KEY (tenant, seq)
);

-- Two for each tenant: `floor`, up to which records were pruned, and `head`.
CREATE TABLE audit_checkpoints (
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    edge TEXT NOT NULL,
    seq INTEGER NOT NULL,
    link BLOB NOT NULL,
    signature TEXT NOT NULL,
    PRIMARY KEY (tenant, edge)
);
