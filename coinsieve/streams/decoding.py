"""Decoding, here or on another core. That takes a process, as hashing and RocksDB both hold Python's lock."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from coinsieve.chain.block import MalformedError, RawBlock
from coinsieve.chain.decode import decode_block, load_kernels
from coinsieve.errors import InputError, ServiceError
from coinsieve.streams.source import Decoded

Decode = Callable[[Iterable[RawBlock]], Iterator[Decoded]]

_PIPE_BYTES = 1 << 20


@contextmanager
def blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except MalformedError as error:
        raise InputError(f"{origin}: {error}.") from error


def decoded(raw: RawBlock) -> Decoded:
    with blaming(raw.origin):
        return Decoded(decode_block(raw), raw.origin, raw.depth)


@contextmanager
def decoder() -> Iterator[Decode]:
    """Starts at once, so as to be ready when the store is. It decodes one series, which must pickle."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pipesize=_PIPE_BYTES,
        start_new_session=True,  # Ctrl-C is for the writer. This ends when its pipes close.
    ) as child:

        def decode(blocks: Iterable[RawBlock]) -> Iterator[Decoded]:
            assert child.stdin
            assert child.stdout
            try:
                with child.stdin:
                    pickle.dump(blocks, child.stdin)
                while answer := pickle.load(child.stdout):
                    if isinstance(answer, InputError):
                        raise answer
                    yield answer
            except (EOFError, OSError, pickle.UnpicklingError):
                raise ServiceError(
                    f"The process that decodes blocks ended with status {child.wait()}. Run again to resume."
                ) from None

        try:
            yield decode
        finally:
            child.kill()


def _answers() -> Iterator[Decoded | InputError | None]:
    load_kernels()
    try:
        yield from map(decoded, pickle.load(sys.stdin.buffer))
    except InputError as error:
        yield error
    yield None


if __name__ == "__main__":
    with suppress(BrokenPipeError, EOFError):
        for each in _answers():
            pickle.dump(each, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            sys.stdout.buffer.flush()
    os._exit(0)  # the usual exit would flush into the closed pipe, and complain
