"""The pinned jobs, as shell lines, and how to run one with a given build."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TIMEOUT = 60
LONGEST_TEXT = 1500

MATCH = "odmatch match query.msgpack --history days --device $device"
SOURCE = "gst-launch-1.0 -q msgpacksrc location=query.msgpack"
MATCHER = "odmatchgpu device=$device"
SINK = "msgpacksink location=-"
TRIP_COLUMNS = "order_id,link_id,eta,simple_eta,dist,depart,origin,destination"
SUMS = "order_id,matches,log_sum,log_squares_low,log_squares_high,spread,eta"
FROM_SAVED = "odmatch match query.msgpack --history out.odm --neighbours past --list-matches 9"
TRAIN = "odmatch train days -o out.model"

RULES = [
    "",
    "--neighbours others",
    "--neighbours past",
    "--neighbours past --min-age 300 --max-age 7200",
]
HISTORIES = ["", "--learn", "--max-trips 700", "--learn --unique --max-trips 2000"]

JOBS = [
    *(
        f"odmatch match days/1.msgpack --history days --device $device {rule} {history}"
        for rule in RULES
        for history in HISTORIES
    ),
    *(f"{MATCH} --window {window} --columns {SUMS}" for window in (1, 3, 10, 32)),
    *(f"{MATCH} --list-matches 3 --window 4 {rule}" for rule in RULES),
    f"{MATCH} --list-matches 5 --learn --max-trips 1000 --batch-size 7",
    f"{MATCH} --min-matches 40 --eta-mean 6 --eta-std 0.5 --simple-mean 7 --simple-std 2",
    f"{MATCH} --prefix a_ --threads 1 --batch-size 1",
    "odmatch match query.msgpack --history repeats.msgpack --device $device --unique",
    "odmatch match repeats.msgpack --learn --unique --neighbours past --device $device",
    "odmatch match query.msgpack --history renamed.jsonl --history-fields eta=secs,link_id=path",
    "odmatch match large.jsonl --history large.msgpack --device $device --threads 3 --window 2",
    "odmatch match large.msgpack --learn --max-trips 20000 --device $device --window 1",
    # Chains
    f"{SOURCE} ! {MATCHER} history=days/1.msgpack list-matches=2"
    f" ! {MATCHER} history=days/2.msgpack list-matches=2 learn=true ! etareduce ! {SINK}",
    f"{SOURCE} ! {MATCHER} history=days neighbours=past max-age=3600 ! etareduce prefix=hour_"
    f" ! {MATCHER} history=days neighbours=past ! etareduce prefix=day_ ! {SINK}",
    # Output
    *(
        f"{MATCH} --list-matches 1 --format {name} --layout {layout} -o out && cat out"
        for name in ("msgpack", "csv", "jsonl")
        for layout in ("records", "rows", "stream")
    ),
    *(f"{MATCH} -o out.{end} && cat out.{end}" for end in ("msgpack", "csv", "jsonl", "ndjson")),
    *(f"{SOURCE} ! tripenc format={name} ! fdsink" for name in ("msgpack", "csv", "jsonl")),
    "odmatch match faulty/records.msgpack --history days --format csv",
    f"gst-launch-1.0 -q triptestsrc trips=500 seed=4 ! {SINK} columns={TRIP_COLUMNS}",
    # Saved histories
    f"odmatch save days -o out.odm && {FROM_SAVED}",
    "odmatch save days/1.msgpack --window 4 -o out.odm && odmatch info out.odm | grep -v bytes",
    "odmatch save days/1.msgpack -o out.odm && odmatch save out.odm days/2.msgpack -o out.odm"
    " && odmatch match query.msgpack --history out.odm --device $device --window 5 --learn",
    f"{MATCH} --learn --unique --max-trips 2500 --save-history out.odm >out && {FROM_SAVED}",
    # Models and reports
    f"{TRAIN} && odmatch match query.msgpack --model out.model && {MATCH} --model out.model",
    f"{SOURCE.replace(' -q', '')} ! {MATCHER} history=days ! etareduce ! etascore ! fakesink"
    " | grep ' | '",
    "odmatch backtest days/1.msgpack",
    "odmatch explain query.msgpack --id 3000007 --history days --list-matches 5",
    "odmatch info days query.msgpack",
    # Python
    *(
        f"$python -c 'from odmatch import *; print(*({table}).to_pylist())'"
        for table in (
            'History("days", window=4).match(read("query.msgpack"), neighbours="past")',
            'History(read("days"), max_trips=2000).match("days", learn=True, list_matches=2)',
            'score("query.msgpack", train(read("days")).estimate("query.msgpack"))',
        )
    ),
    # Mistakes
    *(
        f"odmatch match query.msgpack --history days {mistake}"
        for mistake in (
            "--window 33",
            "--threads -1",
            "--batch-size -1",
            "--list-matches -1",
            "--max-trips -1",
            "--neighbours some",
            "--min-age 5",
            "--neighbours past --min-age 9 --max-age 5",
            "--min-matches 0",
            "--eta-std 0",
            "--device gpu",
            "--columns nothing",
            "--fields eta=nothing",
            "--fields speed=eta",
            "-o query.msgpack",
            "--history nowhere",
            "--model query.msgpack",
        )
    ),
    "odmatch match query.msgpack --history renamed.jsonl",
    "odmatch match query.msgpack --history renamed.jsonl --history-fields eta=secs,link_id=path"
    " --neighbours past",
    "odmatch save days --window 4 -o out.odm && odmatch match query.msgpack --history out.odm",
    f"{SOURCE} ! {MATCHER} history=days window=0 ! fakesink",
    f"{SOURCE} ! etareduce ! fakesink",
]


def jobs_on(name: str) -> list[str]:
    """Each way in: as a file, a pipe, pushed buffers and a history."""
    sink = f"msgpacksink location=out columns={TRIP_COLUMNS} >&2 && cat out"  # -q hides warnings
    # A stream warns of the faults so far, and how far it has got depends on timing.
    size = 99999 if name.startswith("faulty/") else 1000
    jobs = [
        f"gst-launch-1.0 msgpacksrc location={name} ! {sink}",
        f"cat {name} | odmatch info -",
        f"gst-launch-1.0 filesrc location={name} blocksize={size} ! tripparse ! {sink}",
        f"odmatch match query.msgpack --history {name} --neighbours past",
    ]
    if name.startswith("faulty/"):
        jobs += [
            f"odmatch match {name} --history days --strict",
            f"gst-launch-1.0 filesrc location={name} blocksize=99999 ! tripparse framed=1 ! {sink}",
        ]
    return jobs


def all_jobs(inputs: Path) -> list[str]:
    forms = sorted(str(path.relative_to(inputs)) for path in inputs.glob("f*/*"))
    return [" ".join(job.split()) for job in JOBS] + [j for name in forms for j in jobs_on(name)]


def environment_for(build: Path, inputs: Path) -> dict[str, str]:
    return os.environ | {
        "PATH": f"{build}/pipelines/cli:{os.environ['PATH']}",
        "PYTHONPATH": f"{build}/pipelines/python",
        "GST_PLUGIN_PATH": f"{build}/plugins",
        "GST_REGISTRY": f"{inputs}/.registry.bin",
        "LC_ALL": "C.UTF-8",
        "LANGUAGE": "C",
        "PYTHONWARNINGS": "ignore",  # they name lines of source
    }


def with_shortest_floats(text: bytes) -> bytes:
    """Text output promises each float's value, not its digits."""
    floats = rb"(?<![\w.])\d+(?:\.\d+(?:[eE][-+]?\d+)?|[eE][-+]?\d+)(?![\w.])"
    return re.sub(floats, lambda found: repr(float(found[0])).encode(), text)


