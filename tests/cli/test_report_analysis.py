"""Every view's figures against a naive computation, on seeded random profiles."""

import random
import re
from collections import Counter

from support.made_up import MS, Frame, MadeUpCase, Sample, Thread

SEEDS = range(12)
MODULES = ("/bin/app", "/lib/libc.so.6", "/opt/libz.so")
THREADS = (Thread("main", 10, "app", 10), Thread("worker", 11, "app", 10),
           Thread("worker", 12, "app", 10), Thread("tool", 20, "tool", 20),
           Thread("again", 21, "tool", 21))
EVENTS = (("cpu-clock", "ns", MS), ("page-faults", "", 1))


def random_samples(seed):
    """Few functions, so that they recurse, are inlined in each other and share names."""
    rng = random.Random(seed)
    names = "abcdefghij"[:2 + seed % 9]

    def location():
        file, line = rng.choice([("", 0), ("/s/x.c", 1), ("/s/x.c", 2), ("/t/x.c", 1)])
        return rng.choice(names), file, line

    frames = [Frame(rng.choice(MODULES), tuple(location() for _ in range(rng.choice([1, 1, 3]))))
              for _ in range(4 + 2 * seed)]
    made = [Sample(())]
    for i in range(200):
        base = rng.choice(made).frames
        stack = base[:rng.randint(0, len(base))] + tuple(rng.choices(frames, k=rng.randint(0, 6)))
        made.append(Sample(stack, rng.choice([0, 1, 7, MS, 1 << 40]), rng.choice(THREADS), i * MS,
                           rng.choice([0, 0, 0, 1, 2, 4]), int(rng.random() < 0.2)))
    return made


def places(sample):
    return [(frame.module, *location) for frame in sample.frames for location in frame.locations]


def calls(sample):
    """(name, module) from the outermost, with the marks that trees and folded stacks show."""
    functions = [(name, module.rsplit("/")[-1]) for module, name, _, _ in places(sample)]
    return [("[cut]", None)] * (sample.quality > 1) + (functions or [("[no stack]", None)])


def naive_table(chosen, groups_of):
    own, total = Counter(), Counter()
    for sample in chosen:
        groups = groups_of(sample) or [None]
        own[groups[-1]] += sample.weight
        total.update(dict.fromkeys(groups, sample.weight))
    return {group: (own[group], weight) for group, weight in total.items() if weight}


def naive_tree(weighted_paths):
    totals = Counter()
    for path, weight in weighted_paths:
        for depth in range(len(path) if weight else 0):
            totals[tuple(path[:depth + 1])] += weight
    return dict(totals)


