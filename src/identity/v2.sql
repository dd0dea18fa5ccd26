-- The generation of keys that is in force, which `fingerprint` names, and the oldest still honoured.
ALTER TABLE key_ring ADD COLUMN in_force INTEGER NOT NULL DEFAULT 1;
ALTER TABLE key_ring ADD COLUMN oldest INTEGER NOT NULL DEFAULT 1;
