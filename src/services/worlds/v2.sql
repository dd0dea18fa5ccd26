ALTER TABLE worlds RENAME TO worlds_v1;
ALTER TABLE members RENAME TO members_v1;
ALTER TABLE elements RENAME TO elements_v1;
DROP TABLE links;

-- `id` is what callers know, and two tenants can both have it. `key` is never shown.
-- `state` is `ready`, `importing`, or `unindexed` while what derives from elements is missing.
CREATE TABLE worlds (
    key INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    id TEXT NOT NULL,
    owner TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    state TEXT NOT NULL,
    name TEXT NOT NULL,
    public_read INTEGER NOT NULL DEFAULT 0,
    narrator_rule INTEGER NOT NULL DEFAULT 0,
    holds_seats INTEGER NOT NULL DEFAULT 0,
    owner_character TEXT,
    owner_lenses TEXT,
    change_seq INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    UNIQUE (tenant, id)
);
CREATE INDEX worlds_by_owner ON worlds (owner);

-- Apart, since every write updates the row above.
CREATE TABLE world_profiles (
    world INTEGER PRIMARY KEY REFERENCES worlds ON DELETE CASCADE,
    profile TEXT NOT NULL
);

-- The owner has no row. A removed member keeps one, so that `created_by` goes on resolving.
-- A seat's `sponsor` is a member, or null for the owner. `moves` counts changes of its role or
-- Character, and `moved_to` is the feed's epoch just after the last.
CREATE TABLE members (
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    role TEXT NOT NULL,
    account TEXT,
    sponsor TEXT,
    name TEXT,
    plays TEXT,
    casting TEXT NOT NULL,
    lenses TEXT,
    moves INTEGER NOT NULL DEFAULT 0,
    moved_to INTEGER,
    joined_at INTEGER NOT NULL,
    removed_at INTEGER,
    PRIMARY KEY (world, id)
);
CREATE INDEX members_by_account ON members (account);
CREATE INDEX live_members ON members (world, joined_at) WHERE removed_at IS NULL;

CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    digest BLOB NOT NULL UNIQUE,
    last4 TEXT NOT NULL,
    terms TEXT NOT NULL,
    minted_by TEXT,
    uses INTEGER NOT NULL DEFAULT 0,
    revoked INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);
CREATE INDEX invitations_of_world ON invitations (world);

-- `fields` holds the values that are set, and `extensions` the `x_` keys, as JSON objects.
-- `feed_seq` and `feed_at` are of the last write, hide or unhide. The columns from `name` to
-- `mentions` derive from `fields` and `extensions`, and so do the three tables that follow.
CREATE TABLE elements (
    key INTEGER PRIMARY KEY,
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    hidden INTEGER NOT NULL,
    adopted INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    change_seq INTEGER NOT NULL,
    created_by TEXT,
    changed_by TEXT,
    changed_via TEXT,
    changed_client TEXT,
    feed_seq INTEGER NOT NULL DEFAULT 0,
    feed_at INTEGER NOT NULL DEFAULT 0,
    name TEXT NOT NULL DEFAULT '',
    folded_name TEXT NOT NULL DEFAULT '',
    folded_supertype TEXT NOT NULL DEFAULT '',
    folded_subtype TEXT NOT NULL DEFAULT '',
    image_url TEXT NOT NULL DEFAULT '',
    world_date INTEGER,
    is_room INTEGER NOT NULL DEFAULT 0,
    is_proposed INTEGER NOT NULL DEFAULT 0,
    is_aid INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL DEFAULT 0,
    mentions TEXT,
    fields TEXT NOT NULL,
    extensions TEXT NOT NULL,
    UNIQUE (world, id)
);
CREATE INDEX elements_by_age ON elements (world, type, created_at DESC, id);
-- With all that a count of any view reads.
CREATE INDEX elements_by_change ON elements
    (world, type, change_seq, id, hidden, is_room, is_proposed, created_by);
CREATE INDEX elements_by_feed ON elements (world, feed_seq, id);
CREATE INDEX elements_by_name ON elements (world, type, folded_name, id);
CREATE INDEX elements_by_supertype ON elements (world, type, folded_supertype, created_at DESC, id)
    WHERE folded_supertype <> '';
CREATE INDEX elements_in_review ON elements (world, type, created_at DESC, id)
    WHERE is_proposed = 1;
CREATE INDEX reading_aids ON elements (world, type, created_at DESC, id) WHERE is_aid = 1;

