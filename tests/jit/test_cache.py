"""The kernels' cache, through fresh processes."""

import json
import os
import resource
import subprocess
import sys

import pytest

import rtloc
from rtloc.jit import cache, kernel

CALLER = """
from rtloc import callee
from rtloc.callee import answer
from rtloc.jit import kernel

@kernel
def by_name():
    return answer()

@kernel
def by_module():
    return callee.NUMBER

@kernel
def by_field(pair):
    return pair.a

@kernel
def alone():
    return 5
"""
CALLEE = """
from collections import namedtuple
from rtloc.jit import kernel

NUMBER = {number}
Pair = namedtuple("Pair", "{fields}")

@kernel
def answer():
    return NUMBER
"""
ASK = """
import rtloc; rtloc.__path__ = {paths}
from rtloc.callee import Pair
from rtloc.caller import *
values = [by_name(), by_module(), by_field(Pair(3, 4)), alone()]
print([values, [len(each.stats.cache_hits) for each in (by_name, by_module, by_field, alone)]])
"""


@pytest.fixture
def ask(tmp_path):
    """The kernels' answers, whether each came from the cache, and standard error."""
    (tmp_path / "caller.py").write_text(CALLER)

    def ask(number=1, fields="a b", **keywords):
        (tmp_path / "callee.py").write_text(CALLEE.format(number=number, fields=fields))
        script = ASK.format(paths=[*rtloc.__path__, str(tmp_path)])
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-Bc", script], env=env, capture_output=True, text=True, **keywords
        )
        assert done.returncode == 0, done.stderr
        return *json.loads(done.stdout), done.stderr

    return ask


def test_a_kernel_is_compiled_again_only_if_it_is_stale_or_damaged(ask, tmp_path):
    assert ask() == ([1, 1, 3, 5], [0, 0, 0, 0], "")
    assert ask(22, "b a") == ([22, 22, 4, 5], [0, 0, 0, 1], "")
    harms = {
        "by_name": lambda content: b"",
        "by_module": lambda content: content[: len(content) // 2],
        "by_field": lambda content: content[:999] + bytes(512) + content[1511:],
    }
    for name, harm in harms.items():
        for path in (tmp_path / "cache").glob(f"{name}-*.nbc"):
            path.write_bytes(harm(path.read_bytes()))
    assert ask() == ([1, 1, 3, 5], [0, 0, 0, 1], "")


def test_a_full_cache_disk_is_only_a_warning(ask, tmp_path):
    full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # noqa: E731
    values, _, said = ask(preexec_fn=full)
    assert values == [1, 1, 3, 5]
    assert said.count("cannot keep compiled code") == 1
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.stat().st_size]


def test_a_user_who_cannot_write_to_the_install_reads_its_kernels(tmp_path, monkeypatch):
    def hits():
        compiled = kernel(lambda: 7)
        assert compiled() == 7
        return len(compiled.stats.cache_hits)

    monkeypatch.setattr(cache, "INSTALLED", installed := tmp_path / "installed")
    monkeypatch.setattr(cache.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert (hits(), cache.kernel_folder()) == (0, installed)
    access = os.access  # root may write anywhere
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    assert (hits(), cache.kernel_folder() == installed) == (1, False)
