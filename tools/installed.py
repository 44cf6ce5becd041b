"""Check an installed rtloc as a new user would: `python -m tools.installed PATH/TO/rtloc`.

From an empty folder and with an empty cache, it must locate the built-in scene without training,
serve the page, and know its presets.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from tests.daemon import free_address


def check(rtloc, folder):
    keywords = {"cwd": folder, "env": os.environ | {"RTLOC_CACHE_DIR": folder}, "text": True}
    subprocess.run(
        [rtloc, "arrays", "respeaker-usb-v2"], check=True, stdout=subprocess.DEVNULL, **keywords
    )
    http = free_address().removeprefix("tcp://")
    command = [
        rtloc,
        "run",
        "sim",
        "--jsonl",
        "--publish",
        free_address(),
        "--view",
        "--http",
        http,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **keywords) as daemon:
        try:
            counts = [json.loads(daemon.stdout.readline())["count"] for _ in range(40)]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://{http}"
            ) as page:
                assert b"<script" in page.read(), "the page is missing"
        finally:
            daemon.terminate()
    assert max(counts) > 0, "it found no source"
    assert daemon.returncode == 0, f"it exited {daemon.returncode}"
    assert not list(Path(folder).glob("*.npz")), "it trained a model that should be shipped"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        check(sys.argv[1], empty)
    print(f"{sys.argv[1]} works")
