import os
import subprocess
import sys
import tempfile
from pathlib import Path

from coinsieve.state.store import Store
from tests.engine.chains import chain, writing


def test_a_reader_opens_although_a_writer_starts_and_replaces_the_manifest_at_that_moment(
    tmp_path, monkeypatch
):
    read_text, blocks = Path.read_text, chain([], [])
    with writing(tmp_path) as writer:
        writer.follow(blocks[:1])

    def overtaken(path, **options):
        text = read_text(path, **options)
        if path.name == "CURRENT":
            monkeypatch.undo()
            with writing(tmp_path) as writer:
                writer.follow(blocks)
        return text

    monkeypatch.setattr(Path, "read_text", overtaken)
    with Store.open(tmp_path) as store:
        assert store.height == 1


def test_a_reader_clears_the_folders_of_killed_readers_and_of_no_living_one(tmp_path, monkeypatch):
    store, scratch = tmp_path / "store", tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with writing(store) as writer:
        writer.follow(chain([]))
    with Store.open(store):
        living = set(scratch.iterdir())
        code = f"import coinsieve, os; held = coinsieve.open({str(store)!r}); os.kill(os.getpid(), 9)"
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(scratch)})
        assert len(set(scratch.iterdir()) - living) == 1
        with Store.open(store):
            pass
        assert set(scratch.iterdir()) == living
    assert not any(scratch.iterdir())
