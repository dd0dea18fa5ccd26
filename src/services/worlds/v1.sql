CREATE TABLE worlds (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    owner TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name TEXT NOT NULL,
    public_read INTEGER NOT NULL DEFAULT 0,
    change_seq INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL
);
CREATE INDEX worlds_of_tenant ON worlds (tenant);
CREATE INDEX worlds_of_owner ON worlds (owner);

-- The owner has no row. A removed member keeps one, so that `created_by` goes on resolving.
-- A seat's `sponsor` is a member, or null for the owner.
CREATE TABLE members (
    id TEXT PRIMARY KEY,
    world TEXT NOT NULL REFERENCES worlds ON DELETE CASCADE,
    kind TEXT NOT NULL,
    role TEXT NOT NULL,
    account TEXT,
    sponsor TEXT,
    name TEXT,
    plays TEXT,
    joined_at INTEGER NOT NULL,
    removed_at INTEGER
);
CREATE INDEX members_of_world ON members (world, plays);
CREATE INDEX members_of_account ON members (account);

-- `fields` holds the values that are set, and `extensions` the `x_` keys, as JSON objects.
-- The columns from `folded_name` on are derived from those two, for filters.
CREATE TABLE elements (
    world TEXT NOT NULL REFERENCES worlds ON DELETE CASCADE,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    hidden INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    change_seq INTEGER NOT NULL,
    created_by TEXT,
    changed_by TEXT,
    changed_via TEXT,
    changed_client TEXT,
    folded_name TEXT NOT NULL,
    folded_supertype TEXT NOT NULL,
    is_room INTEGER NOT NULL,
    is_proposed INTEGER NOT NULL,
    is_charter INTEGER NOT NULL,
    fields TEXT NOT NULL,
    extensions TEXT NOT NULL,
    PRIMARY KEY (world, id)
);
CREATE INDEX newest_elements ON elements (world, type, created_at DESC, id);
CREATE INDEX proposed_elements ON elements (world, type) WHERE is_proposed = 1;
CREATE INDEX charters ON elements (world, created_at) WHERE is_charter = 1;

-- An index of the links in `elements.fields`.
CREATE TABLE links (
    world TEXT NOT NULL REFERENCES worlds ON DELETE CASCADE,
    source TEXT NOT NULL,
    field TEXT NOT NULL,
    target TEXT NOT NULL,
    PRIMARY KEY (world, source, field, target)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (world, target, source);
