"""The layer check of ./dev lint notices each kind of breach."""

import sys

from support import ROOT, Case


class Layers(Case):
    privileged = True  # The checkout may be out of another user's reach.

    def check(self, source, header, spelling, status):
        for name, text in ((source, f"#include {spelling}\n"), (header, "")):
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            self.write(name, text)
        done = self.execute(sys.executable, ROOT / "tools/check_layers.py", ".", status=status)
        self.assertEqual(source in done.stdout, bool(status))

    def test_an_earlier_layer_is_allowed(self):
        self.check("src/unwind/a.c", "src/base/b.h", '"base/b.h"', 0)

    def test_a_later_layer_is_refused(self):
        self.check("src/base/a.c", "src/unwind/b.h", '"unwind/b.h"', 1)

    def test_the_command_gets_no_internal_header(self):
        self.check("cli/a.c", "src/base/b.h", '"../src/base/b.h"', 1)

    def test_the_profile_library_gets_none_of_libticktallys_state(self):
        self.check("src/recorder/a.c", "src/self/b.h", "<self/b.h>", 1)
