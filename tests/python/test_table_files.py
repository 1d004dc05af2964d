"""Parquet and Arrow files, in and out. The command and the package read them alike."""

import gzip
import io
import json
import resource
import shutil
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import odmatch
import trips
from launching import BUILD, COMMAND, OLD_OUTPUT, TIMEOUT, launch, run_program, succeed
from launching import odmatch as command

FIELDS = "order_id,link_id,eta,simple_eta,dist,depart"


@pytest.fixture(autouse=True)
def _plugin(tmp_path_factory, monkeypatch):
    if not (BUILD / "common/modules/libodmatch-arrow.so").exists():
        pytest.skip("this build has no Arrow module")
    monkeypatch.setenv("GST_PLUGIN_PATH", str(BUILD / "plugins"))
    monkeypatch.setenv("GST_REGISTRY", str(tmp_path_factory.getbasetemp() / "registry"))
    monkeypatch.delenv("LD_PRELOAD", raising=False)


def by_element(source, columns=FIELDS, **options):
    sink = f"msgpacksink location=- format=jsonl columns={columns}"
    outcome = succeed(f"-q {source} ! {sink}", **options)
    assert outcome.warnings == []
    return [json.loads(line) for line in outcome.stdout.splitlines()]


@pytest.fixture(params=["element", "package"])
def read(request):
    """Rows as dicts. A failure is a ValueError."""

    def by_package(location, columns=FIELDS):
        try:
            return odmatch.read(location, columns=columns, threads=3).to_pylist()
        except TypeError as error:
            raise ValueError(error) from error

    def by_source(location, columns=FIELDS):
        source = f"msgpacksrc location={location} threads=3"
        if errors := launch(f"{source} ! fakesink").errors:
            raise ValueError(*errors)
        return by_element(source, columns)

    return by_package if request.param == "package" else by_source


def stream_of(table, rows=50):
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, rows)
    return sink.getvalue()