def summary_of(output: bytes) -> list[str]:
    """Short text as it is, so that a difference can be read, and anything else as its hash."""
    if re.fullmatch(rb"[ -~\r\n]*", output):
        output = with_shortest_floats(output)
        if len(output) <= LONGEST_TEXT:
            return output.decode().removesuffix("\n").split("\n")
    return [f"{len(output)} bytes, SHA-256 {hashlib.sha256(output).hexdigest()[:24]}"]


def posted_messages(printed: str) -> list[str]:
    """Without gst-launch-1.0's own lines, which name source files and differ between versions."""
    posted = re.findall(r"(?m)^(ERROR|WARNING): from element \S+: (.*)", printed)
    return [": ".join(message) for message in posted]


def run(job: str, build: Path, inputs: Path, device: str = "cpu") -> list[str]:
    """What the job prints and its exit status, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        for path in inputs.glob("[!.]*"):
            Path(folder, path.name).symlink_to(path)
        done = subprocess.run(
            ["bash", "-c", job],
            cwd=folder,
            env=environment_for(build, inputs) | {"device": device, "python": sys.executable},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
            check=False,
        )
    stderr, is_launched = done.stderr.decode().replace(folder + "/", ""), "gst-launch" in job
    messages = posted_messages(stderr) if is_launched else stderr.splitlines()
    if done.returncode == 0:
        return summary_of(done.stdout) + messages
    # How many rows come before an error depends on timing, and so does gst-launch-1.0's status.
    return [*messages, "fails" if is_launched else f"exit status {done.returncode}"]
