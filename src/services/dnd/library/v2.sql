-- A module or a rulebook, with the import job that made it. `details` is JSON. Once it is final,
-- nothing of a book is changed or deleted, so a snapshot need not copy it.
CREATE TABLE books (
    id TEXT PRIMARY KEY,
    campaign TEXT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    kind TEXT NOT NULL,
    job TEXT NOT NULL,
    revision INTEGER NOT NULL,
    is_final INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    details TEXT NOT NULL,
    package TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
);
CREATE INDEX books_of_campaign ON books (campaign, kind, created_at);

-- A book's Markdown, in the parts that it came in.
CREATE TABLE book_parts (
    book TEXT NOT NULL REFERENCES books ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (book, ordinal)
);

-- The text under one heading, or a piece of it. `headings` is JSON. The folded columns are searched.
CREATE TABLE passages (
    book TEXT NOT NULL REFERENCES books ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    scene TEXT,
    headings TEXT NOT NULL,
    folded_title TEXT NOT NULL,
    folded_text TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (book, ordinal)
);

-- `place` is JSON: the scene's key, title and chapter.
CREATE TABLE scenes (
    id TEXT PRIMARY KEY,
    book TEXT NOT NULL REFERENCES books ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    visibility TEXT NOT NULL,
    place TEXT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX scenes_of_book ON scenes (book, ordinal);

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
