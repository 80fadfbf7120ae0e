"""`export --format html`: the file, and the page as a user meets it."""

import base64
import gzip
import json
import re

from support.made_up import (INFERRED, JIT, KERNEL, MS, TOO_DEEP, Frame, MadeUpCase, Sample,
                             Thread, samples)
from support.page import Browser

WORKER = Thread("worker", 101)
OTHER = Thread("other", 200, "other", 200)
ODD = 2**40 + 1  # Needs more than 32 bits, and shows any rounding.
USUAL = [
    *samples(6, "main parse lex", time=500 * MS),
    *samples(3, "main emit lex", time=1500 * MS),
    *samples(2, "main parse parse parse", time=2500 * MS),
    *samples(4, "start work", thread=WORKER, time=1500 * MS),
    *samples(1, "main", thread=OTHER, time=100 * MS),
]
HOSTILE = ['</script><img src=x onerror="alert(1)">', "<!--<script>", "a;b 'c' \"d\" \\", "&lt;é",
           "operator*(int[])"]


class PageCase(MadeUpCase):
    def export(self, *arguments):
        self.ticktally("export", "-o", "page.html", *arguments)
        return self.dir / "page.html"


class TheFile(PageCase):
    def facts(self, *arguments):
        columns = re.findall(r'gzip">([^<]*)</script>', self.export(*arguments).read_text())
        columns = [gzip.decompress(base64.b64decode(text, validate=True)) for text in columns]
        return json.loads(columns[0])

    def test_it_holds_only_what_passed_the_filters(self):
        self.make(USUAL)
        facts = self.facts("--thread", "worker")
        self.assertEqual([row[0] for row in facts["functions"]], ["start", "work"])
        self.assertEqual(facts["threads"], [["worker", 101, "app", 100]])
        self.assertEqual(facts["samples"], 4)

    def test_names_keep_their_spelling(self):
        self.make([Sample((*HOSTILE, "\x1b\udcff"))])
        self.assertEqual([row[0] for row in self.facts()["functions"]], [*HOSTILE, r"\x1b\xff"])

    def test_it_forbids_the_network(self):
        self.make(USUAL)
        text = self.export().read_text()
        self.assertIn("default-src 'none'", text)
        self.assertNotRegex(text, "unsafe-|https?:")

    def test_it_can_be_gzipped(self):
        self.make(USUAL)
        self.ticktally("export", "-o", "page.html.gz")
        self.assertEqual(gzip.decompress((self.dir / "page.html.gz").read_bytes()),
                         self.export().read_bytes())


