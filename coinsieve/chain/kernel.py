"""The two ways in which functions are compiled. Neither checks bounds: the caller or the code must."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., object])

_ROOT = Path(__file__).parents[2]
_OUR_IMPORT = re.compile(r"^from (coinsieve\.[\w.]+) import", re.MULTILINE)
_CACHE = Path(
    numba.config.CACHE_DIR or Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "coinsieve").expanduser()
)


@functools.cache
def _source_digest(file: Path) -> str:
    """Changes with the file and, if it compiles anything, with the modules of ours that it imports."""
    text = file.read_text(encoding="utf-8")
    names = _OUR_IMPORT.findall(text) if "@kernel" in text or "@routine" in text else []
    imported = (_ROOT / (name.replace(".", "/") + ".py") for name in names)
    parts = [text, *(_source_digest(module) for module in imported if module.exists())]
    return hashlib.blake2b("".join(parts).encode(), digest_size=8).hexdigest()


class _Place(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """numba only notices changes to a kernel's own file, and would go on running the old code of what it calls.

    So each version of the sources gets a folder of its own, wherever it is installed.
    """

    @classmethod
    def from_function(cls, function: Callable[..., object], file: str) -> "_Place":
        place = cls(function, file)
        place._cache_path = str(_CACHE / _source_digest(Path(file)))
        return place


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Place,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A folder that is read-only, full or out of reach costs only time."""

    _impl_class = _Storage

    def load_overload(self, signature: object, context: object) -> object:
        with suppress(OSError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def routine(function: Function, is_inlined: bool = False) -> Function:
    """Compile a function that only compiled code calls.

    Its integer arguments are widened to int64, so that it compiles once, not once for each mix of widths.
    """
    compiled = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=is_inlined)(function)
    template = compiled.get_call_template

    def widened(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        types = numba.types
        wide = (
            types.int64 if isinstance(each, types.Integer) else types.unliteral(each) for each in arguments
        )
        return template(tuple(wide), keywords)

    compiled.get_call_template = widened
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A routine that becomes part of each caller, whatever the compiler makes of its size."""
    return routine(function, is_inlined=True)
