"""Where models come from: the package, else the user's cache, else training (docs/models.md).

A model is a dict of plain arrays, kept in a file that is named after its `Recipe`. The arrays are
shared between callers; do not write to them.
"""

import contextlib
import hashlib
import logging
import os
import threading
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from threadpoolctl import threadpool_limits

from rtloc.models.progress import progress_bar
from rtloc.models.recipe import Model, Recipe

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


def cache_folder() -> Path:
    return Path(os.environ.get("RTLOC_CACHE_DIR") or platformdirs.user_cache_dir("rtloc"))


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