class ThePage(PageCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        browser = Browser()
        cls.addClassCleanup(browser.close)
        cls.do = browser.do

    def open(self, recorded, **facts):
        self.make(recorded, **facts)
        return self.do("open", self.export().as_uri())

    def assert_as_report(self, shown, *filters):
        rows = self.json("report", *filters)["functions"]
        self.assertCountEqual(shown.functions,
                              [[row["name"], row["self"], row["total"]] for row in rows])

    def test_the_table_agrees_with_report(self):
        inlined = Frame("/bin/app", (("emit", "a.c", 1), ("lex", "b.c", 2)))
        shown = self.open([*USUAL, Sample(("main", inlined), ODD), Sample(()),
                           Sample(("lex",), 7, quality=TOO_DEEP), Sample((), 9, quality=TOO_DEEP)])
        self.assert_as_report(shown)
        self.assertEqual(shown.functions[0][0], "lex")
        self.assertEqual(self.do("click", "#sort-total").functions[0][0], "main")
        names = [row[0] for row in self.do("click", "#sort-name").functions]
        self.assertEqual(names, sorted(names))
        self.assertEqual([row[0] for row in self.do("click", "#sort-name").functions], names[::-1])

    def test_callers_and_callees_count_a_sample_once(self):
        self.open(USUAL)
        shown = self.do("click", "#functions .name[title=parse]")
        self.assertEqual(shown.callers, [["main", 8 * MS], ["parse", 2 * MS]])
        self.assertEqual(shown.callees, [["lex", 6 * MS], ["parse", 2 * MS]])
        shown = self.do("click", "#callees .name[title=lex]")
        self.assertEqual(shown.callers, [["parse", 6 * MS], ["emit", 3 * MS]])
        self.assertEqual(shown.callees, [])

    def test_zoom_and_search_filter_the_table(self):
        self.open(USUAL)
        shown = self.do("zoom", 0.6, 2)
        self.assertEqual(shown.zoomed, 3 * MS)
        self.assert_as_report(shown, "--function", "emit")
        self.assertEqual(self.do("hover", 0.99, 3).box,
                         {"name": "lex", "total": 3 * MS, "self": 3 * MS})
        self.assertEqual(self.do("fill", "#search", " LEX ").matched, 3 * MS)
        self.assert_as_report(self.do("click", "#reset"))
        shown = self.do("fill", "#search", "/^(parse|lex)$/")
        self.assertEqual([row[0] for row in shown.functions], ["lex", "parse"])
        self.assertRegex(shown.text, r"68\.8% · 11\.0 ms")
        self.assertEqual(self.do("press", "Enter").box["name"], "parse")
        self.assertEqual(self.do("fill", "#search", "/(/").matched, 0)

    def test_the_keys(self):
        self.open(USUAL)
        shown = self.do("press", "ArrowDown", "ArrowDown", "ArrowRight")
        self.assertEqual(shown.box["name"], "emit")
        self.assertEqual(self.do("press", "Enter").zoomed, 3 * MS)
        self.assertEqual(self.do("press", "Home", "End").box["total"], 3 * MS)
        self.assertEqual(self.do("press", "Backspace").zoomed, 12 * MS)
        self.assertIsNone(self.do("press", "Escape").zoomed)
        self.assertEqual(self.do("press", "/", "i", "t").matched, 3 * MS)
        self.assertIsNone(self.do("press", "Escape", "t").matched)
        self.assertEqual(self.do("press", "ArrowDown", "Enter").callers, [["start", 4 * MS]])

    def test_the_inverted_graph(self):
        self.open(USUAL)
        self.do("press", "i")
        self.assertEqual(self.do("hover", 0.1, 1).box, {"name": "lex", "total": 9 * MS})
        shown = self.do("zoom", 0.1, 2)
        self.assertEqual((shown.box["name"], shown.zoomed), ("parse", 6 * MS))
        self.assert_as_report(shown, "--time", "0.4-0.6")

    def test_threads_and_ranges_filter_each_other(self):
        self.open(USUAL)
        self.assert_as_report(self.do("pick", "app, pid 100 (2 threads) · 93.8%"), "-p", "100")
        shown = self.do("drag", 0.67, 0.33)
        self.assertEqual(shown.selected, 7 * MS)
        self.assert_as_report(shown, "--time", "-".join(shown.range))
        self.assert_as_report(self.do("pick", "worker, tid 101 · 57.1%"), "-t", "worker")
        self.do("fill", "#from", "1.6")
        self.assertIn("No samples here", self.do("press", "Enter").text)
        self.assert_as_report(self.do("click", "#reset"))

    def test_kinds_of_frame(self):
        self.assertEqual(self.open(USUAL).legend, ["Native"])
        inlined = Frame("/bin/app", (("outer", "a.c", 10), ("inner", "b.h", 20)))
        jit = Frame("[jit]", (("hot", "", 0),), JIT)
        kernel = Frame("[kernel]", (("schedule", "", 0),), KERNEL)
        stack = ("main", inlined, jit, kernel)
        shown = self.open([Sample(stack, 5, quality=INFERRED, own_frames=2),
                           Sample(stack, 20, quality=INFERRED, own_frames=3),
                           Sample(stack, 70, cpu=2**32 - 1),
                           Sample(("lost",), 5, quality=TOO_DEEP)],
                          events=[("wall-clock", "ns", MS)])
        self.assertEqual(shown.legend, ["Native", "◆Kernel", "▲JIT", "↳Inlined", "Inferred", "✂Cut",
                                        "Waiting"])
        common = {"total": 95, "waiting": 70}
        boxes = [{"name": "main", "inferred": 25, **common},
                 {"name": "outer", "source": "a.c:10", "inferred": 5, **common},
                 {"name": "inner", "source": "b.h:20", "inferred": 5, "inlined": 95, **common},
                 {"name": "hot", **common}]
        self.assertEqual([self.do("hover", 0.5, row).box for row in range(1, 5)], boxes)
        self.assertEqual(self.do("hover", 0.98, 1).box, {"name": "[cut]", "total": 5})
        self.do("press", "i")
        self.assertEqual([self.do("hover", 0.5, row).box for row in range(5, 1, -1)], boxes)

    def test_hostile_names_stay_text(self):
        tag = HOSTILE[0]
        self.open([Sample(tuple(Frame(tag, ((name, tag, 1),)) for name in HOSTILE),
                          thread=Thread(tag))], command=[tag], warnings=[tag])
        self.do("click", "#notes summary")
        self.do("click", "#functions .row")
        shown = self.do("hover", 0.5, 1)
        self.assertCountEqual([row[0] for row in shown.functions], HOSTILE)
        self.assertEqual((shown.box["name"], shown.box["source"]), (tag, tag + ":1"))
        self.assertEqual((shown.notes, shown.markup), ([tag], 0))
        self.assertIn(tag, shown.threads[1])
        self.assertEqual(self.do("fill", "#search", "*(int[").matched, MS)

    def test_the_notes_are_those_of_report(self):
        self.open([*USUAL, Sample(("lex",), quality=TOO_DEEP)], lost=3, warnings=["No binary."])
        notes = self.do("click", "#notes summary").notes
        self.assertEqual(len(notes), 3)
        self.assertEqual(notes, self.json("report")["notes"])

    def test_dark_and_narrow(self):
        light = self.open(USUAL, command=["long" * 100]).colour
        self.addCleanup(self.do, "prefer", "light")
        self.addCleanup(self.do, "resize", 1200, 1100)
        dark = self.do("prefer", "dark").colour
        self.assertEqual((light[3], dark[3]), (255, 255))
        self.assertLess(sum(dark), sum(light))
        self.assertFalse(self.do("resize", 340, 700).overflows)

    def test_an_empty_recording_and_a_cut_page(self):
        self.assertIn("No samples here", self.open([]).text)
        path = self.export()
        path.write_bytes(path.read_bytes()[:-25])
        self.assertIn("cannot be read", self.do("open", path.as_uri()).text)

    def test_many_stacks_and_a_deep_one(self):
        many = [Sample((f"a{i % 100}", f"b{i // 100}"), 1000 + i, time=i * 20_000)
                for i in range(100_000)]
        deep = Sample(("recurse",) * 5000 + ("bottom",), ODD)
        shown = self.open([*many, deep])
        top = self.json("report", "--limit", "5")["functions"]
        self.assertEqual(shown.functions[:5], [[r["name"], r["self"], r["total"]] for r in top])
        self.assertLess(len(shown.functions), 50)
        self.assertEqual(self.do("press", "End").box, {"name": "bottom", "total": ODD, "self": ODD})
        self.do("press", "i")
        self.assertEqual(self.do("press", "End").box, {"name": "recurse", "total": ODD})
        self.assertEqual(self.do("fill", "#search", "a99").matched,
                         sum(sample.weight for sample in many[99::100]))
