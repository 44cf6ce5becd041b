"""Where models come from: the package, else the user's cache, else training (docs/models.md).

A model is a dict of plain arrays, kept in a file that is named after its `Recipe`. The arrays are
shared between callers; do not write to them.
"""

import contextlib
import hashlib
import json
import logging
import os
import threading
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
import platformdirs
from threadpoolctl import threadpool_limits

from rtloc.models.progress import progress_bar
from rtloc.models.recipe import Model, Recipe

Spec = Mapping[str, Any]

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent
MAX_IN_MEMORY = 32

_log = logging.getLogger(__name__)
_in_memory: dict[str, Model] = {}
_failed: set[str] = set()
_training = threading.Lock()  # held by the one background job


def fetch(recipe: Recipe) -> Model:
    """The recipe's model, trained with a progress bar if no sound copy exists."""
    if (model := _find(recipe.name)) is not None:
        return model
    with progress_bar(f"Training the {recipe.kind} model for this array"), threadpool_limits(1):
        return _keep(recipe.name, recipe.train())


def poll(recipe: Recipe) -> Model | None:
    """The recipe's model if it is in memory. Otherwise None: a thread gets it, so ask again.

    This never waits or opens a model's file, so an update may call it. One thread runs at a time.
    """
    model = _in_memory.get(recipe.name)
    if model is None and recipe.name not in _failed and _training.acquire(blocking=False):
        threading.Thread(target=_fetch_quietly, args=(recipe,), daemon=True).start()
    return model


def _fetch_quietly(recipe: Recipe) -> None:
    try:
        if _find(recipe.name) is None:
            _keep(recipe.name, recipe.train())
    except Exception:  # the stream goes on without the model, and must not retry for ever
        _failed.add(recipe.name)
        _log.exception("could not train the model %s", recipe.name)
    finally:
        _training.release()


def _find(name: str) -> Model | None:
    if (model := _in_memory.get(name)) is not None:
        return model
    for folder in (SHIPPED, cache_folder()):
        if (model := _read(folder, name)) is not None:
            return _remember(name, model)
    return None


@overload
def obtain(
    kind: str, spec: Spec, train: Callable[[], Model], background: Literal[False] = False
) -> Model: ...
@overload
def obtain(kind: str, spec: Spec, train: Callable[[], Model], background: bool) -> Model | None: ...
def obtain(
    kind: str, spec: Spec, train: Callable[[], Model], background: bool = False
) -> Model | None:
    """The model of this `kind` for `spec`, calling `train` only if no sound copy exists.

    With `background`, training runs in a thread and the answer is None until it is done: ask
    again. One job runs at a time. The arrays are shared between callers; do not write to them.
    """
    name = f"{kind}-{fingerprint(spec)}"
    if (model := _in_memory.get(name)) is not None:
        return model
    for folder in (SHIPPED, cache_folder()):
        if (model := _read(folder, name)) is not None:
            return _remember(name, model)
    if not background:
        with progress_bar(f"Training the {kind} model for this array"), threadpool_limits(1):
            return _keep(name, train())
    if name not in _failed and _training.acquire(blocking=False):
        threading.Thread(target=_train_quietly, args=(name, train), daemon=True).start()
    return None


def fingerprint(spec: Spec) -> str:
    """A hash of strings, None and arrays of numbers. Numbers count to about 0.0001."""

    def plain(value: Any) -> Any:
        if value is None or isinstance(value, str):
            return value
        # Positions typed to six decimals must match exact ones, so round to those first, and keep
        # the coarser steps' edges away from round numbers.
        return np.floor(np.round(np.asarray(value, dtype=float), 6) * 1e4 + 0.635).tolist()

    text = json.dumps({key: plain(value) for key, value in spec.items()}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def cache_folder() -> Path:
    return Path(os.environ.get("RTLOC_CACHE_DIR") or platformdirs.user_cache_dir("rtloc"))


def _train_quietly(name: str, train: Callable[[], Model]) -> None:
    try:
        _keep(name, train())
    except Exception:  # the stream goes on without the model, and must not retry for ever
        _failed.add(name)
        _log.exception("could not train the model %s", name)
    finally:
        _training.release()


def _remember(name: str, model: Model) -> Model:
    for oldest in list(_in_memory)[:-MAX_IN_MEMORY]:
        _in_memory.pop(oldest, None)
    _in_memory[name] = model
    return model


def _keep(name: str, trained: Model) -> Model:
    """Cache a new model. The rename is atomic, so rivals and readers see only whole files."""
    model = {key: np.asarray(values, order="C") for key, values in trained.items()}
    contents: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "fingerprint": name,
        "checksum": checksum(model),
        **model,
    }
    folder = cache_folder()
    draft = folder / f".{uuid.uuid4().hex}.npz"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(draft, **contents)
        draft.replace(folder / f"{name}.npz")
    except OSError as error:
        _log.warning(
            "cannot cache models in %s (%s), so they will be trained again at the next start; "
            "set RTLOC_CACHE_DIR to a writable folder",
            folder,
            error.strerror,
        )
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return _remember(name, model)


def _read(folder: Path, name: str) -> Model | None:
    """The model, or None if its file is missing, damaged, of another format or for another spec."""
    try:
        with (folder / f"{name}.npz").open("rb") as file:
            model = dict(np.load(file, allow_pickle=False))
        header = [model.pop(key).item() for key in ("format_version", "fingerprint", "checksum")]
    except Exception:  # a damaged archive fails in many ways, and the remedy is always to retrain
        return None
    return model if header == [FORMAT_VERSION, name, checksum(model)] else None


def checksum(model: Model) -> str:
    """Kernels do not check their bounds, so shapes and types count as well as values."""
    digest = hashlib.sha256()
    for key, values in sorted(model.items()):
        digest.update(f"{key}{values.dtype}{values.shape}".encode() + values.tobytes())
    return digest.hexdigest()
