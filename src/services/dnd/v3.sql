-- `number` counts a tenant's handles in the order in which they were opened.
CREATE TABLE exposures (
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    number INTEGER NOT NULL,
    handle TEXT NOT NULL UNIQUE,
    principal TEXT NOT NULL,
    used_at INTEGER NOT NULL,
    exposure TEXT NOT NULL,
    PRIMARY KEY (tenant, number)
);
