"""The contenders that run in Python on a real city's trips: the peers, and our own package.

    python city_contenders.py NAME INPUT OUTPUT

Prints JSON: the seconds, without starting Python, imports or starting CUDA, and a sum to compare.

For `features`, each peer lists every trip under its (first link, last link) pairs, keeps the pairs
that some query asks for, and takes differences of running sums in order of time. So a query's cost
does not grow with its matches. No peer checks its input.
"""

import importlib
import json
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from measure import CORES

WINDOW, WEEK, LOG_SCALE = 10, 7 * 86400, 2**24
DEGREE, CELL = 111_195, 250
COLUMNS = ["order_id", "depart", "eta", "link_id"]
FEATURES = ["order_id", "past_7d_matches", "past_7d_estimate"]

Figures = dict[str, float]


def on_gpu(chunks: list[Any]) -> Any:
    import torch

    return torch.cat([torch.from_numpy(np.asarray(chunk)).cuda() for chunk in chunks])


def windows_of(links: Any, lengths: Any) -> Any:
    """Of shape (2, trips, WINDOW). A short route repeats its innermost link."""
    import torch

    ends = lengths.cumsum(0)
    steps = torch.minimum(torch.arange(WINDOW, device=links.device), lengths[:, None] - 1)
    return torch.stack([links[(ends - lengths)[:, None] + steps], links[ends[:, None] - 1 - steps]])


def read_whole(source: str) -> tuple[pa.Table, Any]:
    table = pq.read_table(source, columns=COLUMNS)
    routes = table["link_id"].chunks
    lengths = on_gpu([chunk.value_lengths() for chunk in routes]).long()
    return table, windows_of(on_gpu([chunk.flatten() for chunk in routes]), lengths)


def read_by_row_group(source: str) -> tuple[pa.Table, Any]:
    """On all cores, in batches that stay in the cache, and keeping only the ends of routes."""
    metadata = pq.read_metadata(source)

    def ends_of(routes: pa.ListArray) -> Any:
        links, offsets = routes.values.to_numpy(), routes.offsets.to_numpy()[:, None]
        steps = np.minimum(np.arange(WINDOW), offsets[1:] - offsets[:-1] - 1)
        return np.hstack([links[offsets[:-1] + steps], links[offsets[1:] - 1 - steps]])

    def read(group: int) -> tuple[pa.Table, Any]:
        file, rest, ends = pq.ParquetFile(source, metadata=metadata), [], []
        for batch in file.iter_batches(8192, [group], COLUMNS, use_threads=False):
            rest.append(batch.drop_columns("link_id"))
            ends.append(ends_of(batch["link_id"]))
        return pa.Table.from_batches(rest).combine_chunks(), on_gpu([np.concatenate(ends)])

    with ThreadPoolExecutor(CORES) as pool:
        tables, ends = zip(*pool.map(read, range(metadata.num_row_groups)), strict=True)
    windows = sys.modules["torch"].cat(ends).view(-1, 2, WINDOW).transpose(0, 1)
    return pa.concat_tables(tables), windows


def join_with_torch(table: pa.Table, windows: Any) -> tuple[Any, Any]:
    import torch

    depart, eta = on_gpu(table["depart"].chunks).long(), on_gpu(table["eta"].chunks).double()
    names, numbers = windows.unique(return_inverse=True)
    pairs = numbers[0, :, 0] * len(names) + numbers[1, :, 0]
    asked, pair_of_query = pairs.unique(return_inverse=True)
    numbers = numbers.sort(dim=2).values
    is_new = torch.ones_like(numbers, dtype=torch.bool)
    is_new[:, :, 1:] = numbers[:, :, 1:] != numbers[:, :, :-1]
    start = depart.min() - WEEK
    finish, logs = depart - start + eta.long(), (eta.log() * LOG_SCALE).round().long()
    keys, values = [], []
    for head in range(WINDOW):
        pairs = numbers[0, :, head, None] * len(names) + numbers[1]
        at = torch.searchsorted(asked, pairs).clamp(max=len(asked) - 1)
        is_kept = (asked[at] == pairs) & is_new[0, :, head, None] & is_new[1]
        trips, tails = is_kept.nonzero(as_tuple=True)
        keys.append(at[trips, tails] << 32 | finish[trips])
        values.append(logs[trips])
    ordered, order = torch.cat(keys).sort()
    sums = torch.nn.functional.pad(torch.cat(values)[order].cumsum(0), (1, 0))
    now = pair_of_query << 32 | depart - start
    low = torch.searchsorted(ordered, now - WEEK)
    high = torch.searchsorted(ordered, now, right=True)
    estimate = ((sums[high] - sums[low]).double() / (high - low) / LOG_SCALE).exp()
    return (high - low).cpu().numpy(), estimate.cpu().numpy()


