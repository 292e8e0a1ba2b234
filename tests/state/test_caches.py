"""However small the writer's caches, and whichever way a commit takes, the store holds what was written."""

import os
import signal

import numpy as np
import pytest
import rocksdict

from coinsieve.processors import ledger
from coinsieve.settings import Settings
from coinsieve.state import batches
from coinsieve.state.index import ID, Index
from coinsieve.state.keys import Key
from coinsieve.state.layout import OUTPUTS, TABLES
from coinsieve.state.store import Store
from coinsieve.state.writable import WritableStore
from tests.engine.chains import chain, coin, outside, pay, writing

RECORD = TABLES[OUTPUTS].record
SMALL = Settings(cache_mb=1)


def random_records(rng, count):
    return np.frombuffer(rng.bytes(count * RECORD.itemsize), RECORD)


@pytest.fixture
def ways(monkeypatch):
    taken = []
    for way in (batches.log, batches.ingest):
        monkeypatch.setattr(batches, way.__name__, lambda *args, way=way: (taken.append(way), way(*args)))
    return taken


@pytest.mark.parametrize("seed", range(3))
def test_records_and_keys_survive_evictions_commits_and_reverts(tmp_path, ways, seed):
    rng, records, keys = np.random.default_rng(seed), np.zeros(1, RECORD), {}
    for _ in range(3):
        with WritableStore.create(tmp_path, "regtest", SMALL) as store:
            for _ in range(12):
                new = random_records(rng, rng.choice([0, 5, 12_000]))
                ids = np.setdiff1d(rng.integers(len(records), size=rng.choice([1, 30, 3000])), [0])
                edited = random_records(rng, len(ids))
                with store.step() as before:
                    store.extend(OUTPUTS, new)
                    store.scatter(OUTPUTS, ids, edited)
                if rng.random() < 0.3:
                    store.revert(before)
                else:
                    records = np.concatenate([records, new])
                    records[ids] = edited
                for kind in (Key.ALERT, Key.VERDICT):  # they sort before and after the pages
                    key = kind(int(rng.integers(4)))
                    if keys.pop(key, None) is None:
                        store.put(key, keys.setdefault(key, len(records)))
                    else:
                        store.delete(key)
                if rng.random() < 0.5:
                    store.commit()
                ids = rng.integers(len(records), size=2000)
                assert store.gather(OUTPUTS, ids).tobytes() == records[ids].tobytes()
            store.commit()
        with Store.open(tmp_path) as store:
            assert store.records(OUTPUTS, 0, store.count(OUTPUTS)).tobytes() == records.tobytes()
            assert dict([*store.scan(Key.ALERT(), int), *store.scan(Key.VERDICT(), int)]) == keys
    assert records.nbytes > 2 * SMALL.cache_mb << 20
    assert len(set(ways)) == 2


def test_the_page_cache_stops_growing(tmp_path):
    rng = np.random.default_rng(1)
    with WritableStore.create(tmp_path, "regtest", SMALL) as store:
        for _ in range(200):
            with store.step():
                store.extend(OUTPUTS, random_records(rng, 1000))
            if store.is_full:
                store.commit()
        assert sum(slab.nbytes for slab in store._cache._slabs) < 1 << 20


def test_a_draft_that_a_crash_left_linked_to_a_live_table_does_not_harm_it(tmp_path):
    rng, written = np.random.default_rng(1), b""
    for _ in range(2):
        with WritableStore.create(tmp_path, "regtest", SMALL) as store:
            store.extend(OUTPUTS, records := random_records(rng, 10_000))
            store.commit()
        written += records.tobytes()
        os.link(max((tmp_path / "graph").glob("*.sst"), key=os.path.getsize), tmp_path / "draft.sst")
    with Store.open(tmp_path) as store:
        assert store.records(OUTPUTS, 1, 20_000).tobytes() == written


