ALTER TABLE accounts ADD COLUMN is_operator INTEGER NOT NULL DEFAULT 0;
-- Who the account is at this tenant's campaigns.
ALTER TABLE accounts ADD COLUMN campaign_principal TEXT;

-- Of the console's sessions and sign-in links. A session ends with the token that is its `parent`.
ALTER TABLE keys ADD COLUMN expires_at INTEGER;
ALTER TABLE keys ADD COLUMN parent TEXT;
CREATE INDEX expiring_keys ON keys (expires_at) WHERE expires_at IS NOT NULL;
