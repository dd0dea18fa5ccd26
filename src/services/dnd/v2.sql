-- What changes in play and is no character's. `world` is the clock, the party's things and the
-- effects on the world. `encounter` is the fight in hand, or the last one, or `null`. Both are JSON.
-- A campaign has no row until one of them is first written.
CREATE TABLE campaign_states (
    campaign TEXT PRIMARY KEY REFERENCES campaigns ON DELETE CASCADE,
    world TEXT NOT NULL,
    encounter TEXT NOT NULL
);

-- What was rolled, and who may be shown it.
CREATE TABLE resolutions (
    id TEXT PRIMARY KEY,
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    principal TEXT NOT NULL,
    presentation TEXT NOT NULL
);
CREATE INDEX resolutions_of_campaign ON resolutions (campaign, revision);

-- The caller's role and grants when the reply was made, as JSON.
ALTER TABLE campaign_replies ADD COLUMN rights TEXT NOT NULL DEFAULT 'null';