def without_repeats(path):
    kept = []
    for call in path:
        kept.append(call)
        for length in range(1, len(kept) // 2 + 1):
            if kept[-length:] == kept[-2 * length:-length]:
                del kept[-length:]
                break
    return kept


class Analysis(MadeUpCase):
    def profiles(self):
        for seed in SEEDS:
            made = random_samples(seed)
            self.make(made, events=EVENTS)
            yield made, [sample for sample in made if sample.event == 0]

    def table(self, subject, fields, *arguments):
        rows = self.json("report", *arguments)[subject]
        self.assertEqual(rows, sorted(rows, key=lambda row: (-row["self"], -row["total"])))
        table = {None if row["name"] == "[no stack]" else tuple(map(row.get, fields)):
                 (row["self"], row["total"]) for row in rows}
        self.assertEqual(len(table), len(rows))
        return table

    def assert_functions(self, chosen, *arguments):
        self.assertEqual(self.table("functions", ("module_path", "name"), *arguments),
                         naive_table(chosen, lambda s: [place[:2] for place in places(s)]))

    def tree(self, subject, *arguments):
        paths, totals, last_total = [], {}, {}
        for node in self.json("report", *arguments)[subject]:
            parent = node["parent"]
            above = () if parent is None else paths[parent]
            self.assertEqual(paths[-1][:len(above)] if paths else (), above, "not depth first")
            self.assertEqual(node["depth"], len(above))
            self.assertLessEqual(node["total"], last_total.get(parent, node["total"]))
            last_total[parent] = node["total"]
            paths.append((*above, (node["name"], node["module"])))
            totals[paths[-1]] = node["total"]
        self.assertEqual(len(totals), len(paths))
        return totals

    def test_tables(self):
        for _, chosen in self.profiles():
            self.assert_functions(chosen)
            for key, subject, fields, groups_of in (
                ("module", "modules", ["module_path"], lambda s: [p[:1] for p in places(s)]),
                ("line", "lines", ["module_path", "function", "file", "line"],
                 lambda s: [(*p[:2], p[2] or None, p[3] or None) for p in places(s)]),
                ("thread", "threads", ["name", "tid", "process", "pid"], lambda s: [s.thread]),
                ("process", "processes", ["name", "pid"], lambda s: [s.thread[2:]]),
                ("program", "programs", ["name"], lambda s: [s.thread[2:3]]),
            ):
                self.assertEqual(self.table(subject, fields, "--by", key),
                                 naive_table(chosen, groups_of))

    def test_filters(self):
        for made, chosen in self.profiles():
            self.assert_functions([s for s in made if s.event], "--event", "page-faults")
            module, name, _, _ = next(places(s)[-1] for s in chosen if s.frames)
            for arguments, passes in (
                (["--function", name], lambda s: name in [p[1] for p in places(s)]),
                (["--module", module], lambda s: s.frames and s.frames[-1].module == module),
                (["--thread", "worker"], lambda s: s.thread.name == "worker"),
                (["--thread", "11", "--thread", "tool"], lambda s: s.thread.tid in (11, 20)),
                (["--process", "10", "--time", "20-150ms"],
                 lambda s: s.thread.pid == 10 and 20 * MS <= s.time < 150 * MS),
            ):
                self.assert_functions(list(filter(passes, chosen)), *arguments)

    def test_trees(self):
        for _, chosen in self.profiles():
            whole = sum(sample.weight for sample in chosen)
            for view, step in (("tree", 1), ("callers", -1)):
                expected = naive_tree((calls(s)[::step], s.weight) for s in chosen)
                self.assertEqual(self.tree(view, f"--{view}"), expected)
                self.assertEqual(self.tree(view, f"--{view}", "--threshold", "4"),
                                 {path: w for path, w in expected.items() if w * 25 >= whole})

    def test_callers_start_at_the_innermost_call(self):
        for _, chosen in self.profiles():
            name = next(places(s)[0][1] for s in chosen if s.frames and s.weight)
            paths = [(upward[upward.index(call):], s.weight)
                     for s in chosen for upward in [calls(s)[::-1]]
                     for call in set(upward) if call[0] == name]
            self.assertEqual(self.tree("callers", "--callers", name), naive_tree(paths))

    def test_the_text_tree_has_a_row_for_each_folded_path(self):
        for _, chosen in self.profiles():
            expected = naive_tree((without_repeats(calls(s)), s.weight) for s in chosen)
            text = self.report("--tree", "--threshold", "0")
            rows = len(re.findall(r"^ *<?[\d.]+% +(?:-|<?[\d.]+%)  ", text, re.M))
            hidden = sum(map(int, re.findall(r"(\d+) more frames", text)))
            self.assertEqual(rows + hidden, len(expected))

    def test_folded(self):
        for _, chosen in self.profiles():
            for flags in ([], ["--weight"]):
                amounts = Counter()
                for sample in chosen:
                    line = (sample.thread.name, *(name for name, _ in calls(sample)))
                    amounts[line] += sample.weight if flags else 1
                self.assertEqual(
                    self.ticktally("export", "--format", "folded", *flags).stdout.splitlines(),
                    [f"{';'.join(line)} {n}" for line, n in sorted(amounts.items()) if n])
