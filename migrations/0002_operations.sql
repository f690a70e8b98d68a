-- Each has a JSON document as the API gives it, and columns for what queries need.

CREATE TABLE trainings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fleet INTEGER NOT NULL REFERENCES fleets ON DELETE CASCADE,
    document TEXT NOT NULL
) STRICT;

CREATE INDEX trainings_by_fleet ON trainings (fleet);

-- Each time that a model was activated, or was judged and left a candidate.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    fleet INTEGER NOT NULL REFERENCES fleets ON DELETE CASCADE,
    document TEXT NOT NULL
) STRICT;

CREATE INDEX decisions_by_fleet ON decisions (fleet);

CREATE TABLE alarms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fleet INTEGER NOT NULL REFERENCES fleets ON DELETE CASCADE,
    asset INTEGER NOT NULL, -- 0 for the fleet as a whole
    active INTEGER NOT NULL,
    run INTEGER NOT NULL, -- with clock: the asset's step when it was raised
    clock INTEGER NOT NULL,
    document TEXT NOT NULL
) STRICT;

CREATE INDEX alarms_by_asset ON alarms (fleet, asset);
CREATE INDEX active_alarms ON alarms (id) WHERE active;

-- Notifications that their receiver has not taken yet.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target TEXT NOT NULL, -- a digest of its URL, which may hold a secret
    document TEXT NOT NULL
) STRICT;

CREATE INDEX outbox_by_target ON outbox (target);

-- Who changed what.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    document TEXT NOT NULL
) STRICT;
