"""The inputs that each fuzz target starts from, made afresh by our own code.

Each maker takes a folder to work in, which must outlast the seeds, and yields names and bytes.
"""

from . import images, recordings, small

MAKERS = {
    "tally": recordings.tally,
    "perf_data": recordings.perf_data,
    "events": small.events,
    "expression": small.expression,
    "perf_map": small.perf_map,
    "jitdump": small.jitdump,
    "labels": small.labels,
    "elf": images.elf,
}


def write_seeds(target, folder, workshop):
    folder.mkdir(parents=True, exist_ok=True)
    workshop.mkdir(parents=True, exist_ok=True)
    for name, content in MAKERS[target](workshop):
        (folder / str(name)).write_bytes(content)
    return sorted(folder.iterdir())
