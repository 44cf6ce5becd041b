"""Compiled kernels on disk, each in a file that is named for everything that went into it.

numba's own cache watches only the file that holds a function, so it reuses stale code after a
change to a kernel or a constant elsewhere. It also trusts what it reads: a file that a power cut
has emptied stops every start. Here a kernel is compiled again exactly when something that it uses
has changed, or when its file fails a checksum.
"""

import contextlib
import enum
import hashlib
import inspect
import logging
import pickle
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import config, serialize, types
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

_CHECKSUM_BYTES = hashlib.sha256().digest_size

_log = logging.getLogger(__name__)


def keep_on_disk(kernel: Any) -> None:
    """Cache a compiled function, unless neither the install nor the home folder is writable."""
    with contextlib.suppress(RuntimeError):
        kernel._cache = _KernelCache(kernel)


class _KernelCache(FunctionCache):
    """numba chooses the folder and packs the machine code; the names and the files are ours."""

    def __init__(self, kernel: Dispatcher) -> None:
        super().__init__(kernel.py_func)
        self._kernel = kernel
        # A name says all about its file, so every install can share one NUMBA_CACHE_DIR.
        shared = config.CACHE_DIR and self.cache_path.startswith(config.CACHE_DIR)
        self._cache_file = _Folder(Path(config.CACHE_DIR if shared else self.cache_path))

    def _index_key(self, signature: Any, codegen: Any) -> str:
        tools = sys.version, numba.__version__, np.__version__, config.BOUNDSCHECK, _method()
        parts = _describe((self._kernel, signature, codegen.magic_tuple(), tools), set())
        digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()
        return f"{self._kernel.py_func.__name__}-{digest[:24]}.nbc"

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError as error:
            _warn_once(error.strerror)


class _Folder:
    """A file holds a SHA-256 and then the pickle that it covers."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self, name: str) -> Any:
        try:
            content = (self._path / name).read_bytes()
            checksum, packed = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            return pickle.loads(packed) if hashlib.sha256(packed).digest() == checksum else None
        except (OSError, ImportError, AttributeError):  # missing, or it names a class that moved
            return None

    def save(self, name: str, compiled: Any) -> None:
        packed, draft = serialize.dumps(compiled), self._path / f".{uuid.uuid4().hex}"
        try:
            draft.write_bytes(hashlib.sha256(packed).digest() + packed)
            draft.replace(self._path / name)
        finally:
            draft.unlink(missing_ok=True)

    def flush(self) -> None:
        """There is no index to empty."""


@cache
def _method() -> str:
    """A digest of our own part in compiling."""
    files = (Path(__file__).with_name(name) for name in ("lowering.py", "linking.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@cache
def _warn_once(cause: str) -> None:
    _log.warning(
        "cannot keep compiled code (%s), so the next start will be slow too; "
        "make room, or set NUMBA_CACHE_DIR to another folder",
        cause,
    )


def _describe(value: Any, seen: set[Any]) -> Iterator[str]:
    """Text that changes whenever the code that numba makes of `value` could."""
    inner: Any = ()
    match value:
        case Dispatcher() if value in seen:
            yield value.py_func.__qualname__
        case Dispatcher():
            seen.add(value)
            yield f"{value.py_func.__module__}.{value.py_func.__qualname__}"
            inner = sorted(value.targetoptions.items()), _ingredients(value.py_func)
        case CodeType():
            yield f"{value.co_code!r}{value.co_exceptiontable!r}"
            inner = value.co_consts, value.co_names, value.co_varnames
        case tuple() | list():
            yield f"{len(value)} of {getattr(value, '_fields', '')}"
            inner = value
        case set() | frozenset():
            inner = sorted(value, key=repr)
        case np.ndarray():
            yield f"{value.dtype}{value.shape}{value.strides}{value.tobytes().hex()}"
        case types.Omitted():
            inner = [value.value]
        case types.Type():  # the name of a named tuple's type leaves out its fields
            yield value.name
            inner = [value.key]
        case enum.EnumType():
            yield repr(list(value))
        case type():
            yield f"{value.__module__}.{value.__qualname__}"
            inner = getattr(value, "_fields", ()), [*getattr(value, "_field_defaults", {}).items()]
        case ModuleType():
            yield value.__name__
        case _ if callable(value):
            yield _origin(inspect.unwrap(value))
        case _:
            yield repr(value)
    for each in inner:
        yield from _describe(each, seen)


def _ingredients(function: FunctionType) -> list[Any]:
    """A function's code, and the value of each global that it names, also as `module.name`."""
    names = sorted(_names(function.__code__))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in [each for each in used if isinstance(each, ModuleType) and _is_ours(each)]:
        used += [vars(module)[name] for name in names if name in vars(module)]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, enclosed, used]


def _names(code: CodeType) -> set[str]:
    nested = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*nested)


def _origin(function: Any) -> str:
    """A library's function by its name; an intrinsic or overload of ours by its whole module."""
    module = inspect.getmodule(function)
    source = inspect.getsource(module) if module and _is_ours(module) else ""
    return f"{getattr(module, '__name__', '')}.{getattr(function, '__name__', function)}{source}"


def _is_ours(module: ModuleType) -> bool:
    return module.__name__.startswith("rtloc.")
