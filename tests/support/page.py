"""A headless Chromium, driven through tests/page/browser.js."""

import json
import shutil
import subprocess
import types

from .case import PATIENCE
from .fixtures import ROOT, require
from .viewers import require_viewer


class Browser:
    def __init__(self):
        require_viewer("playwright-core")
        require("chromium")
        self.process = subprocess.Popen(
            ["node", ROOT / "tests" / "page" / "browser.js", shutil.which("chromium")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def close(self):
        self.process.communicate(timeout=PATIENCE)

    def do(self, *action):
        """What the page shows afterwards. Fails if it logged anything, or asked for anything."""
        print(json.dumps(action), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, f"the browser ended at {action}"
        shown = types.SimpleNamespace(**json.loads(line))
        assert not shown.faults, shown.faults
        assert len(shown.requests) == 1, shown.requests
        return shown
