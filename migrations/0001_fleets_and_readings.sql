-- Times are microseconds since 1970. Blobs are little-endian; docs/architecture.md has their layout.

CREATE TABLE fleets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL, -- JSON
    active_model INTEGER NOT NULL DEFAULT 0 -- a version, or 0
) STRICT;

CREATE TABLE models (
    fleet INTEGER NOT NULL REFERENCES fleets ON DELETE CASCADE,
    version INTEGER NOT NULL,
    created INTEGER NOT NULL,
    description TEXT NOT NULL, -- JSON
    file BLOB NOT NULL,
    UNIQUE (fleet, version)
) STRICT;

CREATE TABLE assets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fleet INTEGER NOT NULL REFERENCES fleets ON DELETE CASCADE,
    name TEXT NOT NULL,
    -- The last journal entry that its chunks include. The next two columns are as of then.
    sealed INTEGER NOT NULL DEFAULT 0,
    runs BLOB NOT NULL DEFAULT x'',
    heard INTEGER NOT NULL DEFAULT 0,
    UNIQUE (fleet, name)
) STRICT;

-- Each write is appended here, whichever assets it concerns, and later sealed into chunks.
-- Series 0 is readings, and series 1 is predictions as issued.
CREATE TABLE journal (
    revision INTEGER PRIMARY KEY,
    series INTEGER NOT NULL,
    width INTEGER NOT NULL,
    received INTEGER NOT NULL,
    entries BLOB NOT NULL
) STRICT;

-- Sorted records of one asset and run. The chunks of a series never overlap.
CREATE TABLE chunks (
    asset INTEGER NOT NULL,
    series INTEGER NOT NULL,
    run INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    width INTEGER NOT NULL,
    records BLOB NOT NULL,
    UNIQUE (asset, series, run, last)
) STRICT;

-- Live state after the reading at (run, clock). A cache: any row may be deleted.
CREATE TABLE checkpoints (
    asset INTEGER NOT NULL,
    run INTEGER NOT NULL,
    clock INTEGER NOT NULL,
    pipeline INTEGER NOT NULL, -- a fingerprint of the model and rules that made it
    lasting INTEGER NOT NULL, -- 0 if the next checkpoint replaces it
    state BLOB NOT NULL,
    UNIQUE (asset, run, clock)
) STRICT;

CREATE TABLE events (
    fleet INTEGER NOT NULL,
    id TEXT NOT NULL,
    asset INTEGER NOT NULL,
    kind TEXT NOT NULL,
    run INTEGER NOT NULL,
    clock INTEGER NOT NULL,
    age REAL NOT NULL, -- in cycles or hours
    note TEXT,
    entered INTEGER NOT NULL,
    UNIQUE (fleet, id)
) STRICT;

CREATE INDEX events_by_asset ON events (asset, run, clock);

-- Readings that were dated in the future when they came.
CREATE TABLE future_readings (
    asset INTEGER NOT NULL,
    clock INTEGER NOT NULL,
    received INTEGER NOT NULL,
    sensor_values BLOB NOT NULL,
    UNIQUE (asset, clock)
) STRICT;

CREATE TRIGGER delete_history AFTER DELETE ON assets BEGIN
    DELETE FROM chunks WHERE asset = old.id;
    DELETE FROM checkpoints WHERE asset = old.id;
    DELETE FROM events WHERE asset = old.id;
    DELETE FROM future_readings WHERE asset = old.id;
END;
