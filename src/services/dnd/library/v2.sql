-- A module or a rulebook, with the import job that made it. `details` and `review` are JSON. Once
-- it is final, a book's text is never changed or deleted, so a snapshot need not copy it.
CREATE TABLE books (
    id TEXT PRIMARY KEY,
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    kind TEXT NOT NULL,
    job TEXT NOT NULL,
    revision INTEGER NOT NULL,
    is_final INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    details TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    review TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX books_of_campaign ON books (campaign, kind, created_at);

-- A book's Markdown, in the parts that it came in.
CREATE TABLE book_parts (
    book TEXT NOT NULL REFERENCES books ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    checksum TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    sections INTEGER NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (book, ordinal)
);

-- What a final rulebook is searched by. `passage` is JSON.
CREATE TABLE passages (
    book TEXT NOT NULL REFERENCES books ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    title_words TEXT NOT NULL,
    words TEXT NOT NULL,
    passage TEXT NOT NULL,
    PRIMARY KEY (book, ordinal)
);

-- A final module's scenes. A scene has one id in all versions of its module. `card` is JSON.
CREATE TABLE scenes (
    book TEXT NOT NULL REFERENCES books ON DELETE CASCADE,
    id TEXT NOT NULL,
    ordinal INTEGER NOT NULL,
    is_secret INTEGER NOT NULL,
    card TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (book, id)
);
CREATE INDEX scenes_of_book ON scenes (book, ordinal, is_secret, id);

-- These two change in play: which final books are in use, and how far each scope has come.
CREATE TABLE active_books (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    book TEXT NOT NULL,
    PRIMARY KEY (campaign, book)
);

-- A scope's current scene has the status `current`. `progress` is JSON.
CREATE TABLE scene_progress (
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    scope TEXT NOT NULL,
    scene TEXT NOT NULL,
    status TEXT NOT NULL,
    state_version INTEGER NOT NULL,
    progress TEXT NOT NULL,
    PRIMARY KEY (campaign, scope, scene)
);
CREATE INDEX scenes_by_status ON scene_progress (campaign, scope, status);
