"""A reader's hold on the database: a secondary instance, which neither waits for the writer nor holds it up.

RocksDB's own catching up is sound only while the set of files stands still. Once the writer has flushed, a
secondary may keep old values in front of new ones, or miss a log that has gone. So then it is opened anew.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import rocksdict

from coinsieve.state import database

_FEWEST_FILES = 20
_SCRATCH = "coinsieve-view-"


class View:
    def __init__(self, folder: Path, cache_mb: int) -> None:
        database.check_format(folder)
        self._folder, self._cache_mb = folder, cache_mb
        self._resources = ExitStack()
        _clear_abandoned()
        self._open()

    def catch_up(self) -> bool:
        """Says whether there may be anything new."""
        with database.storage_errors(self._folder):
            before = self.db.latest_sequence_number()
            if self._files == self._manifest():
                self.db.try_catch_up_with_primary()
                if self._files == self._manifest():
                    return self.db.latest_sequence_number() != before
        self._open()
        return True

    def close(self) -> None:
        self._resources.close()

    def _open(self) -> None:
        with database.storage_errors(self._folder):
            while True:
                noted, files = database.last_commit(self._folder), self._manifest()
                with ExitStack() as resources:
                    try:
                        db = self._secondary(files[0], resources)
                    except Exception:
                        if files == self._manifest():
                            raise
                    if files == self._manifest():
                        database.check_commits(self._folder, db, noted)
                        self.close()
                        self.db, self._files, self._resources = db, files, resources.pop_all()
                        return

    def _secondary(self, manifest: str, resources: ExitStack) -> rocksdict.Rdict:
        """rocksdict writes to any folder that it opens, and the store's may be read-only or full.

        So it gets one of its own, which points to the store's files.
        """
        graph = (self._folder / "graph").resolve()
        scratch = resources.enter_context(_scratch_folder())
        for name in ("CURRENT", manifest):
            (scratch / name).symlink_to(graph / name)
        options = database.options(self._cache_mb)
        options.set_db_paths([rocksdict.DBPath(str(graph), 1 << 62)])
        # Where a table is missing or unreadable, a secondary shows the last state without it, and says nothing.
        # A read-only instance is strict, and costs little before it is told where the logs are.
        options.set_max_open_files(_FEWEST_FILES)
        with ExitStack() as brief:
            tables = _tables(database.open_graph(scratch, options, rocksdict.AccessType.read_only(), brief))
        options.set_max_open_files(-1)
        options.set_wal_dir(str(graph))
        access = rocksdict.AccessType.secondary(str(scratch / "secondary"))
        db = database.open_graph(scratch, options, access, resources)
        if _tables(db) != tables:
            raise database.damaged(self._folder, "a table file in graph/ cannot be read")
        return db

    def _manifest(self) -> tuple[str, int]:
        """The name and length of RocksDB's record of its files, which change whenever they do."""
        graph, tried = self._folder / "graph", None
        while True:
            name = (graph / "CURRENT").read_text(errors="replace").strip()
            try:
                return name, (graph / name).stat().st_size
            except FileNotFoundError:  # a writer that starts replaces it
                if name == tried:
                    raise
                tried = name


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH, ignore_cleanup_errors=True) as name,
        _locked(Path(name)),
    ):
        yield Path(name)


def _clear_abandoned() -> None:
    """A reader that was killed leaves its folder, but not its lock. An empty folder may be about to get one."""
    for folder in Path(tempfile.gettempdir()).glob(_SCRATCH + "*"):
        with suppress(OSError):
            if (folder / "CURRENT").is_symlink() and folder.lstat().st_uid == os.getuid():
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _tables(db: rocksdict.Rdict) -> set[str]:
    return {file["name"] for file in db.live_files()}
