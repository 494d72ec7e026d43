-- Format 2. docs/ledger.md gives the rules. Times are seconds since 1970.
-- An owner is 'bot:NAME' or 'pipe:RUN'. An account is the service's lasting id for it.
-- The partial indexes hold only unfinished work, so a long history slows nothing.

-- Single values, such as the time of the last write, or why a bot's mentions cannot be read.
CREATE TABLE facts (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE bots (
    owner TEXT PRIMARY KEY,
    mark REAL NOT NULL,                 -- every slot up to this time is dealt with
    model_trouble TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;

CREATE TABLE slots (
    id INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    opened REAL NOT NULL,
    spacing REAL NOT NULL,              -- least seconds between this slot's post and the one before
    trouble TEXT NOT NULL               -- why there was nothing to post, or ''
);
CREATE INDEX slots_by_owner ON slots (owner);

CREATE TABLE posts (
    id INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    stage TEXT NOT NULL
        CHECK (stage IN ('candidate', 'queued', 'rejected', 'rehearsed', 'aside', 'dropped', 'retracted')),
    text TEXT NOT NULL,
    repeat_key TEXT NOT NULL,
    generated INTEGER NOT NULL,         -- 0 once a person wrote or edited the text
    chosen INTEGER NOT NULL DEFAULT 0,  -- 1 once a person queued or approved it
    created REAL NOT NULL,
    from_slot INTEGER NOT NULL DEFAULT 0,  -- it goes out in no slot with a smaller id
    reply TEXT,                         -- JSON: whom it answers, and where
    frozen TEXT,                        -- JSON: exactly what is sent, fixed at the first claim
    reason TEXT NOT NULL DEFAULT '',    -- why it was picked from among the model's samples
    not_before REAL NOT NULL DEFAULT 0, -- until then a person may take it back, or is editing it
    withdrawn REAL                      -- when it was last rejected, rehearsed or otherwise stopped
);
CREATE INDEX posts_by_owner ON posts (owner, stage);
CREATE INDEX posts_by_stage ON posts (stage);
CREATE INDEX posts_withdrawn ON posts (stage, withdrawn) WHERE stage IN ('rejected', 'rehearsed');
CREATE INDEX posts_by_key ON posts (repeat_key);
CREATE INDEX posts_waiting ON posts (owner) WHERE stage = 'queued' AND chosen AND frozen IS NULL;

-- One post on its way to one service.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    post INTEGER NOT NULL REFERENCES posts,
    owner TEXT NOT NULL,
    service TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'unknown', 'sent', 'held', 'refused', 'skipped', 'retracting', 'retracted')),
    detail TEXT NOT NULL DEFAULT '',
    account TEXT,
    key TEXT,
    slot INTEGER REFERENCES slots,      -- whose turn the last attempt used
    attempted REAL,                     -- the last attempt
    doubted REAL,                       -- the first attempt whose outcome was unknown
    look_at REAL,                       -- when to look it up or delete it, by the wall clock
    look_uptime REAL,                   -- the same by the clock that never jumps
    look_wait REAL,                     -- the length of that wait
    looks INTEGER NOT NULL DEFAULT 0,   -- incomplete look-ups of the last attempt, or failed deletions
    spared INTEGER NOT NULL DEFAULT 0,  -- 1: outlives the coming of one slot
    remote_id TEXT,
    url TEXT NOT NULL DEFAULT '',
    UNIQUE (post, service)
);
CREATE INDEX deliveries_by_state ON deliveries (state, owner, service);
CREATE INDEX deliveries_by_turn ON deliveries (owner, service, slot) WHERE slot IS NOT NULL;
CREATE INDEX deliveries_by_time ON deliveries (owner, attempted) WHERE state = 'sent';
CREATE INDEX deliveries_by_attempt ON deliveries (attempted) WHERE attempted IS NOT NULL;
CREATE INDEX deliveries_by_remote_id ON deliveries (account, remote_id) WHERE remote_id IS NOT NULL;

-- When each account may post next.
CREATE TABLE accounts (
    account TEXT PRIMARY KEY,
    delivery INTEGER,                   -- the attempt that began the present pause
    last_post REAL NOT NULL DEFAULT 0,
    next_allowed REAL NOT NULL DEFAULT 0,
    earlier_post REAL NOT NULL DEFAULT 0,     -- the two above as they were before that attempt
    earlier_allowed REAL NOT NULL DEFAULT 0,
    limited_until REAL NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- A route is one owner's way to one service.
CREATE TABLE routes (
    owner TEXT NOT NULL,
    service TEXT NOT NULL,
    account TEXT NOT NULL DEFAULT '',
    name TEXT NOT NULL DEFAULT '',
    trouble TEXT NOT NULL DEFAULT '',
    paused INTEGER NOT NULL DEFAULT 0,
    failing_since REAL,
    limited_until REAL NOT NULL DEFAULT 0,
    cursor TEXT NOT NULL DEFAULT '',    -- how far the mentions have been read; '' while replies are off
    found_post REAL,                    -- the newest post on the account that the ledger had missed; 0 for
                                        -- none, and NULL until the account has been read
    answered REAL,                      -- when the service last accepted the keys or answered a post
    PRIMARY KEY (owner, service)
) WITHOUT ROWID;

-- The text of a mention is never kept.
CREATE TABLE mentions (
    account TEXT NOT NULL,
    id TEXT NOT NULL,
    author TEXT NOT NULL,
    thread TEXT NOT NULL,
    seen REAL NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('answered', 'ignored', 'stop')),
    PRIMARY KEY (account, id)
) WITHOUT ROWID;
CREATE INDEX mentions_by_author ON mentions (account, outcome, author);
CREATE INDEX mentions_by_thread ON mentions (account, outcome, thread);
CREATE INDEX mentions_by_time ON mentions (account, outcome, seen);
