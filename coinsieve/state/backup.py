"""A copy of a store as of one commit, made while its writer goes on."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

import rocksdict

from coinsieve.errors import InputError
from coinsieve.state import batches, database
from coinsieve.state.store import Store

_FILE_BYTES = 128 * database.MEGABYTE
_UNFINISHED = "unfinished-backup"


def back_up(folder: Path, target: Path) -> None:
    """`target` becomes a store with the last step, so one that is cut short is never taken for whole."""
    with Store.open(folder):  # a wrong folder is refused before anything is made
        _begin(folder, target)
    with database.storage_errors(target), ExitStack() as resources:
        for cursor in folder.glob("*.cursor"):  # first, so that none is ahead of the alerts
            shutil.copy(cursor, target)
        store = resources.enter_context(Store.open(folder))
        (target / "inbox").mkdir()
        for letter in folder.glob("inbox/*.decision"):  # after, so that none is carried out twice
            with suppress(FileNotFoundError):
                shutil.copy(letter, target / "inbox")
        copy = database.open_graph(
            target / "graph", database.options(8), rocksdict.AccessType.read_write(), resources
        )
        _copy_keys(store.db, copy, target / "piece.sst")
        database.note_commit(target, copy)
    database.mark_format(target)
    (target / _UNFINISHED).unlink()


def _begin(folder: Path, target: Path) -> None:
    with database.storage_errors(target):
        if target.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{target} is inside the store. Choose a folder outside {folder}.")
        target.mkdir(parents=True, exist_ok=True)
        found = [path for path in target.iterdir() if path.name not in (_UNFINISHED, "lost+found")]
        if found and (database.exists(target) or not (target / _UNFINISHED).exists()):
            raise InputError(f"{target} is not empty, and a backup overwrites nothing. Choose a new folder.")
        (target / _UNFINISHED).touch()
        for path in found:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _copy_keys(source: rocksdict.Rdict, copy: rocksdict.Rdict, piece: Path) -> None:
    """In order, as finished table files, which makes the copy compact and checks every checksum."""
    cursor = source.iter()
    cursor.seek_to_first()
    while cursor.valid():
        file = rocksdict.SstFileWriter(database.options(8))
        file.open(str(piece))
        while cursor.valid() and file.file_size() < _FILE_BYTES:
            file[cursor.key()] = cursor.value()
            cursor.next()
        file.finish()
        batches.move_in(copy, piece)
    cursor.status()
