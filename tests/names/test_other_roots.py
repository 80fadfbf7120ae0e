"""Debug files that only the recorded process can see, and that go away with it."""

import os

from naming import Naming

PROGRAM = """
static inline __attribute__((always_inline)) void inner(void)
{
    for (volatile int i = 0; i < 200000000; i++);
}
int main(void) { inner(); }
"""


class OtherRoots(Naming):
    def setUp(self):
        super().setUp()
        self.require_tool_works("unshare", "-Urm", "true")
        self.write("app.c", PROGRAM)
        self.sh("mkdir jail")
        self.sh("gcc -O1 -g -static -Wl,--build-id app.c -o app")
        self.by_id = self.build_id_path("usr/lib/debug", "app")

    def is_named(self, setup):
        """Runs `setup` in a new root that holds the stripped program, and then the program."""
        self.record("unshare", "-Urm", "sh", "-ec",
                    f"mount -t tmpfs none jail; cd jail; mkdir -p {os.path.dirname(self.by_id)};"
                    f"cp ../app .; {setup}; exec chroot . /app")
        rows = self.json("report")["functions"]
        self.assertEqual(rows[0]["module"], "app")
        return rows[0]["name"] == "inner"

    def hide(self):
        self.separate("app")
        self.sh("mv app.debug hidden")

    def test_by_build_id_through_an_absolute_link(self):
        self.hide()
        self.assertTrue(self.is_named(f"cp ../hidden real; ln -s /real {self.by_id}"))

    def test_by_debuglink_with_a_dwz_file(self):
        self.sh("cp app twin")
        self.sh("dwz -m common -M /usr/lib/debug/shared app twin")
        self.hide()
        self.assertTrue(self.is_named("cp ../hidden usr/lib/debug/app.debug;"
                                      "cp ../common usr/lib/debug/shared"))
        self.assertEqual(self.info()["warnings"], [])

    def test_links_do_not_lead_out_and_a_fifo_is_not_opened(self):
        self.hide()
        self.assertFalse(self.is_named(f"ln -s {self.dir}/hidden {self.by_id};"
                                       "ln -s ../hidden app.debug; mkfifo usr/lib/debug/app.debug"))
