from rtloc.models import store
from tools import build_models


def test_what_is_shipped_is_current_complete_and_small(tmp_path, monkeypatch):
    monkeypatch.setenv("RTLOC_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(store, "_in_memory", {})
    monkeypatch.setattr(store, "MAX_IN_MEMORY", 1000)
    build_models.ask_for_everything()
    shipped = list(store.SHIPPED.glob("*.npz"))
    assert {path.stem for path in shipped} == set(store._in_memory), "run tools.build_models"
    assert sum(path.stat().st_size for path in shipped) < build_models.MAX_BYTES
