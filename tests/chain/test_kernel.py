"""The cache of compiled kernels."""

import os
import subprocess
import sys

SCRIPT = """
import numpy as np
from coinsieve.state.index import _claim_rows
_claim_rows(np.zeros((4, 4), np.uint32), np.ones((1, 3), np.uint32))
print(sum(_claim_rows.stats.cache_hits.values()))
"""


def hits(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return int(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))


def test_a_kernel_is_compiled_once(tmp_path):
    assert [hits(tmp_path), hits(tmp_path)] == [0, 1]


def test_a_cache_that_cannot_be_written_does_not_stop_a_kernel(tmp_path):
    (tmp_path / "file").touch()
    assert hits(tmp_path / "file" / "cache") == 0
