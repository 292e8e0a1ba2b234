"""What all file sources share: choosing the blocks that a store still needs."""

import logging
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path

from coinsieve.chain.block import RawBlock
from coinsieve.errors import InputError
from coinsieve.streams.source import ChainView

log = logging.getLogger(__name__)


class FileSource(ABC):
    """Blocks in the order of connection. One that is no higher than the one before it is a reorg."""

    network: str | None = None

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def _heights(self, chain: ChainView) -> Sequence[int]:
        """The height at each position in the order of connection. Never empty."""

    @abstractmethod
    def _link(self, position: int) -> tuple[bytes, bytes]:
        """The hash and parent of a block, without reading the rest of it."""

    @abstractmethod
    def _load(self, position: int) -> RawBlock: ...

    def events(self, chain: ChainView, start: int | None) -> Iterator[RawBlock]:
        """The blocks that `chain` lacks, as an iterator that can be pickled."""
        heights = self._heights(chain)
        final = _final_chain(heights)
        needed = self._needed(chain, start, heights, final)
        if chain.height is not None and heights[-1] < chain.height and not needed:
            log.warning(
                "Nothing is read: %s ends at height %d, and the store is at %d. "
                "To add earlier blocks, build a new store with --data.",
                *(self.path, heights[-1], chain.height),
            )
        lasting = set(final)
        depths = [heights[-1] - heights[position] if position in lasting else 0 for position in needed]
        return map(self._load_at_depth, needed, depths)

    def _load_at_depth(self, position: int, depth: int) -> RawBlock:
        return self._load(position)._replace(depth=depth)

    def remaining(self, chain: ChainView, start: int | None) -> int:
        """How many blocks `events` would yield."""
        heights = self._heights(chain)
        return len(self._needed(chain, start, heights, _final_chain(heights)))

    def _needed(self, chain: ChainView, start: int | None, heights: Sequence[int], final: list[int]) -> range:
        tip = chain.height
        if tip is None or (start is not None and start > tip + 1):
            if start is not None and start > heights[-1]:
                raise InputError(f"{self.path} ends at height {heights[-1]:,}, below --from {start}")
            return range(final[bisect_left(final, start or 0, key=heights.__getitem__)], len(heights))
        if heights[-1] >= tip:
            for position in reversed(range(len(heights))):
                if heights[position] == tip and self._link(position)[0] == chain.hash_at(tip):
                    return range(position + 1, len(heights))
        first = self._first_missing(chain, tip, heights, final)
        return range(first, len(heights)) if heights[-1] > tip else range(0)

    def _first_missing(self, chain: ChainView, tip: int, heights: Sequence[int], final: list[int]) -> int:
        """Where the source's final chain leaves the store's, or outgrows it."""
        above = bisect_left(final, tip + 1, key=heights.__getitem__)
        first = final[above] if above < len(final) else len(heights)
        differs = False
        for position in reversed(final[:above]):
            height = heights[position]
            if (ours := chain.hash_at(height)) is None:
                continue
            theirs, parent = self._link(position)
            if theirs == ours:
                return first
            first, differs = position, True
            if height > 0 and parent == chain.hash_at(height - 1):
                return first
        if differs:
            raise InputError(
                f"{self.path} holds another chain than the store: they differ at height {heights[first]:,} "
                "and share no block below it. Add the blocks back to the fork, or use another --data folder."
            )
        return first


def _final_chain(heights: Sequence[int]) -> list[int]:
    """The positions of the blocks that no later reorg takes back."""
    final: list[int] = []
    for position, height in enumerate(heights):
        while final and heights[final[-1]] >= height:
            final.pop()
        final.append(position)
    return final
