-- What changes in play and is no character's. `world` is the clock, the party's things and the
-- effects on the world. `encounter` is the fight in hand, or the last one, or `null`. Both are
-- JSON. A campaign has no row until one of them is first written.
CREATE TABLE campaign_states (
    campaign TEXT PRIMARY KEY REFERENCES campaigns ON DELETE CASCADE,
    world TEXT NOT NULL,
    encounter TEXT NOT NULL
);

-- What was rolled lately, and who may be shown it. `slot` is the revision modulo the number kept.
CREATE TABLE resolutions (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    slot INTEGER NOT NULL,
    resolution TEXT NOT NULL,
    PRIMARY KEY (campaign, slot)
);

-- Time and concentration reach those with effects on them, whether or not a call names them.
ALTER TABLE characters ADD COLUMN has_effects INTEGER NOT NULL DEFAULT 1;
CREATE INDEX characters_with_effects ON characters (campaign, has_effects);

-- `rights` is the caller's role and grants when the reply was made, as JSON.
ALTER TABLE campaign_replies ADD COLUMN rights TEXT NOT NULL DEFAULT 'null';
ALTER TABLE campaign_replies ADD COLUMN tool TEXT NOT NULL DEFAULT '';
ALTER TABLE campaign_replies ADD COLUMN idempotency_key TEXT NOT NULL DEFAULT '';
DROP INDEX replies_of_campaign;
CREATE INDEX replies_of_campaign ON campaign_replies (campaign, revision);
