-- Who has which roles on an upstream or a bundle, for credentials that carry none.
CREATE TABLE service_roles (
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    service TEXT NOT NULL,
    principal TEXT NOT NULL,
    roles TEXT NOT NULL,
    PRIMARY KEY (tenant, service, principal)
);

-- Both columns map a tool's name to its definition.
CREATE TABLE pinned_upstreams (
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    upstream TEXT NOT NULL,
    approved TEXT NOT NULL,
    pending TEXT NOT NULL,
    PRIMARY KEY (tenant, upstream)
);
