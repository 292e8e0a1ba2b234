"""Python functions that kernels call through `page_cache.ask`. An exception cannot cross compiled code."""

import ctypes
from collections.abc import Callable

from coinsieve.state.layout import Record

_Callback = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)


class Callbacks:
    def __init__(self, cache: Record) -> None:
        self._cache = cache
        self._alive: list[object] = []
        self._error: BaseException | None = None

    def address_of(self, function: Callable[[int, int, int], None]) -> int | None:
        """If it raises, the exception is kept, and the kernel is left unanswered and gives up."""

        def guarded(a: int, b: int, c: int) -> None:
            try:
                function(a, b, c)
                self._cache["unanswered"] -= 1
            except BaseException as error:
                self._error = error

        self._alive.append(callback := _Callback(guarded))
        return ctypes.cast(callback, ctypes.c_void_p).value

    @property
    def failure(self) -> BaseException | None:
        """Only a signal can stop a callback before it is able to keep the exception."""
        return self._error or (KeyboardInterrupt() if self._cache["unanswered"] else None)