def with_torch(source: str, out: str, is_tuned: bool = False) -> Figures:
    importlib.import_module("torch").zeros(1, device="cuda")
    start = time.perf_counter()
    table, windows = (read_by_row_group if is_tuned else read_whole)(source)
    matches, estimate = join_with_torch(table, windows)
    answers = pa.table([table["order_id"], matches, estimate], FEATURES)
    pq.write_table(answers, out, use_dictionary=not is_tuned)
    return {"seconds": time.perf_counter() - start}


def with_duckdb(source: str, out: str) -> Figures:
    import duckdb

    start = time.perf_counter()
    duckdb.execute(f"""
        create table trips as
            select order_id, depart::bigint depart, (depart + eta)::bigint finish, ln(eta) y,
                link_id[1] o, link_id[-1] d, list_distinct(link_id[:{WINDOW}]) heads,
                list_distinct(link_id[greatest(1, len(link_id) - {WINDOW - 1}):]) tails
            from '{source}';
        create table running as
            select o, d, finish, count(*) over so_far n, sum(y) over so_far s
            from (select o, unnest(tails) d, finish, y
                  from (select unnest(heads) o, tails, finish, y from trips))
            semi join trips using (o, d) window so_far as (partition by o, d order by finish);
        copy (select order_id, coalesce(a.n, 0) - coalesce(b.n, 0) past_7d_matches,
                  exp((a.s - coalesce(b.s, 0)) / past_7d_matches) past_7d_estimate
              from trips t
              asof left join running a on t.o = a.o and t.d = a.d and t.depart >= a.finish
              asof left join running b on t.o = b.o and t.d = b.d and t.depart - {WEEK} > b.finish)
        to '{out}'""")
    return {"seconds": time.perf_counter() - start}


def places_with_duckdb(source: str, out: str, listed: str, asked: str, steps: str = "") -> Figures:
    """`listed` and `asked` give the keys (o, d) of each trip as a neighbour and as a query.

    It makes only the week's columns, and not the hour's.
    """
    import duckdb

    start = time.perf_counter()
    duckdb.execute(f"""
        set temp_directory = '{tempfile.gettempdir()}/odmatch-bench-duckdb';
        set preserve_insertion_order = false;
        create macro row_of(lat) as floor(lat * {DEGREE} / {CELL})::int;
        create macro cell_of(lon, r) as r::bigint * 1000000
            + floor(lon * {DEGREE} * cos(radians((r + 0.5) * {CELL} / {DEGREE})) / {CELL})::int;
        create table steps as select i::int i, j::int j from range(-1, 2) a(i), range(-1, 2) b(j);
        create view trips as from '{source}/*.parquet';
        create table running as
            select o, d, finish, count(*) over so_far n, sum(y) over so_far s
            from (select {listed}, depart + eta finish, ln(eta) y from trips {steps})
            window so_far as (partition by o, d order by finish);
        copy (select order_id, sum(coalesce(a.n, 0) - coalesce(b.n, 0))::bigint past_7d_matches,
                  exp(sum(a.s - coalesce(b.s, 0)) / past_7d_matches) past_7d_estimate
              from (select order_id, depart, {asked} from trips {steps}) t
              asof left join running a on t.o = a.o and t.d = a.d and t.depart >= a.finish
              asof left join running b on t.o = b.o and t.d = b.d and t.depart - {WEEK} > b.finish
              group by order_id)
        to '{out}/week.parquet'""")
    return {"seconds": time.perf_counter() - start}


