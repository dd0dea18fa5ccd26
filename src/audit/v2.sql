-- An index of the records, which is no part of the chain. A row counts those of one block and one
-- hour that have one `term`: the digest of a field with its value, or 0 for any record.
CREATE TABLE audit_tallies (
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    term INTEGER NOT NULL,
    block INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    allowed INTEGER NOT NULL,
    refused INTEGER NOT NULL,
    PRIMARY KEY (tenant, term, block, hour)
) WITHOUT ROWID;
CREATE INDEX tallies_by_block ON audit_tallies (tenant, block);
