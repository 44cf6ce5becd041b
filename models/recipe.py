"""How a model is trained, and the fingerprint that says whether a stored one was trained so."""

import ast
import hashlib
import inspect
import json
import linecache
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Model = dict[str, NDArray[Any]]

# The array counts through `Recipe.spec`, and a progress bar shapes no model.
_UNRELATED = ("rtloc.array.", "rtloc.models.")
_LEAVES = ast.Constant, ast.Name, ast.Attribute
_INERT = {"annotation", "returns", "decorator_list", "ctx", "op", "id"}  # fields of syntax nodes


@dataclass(frozen=True, eq=False)
class Recipe:
    """`train` is a module's function, or a `partial` of one.

    `spec` holds whatever sets this model apart from the others of its `kind`: strings, None and
    arrays of numbers, which count to about 0.0001. The constants in the code need no mention.
    """

    kind: str
    train: Callable[[], Model]
    spec: Mapping[str, Any]

    @cached_property
    def name(self) -> str:
        """KIND-FINGERPRINT."""
        function = self.train.func if isinstance(self.train, partial) else self.train
        spec = {key: _rounded(value) for key, value in self.spec.items()}
        text = json.dumps([spec, constants(function)], sort_keys=True)
        return f"{self.kind}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


@cache
def constants(function: Callable[..., Any]) -> list[Any]:
    """Every number and named constant in `function`, and in the code of rtloc that it names.

    Only values count, so comments, names and the constants of other code may change freely.
    """
    return list(_walk(function, {function}))


def _walk(code: Any, seen: set[Any]) -> Iterator[Any]:
    members = vars(code).values() if inspect.isclass(code) else [code]
    for member in members:
        function = inspect.unwrap(getattr(member, "fget", member))
        if not inspect.isfunction(function) or function.__code__.co_filename.startswith("<"):
            continue  # data, or a method that a dataclass wrote
        if function.__globals__.get("__name__") != code.__module__:
            continue  # a method that a named tuple was given
        for node in _expressions(_definition(function.__code__)):
            if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
                yield _plain(node.value)
            elif found := _global(node, function.__globals__):
                name, value = found
                if name.isupper() and not callable(value):
                    yield _plain(value)
                elif _is_ours(value, code) and value not in seen:
                    seen.add(value)
                    yield from _walk(value, seen)


def _definition(code: CodeType) -> ast.AST:
    linecache.checkcache(code.co_filename)
    return _definitions("".join(linecache.getlines(code.co_filename)))[code.co_firstlineno]


@cache
def _definitions(source: str) -> dict[int, ast.AST]:
    """A module's functions and methods, by first line. `inspect` would read it again for each."""
    found, waiting = dict[int, ast.AST](), ast.parse(source).body
    for node in waiting:
        if isinstance(node, ast.FunctionDef):
            found[min([node.lineno, *(each.lineno for each in node.decorator_list)])] = node
        waiting += getattr(node, "body", [])
    return found


def _global(node: ast.AST, names: dict[str, Any]) -> tuple[str, Any] | None:
    """The name and value of a global, or of `module.name` for one of our modules."""
    match node:
        case ast.Name(name) if name in names:
            return name, names[name]
        case ast.Attribute(ast.Name(owner), name) if inspect.ismodule(module := names.get(owner)):
            return (name, getattr(module, name)) if module.__name__.startswith("rtloc.") else None
    return None


def _expressions(root: ast.AST) -> Iterator[ast.AST]:
    """The constants, names and attributes within `root`, in order, but for those that are inert."""
    waiting: list[Any] = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += reversed(node)
        elif isinstance(node, ast.AST):
            if isinstance(node, _LEAVES):
                yield node
            waiting += [getattr(node, name) for name in node._fields[::-1] if name not in _INERT]


def _is_ours(value: Any, user: Any) -> bool:
    module = callable(value) and getattr(value, "__module__", None)
    ours = module == user.__module__ or str(module).startswith("rtloc.")
    return ours and not str(module).startswith(_UNRELATED)


def _plain(value: Any) -> Any:
    """For JSON, in single precision, since a computed constant may differ between processors."""
    if isinstance(value, Mapping):
        return _plain(list(value.items()))
    if isinstance(value, tuple | list | range):
        return [_plain(item) for item in value]
    if isinstance(value, int | float | np.number | np.ndarray):
        with np.errstate(over="ignore"):
            return np.asarray(value, np.float32).tolist()
    return value if isinstance(value, str) else None


def _rounded(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    # Positions typed to six decimals must match exact ones, so round to those first, and keep the
    # coarser steps' edges away from round numbers.
    return np.floor(np.round(np.asarray(value, dtype=float), 6) * 1e4 + 0.635).tolist()