WRITERS = {
    "parquet": lambda table, path: pq.write_table(table, path, row_group_size=37),
    "zstd": lambda table, path: pq.write_table(table, path, compression="zstd"),
    "feather": lambda table, path: feather.write_feather(table, path, chunksize=37),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_only_the_fields_are_read(read, kind, history):
    extras = [{"gps": {"eta": 1, "xs": [0.5]}, **trip, "flags": [True]} for trip in history]
    WRITERS[kind](pa.Table.from_pylist(extras), "trips")
    assert read("trips") == history


def test_a_row_group_of_many_pieces_keeps_its_order(read):
    numbers = pa.array(range(300_000))
    routes = pa.ListArray.from_arrays(pa.array(range(300_001), pa.int32()), numbers)
    pq.write_table(pa.table({"link_id": routes}), "trips", row_group_size=140_000)
    assert [row["origin"] for row in read("trips", "origin")] == numbers.to_pylist()


@pytest.mark.parametrize("gaps", [[], [None], [[]], [[None]], [[1, None, 2], None, [], [None, 3]]])
@pytest.mark.parametrize(
    "kind", [pa.list_(pa.int32()), pa.large_list(pa.int64()), pa.list_(pa.float64())]
)
def test_lists_of_numbers_come_through_as_they_are(kind, gaps):
    """They cross pages and batches, and one is longer than both."""
    lists = [list(range(row, row + 1 + row % 50)) for row in range(9000)]
    lists[4000] = list(range(100_000))
    for number, gap in enumerate(gaps):
        lists[number :: 2999 + number] = [gap] * len(lists[number :: 2999 + number])
    table = pa.table(
        {"a": pa.array(lists, kind), "origin": range(9000), "destination": range(9000)}
    )
    table = table.append_column("b", pa.array(lists[::-1], kind))
    pq.write_table(table, "trips", row_group_size=7000, data_page_size=3000)
    succeed("msgpacksrc location=trips keep=a,b ! msgpacksink location=out.arrow columns=a,b")
    assert feather.read_table("out.arrow").to_pydict() == table.select(["a", "b"]).to_pydict()


@pytest.mark.parametrize("has_null_items", [False, True])
@pytest.mark.parametrize("has_null_lists", [False, True])
def test_lists_that_may_or_may_not_be_null(has_null_lists, has_null_items):
    routes = [[1, 2], None if has_null_lists else [], [], [3]]
    kind = pa.list_(pa.field("item", pa.int64(), has_null_items))
    schema = pa.schema([pa.field("link_id", kind), pa.field("a", kind, has_null_lists)])
    pq.write_table(pa.table([[[1]] * 4, routes], schema=schema), "trips")
    succeed("msgpacksrc location=trips keep=a ! msgpacksink location=out.arrow")
    assert feather.read_table("out.arrow")["a"].to_pylist() == routes


def test_a_folder_whose_files_differ(read):
    Path("days/slice_id=12").mkdir(parents=True)
    Path("days/_SUCCESS").touch()
    moment = datetime(2020, 8, 1, 0, 0, 0, 250_000, tzinfo=timezone.utc)
    first = {"links": pa.array([[1, 2]], pa.list_(pa.uint16())), "departure": [moment], "id": [7]}
    pq.write_table(pa.table(first), "days/a.parquet", use_deprecated_int96_timestamps=True)
    pq.write_table(pa.table(first).slice(0, 0), "days/b.parquet")
    trips.write("days/c.msgpack", [{"order_id": 8, "link_id": [3]}])
    last = {"order_id": [9], "link_id": [["4"]], "eta": pa.array([1500], pa.duration("ms"))}
    feather.write_feather(pa.table(last), "days/slice_id=12/20200801.arrow")
    assert [list(row.values()) for row in read("days", "order_id,link_id,eta,depart")] == [
        [7, [1, 2], None, moment.timestamp()],
        [8, [3], None, None],
        [9, [4], 1.5, trips.FIRST_DEPARTURE + 3600],
    ]


@pytest.mark.parametrize(
    ("folders", "depart", "eta"),
    [
        ("depart=2020-08-01 00%3A01%3A00/city=x", trips.FIRST_DEPARTURE + 60, 5),
        ("depart=1/depart=2/eta=9", 2, 5),
        ("depart=__HIVE_DEFAULT_PARTITION__", None, 5),
    ],
)
def test_partition_folders_give_what_a_file_lacks(read, folders, depart, eta):
    Path("days", folders).mkdir(parents=True)
    pq.write_table(pa.table({"link_id": [[1]], "eta": [5]}), Path("days", folders, "0.parquet"))
    assert read("days", "depart,eta") == [{"depart": depart, "eta": eta}]


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_range_index_runs_through_the_parts(read, kind):
    index = pd.RangeIndex(900, 0, -9, name="order_id")
    table = pa.Table.from_pandas(pd.DataFrame({"link_id": [[1]] * len(index)}, index))
    WRITERS[kind](table, "trips")
    assert [row["order_id"] for row in read("trips", "order_id")] == list(index)


@pytest.fixture(params=["element", "package"])
def read_table(request):
    """A table of the columns, in New York."""

    def by_package(location, columns):
        return odmatch.read(location, columns=columns, timezone="America/New_York")

    def by_source(location, columns):
        keep = ",".join(set(columns.split(",")) - {"order_id", "origin", "depart"})
        source = f"msgpacksrc location={location} timezone=America/New_York"
        source += f" keep={keep}" * bool(keep)
        succeed(f"{source} ! msgpacksink location=out.arrow columns={columns}")
        return feather.read_table("out.arrow")

    return by_package if request.param == "package" else by_source


def write_int96(path, columns, store_schema=False):
    """Without Arrow's schema, as Spark does."""
    table = pa.table(columns)
    table = table.add_column(0, "link_id", pa.array([[1]] * len(table)))
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=store_schema)


@pytest.mark.parametrize(
    ("store_schema", "zone", "hours_later"),
    [(False, None, 0), (True, "Asia/Tokyo", 0), (True, None, 4)],
)
def test_int96_is_an_instant_unless_arrow_wrote_a_clock(
    read_table, store_schema, zone, hours_later
):
    times = pa.array([1_598_270_400], pa.timestamp("s", zone))
    write_int96("trips", {"depart": times}, store_schema)
    assert read_table("trips", "depart")[0].to_pylist() == [1_598_270_400 + 3600 * hours_later]


def test_kept_int96_times_span_all_years(read_table):
    times = [t.replace(tzinfo=timezone.utc) for t in (datetime.min, datetime.max)]
    columns = {"at": times, "deep": [{"n": 1, "ats": times}, None]}
    write_int96("trips", columns)
    assert read_table("trips", "at,deep").to_pydict() == columns


