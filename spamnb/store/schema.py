"""The tables of the training store, and how those of format 1 become them.

docs/files.md says what each table is for. Tables that changed have new names, so a store of
format 1 can also be read without writing to it: the new tables are then made in memory.
"""

import sqlite3

APPLICATION_ID = int.from_bytes(b"spnb")
FORMAT_VERSION = 2

SINCE_FORMAT_1 = """
CREATE TABLE {place}.meta (key TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE {place}.contents (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE {place}.tokens (id INTEGER PRIMARY KEY, hashes BLOB NOT NULL);
CREATE TABLE {place}.table_files (path BLOB PRIMARY KEY, digest BLOB NOT NULL);
CREATE TABLE {place}.feature_tables (
    digest BLOB PRIMARY KEY, labels TEXT NOT NULL, record BLOB NOT NULL
)
"""

SINCE_FORMAT_2 = """
CREATE TABLE {place}.lessons (
    id INTEGER PRIMARY KEY AUTOINCREMENT, identity BLOB NOT NULL UNIQUE,
    label TEXT NOT NULL, origin TEXT NOT NULL, is_correction INTEGER NOT NULL, lay_in INTEGER,
    run INTEGER NOT NULL, source BLOB NOT NULL,
    arrived INTEGER, sender INTEGER, rank INTEGER NOT NULL
);
CREATE TABLE {place}.holds (
    identity BLOB PRIMARY KEY, folder BLOB NOT NULL, until TEXT NOT NULL, label TEXT NOT NULL,
    run INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE {place}.folders (
    address BLOB PRIMARY KEY, role TEXT NOT NULL, purpose TEXT NOT NULL,
    watched_from_look INTEGER, watched_from_time REAL
) WITHOUT ROWID;
CREATE TABLE {place}.copies (
    folder BLOB, key BLOB, appeared INTEGER NOT NULL, gone_since REAL,
    identity BLOB, trace INTEGER, dated REAL NOT NULL, mark TEXT NOT NULL, arrived INTEGER,
    put_by TEXT NOT NULL, came_from TEXT NOT NULL, is_repeat INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    PRIMARY KEY (folder, key)
) WITHOUT ROWID;
CREATE INDEX {place}.copies_by_identity ON copies (identity);
CREATE TABLE {place}.runs (
    number INTEGER PRIMARY KEY, moment REAL NOT NULL, command TEXT NOT NULL, summary TEXT NOT NULL,
    is_routine INTEGER NOT NULL, is_undone INTEGER NOT NULL, details TEXT NOT NULL
);
CREATE TABLE {place}.replaced (
    run INTEGER, identity BLOB,
    label TEXT NOT NULL, origin TEXT NOT NULL, is_correction INTEGER NOT NULL, lay_in INTEGER,
    earlier_run INTEGER NOT NULL,
    PRIMARY KEY (identity, run)
) WITHOUT ROWID;
CREATE TABLE {place}.moves (
    run INTEGER NOT NULL, identity BLOB NOT NULL, source BLOB NOT NULL, target BLOB NOT NULL,
    look INTEGER NOT NULL
);
CREATE TABLE {place}.events (
    identity BLOB, kind TEXT, moment REAL NOT NULL, run INTEGER NOT NULL,
    PRIMARY KEY (identity, kind)
) WITHOUT ROWID
"""

# Format 1 did not note which files were named. But a file with a label that at most a tenth of its
# folder has nearly always was. A row of a table or an mbox is no file: it ends in a number.
AGAINST_THEIR_FOLDER = """
WITH files AS (
    SELECT id, label, coalesce(
        (SELECT folder FROM taught_in WHERE identity = messages.identity),
        (SELECT folder FROM places WHERE identity = messages.identity AND gone_since IS NULL),
        rtrim(source, replace(source, '/', ''))
    ) AS folder
    FROM messages WHERE rtrim(source, '0123456789') NOT LIKE '%:' AND label IN ('spam', 'ham')
), counted AS (
    SELECT id, count(*) OVER (PARTITION BY folder, label) AS alike,
        count(*) OVER (PARTITION BY folder) AS total
    FROM files
)
SELECT id FROM counted WHERE 10 * alike <= total
"""

# Format 1 shows three kinds of correction: those files, one mail that came through a pipe, and a
# mail that was moved back after `sort`.
# The rank makes any copy that is seen again replace the old record.
# Each remembered place becomes a copy that has gone, so the next look finds where it went. It is
# dated by the store's last write, since a file that is newer cannot be the one that was seen.
FROM_FORMAT_1 = f"""
INSERT INTO lessons
SELECT id, identity, label, replace(origin, 'maildir', 'account'),
    origin = 'direct' AND id IN ({AGAINST_THEIR_FOLDER})
    OR origin = 'direct' AND identity IN (SELECT identity FROM taught_in WHERE length(folder) = 0)
    OR origin = 'maildir' AND label = 'ham'
    AND identity IN (SELECT identity FROM places WHERE length(sorted_to) > 0),
    NULL, 0, source, arrived, NULL, header_size << 32 | 0xFFFFFFFF
FROM messages;
INSERT INTO holds
SELECT identity, coalesce(folder, x''), 'crossed', '', 0
FROM forgotten LEFT JOIN taught_in USING (identity)
WHERE identity NOT IN (SELECT identity FROM messages);
INSERT INTO holds
SELECT identity, folder, 'moved', '', 0 FROM taught_in JOIN messages USING (identity)
WHERE origin = 'direct' AND length(folder) > 0;
INSERT INTO folders SELECT folder, 'junk', 'junk', NULL, NULL FROM sort_targets;
INSERT OR IGNORE INTO folders SELECT DISTINCT folder, '', '', NULL, NULL FROM places;
INSERT INTO copies
SELECT folder, identity, 0, coalesce(gone_since, CAST(strftime('%s') AS REAL)),
    identity, NULL, min(coalesce(gone_since, {{last_write}}), {{last_write}}), '', arrived,
    CASE WHEN sorted_to = folder THEN 'sort' WHEN length(sorted_to) > 0 THEN 'user' ELSE '' END,
    '', 0, ''
FROM places
LEFT JOIN (SELECT identity, max(arrived) AS arrived FROM maildir_files GROUP BY identity)
USING (identity)
"""
ONLY_IN_FORMAT_1 = ("messages", "forgotten", "taught_in", "sort_targets", "maildir_files", "places")


def bring_up_to_date(
    connection: sqlite3.Connection, version: int, last_write: float, in_memory: bool
) -> None:
    """`version` is 0 for a store with nothing in it."""
    scripts = (SINCE_FORMAT_2, FROM_FORMAT_1) if version else (SINCE_FORMAT_1, SINCE_FORMAT_2)
    script = ";".join(scripts).format(place="temp" if in_memory else "main", last_write=last_write)
    for statement in script.split(";"):
        connection.execute(statement)
    if not in_memory:
        for table in ONLY_IN_FORMAT_1:
            connection.execute(f"DROP TABLE IF EXISTS {table}")
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def drop_tables_in_memory(connection: sqlite3.Connection) -> None:
    query = "SELECT name FROM temp.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    for (table,) in connection.execute(query).fetchall():
        connection.execute(f"DROP TABLE temp.{table}")
