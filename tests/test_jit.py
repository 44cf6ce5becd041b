import subprocess
import sys

import rtloc

CALLER = """
from rtloc.callee import answer
from rtloc.jit import kernel

@kernel
def ask():
    return answer()
"""
CALLEE = "from rtloc.jit import kernel\n\n@kernel\ndef answer():\n    return {}\n"


def test_a_cached_kernel_is_rebuilt_when_one_that_it_calls_is_upgraded(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    paths = [*rtloc.__path__, str(tmp_path)]
    script = f"import rtloc; rtloc.__path__ = {paths}; from rtloc.caller import ask; print(ask())"
    for answer in (1, 22):
        (tmp_path / "callee.py").write_text(CALLEE.format(answer))
        assert int(subprocess.check_output([sys.executable, "-c", script])) == answer
