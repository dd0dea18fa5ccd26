-- Every event ever logged, of abandoned branches too. `event` is JSON. A cursor holds the random
-- `mark`, since the gaps between numbers would tell a player of hidden events.
CREATE TABLE events (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    number INTEGER NOT NULL,
    mark INTEGER NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (campaign, number),
    UNIQUE (campaign, mark)
);

-- Who may read an event: `dm`, `all`, or the id of an actor.
CREATE TABLE event_readers (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    reader TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (campaign, reader, number)
) WITHOUT ROWID;

-- The runs of event numbers that make up the current branch. A snapshot keeps these, not the log.
CREATE TABLE event_spans (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    oldest INTEGER NOT NULL,
    newest INTEGER NOT NULL,
    PRIMARY KEY (campaign, newest)
);

-- The conversations that are open. `talk` is JSON.
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    talk TEXT NOT NULL
);
CREATE INDEX conversations_of_campaign ON conversations (campaign, created_at);

-- `content` is JSON, of `bytes` bytes, and `checksum` is its SHA-256.
CREATE TABLE snapshots (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    slot INTEGER NOT NULL,
    id TEXT NOT NULL,
    parent TEXT,
    branch TEXT NOT NULL,
    label TEXT NOT NULL,
    checksum TEXT NOT NULL,
    revision INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (campaign, slot)
);

-- The snapshot that was last made or restored.
CREATE TABLE snapshot_heads (
    campaign TEXT PRIMARY KEY REFERENCES campaigns ON DELETE CASCADE,
    snapshot TEXT NOT NULL
);

-- The highest revision that a row had before it was deleted, for when a restore brings it back.
CREATE TABLE past_revisions (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    subject TEXT NOT NULL,
    highest INTEGER NOT NULL,
    PRIMARY KEY (campaign, subject)
);

-- The branch that a write was made on. It is null for the write that made the campaign.
ALTER TABLE campaign_replies ADD COLUMN branch TEXT;
