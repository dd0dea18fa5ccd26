-- `seed` is sealed under the key ring, and `position` counts the draws made from it.
CREATE TABLE campaigns (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    settings TEXT NOT NULL,
    branch TEXT NOT NULL,
    phase TEXT NOT NULL,
    revision INTEGER NOT NULL,
    seed BLOB NOT NULL,
    seeded INTEGER NOT NULL,
    position INTEGER NOT NULL,
    last_receipt TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX campaigns_of_tenant ON campaigns (tenant);

-- `grants` is the member's actor grants, as a JSON array in order of actor id.
CREATE TABLE campaign_members (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    principal TEXT NOT NULL,
    role TEXT NOT NULL,
    grants TEXT NOT NULL,
    PRIMARY KEY (campaign, principal)
);
CREATE INDEX campaigns_of_principal ON campaign_members (principal);

CREATE TABLE characters (
    id TEXT PRIMARY KEY,
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    character_type TEXT NOT NULL,
    name TEXT NOT NULL,
    player_name TEXT,
    summary TEXT NOT NULL,
    revision INTEGER NOT NULL,
    sheet TEXT NOT NULL,
    notes TEXT NOT NULL,
    UNIQUE (campaign, name)
);

-- What a write answered, to answer a retry with. `slot` is a digest of tenant, campaign, principal,
-- tool and idempotency key, and `fingerprint` one of the arguments.
CREATE TABLE campaign_replies (
    slot BLOB NOT NULL UNIQUE,
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    fingerprint BLOB NOT NULL,
    phase TEXT NOT NULL,
    revision INTEGER,
    reply TEXT NOT NULL
);
CREATE INDEX replies_of_campaign ON campaign_replies (campaign);
