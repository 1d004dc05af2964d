"""Shows where a command's time goes: the cores that each kind of thread keeps busy, its resident
memory, and its debug messages.

    python timeline.py [--step SECONDS] COMMAND...
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

DEBUG_MARK = "-DEBUG: "
LEAST_CORES_SHOWN = 0.1


def read_threads(process: Path) -> dict[tuple[str, str], float]:
    """The seconds that each has run, by its id and name."""
    seconds = {}
    for task in process.glob("task/*"):
        with contextlib.suppress(OSError):  # it has ended
            name = (task / "comm").read_text().strip()
            seconds[task.name, name] = int((task / "schedstat").read_text().split()[0]) / 1e9
    return seconds


def read_resident_bytes(process: Path) -> int:
    return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def describe_load(seconds: Counter[str], span: float) -> str:
    busy = [(name, total / span) for name, total in seconds.most_common()]
    return ", ".join(f"{name} {cores:.1f}" for name, cores in busy if cores >= LEAST_CORES_SHOWN)


def follow(command: list[str], step: float) -> None:
    with tempfile.NamedTemporaryFile() as log, open(log.name, errors="replace") as messages:
        start = last = time.perf_counter()
        environment = os.environ | {"G_MESSAGES_DEBUG": "odmatch"}
        child = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        process, before = Path(f"/proc/{child.pid}"), dict[tuple[str, str], float]()
        while child.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(step)
            now, threads, load = time.perf_counter(), read_threads(process), Counter[str]()
            for thread, seconds in threads.items():
                load.update({thread[1]: seconds - before.get(thread, 0)})
            size = read_resident_bytes(process) if threads else 0
            print(f"{now - start:5.2f} s {size / 1e6:6,.0f} MB  {describe_load(load, now - last)}")
            for line in filter(str.strip, messages.read().splitlines()):
                print(" " * 19 + "> " + line.rpartition(DEBUG_MARK)[2])
            last, before = now, threads


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=float, default=0.1, help="seconds a line (%(default)s)")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    follow(arguments.command, arguments.step)
