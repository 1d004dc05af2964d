"""Makes the input, and times the product, the read floor and the peers."""

import hashlib
import importlib.util
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgpack

Row = dict[str, str | float]

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
USUAL_SKEW = 0.65
DAYS_A_MONTH = 30
MONTH = range(1, DAYS_A_MONTH + 1)
PEER_NEEDS = {
    "duckdb": ["duckdb", "pyarrow"],
    "polars": ["polars", "pyarrow"],
    "numba": ["numba"],
    "torch": ["torch"],
}


class Answer(NamedTuple):
    """What every contender must agree on."""

    matches: int
    log_sum: float  # of ln(eta) over the neighbours of queries that have two or more

    def agrees_with(self, other: "Answer") -> bool:
        return self.matches == other.matches and math.isclose(
            self.log_sum, other.log_sum, rel_tol=1e-7
        )


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    cpu_seconds: float


def require(agree: bool, who: str) -> None:
    if not agree:
        sys.exit(f"{who} gave another answer")


def run(command: Sequence[str | Path]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_contender(script: str, *arguments: object) -> dict[str, float]:
    figures: dict[str, float] = json.loads(
        run([sys.executable, HERE / script, *map(str, arguments)])
    )
    return figures


def run_timed(command: Sequence[str | Path], stdin: IO[bytes] | None = None) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(seconds, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime)


def on_all_cores(work: Callable[[Any], object], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(work, items))


def location(paths: Sequence[Path]) -> str:
    return "{" + ",".join(map(str, paths)) + "}"


def read_floor(paths: Sequence[Path]) -> float:
    start = time.perf_counter()
    on_all_cores(
        lambda path: run(["dd", f"if={path}", "of=/dev/null", "bs=512k", "status=none"]), paths
    )
    return time.perf_counter() - start


def digest(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while part := file.read(1 << 20):
            hashed.update(part)
    return hashed.hexdigest()


def read_answer(path: Path) -> Answer:
    matches, log_sum = 0, 0.0
    with path.open("rb") as file:
        rows = msgpack.Unpacker(file)
        rows.read_array_header()
        for row in rows:
            matches += row["matches"]
            if row["basis"] == "neighbours":
                log_sum += row["matches"] * math.log(row["estimate"])
    return Answer(matches, log_sum)


def clear(output: Path) -> None:
    """Removes a file, or empties a folder. An output without an extension is a folder."""
    if output.suffix:
        output.unlink(missing_ok=True)
    else:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()


def is_installed(*modules: str) -> bool:
    return all(importlib.util.find_spec(module) for module in modules)


@dataclass
class Bench:
    build: Path
    data: Path
    trips: int
    repeats: int
    with_peers: bool
    generators: Path  # the build that has them, also when another is timed
    sample: Path = Path()  # of a real city's routes
    places: dict[str, Path] = field(default_factory=dict)  # samples of zones, points and fixes
    n_city_days: int = 0
    n_months: int = 1
    length: float = 1.0
    roads: Path = Path()  # of the city of the points, for OSRM
    chosen_devices: list[str] = field(default_factory=list)  # for the model's jobs; or else all
    beside: list[Path] = field(default_factory=list)  # other builds, for the same jobs
    gpu: str | None = None

    def __post_init__(self) -> None:
        self.data.mkdir(parents=True, exist_ok=True)
        self.select()
        self.gpu = self.gpu or self.find_gpu()

    def select(self) -> None:
        """With one registry for two builds, a timed process would have to scan the plugins."""
        name = hashlib.sha256(bytes(self.build)).hexdigest()[:8]
        os.environ["GST_PLUGIN_PATH"] = str(self.build / "plugins")
        os.environ["GST_REGISTRY"] = str(self.data / f"registry-{name}.bin")

    @property
    def devices(self) -> list[str]:
        return ["cpu", "cuda"] if self.gpu else ["cpu"]

    @property
    def has_torch(self) -> bool:
        return self.gpu is not None and is_installed("torch")

    @property
    def output(self) -> Path:
        return self.data / "answers.msgpack"

    def program(self, name: str) -> Path:
        return self.build / "tests" / "bench" / name

    def find_gpu(self) -> str | None:
        (day,) = self.days([1], trips=10)
        pipeline = f"triptestsrc trips=0 ! odmatchgpu device=cuda history={day} ! fakesink"
        probe = subprocess.run(
            ["gst-launch-1.0", *pipeline.split()], capture_output=True, text=True, check=False
        )
        return (
            probe.stdout.split("cuda:0 (")[1].splitlines()[0][:-1]
            if probe.returncode == 0
            else None
        )

    def generate(self, program: str, arguments: dict[Path, list[object]]) -> list[Path]:
        """Files that an earlier run made are used again."""

        def make(path: Path) -> None:
            unfinished = path.with_name(f"{path.name}.tmp")
            with unfinished.open("wb") as file:
                command = [self.generators / "tests" / "bench" / program, *arguments[path]]
                subprocess.run(list(map(str, command)), check=True, stdout=file)
            unfinished.rename(path)

        on_all_cores(make, [path for path in arguments if not path.exists()])
        return list(arguments)

    def days(
        self, numbers: Iterable[int], form: str = "giscup", skew: float = USUAL_SKEW, trips: int = 0
    ) -> list[Path]:
        trips = trips or self.trips
        name = f"{form}-{skew}-{trips}"
        return self.generate(
            "citygen", {self.data / f"{name}-day{day}": [day, trips, form, skew] for day in numbers}
        )

    def city_days(self) -> list[Path]:
        name = f"city-{digest(self.sample)[:8]}-{self.trips}"
        days = range(1, self.n_city_days + 1)
        return self.generate(
            "recity", {self.data / f"{name}-day{d}": [self.sample, d, self.trips] for d in days}
        )

    def median_cost_of(self, command: Sequence[str | Path], output: Path) -> Cost:
        """The whole process, from its start to its exit."""
        costs = []
        for _ in range(self.repeats):
            clear(output)
            costs.append(run_timed(command))
        return Cost(
            statistics.median(cost.seconds for cost in costs),
            max(cost.peak_bytes for cost in costs),
            statistics.median(cost.cpu_seconds for cost in costs),
        )

    def median_cost(self, pipeline: str) -> Cost:
        return self.median_cost_of(["gst-launch-1.0", "-q", *pipeline.split()], self.output)

    def match(self, queries: Sequence[Path], history: Sequence[Path], settings: str) -> Cost:
        return self.median_cost(
            f"msgpacksrc location={location(queries)}"
            f" ! odmatchgpu history={location(history)} {settings}"
            f" ! etareduce ! msgpacksink location={self.output}"
        )

    def floor(self, paths: Sequence[Path]) -> float:
        return statistics.median(read_floor(paths) for _ in range(self.repeats))

    def peers(self) -> list[str]:
        if not self.with_peers or not is_installed("msgspec", "numpy"):
            return []
        installed = [peer for peer, needs in PEER_NEEDS.items() if is_installed(*needs)]
        return [peer for peer in installed if peer != "torch" or self.gpu]

    def peer(self, name: str, query: Path, history: Sequence[Path]) -> tuple[float, Answer]:
        command: list[str | Path] = [sys.executable, HERE / "peers.py", name]
        if name == "numba":  # fills its cache, so that compiling is not timed
            run([*command, *self.days([1, 2], trips=10)])
        result = json.loads(run([*command, query, *history]))
        return result["read"] + result["join"], Answer(result["matches"], result["log_sum"])
