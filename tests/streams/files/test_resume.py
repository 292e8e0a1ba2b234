import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coinsieve.errors import InputError
from coinsieve.streams.files import disk, open_files
from tests.streams.files.layouts import LAYOUTS, write_core, write_lines, write_rest
from tests.streams.regtest import GENESIS, Consumer, contents, grow, mine


@pytest.fixture(params=LAYOUTS)
def source_of(request, tmp_path):
    return lambda blocks: open_files(request.param(tmp_path, blocks))


def test_a_second_run_yields_nothing(source_of, chain):
    source, store = source_of(chain), Consumer()
    assert (source.network, contents(store.read(source))) == ("regtest", contents(chain))
    assert store.read(open_files(source.path)) == []


def test_a_store_that_is_part_way_gets_the_rest(source_of, chain):
    assert contents(Consumer(chain[:8]).read(source_of(chain))) == contents(chain[8:])


def test_a_store_on_a_stale_branch_gets_the_new_one(source_of, chain):
    store = Consumer(chain[:8] + grow(chain[7], 3))
    assert contents(store.read(source_of(chain))) == contents(chain[8:])


@pytest.mark.parametrize("length", [0, 3, 13])
def test_a_source_that_is_no_longer_never_rolls_a_store_back(source_of, chain, length):
    assert Consumer(chain).read(source_of(chain[:8] + grow(chain[7], length))) == []


def test_a_source_that_ends_below_the_store_is_not_passed_over_in_silence(source_of, chain, caplog):
    assert Consumer(chain[15:]).read(source_of(chain[:8])) == []
    assert "ends at height 7, and the store is at 20" in caplog.text


def test_from_starts_a_new_store_and_does_not_hinder_a_resume(source_of, chain):
    source = source_of(chain)
    assert contents(Consumer().read(source, 15)) == contents(chain[15:])
    assert contents(Consumer(chain[15:18]).read(source, 15)) == contents(chain[18:])
    with pytest.raises(InputError, match="ends at height 20, below --from 21"):
        source.events(Consumer(), 21)


def test_a_gap_is_left_for_the_engine_to_judge(source_of, chain):
    blocks = chain[3:8] + chain[12:]
    assert contents(Consumer().read(source_of(blocks))) == contents(blocks)


def test_another_chain_is_refused(source_of, chain):
    with pytest.raises(InputError, match="another chain than the store"):
        source_of(grow(GENESIS, 12)[5:]).events(Consumer(chain), None)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("suffix", "compress"), [("xz", lzma.compress), ("gz", gzip.compress)])
def test_any_file_may_be_compressed(tmp_path, chain, layout, suffix, compress):
    layout(tmp_path, chain[:5])
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        path.with_name(f"{path.name}.{suffix}").write_bytes(compress(path.read_bytes()))
        path.unlink()
    assert contents(Consumer().read(open_files(tmp_path))) == contents(chain[:5])


@pytest.mark.parametrize("step", [1, -1])
def test_a_compressed_file_too_large_for_memory_is_read_in_any_order(tmp_path, chain, monkeypatch, step):
    monkeypatch.setattr(disk, "IN_MEMORY", 100)
    path = write_lines(tmp_path, chain[::step])
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert contents(Consumer().read(open_files(path))) == contents(chain)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.randoms(), st.data())
def test_any_tree_in_any_order_from_any_stop_ends_in_the_best_chain(tmp_path_factory, depths, random, data):
    best = [GENESIS, *grow(GENESIS, 3)]
    connected = list(best)
    for depth in depths:
        branch = grow(best[-1 - depth], depth + 1)
        best, connected = best[: len(best) - depth] + branch, connected + branch
    stop = data.draw(st.integers(0, len(connected)))
    shuffled = random.sample(connected, len(connected))
    for layout, blocks in ((write_lines, connected), (write_core, shuffled), (write_rest, shuffled)):
        store = Consumer()
        for block in connected[:stop]:
            store.take(block)
        taken = store.read(open_files(layout(tmp_path_factory.mktemp("tree"), blocks)))
        assert store.chain == contents(best)
        if layout is write_lines:
            assert contents(taken) == contents(connected[stop:])


def test_work_and_not_length_picks_the_chain(tmp_path, chain):
    heavy = mine(chain[5], bits=0x1F7FFFFF)
    source = open_files(write_rest(tmp_path, [*chain, heavy]))
    assert contents(Consumer().read(source)) == contents([*chain[:6], heavy])
