"""Compiled kernels on disk, each in a file that is named for everything that went into it.

numba's own cache watches only the file that holds a function, so it reuses stale code after a
change to a kernel or a constant elsewhere. It also trusts what it reads: a file that a power cut
has emptied stops every start. Here a kernel is compiled again exactly when something that it uses
has changed, or when its file fails a checksum.
"""

import enum
import fcntl
import hashlib
import inspect
import logging
import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import config, serialize, types
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher

INSTALLED = Path(__file__).with_name("__pycache__")
_CHECKSUM_BYTES = hashlib.sha256().digest_size

_log = logging.getLogger(__name__)


def kernel_folder() -> Path:
    """Where new code is kept. A name says all about its file, so installs may share a folder."""
    if config.CACHE_DIR:
        return Path(config.CACHE_DIR)
    if os.access(INSTALLED if INSTALLED.exists() else INSTALLED.parent, os.W_OK):
        return INSTALLED
    return platformdirs.user_cache_path("rtloc") / "kernels"


class KernelCache:
    """What numba asks of a cache. A file holds a SHA-256 and then the pickle that it covers."""

    cache_path = None
    has_failed = False  # to keep any kernel

    def __init__(self, kernel: Dispatcher) -> None:
        self._kernel, self._name = kernel, cache(self._name_for)

    @contextmanager
    def claim(self, signature: Any) -> Iterator[None]:
        """Wait for any other process that is compiling this, and make others wait meanwhile."""
        name = self._name(signature)
        with ExitStack() as held:
            if not any(os.access(folder / name, os.R_OK) for folder in _folders()):
                with suppress(OSError):  # then both compile it
                    kernel_folder().mkdir(parents=True, exist_ok=True)
                    locks = held.enter_context((kernel_folder() / ".locks").open("a"))
                    fcntl.lockf(locks, fcntl.LOCK_EX, 1, zlib.crc32(name.encode()))
            yield

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        for folder in _folders():
            with suppress(OSError, ImportError, AttributeError):  # missing, or a class has moved
                content = (folder / self._name(signature)).read_bytes()
                checksum, packed = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if hashlib.sha256(packed).digest() == checksum:
                    return CompileResult._rebuild(context, *pickle.loads(packed))
        return None

    def save_overload(self, signature: Any, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that only this process knows
            return
        packed, draft = serialize.dumps(compiled._reduce()), kernel_folder() / f".{uuid.uuid4()}"
        try:
            draft.write_bytes(hashlib.sha256(packed).digest() + packed)
            draft.replace(draft.with_name(self._name(signature)))
        except OSError as error:
            if not KernelCache.has_failed:
                _log.warning(
                    "cannot keep compiled code (%s), so the next start will be slow too; "
                    "make room, or set NUMBA_CACHE_DIR to another folder",
                    error.strerror,
                )
            KernelCache.has_failed = True
        finally:
            with suppress(OSError):
                draft.unlink()

    def _name_for(self, signature: Any) -> str:
        processor = self._kernel.targetctx.codegen().magic_tuple()
        tools = sys.version, numba.__version__, np.__version__, config.BOUNDSCHECK, _method()
        parts = _describe((self._kernel, signature, processor, tools), set())
        digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()
        return f"{self._kernel.py_func.__name__}-{digest[:24]}.nbc"


def _folders() -> tuple[Path, ...]:
    """An administrator may have compiled into the install, for users who cannot write there."""
    return (kernel_folder(),) if os.access(INSTALLED, os.W_OK) else (kernel_folder(), INSTALLED)


@cache
def _method() -> str:
    """A digest of our own part in compiling."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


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
