"""The two ways in which RocksDB takes many keys at once. Each is atomic, and durable on return."""

from collections.abc import Iterable
from pathlib import Path

import rocksdict

from coinsieve.state import database

Changes = Iterable[tuple[bytes, bytes | None]]
"""Rising keys, each with its value, or None to delete it."""

_FLUSH_BYTES = 8 * database.MEGABYTE


def log(db: rocksdict.Rdict, changes: Changes) -> None:
    """Through the log, which is quickest for a few megabytes."""
    batch, durable = rocksdict.WriteBatch(raw_mode=True), rocksdict.WriteOptions()
    _fill(batch, changes)
    durable.sync = True
    db.write(batch, durable)
    # Each reader that opens the store replays the log.
    if (db.property_int_value("rocksdb.cur-size-active-mem-table") or 0) > _FLUSH_BYTES:
        db.flush(wait=False)


def ingest(db: rocksdict.Rdict, folder: Path, changes: Changes) -> None:
    """As a finished table file. That is written once instead of twice, and never held in memory."""
    draft = folder / "draft.sst"
    draft.unlink(missing_ok=True)  # after a crash, it can be a second name of a live file
    options = database.options(1)
    options.set_bottommost_compression_type(rocksdict.DBCompressionType.lz4())
    file = rocksdict.SstFileWriter(options)
    file.open(str(draft))
    try:
        _fill(file, changes)
        file.finish()
        move_in(db, draft)
    finally:
        draft.unlink(missing_ok=True)


def move_in(db: rocksdict.Rdict, table: Path) -> None:
    """RocksDB copies a file that it cannot link, but not where the refusal is exFAT's: "not permitted"."""
    moving = rocksdict.IngestExternalFileOptions()
    moving.set_move_files(True)
    try:
        db.ingest_external_file([str(table)], moving)
    except Exception as error:
        if "while link file" not in str(error):
            raise
        db.ingest_external_file([str(table)])
    table.unlink(missing_ok=True)


def _fill(target: rocksdict.WriteBatch | rocksdict.SstFileWriter, changes: Changes) -> None:
    for key, packed in changes:
        if packed is None:
            del target[key]
        else:
            target[key] = packed