def test_int96_from_arrow_keeps_its_zone_and_nanoseconds(read_table):
    zones = {"clock": None, "instant": "Asia/Tokyo"}
    columns = {name: pa.array([10**18 + 1], pa.timestamp("ns", zones[name])) for name in zones}
    write_int96("trips", columns, store_schema=True)
    assert read_table("trips", "clock,instant").equals(pa.table(columns))


def test_a_file_of_nanoseconds_costs_its_neighbour_no_year(read_table):
    Path("days").mkdir()
    times = [datetime(year, 12, 31, tzinfo=timezone.utc) for year in (2020, 9999)]
    first = {"link_id": [[1]], "at": pa.array(times[:1], pa.timestamp("ns", "UTC"))}
    pq.write_table(pa.table(first), "days/a")
    write_int96("days/b", {"at": times[1:]})
    assert read_table("days", "at")[0].to_pylist() == times


@pytest.mark.parametrize("kind", ["bare", "parquet", "feather"])
def test_a_uuid_is_its_text(read_table, kind):
    ids = [UUID("93bba22b-f4e2-46d8-9e87-7375977f298c"), UUID(bytes=b"0123456789012345")]
    uuids, texts = pa.array([each.bytes for each in ids], pa.uuid()), list(map(str, ids))
    table = pa.table(dict.fromkeys(["order_id", "origin", "destination", "rider"], uuids))
    table = table.append_column("stops", pa.ListArray.from_arrays([0, 2, 2], uuids))
    WRITERS.get(kind, lambda *given: pq.write_table(*given, store_schema=False))(table, "trips")
    assert read_table("trips", "order_id,origin,rider,stops").to_pydict() == {
        **dict.fromkeys(["order_id", "origin", "rider"], texts),
        "stops": [texts, []],
    }


def test_uuids_meet_their_text_and_links_keep_their_keys():
    one = UUID("93bba22b-f4e2-46d8-9e87-7375977f298c")
    zones = [{"origin": one, "destination": one, "eta": 60, "order_id": 1}]
    pq.write_table(pa.Table.from_pylist(zones), "zones")
    queries = [{"origin": each, "destination": str(one)} for each in (one, str(one))]
    assert odmatch.History("zones").match(queries)["matches"].to_pylist() == [1, 1]
    wanted = odmatch.read([{"link_id": [one.bytes]}])["link_id"]
    routes = pa.ListArray.from_arrays([0, 1], pa.array([one.bytes], pa.uuid()))
    for form in ([{"link_id": [one]}], pa.table({"link_id": routes})):
        assert odmatch.read(form)["link_id"] == wanted


