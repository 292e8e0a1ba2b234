"""The short hashes by which txids and scripts are indexed.

Anyone can choose the bytes of a script, so the hash is keyed by a random salt of the store's own. It is
multiply-shift over 32-bit words, three times: two given values collide with a chance of 2**-96.
"""

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.block import SCRIPT, Kind
from coinsieve.state.keys import Key

_WORDS = 11
SALT_BYTES = 8 * 3 * (_WORDS + 1)

FAMILY = np.arange(len(Kind), dtype=np.uint8)
"""The scripts that pay one key share an index entry, which is how each finds its twin."""
FAMILY[[Kind.P2PK, Kind.P2WPKH]] = Kind.P2PKH


def hash_txids(txids: NDArray[np.uint8], salt: bytes) -> NDArray[np.uint32]:
    return _hash(txids.view(np.uint32), salt)


def hash_scripts(scripts: NDArray[np.void], salt: bytes) -> NDArray[np.uint32]:
    padded = np.zeros((len(scripts), 4 * _WORDS), np.uint8)
    padded[:, : SCRIPT.itemsize] = scripts.view(np.uint8).reshape(-1, SCRIPT.itemsize)
    padded[:, 0] = FAMILY[padded[:, 0]]
    return _hash(padded.view(np.uint32), salt)


def _hash(words: NDArray[np.uint32], salt: bytes) -> NDArray[np.uint32]:
    factors = np.frombuffer(salt, np.uint64).reshape(-1, 3)
    sums: NDArray[np.uint64] = words.astype(np.uint64) @ factors[: words.shape[1]] + factors[-1]
    return (sums >> 32).astype(np.uint32)


def index_keys(index: Key, hashes: NDArray[np.uint32]) -> NDArray[np.void]:
    """The RocksDB key of each hash."""
    keys = np.empty((len(hashes), 13), np.uint8)
    keys[:, 0] = index.value[0]
    keys[:, 1:] = hashes.astype(">u4").view(np.uint8)
    return keys.view("V13").ravel()
