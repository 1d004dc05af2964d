"""The jobs on days with a real city's skew, which recity makes from a sample of its trips."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from measure import (
    Bench,
    Cost,
    Row,
    clear,
    digest,
    is_installed,
    location,
    require,
    run,
    run_contender,
)
from stream_jobs import overlap_rows, stream_rates

PAST_WEEK = f"neighbours=past max-age={7 * 86400}"
FEATURES = "order_id,past_7d_matches,past_7d_estimate"
CSV_DAYS = 3


def in_python(name: str, source: str | Path, out: str | Path = "") -> dict[str, float]:
    return run_contender("city_contenders.py", name, source, out)


def convert(days: list[Path], path: Path) -> Path:
    source = f"msgpacksrc location={location(days)}"
    run(["gst-launch-1.0", "-q", *source.split(), "!", "msgpacksink", f"location={path}"])
    return path


def as_parquet(bench: Bench) -> Path:
    days = bench.city_days()
    path = days[-1].with_name(f"{days[-1].name}-and-before.parquet")
    if not path.exists():
        in_python("parquet", arrow := convert(days, bench.data / "days.arrow"), path)
        arrow.unlink()
    return path


def cost_row(name: str, cost: Cost) -> Row:
    return {"contender": name, "seconds": cost.seconds, "peak MB": cost.peak_bytes / 1e6}


def median_in_python(bench: Bench, name: str, source: Path, out: Path) -> Row:
    """DuckDB takes so long that it runs once."""
    runs = []
    for _ in range(1 if name.startswith("duckdb") else bench.repeats):
        clear(out)
        runs.append(in_python(name, source, out))
    row: Row = {"contender": name}
    row |= {key: statistics.median(one[key] for one in runs) for key in runs[0]}
    return row | ({"matches": runs[0]["matches"]} if "matches" in row else in_python("sum", out))


def with_ratios(rows: list[Row]) -> Iterator[Row]:
    """Checks that all agree, and adds to ours how many times faster they are than each peer."""
    require(len({row["matches"] for row in rows}) <= 1, "a contender")
    peers = [row for row in rows if str(row["contender"]).startswith(("torch", "duckdb"))]
    for row in rows:
        seconds, others = float(row["seconds"]), [] if row in peers else peers
        yield row | {f"x {peer['contender']}": float(peer["seconds"]) / seconds for peer in others}


def feature_rows(bench: Bench) -> Iterator[Row]:
    source, out = as_parquet(bench), bench.data / "features.parquet"
    devices = [*bench.devices, "auto"] if bench.gpu else bench.devices
    for device in devices:
        line = f"features {source} --ages 7d --device {device} --columns {FEATURES} -o {out}"
        cost = bench.median_cost_of([bench.build / "pipelines/cli/odmatch", *line.split()], out)
        yield cost_row(f"odmatch features, {device}", cost) | in_python("sum", out)
    days = location(bench.city_days())
    for device in devices:
        line = (
            f"gst-launch-1.0 -q msgpacksrc location={days} route-ends=1"
            f" ! odmatchgpu history={days} device={device} {PAST_WEEK}"
            f" ! etareduce prefix=past_7d_ ! msgpacksink location={out} columns={FEATURES}"
        )
        cost = bench.median_cost_of(line.split(), out)
        yield cost_row(f"odmatchgpu pipeline, {device}", cost) | in_python("sum", out)
    names = ["python"] * is_installed("odmatch") + ["duckdb"] * is_installed("duckdb")
    names += ["torch", "torch-tuned"] * bench.has_torch
    for name in names if bench.with_peers else []:
        yield median_in_python(bench, name, source, out)


def features(bench: Bench) -> Iterator[Row]:
    """Every trip against the week before it, to Parquet. Only the pipeline reads MessagePack."""
    return with_ratios(list(feature_rows(bench)) if is_installed("pyarrow", "numpy") else [])


def written(bench: Bench) -> Iterator[Row]:
    """The same by odmatchgpu, with the usual columns, in each format that has rows."""
    days, first = location(bench.city_days()), 0.0
    for extension in ("msgpack", "csv", "jsonl"):
        out = bench.data / f"features.{extension}"
        line = (
            f"gst-launch-1.0 -q msgpacksrc location={days} ! odmatchgpu history={days} {PAST_WEEK}"
            f" ! etareduce ! msgpacksink location={out}"
        )
        cost = bench.median_cost_of(line.split(), out)
        first = first or cost.seconds
        out.unlink()
        yield cost_row(extension, cost) | {"x the time of msgpack": cost.seconds / first}


def csv(bench: Bench) -> Iterator[Row]:
    """Reading three days of CSV into columns."""
    path = convert(bench.city_days()[:CSV_DAYS], bench.data / "days.csv")
    cost = bench.median_cost(f"msgpacksrc location={path} strict=true ! fakesink")
    row = cost_row("odmatch", cost) | {"MiB": path.stat().st_size / 2**20}
    if bench.with_peers and is_installed("duckdb", "pyarrow", "numpy"):
        runs = [in_python("duckdb-csv", path) for _ in range(bench.repeats)]
        require(runs[0]["rows"] == len(bench.city_days()[:CSV_DAYS]) * bench.trips, "duckdb")
        seconds = statistics.median(one["seconds"] for one in runs)
        row |= {"duckdb, seconds": seconds, "x duckdb": seconds / cost.seconds}
    path.unlink()
    yield row


def model(bench: Bench) -> Iterator[Row]:
    """A model that was trained on the sample answers all days."""
    days = bench.city_days()
    path = days[0].with_suffix(".model")
    if not path.exists():
        run([bench.build / "pipelines/cli/odmatch", "train", "-q", bench.sample, "-o", path])
    cost = bench.median_cost(
        f"msgpacksrc location={location(days)} ! etareduce model={path}"
        f" ! msgpacksink location={bench.output}"
    )
    yield cost_row("odmatch", cost) | {"output": digest(bench.output)[:8]}


def resident(bench: Bench) -> Iterator[Row]:
    """All days in memory through odmatchgpu, which holds the same days."""
    days = location(bench.city_days())
    for rule in ("neighbours=all", PAST_WEEK):
        yield from stream_rates(bench, days, days, rule)


def overlap(bench: Bench) -> Iterator[Row]:
    """Copies during kernels, by CUDA events, for batches of 65,536 queries."""
    if bench.gpu:
        yield from overlap_rows(bench, days := location(bench.city_days()), days)


def tensors(bench: Bench) -> Iterator[Row]:
    """match_pairs on CUDA tensors of all days, with the same days as the history."""
    if bench.has_torch and is_installed("odmatch"):
        for rule, rate in in_python("pairs", location(bench.city_days())).items():
            yield {"neighbours": rule, "M queries/s": rate / 1e6}


JOBS = (features, written, csv, model, resident, overlap, tensors)