CREATE TABLE links (
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    source TEXT NOT NULL,
    field TEXT NOT NULL,
    target TEXT NOT NULL,
    PRIMARY KEY (world, source, field, target)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (world, target, source, field);

-- `place` is the best that the word stands in: see `words::Place`.
CREATE TABLE words (
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    word TEXT NOT NULL,
    element INTEGER NOT NULL,
    place INTEGER NOT NULL,
    PRIMARY KEY (world, word, element)
) WITHOUT ROWID;

-- A guest who has the badge sees the element. The element's sort keys are repeated here, so that a
-- page of a guest's slice is read in order, whatever the size of the slice or the world.
CREATE TABLE grants (
    element INTEGER NOT NULL REFERENCES elements ON DELETE CASCADE,
    badge TEXT NOT NULL,
    world INTEGER NOT NULL,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    change_seq INTEGER NOT NULL,
    feed_seq INTEGER NOT NULL,
    PRIMARY KEY (element, badge)
) WITHOUT ROWID;
CREATE INDEX grants_by_age ON grants (world, badge, type, created_at DESC, id);
CREATE INDEX grants_by_change ON grants (world, badge, type, change_seq, id);
CREATE INDEX grants_by_feed ON grants (world, badge, feed_seq, id);

-- How often an existing element has come into, or gone out of, the sight of a badge.
CREATE TABLE shifts (
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    badge TEXT NOT NULL,
    times INTEGER NOT NULL,
    PRIMARY KEY (world, badge)
) WITHOUT ROWID;

-- The last time that an element was hidden or unhidden (a `mark`), and its deletion (a `grave`).
-- An element that was hidden from the start has a mark with `seq` 0.
CREATE TABLE acts (
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    type TEXT NOT NULL,
    hidden INTEGER NOT NULL,
    author TEXT,
    seq INTEGER NOT NULL,
    done_at INTEGER NOT NULL,
    done_by TEXT,
    via TEXT NOT NULL,
    client TEXT,
    PRIMARY KEY (world, id, type, kind)
);
CREATE INDEX acts_in_order ON acts (world, kind, seq, id);

-- `detail` is the rest of the row, as JSON.
CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    element TEXT NOT NULL,
    proposer TEXT,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX proposals_of_element ON proposals (world, element);
CREATE INDEX open_proposals ON proposals (world, proposer, expires_at) WHERE state = 'open';

-- A file, if it has an `element`, or else an image. Its bytes are in the object store under `id`.
-- Once `world` is null, or its ticket has run out unused, they are due to be deleted.
CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    world INTEGER REFERENCES worlds ON DELETE SET NULL,
    element TEXT,
    account TEXT NOT NULL,
    member TEXT,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    label TEXT,
    size INTEGER NOT NULL,
    issued_at INTEGER NOT NULL,
    stored_at INTEGER,
    opening BLOB
);
CREATE INDEX uploads_of_world ON uploads (world, element, name);
CREATE INDEX uploads_of_account ON uploads (account);
CREATE INDEX unstored_uploads ON uploads (issued_at) WHERE stored_at IS NULL;

-- Apart from `uploads`, so that removing one does not give its ticket back.
CREATE TABLE tickets_issued (
    world INTEGER NOT NULL REFERENCES worlds ON DELETE CASCADE,
    is_file INTEGER NOT NULL,
    issued_at INTEGER NOT NULL
);
CREATE INDEX tickets_of_world ON tickets_issued (world, is_file, issued_at);

-- The answers that an `Idempotency-Key` gets again. That of a withdrawn `proposal` is null.
CREATE TABLE replays (
    credential TEXT NOT NULL REFERENCES keys ON DELETE CASCADE,
    name TEXT NOT NULL,
    request BLOB NOT NULL,
    stored_at INTEGER NOT NULL,
    proposal TEXT,
    answer TEXT,
    PRIMARY KEY (credential, name)
);
CREATE INDEX replays_of_proposal ON replays (proposal) WHERE proposal IS NOT NULL;
CREATE INDEX replays_by_age ON replays (stored_at);

INSERT INTO worlds (key, tenant, id, owner, state, name, public_read, change_seq, created_at)
    SELECT ROW_NUMBER() OVER (ORDER BY id), tenant, id, owner, 'unindexed', name, public_read,
        change_seq, created_at
    FROM worlds_v1;
INSERT INTO members (world, id, kind, role, account, sponsor, name, plays, casting, joined_at,
        removed_at)
    SELECT w.key, m.id, m.kind, m.role, m.account, m.sponsor, m.name, m.plays,
        CASE WHEN m.plays = s.plays THEN 'sponsors' ELSE 'own' END, m.joined_at, m.removed_at
    FROM members_v1 m JOIN worlds w ON w.id = m.world LEFT JOIN members_v1 s ON s.id = m.sponsor;
INSERT INTO elements (key, world, id, type, hidden, created_at, updated_at, change_seq, created_by,
        changed_by, changed_via, changed_client, fields, extensions)
    SELECT ROW_NUMBER() OVER (ORDER BY w.key, e.change_seq), w.key, e.id, e.type, e.hidden,
        e.created_at, e.updated_at, e.change_seq, e.created_by, e.changed_by, e.changed_via,
        e.changed_client, e.fields, e.extensions
    FROM elements_v1 e JOIN worlds w ON w.id = e.world;

DROP TABLE elements_v1;
DROP TABLE members_v1;
DROP TABLE worlds_v1;