def flip_a_byte(path):
    data = bytearray(Path(path).read_bytes())
    data[len(data) // 3] ^= 0x55
    Path(path).write_bytes(data)


def test_faults_name_the_file_and_the_cause(read, history):
    table = pa.Table.from_pylist(history)
    pq.write_table(table, "damaged", write_page_checksum=True)
    Path("cut").write_bytes(Path("damaged").read_bytes()[:-20])
    Path("packed").write_bytes(gzip.compress(Path("damaged").read_bytes()))
    flip_a_byte("damaged")
    pq.write_table(table.drop_columns("link_id"), "routeless")
    pq.write_table(table.set_column(2, "eta", table["link_id"]), "mistyped")
    pq.write_table(table.append_column("ETA", table["eta"]), "twice")
    pq.write_table(table.append_column("duration", table["eta"]), "ambiguous")
    for name, cause in {
        "damaged": "cannot be read: .*write it again",
        "cut": "cannot be read: .*write it again",
        "packed": "this is Parquet, .*name the plain file",
        "routeless": "there is no column link_id; .* the columns are order_id, eta",
        "mistyped": "the column eta holds lists",
        "twice": "two columns are named eta",
        "ambiguous": "record 0: both eta and duration",
    }.items():
        with pytest.raises(ValueError, match=f"^{name}: {cause}"):
            read(name)


def test_a_bad_record_is_numbered_within_its_file(history):
    history[150]["eta"] = -1.0
    WRITERS["parquet"](pa.Table.from_pylist(history), "trips")
    said = command("save trips -o saved").stderr
    assert "trips: record 150: eta holds -1" in said
    with pytest.warns(odmatch.OdmatchWarning, match="trips: record 150: eta holds -1"):
        assert len(odmatch.History("trips")) == len(history) - 1
    assert "Parquet" in command("info trips").stdout.decode()


def test_python_exits_while_a_file_is_half_read(history):
    pq.write_table(pa.Table.from_pylist(history * 20), "trips", row_group_size=5)
    script = """if True:
        import odmatch
        try:
            odmatch.read("trips", columns="absent", threads=1)
        except ValueError as error:
            kept = error"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=TIMEOUT)


# ---- Streams ----


@pytest.mark.parametrize(
    "source",
    ["msgpacksrc location=-", "msgpacksrc location=packed", "fdsrc blocksize=7 ! tripparse"],
)
def test_arrow_streams_one_after_another(source, history):
    table = pa.Table.from_pylist(history)
    ids = table["order_id"].dictionary_encode()
    data = stream_of(table.slice(0, 100)) + stream_of(table.set_column(0, "id", ids).slice(100))
    Path("packed").write_bytes(gzip.compress(data))
    assert by_element(source, stdin=data) == history


@pytest.mark.parametrize("n_lost", [8, 9, 500])
def test_a_cut_stream_is_an_error(n_lost, history):
    data = stream_of(pa.Table.from_pylist(history))[:-n_lost]
    (error,) = launch("msgpacksrc location=- ! fakesink", stdin=data).errors
    assert "truncated" in error


def test_python_says_how_to_open_a_stream(history):
    Path("trips").write_bytes(stream_of(pa.Table.from_pylist(history)))
    with pytest.raises(ValueError, match=r"trips: .*pyarrow\.ipc\.open_stream"):
        odmatch.read("trips")
    assert odmatch.read(pa.ipc.open_stream("trips")).to_pylist() == history


# ---- Writing ----

READERS = {
    "out.parquet": pq.read_table,
    "out.arrow": lambda path: pa.ipc.open_file(path).read_all(),
    "out.feather": feather.read_table,
    "out.arrows": lambda path: pa.ipc.open_stream(path).read_all(),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("n_queries", [0, 200])
def test_a_table_holds_the_rows_of_messagepack(name, n_queries, history, queries):
    named = [query | {"order_id": f"é{query['order_id']}"} for query in queries[:n_queries]]
    trips.write("query.msgpack", named)
    for output in (name, "out.msgpack"):
        command("match query.msgpack --history history.msgpack --list-matches 2 -o", output)
    table = READERS[name](name)
    assert table.to_pylist() == trips.read()
    assert table.column_names[:3] == ["order_id", "estimate", "basis"]


@pytest.mark.parametrize("sink", ["msgpacksink location=-", "tripenc {} ! fdsink"])
@pytest.mark.parametrize("name", ["parquet", "arrow"])
def test_pipes(sink, name, history):
    sink = sink.format(f"format={name}") if "{}" in sink else f"{sink} format={name}"
    data = succeed(f"-q msgpacksrc location=history.msgpack batch-size=99 ! {sink}").stdout
    table = READERS["out.parquet" if name == "parquet" else "out.arrows"](pa.BufferReader(data))
    assert table.to_pylist() == history


def write_zones(path, n_rows, first=0):
    ids = np.arange(first, first + n_rows)
    ends = {"origin": ids % 7, "destination": ids % 11, "depart": 1_700_000_000 + 3 * ids}
    pq.write_table(pa.table(ends | {"order_id": ids, "eta": 200 + ids % 97}), path, 50_000)


def test_row_groups_that_are_encoded_apart_make_one_sound_file():
    write_zones("trips.parquet", 600_000)
    for threads in (1, 5):
        command(f"features trips.parquet --ages 1h --threads {threads} -o {threads}.parquet")
    assert Path("1.parquet").read_bytes() == Path("5.parquet").read_bytes()
    wanted = odmatch.features("trips.parquet", ages="1h")
    assert pq.read_table("5.parquet").equals(wanted)
    assert pl.read_parquet("5.parquet").equals(pl.from_arrow(wanted))
    file = pq.ParquetFile("5.parquet")
    assert file.num_row_groups >= 4
    for group in range(file.num_row_groups):
        for place, column in enumerate(file.read_row_group(group).columns):
            said = file.metadata.row_group(group).column(place).statistics
            assert {"min": said.min, "max": said.max} == pc.min_max(column).as_py()
            assert said.null_count == column.null_count
    late = "select count(*), sum(past_1h_matches) from '5.parquet' where order_id >= 450000"
    assert duckdb.sql(late).fetchall() == [(150_000, np.sum(wanted["past_1h_matches"][450_000:]))]


def test_files_that_are_finished_side_by_side_hold_their_own_rows():
    Path("days").mkdir()
    sizes = [150_000, 1, 0, 300_000, *[2000] * 10]
    for day, size in enumerate(sizes):
        write_zones(f"days/{day:02}.parquet", size, sum(sizes[:day]))
    command("features days --ages 1h --threads 4 -o out/{name}.parquet")
    files = [pq.read_table(path) for path in sorted(Path("out").iterdir())]
    assert [len(rows) for rows in files] == sizes
    assert pa.concat_tables(filter(len, files)).equals(odmatch.features("days", ages="1h"))


@pytest.mark.parametrize("output", ["out.parquet", "{name}.arrow"])
def test_a_full_disk_spares_the_old_table(output):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    write_zones("trips.parquet", 600_000)
    (path := Path(output.format(name="trips"))).write_bytes(OLD_OUTPUT)
    said = command(f"features trips.parquet --ages 1h -o {output}", status=1, preexec_fn=limit)
    assert "cannot be written: File too large" in said.stderr
    assert path.read_bytes() == OLD_OUTPUT


def write_ids(first, later):
    rows = [{"order_id": first, "link_id": [1]}] * 140_000 + [{"order_id": later, "link_id": [1]}]
    trips.write("trips", rows)
    Path("out.parquet").write_bytes(OLD_OUTPUT)
    sink = "msgpacksink location=out.parquet columns=order_id,origin"
    return launch(f"msgpacksrc location=trips batch-size=1000 ! {sink}")


@pytest.mark.parametrize(
    ("first", "later", "wanted"), [("a", 7, "7"), (2**63, 7, 7), (b"\xff", "a", b"a")]
)
def test_later_ids_take_the_type_of_the_first(first, later, wanted):
    assert write_ids(first, later).errors == []
    assert pq.read_metadata("out.parquet").num_row_groups == 2
    assert pq.read_table("out.parquet")["order_id"][-2:].to_pylist() == [first, wanted]


@pytest.mark.parametrize(("first", "later"), [(7, "a"), (7, 2**63), (2**63, -1), ("a", b"\xff")])
def test_ids_that_fit_no_longer_spare_the_old_file(first, later):
    (error,) = write_ids(first, later).errors
    assert "the column order_id no longer fits" in error
    assert Path("out.parquet").read_bytes() == OLD_OUTPUT


@pytest.mark.parametrize(
    ("first", "later", "unit"), [(1000, -2000, "us"), (1001, 2000, "ns"), (1000, 2001, None)]
)
def test_parquet_has_nanoseconds_only_where_they_matter(first, later, unit):
    times = pa.array([first] * 140_000 + [later], pa.timestamp("ns"))
    ends = np.ones(len(times), int)
    pq.write_table(pa.table({"origin": ends, "destination": ends, "at": times}), "trips")
    source = "msgpacksrc location=trips keep=at batch-size=1000"
    errors = launch(f"{source} ! msgpacksink location=out.parquet columns=at").errors
    if unit:
        assert pq.read_table("out.parquet")[0].combine_chunks() == times.cast(f"timestamp[{unit}]")
    else:
        assert "only later times have nanoseconds" in errors[0]


@pytest.mark.parametrize("option", ["--atomic=false", "--layout=rows"])
def test_options_that_a_table_cannot_heed(option, history):
    said = command("features history.msgpack --ages 1h -o out.parquet", option, status=2).stderr
    assert f"leave out {option[2:]}" in said
    assert not Path("out.parquet").exists()


def test_without_the_module_a_message_says_how_to_get_it(history):
    WRITERS["parquet"](pa.Table.from_pylist(history), "trips")
    for path in (COMMAND, BUILD / "plugins" / "libgstodmatch.so"):
        (copy := path.relative_to(BUILD)).parent.mkdir(parents=True)
        # The copies' run path leads nowhere.
        copy.write_bytes(path.read_bytes().replace(b"/arrow", b"/error"))
        shutil.copymode(path, copy)
    program = COMMAND.relative_to(BUILD)
    assert run_program([program, "info", "history.msgpack"]).status == 0
    assert "run ./bootstrap" in run_program([program, "info", "trips"]).stderr