def test_an_index_finds_all_that_it_forgot_and_seldom_asks_about_what_is_new():
    rng, stored, asked = np.random.default_rng(1), {}, []

    def fetch(_, hashes):
        asked.append(len(hashes))
        return [stored.get(b"x" + each.astype(">u4").tobytes(), 0) for each in hashes]

    index = Index(Key.ADDRESS_INDEX, fetch, size=1 << 16, is_empty=True)
    hashes = rng.integers(1 << 32, size=(10_000, 3), dtype=np.uint32)
    hashes[:, 0] %= 50  # the first sort leaves ties
    for first in range(0, len(hashes), 500):
        rows = index.locate(hashes[first : first + 500])
        assert not index.entries[rows, ID].any()
        for shift in (2, 1):  # of two entries, the later stands
            index.entries[rows, ID] = np.arange(first, first + 500) + shift
            index.keep(rows, 1)
        pairs = list(index.take_unwritten())
        assert [key for key, _ in pairs] == sorted({key for key, _ in pairs})
        stored.update((key, int.from_bytes(packed, "little")) for key, packed in pairs)
    assert sum(asked) < 200
    for first in range(0, len(hashes), 500):
        rows = index.locate(hashes[first : first + 500])
        assert index.entries[rows, ID].tolist() == list(range(first + 1, first + 501))
    assert sum(asked) > 5000


def test_the_old_pages_that_a_block_needs_are_loaded_together_and_change_no_result(tmp_path, monkeypatch):
    parents = [pay([outside(f"from {n}")], (f"to {n}", 5000), (f"rest {n}", 4321)) for n in range(400)]
    blocks = chain(parents, [pay([coin(tx, 0)], (f"to {n + 1}", 4000)) for n, tx in enumerate(parents)])
    load, alone, digests = WritableStore._load_page, [], set()
    monkeypatch.setattr(WritableStore, "_load_page", lambda *args: (alone.append(args), load(*args))[1])

    def loaded_alone(folder):
        for block in blocks:
            alone.clear()
            with writing(folder) as writer:
                writer.follow([block])
                count = len(alone)
        with Store.open(folder) as store:
            digests.add(store.digest())
        return count

    usual = loaded_alone(tmp_path / "with")
    for name in ("load_coins", "load_holders"):
        monkeypatch.setattr(ledger, name, lambda *_: None)
    assert usual < loaded_alone(tmp_path / "without") / 4
    assert len(digests) == 1


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_while_a_kernel_loads_pages_stops_the_writer_and_leaves_no_blank_page(tmp_path):
    records = random_records(np.random.default_rng(1), 200_000)
    with WritableStore.create(tmp_path, "regtest", Settings()) as store:
        store.extend(OUTPUTS, records)
        store.commit()
        store.records(OUTPUTS, 1, 1)  # compiles

    def read_for_ever(store):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        for _ in range(1000):
            with store.step():
                assert store.records(OUTPUTS, 1, len(records)).tobytes() == records.tobytes()

    usual, spoiled = signal.signal(signal.SIGVTALRM, signal.default_int_handler), 0
    try:
        for _ in range(10):
            with WritableStore.create(tmp_path, "regtest", Settings()) as store:
                with pytest.raises(KeyboardInterrupt):
                    read_for_ever(store)
                spoiled += store.is_spoiled
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
    assert spoiled


def test_a_table_is_copied_where_the_file_system_has_no_hard_links(tmp_path):
    class OnExfat:
        def ingest_external_file(self, paths, moving=None):
            if moving:
                raise Exception(f"IO error: while link file to 8.sst: {paths[0]}: Operation not permitted")
            db.ingest_external_file(paths)

    db = rocksdict.Rdict(str(tmp_path / "graph"), rocksdict.Options(raw_mode=True))
    batches.ingest(OnExfat(), tmp_path, [(b"key", b"value")])
    assert db[b"key"] == b"value"
    assert [path.name for path in tmp_path.iterdir()] == ["graph"]
    db.close()
