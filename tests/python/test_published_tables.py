"""Tables as cities and GIS tools publish them: in memory, and as Parquet."""

import datetime

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import odmatch

POINTS = ["origin_lat", "origin_lon", "destination_lat", "destination_lon"]
ENDS = dict(zip(POINTS, (40.7, -74.0, 40.8, -73.9), strict=True))
ZONES = {"origin": 1, "destination": 2}
MARCH_4 = 1709510400


def as_parquet(table):
    pq.write_table(table, "in.parquet", row_group_size=50_000)
    return "in.parquet"


makes = pytest.mark.parametrize(
    "make", [lambda table: table, as_parquet, pa.Table.to_pandas, pl.from_arrow, pa.Table.to_pylist]
)


def read(trips, columns, **options):
    return odmatch.read(trips, columns=columns, **options).to_pylist()


@makes
def test_a_date_in_a_later_part_settles_the_order(make):
    departs = ["03/04/2024 0:01"] * 140_000 + ["03/14/2024 0:01", "03/05/2024 0:01"]
    table = pa.table({"link_id": [[1, 5, 2]] * len(departs), "depart": departs})
    found = odmatch.read(make(table), columns="order_id,depart")
    assert found["depart"].to_pylist()[::140_001] == [MARCH_4 + 60, MARCH_4 + 86460]
    assert found.num_rows == len(departs)
    with pytest.raises(ValueError, match=r'record 0: depart holds .* set date_order="dmy"'):
        odmatch.read(make(table[:70_000]))
    assert read(make(table[:1]), "depart", date_order="mdy") == [{"depart": MARCH_4 + 60}]


@makes
def test_a_typed_date_and_a_time_of_day_are_joined(make):
    day, clock = datetime.date(2024, 3, 4), datetime.time
    trip = ZONES | {"start_date": day, "start_time": clock(8, 30), "end_time": clock(8, 40)}
    table = pa.Table.from_pylist([trip])
    assert read(make(table), "depart,eta") == [{"depart": MARCH_4 + 30600, "eta": 600}]
    table = pa.Table.from_pylist([ZONES | {"day": datetime.datetime(2024, 3, 4), "hour": 8}])
    found = read(make(table), "depart", fields={"depart": "day+hour"})
    assert found == [{"depart": MARCH_4 + 28800}]


@makes
def test_units_leave_typed_durations_alone(make):
    times = {"depart": MARCH_4 + 1, "arrive": MARCH_4 + 601, "duration": 10, "dist": 1.5}
    table = pa.Table.from_pylist([ZONES | times | {"simple_eta": datetime.timedelta(minutes=9)}])
    found = read(make(table), "eta,simple_eta,dist", units={"simple_eta": "min", "dist": "km"})
    assert found == [{"eta": 600, "simple_eta": 540, "dist": 1500}]


@makes
@pytest.mark.parametrize("names", [("start_location", "end_location"), ("origin", "destination")])
@pytest.mark.parametrize("axes", [("lat", "lng"), ("y", "x")])
def test_structs_hold_points(make, names, axes):
    points = [dict(zip(axes, point, strict=True)) for point in [(40.7, -74.0), (40.8, -73.9)]]
    trip = dict(zip(names, points, strict=True))
    table = pa.Table.from_pylist([trip | {names[0]: None}, trip, trip])
    assert read(make(table[1:]), POINTS) == [ENDS, ENDS]
    with pytest.warns(odmatch.OdmatchWarning, match="1 bad record"):
        assert read(make(table), POINTS)[0] == dict.fromkeys(POINTS)


@makes
def test_fields_takes_paths_and_none(make):
    table = pa.Table.from_pylist([{"a": {"b": {"links": [1, 5, 2]}, "secs": 60}, "dist": 1}])
    fields = {"link_id": "a.b.links", "eta": "a.secs", "dist": None}
    found = read(make(table), "link_id,eta,dist", fields=fields)
    assert found == [{"link_id": [1, 5, 2], "eta": 60, "dist": None}]


def test_a_missing_struct_hides_what_its_members_hold():
    members = pa.array([40.7, 40.7]), pa.array([-74.0, -74.0])
    starts = pa.StructArray.from_arrays(members, ["lat", "lon"], mask=pa.array([True, False]))
    table = pa.table({"start": starts, "end_lat": [40.8] * 2, "end_lon": [-73.9] * 2})
    with pytest.warns(odmatch.OdmatchWarning, match="record 0"):
        assert read(table, POINTS) == [dict.fromkeys(POINTS), ENDS]


@pytest.mark.parametrize("crs", [None, 4326, 2263])
def test_a_geodataframe_in_any_projection(crs):
    start, end = shapely.Point(-74, 40.7), shapely.Point(-73.9, 40.8)

    def shapes(shape):
        series = geopandas.GeoSeries([shape], crs=crs and 4326)
        return series.to_crs(crs) if crs else series

    lines = geopandas.GeoDataFrame(
        {"way": shapes(shapely.LineString([start, end]))}, geometry="way"
    )
    points = pd.DataFrame({"origin": shapes(start), "destination": shapes(end)})
    for frame in (lines, points):
        kinds = list(frame.dtypes)
        assert read(frame, POINTS) == [pytest.approx(ENDS, abs=1e-7)]
        assert list(frame.dtypes) == kinds
    features = lines.to_crs(4326) if crs else lines
    assert read(features.assign(eta=60).__geo_interface__["features"], "eta") == [{"eta": 60}]
    assert read([{"origin": start, "destination": end.__geo_interface__}], POINTS) == [ENDS]


def test_each_geodataframe_of_fixes_is_a_vehicle():
    places = geopandas.points_from_xy([4.8] * 40, 45.7 + np.arange(40) / 1000, crs=4326)
    times = pd.date_range("2024-03-04", periods=40, freq="30s")
    log = geopandas.GeoDataFrame({"id": range(40)}, geometry=places, index=times.rename("time"))
    trips = odmatch.cut_trips([log, log.to_crs(2154)], columns="vehicle,eta").to_pylist()
    assert trips == [{"vehicle": f"fixes[{n}]", "eta": 1170} for n in range(2)]


@makes
def test_a_float32_departure_and_node_pairs_are_named(make):
    if make is not pa.Table.to_pylist:
        table = pa.table({"link_id": [[1, 5, 2]], "depart": pa.array([1.7e9], pa.float32())})
        with pytest.warns(odmatch.OdmatchWarning, match="it has lost digits"):
            assert read(make(table), "depart") == [{"depart": None}]
    with pytest.raises((TypeError, ValueError), match="join the nodes of each link"):
        odmatch.read(make(pa.table({"link_id": [[[1, 2], [2, 3]]]})), strict=True)


@pytest.mark.parametrize(
    "make", [lambda table: table, as_parquet, pa.Table.to_pandas, pl.from_arrow]
)
def test_suggestions_go_by_values(make):
    zones = [number % 7 for number in range(30)]
    table = pa.table({"from_x": [0.5] * 30, "from_a": zones, "to_a": zones, "path": ["fast"] * 30})
    with pytest.raises(ValueError, match=r'by fields={"origin": "from_a", "destination": "to_a"};'):
        odmatch.read(make(table))
