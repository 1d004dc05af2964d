"""Pins a release: record.py BUILD_FOLDER writes VERSION.json beside this file.

Run it with build/python-venv/bin/python, on a build of the release's own commit.
"""

import json
import sys
import tempfile
from pathlib import Path

import inputs
import interface
import shell_jobs


def record(build: Path, folder: Path) -> None:
    inputs.write(folder)
    environment = shell_jobs.environment_for(build, folder)
    pinned = {
        "interface": {name: list(f(build, environment)) for name, f in interface.PARTS.items()},
        "jobs": {job: shell_jobs.run(job, build, folder) for job in shell_jobs.all_jobs(folder)},
    }
    version = interface.output_of(environment, "odmatch", "--version").split()[1]
    Path(__file__).with_name(f"{version}.json").write_text(json.dumps(pinned, indent=1) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]).resolve(), Path(scratch))