def with_odmatch(source: str, ages: list[str]) -> Figures:
    """The call alone, which gives a table."""
    import odmatch

    columns = [f"past_{age}_{name}" for age in ages for name in ("matches", "estimate")]
    start = time.perf_counter()
    answers = odmatch.features(source, ages=ages, columns=["order_id", *columns])
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "matches": pc.sum(answers["past_7d_matches"]).as_py()}


def places_with_torch(source: str, out: str, is_tuned: bool = False) -> Figures:
    import peer_places

    return peer_places.make_features(source, out, is_tuned)


def zones_with_duckdb(source: str, out: str) -> Figures:
    keys = "origin o, destination d"
    return places_with_duckdb(source, out, keys, keys)


def points_with_duckdb(source: str, out: str) -> Figures:
    """Nine pairs of rows for a trip and nine of columns for a query, instead of 81 for a trip."""
    listed = (
        "cell_of(origin_lon, row_of(origin_lat) + i) o,"
        " cell_of(destination_lon, row_of(destination_lat) + j) d"
    )
    asked = (
        "cell_of(origin_lon, row_of(origin_lat)) + i o,"
        " cell_of(destination_lon, row_of(destination_lat)) + j d"
    )
    return places_with_duckdb(source, out, listed, asked, ", steps")


def csv_with_duckdb(source: str, _out: str) -> Figures:
    import duckdb

    start = time.perf_counter()
    types = {"link_id": "BIGINT[]"}
    duckdb.execute(f"create table trips as from read_csv('{source}', types = {types})")
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "rows": duckdb.sql("select count(*) from trips").fetchall()[0][0]}


def pairs_on_gpu(source: str, _out: str) -> Figures:
    """Queries a second under each rule. The first call of each builds its pair tables."""
    import torch

    import odmatch

    history = odmatch.History(source, device="cuda")
    table = odmatch.read(source, columns=["origin", "destination", "depart", "simple_eta"])
    tensors = {name: on_gpu(table[name].chunks) for name in table.column_names}
    figures = {}
    rules: list[dict[str, Any]] = [{"neighbours": "all"}, {"neighbours": "past", "max_age": WEEK}]
    for rule in rules:
        times = []
        for _ in range(4):
            torch.cuda.synchronize()
            start = time.perf_counter()
            found = history.match_pairs(**tensors, **rule)
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        on_host = history.match_pairs(**{k: v.cpu() for k, v in tensors.items()}, **rule)
        for name, wanted in on_host.items():
            np.testing.assert_array_equal(found[name].cpu().numpy(), wanted.numpy(), name)
        figures[rule["neighbours"]] = len(table) / statistics.median(times[1:])
    return figures


def sum_matches(source: str, _out: str) -> Figures:
    return {"matches": pc.sum(pq.read_table(source)["past_7d_matches"]).as_py()}


def save_as_parquet(source: str, out: str) -> Figures:
    """From an Arrow file, as pyarrow would write the generator's integers."""
    table = pa.ipc.open_file(pa.memory_map(source)).read_all()
    names = table.column_names
    types = [pa.list_(pa.int64()) if name == "link_id" else pa.int64() for name in names]
    table = table.cast(pa.schema(zip(names, types, strict=True)))
    pq.write_table(table, out, row_group_size=122_880)
    return {}


CONTENDERS: dict[str, Callable[[str, str], Figures]] = {
    "torch": with_torch,
    "torch-tuned": lambda source, out: with_torch(source, out, is_tuned=True),
    "duckdb": with_duckdb,
    "duckdb-zones": zones_with_duckdb,
    "duckdb-points": points_with_duckdb,
    "torch-places": places_with_torch,
    "torch-places-tuned": lambda source, out: places_with_torch(source, out, is_tuned=True),
    "python": lambda source, _: with_odmatch(source, ["7d"]),
    "python-places": lambda source, _: with_odmatch(source, ["1h", "7d"]),
    "duckdb-csv": csv_with_duckdb,
    "pairs": pairs_on_gpu,
    "sum": sum_matches,
    "parquet": save_as_parquet,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    print(json.dumps(CONTENDERS[sys.argv[1]](*sys.argv[2:])))
