"""The files of GIS tools and of Excel, in and out, against the same records in CSV."""

import json
import shutil
import zipfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import odmatch
import serving
import towns
from launching import BUILD, succeed
from launching import odmatch as command

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:geopandas", "ignore:::pyogrio")

START = datetime(2021, 4, 12, 8, 0, 30, 250000)
SECONDS = START.replace(tzinfo=timezone.utc).timestamp()
LINE = [[7.43, 46.94], [7.44, 46.96], [7.46, 46.95], [7.47, 46.97]]
BIG = 2**62 + 1
SWISS, WEB = "EPSG:2056", "EPSG:3857"


@pytest.fixture(autouse=True)
def _modules(tmp_path_factory, monkeypatch):
    for name in ("gdal", "arrow"):
        if not (BUILD / f"common/modules/libodmatch-{name}.so").exists():
            pytest.skip(f"this build has no {name} module")
    monkeypatch.setenv("GST_PLUGIN_PATH", str(BUILD / "plugins"))
    monkeypatch.setenv("GST_REGISTRY", str(tmp_path_factory.getbasetemp() / "registry"))
    monkeypatch.delenv("LD_PRELOAD", raising=False)


def rows_of(line):
    outcome = command(f"{line} -q")
    assert outcome.stderr == ""
    return [json.loads(row) for row in outcome.stdout.splitlines()]


def read(path, columns, **options):
    return odmatch.read(path, columns=columns, **options).to_pylist()


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def convert(source, output, more=""):
    succeed(f"msgpacksrc location={source} {more} ! msgpacksink location={output}")


def near(numbers):
    return pytest.approx(np.array(numbers), abs=1e-7)


def save(frame, name, crs=None, **options):
    frame = frame.to_crs(crs) if crs else frame
    if name.endswith(".parquet"):
        frame.rename_geometry("shape_of_it").to_parquet(name, **options)
    else:
        frame.to_file(name, driver="LIBKML" if ".km" in name else None, **options)
    return name


def trips_frame(**more):
    columns = {"trip_id": [BIG, 7], "travel_time": [600.5, 60.0], "departure_time": [START] * 2}
    lines = [shapely.LineString(LINE), shapely.LineString(LINE[::-1])]
    return gpd.GeoDataFrame(columns | more, geometry=lines, crs=4326)


def fixes_frame(count=40):
    steps = np.arange(count)
    times = pd.Timestamp(START, tz="Europe/Zurich") + pd.to_timedelta(30 * steps, "s")
    points = shapely.points(7.43 + steps % 400 / 500, 46.94 + steps % 7 / 1000)
    return gpd.GeoDataFrame(
        {"vehicle": steps // 400, "recorded_at": times}, geometry=points, crs=4326
    )


def assert_same_trips(path, fixes):
    plain = pd.DataFrame(fixes.drop(columns="geometry"))
    plain.assign(lat=fixes.geometry.y, lon=fixes.geometry.x).to_csv("twin.csv", index=False)
    columns = "--columns depart,eta,track"
    found, wanted = rows_of(f"trips {path} {columns}"), rows_of(f"trips twin.csv {columns}")
    assert len(found) == len(wanted) > 0
    for one, other in zip(found, wanted, strict=True):
        assert (one["depart"], one["eta"]) == (other["depart"], other["eta"])
        assert np.array(one["track"]) == near(other["track"])


FILES = [
    ("a.geojson", None),
    ("a.geojson", SWISS),
    ("a.gpkg", None),
    ("a.gpkg", SWISS),
    ("a.shp", WEB),
    ("a.shp.zip", SWISS),
    ("a.kml", None),
    ("a.kmz", None),
    ("a.parquet", None),
    ("a.parquet", SWISS),
]

# ---- Reading ----


@pytest.mark.parametrize(("name", "crs"), FILES)
def test_lines_are_trips(name, crs):
    found = read(save(trips_frame(), name, crs), "order_id,eta,depart,track")
    assert [(row["order_id"], row["eta"]) for row in found] == [(BIG, 600.5), (7, 60)]
    assert found[0]["depart"] == SECONDS
    assert np.array(found[0]["track"]) == near(LINE)


@pytest.mark.parametrize(("name", "crs"), FILES)
def test_points_are_fixes(name, crs):
    fixes = fixes_frame(5000)
    assert_same_trips(save(fixes, name, crs), fixes)


@pytest.mark.parametrize("name", ["a.geojson", "a.kml"])
def test_the_content_tells_the_format(name):
    Path(save(trips_frame(), name)).rename("trips.csv")
    assert read("trips.csv", "eta") == [{"eta": 600.5}, {"eta": 60}]


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg"])
def test_only_a_time_without_a_zone_is_in_the_given_one(name):
    for zone, shift in ((None, 4 * 3600), (timezone(timedelta(hours=5.75)), -5.75 * 3600)):
        save(trips_frame(departure_time=[START.replace(tzinfo=zone)] * 2), name)
        assert read(name, "depart", timezone=towns.NEW_YORK)[0]["depart"] == SECONDS + shift


@pytest.mark.parametrize(("name", "crs"), FILES)
def test_a_polygon_is_a_place_on_its_surface(name, crs):
    write_lines("town.jsonl", towns.invent(300, seed=1))
    command("train town.jsonl -o town.model")
    ring = shapely.Point(-73.98, 40.75).buffer(0.004) - shapely.Point(-73.98, 40.75).buffer(0.00399)
    spot = shapely.Point(-73.98, 40.75).buffer(0.00001)
    places = gpd.GeoDataFrame({"name": ["ring", "Zoë"]}, geometry=[ring, spot], crs=4326)
    save(places, name, crs and "EPSG:2263")
    rows = rows_of(f"matrix {name} --model town.model --depart 2020-08-03T08:00Z")
    assert [(row["origin"], row["destination"]) for row in rows][1] == ("ring", "Zoë")
    assert rows[1]["mean"] > 60 > rows[0]["mean"]


def collection(*features):
    whole = {"type": "FeatureCollection", "features": list(features)}
    Path("a.geojson").write_text(json.dumps(whole, sort_keys=True))
    return "a.geojson"


def feature(properties, **more):
    shape = {"type": "LineString", "coordinates": LINE}
    return {"type": "Feature", "geometry": shape, "properties": properties, **more}


def test_geojson_keeps_text_and_lists():
    given = {"link_id": [BIG, 2, 3], "day": "2021-04-12", "at": "08:00:00", "zip": "00501"}
    assert read(collection(feature(given)), list(given)) == [given]


@pytest.mark.parametrize("ids", [[0, 1, 9], [BIG, 5, 5], ["a", "b", "c"]])
def test_a_features_id_is_the_trips_unless_it_has_its_own(ids):
    path = collection(*(feature({}, id=one) for one in ids))
    assert read(path, "order_id") == [{"order_id": one} for one in ids]
    assert read(collection(feature({"ride_id": 8}, id=ids[0])), "order_id") == [{"order_id": 8}]


def test_fields_takes_paths_into_properties():
    path = collection(feature({"took": {"real": 600, "planned": 500}}))
    assert read(path, "eta", fields="eta=took.real") == [{"eta": 600}]


def test_features_without_ids_get_none():
    assert read(collection(feature({}), feature({})), "order_id") == [{"order_id": None}] * 2


def test_an_integer_that_gdal_would_clamp_is_refused():
    with pytest.raises(ValueError, match="order_id has an integer of 2"):
        read(collection(feature({"order_id": 2**64 - 2})), "order_id")


def test_a_list_as_ogr2ogr_spells_it_is_a_route():
    save(trips_frame(link_id=["(3:5,6,7)", "(3:8,9,1)"]), "a.gpkg")
    assert read("a.gpkg", "link_id") == [{"link_id": [5, 6, 7]}, {"link_id": [8, 9, 1]}]


def test_a_geopackages_key_may_be_the_id():
    save(trips_frame().rename(columns={"trip_id": "id"}), "a.gpkg", FID="id")
    assert read("a.gpkg", "order_id") == [{"order_id": 7}, {"order_id": BIG}]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_shapefile_in_a_folder_has_its_long_names_and_its_text(encoding):
    given = {"origin_lon": 7.1, "origin_lat": 46.1, "origin": "Zürich", "passenger_count": 2}
    given |= {"destination_lon": 7.2, "destination_lat": 46.2, "destination": "Genève"}
    Path("days").mkdir()
    frame = gpd.GeoDataFrame([given], geometry=[shapely.LineString(LINE)], crs=4326)
    save(frame, "days/a.shp", encoding=encoding)
    assert read("days", list(given), keep="passenger_count") == [given]


ENDS = {"pickup_longitude": 7.1, "pickup_latitude": 46.1}
ENDS |= {"dropoff_longitude": 7.2, "dropoff_latitude": 46.2}


def save_row(row, name="a.shp", **options):
    frame = gpd.GeoDataFrame([row], geometry=[shapely.Point(7.1, 46.1)], crs=4326)
    return save(frame, name, **options)


def test_a_shapefile_keeps_its_clocks_and_guesses_no_unit():
    columns = {"pickup_date": "2021-04-12", "pickup_time": "08:00:30", "tripduration": 600}
    frame = gpd.GeoDataFrame(
        [columns | {"trip_distance_km": 3}], geometry=[shapely.LineString(LINE)], crs=4326
    )
    (trip,) = odmatch.read(save(frame, "a.shp")).to_pylist()
    assert (trip["depart"], trip["eta"], trip.get("driven")) == (int(SECONDS), 600, None)


def test_a_parquet_date_is_not_midnight_while_its_clock_is_unread():
    trip = {"origin": 1, "destination": 2, "start_date": START.date(), "start_hour": START.time()}
    pd.DataFrame([trip]).to_parquet("a.parquet")
    assert "depart=start_date+start_hour" in command("info a.parquet", status=1).stderr
    with pytest.raises(ValueError, match="start_hour has clocks"):
        odmatch.read(pd.DataFrame([trip]))


def test_a_geopackage_names_the_columns_that_it_cannot_tell_apart():
    write_lines("a.jsonl", [{"track": LINE, "eta": 60, "Basis": "x"}])
    said = command("match a.jsonl --history a.jsonl --keep Basis -o a.gpkg", status=1).stderr
    assert "cannot tell the column basis from Basis" in said


def test_type_and_neighbours_settle_a_short_name():
    assert read(save_row(ENDS), "destination_lon") == [{"destination_lon": 7.2}]
    for given, column, wanted in (
        ({"pickup_location_id": 4, "dropoff_location_id": 5}, "destination", 5),
        ({"start_station_id": 4, "end_station_id": 5}, "origin", 4),
        ({"start_location": "POINT (7 46)", "end_location": "POINT (8 47)"}, "origin_lon", 7),
        ({"start_locality": "Bern", "end_location_name": "Thun"}, "track", LINE),
    ):
        save(trips_frame(**given), "a.shp")
        assert read("a.shp", column)[0] == {column: wanted}
    save(trips_frame(dropoff_location_id=5.0, **ENDS), "a.shp")
    assert b"dropoff_lon" not in command("info a.shp").stdout


@pytest.mark.parametrize("path", ["days/a.shp", "days", "days.zip"])
@pytest.mark.parametrize("size", [None, 0, -20])
def test_a_shapefile_needs_its_whole_table(path, size):
    Path("days").mkdir()
    table = Path(save(trips_frame(), "days/a.shp")).with_suffix(".dbf")
    table.write_bytes(table.read_bytes()[:size])
    if size is None:
        table.unlink()
    shutil.make_archive("days", "zip", "days")
    fault = r"\.dbf file is missing" if size is None else r"a\.dbf is truncated"
    with pytest.raises(ValueError if size is not None else OSError, match=fault):
        read(path, "eta")
    with pytest.raises((ValueError, OSError), match=fault):
        odmatch.train([{"origin": 1, "destination": 2, "eta": 60}], zones=path)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson", "a.parquet"])
def test_a_projection_that_is_not_named_is_an_error(name):
    save(trips_frame().to_crs(SWISS).set_crs(None, allow_override=True), name)
    with pytest.raises(ValueError, match=r"such as \(2\d+, 1\d+\).*names no projection"):
        read(name, "track")
    Path(name).unlink()
    save(trips_frame().set_crs(None, allow_override=True), name)
    assert read(name, "track")[0] == {"track": LINE}


def test_each_job_finds_its_layers():
    save(fixes_frame(), "a.gpkg", layer="fixes")
    save(trips_frame()[["geometry"]].assign(name="Main Street"), "a.gpkg", layer="roads")
    for month in ("april", "may"):
        save(trips_frame(), "a.gpkg", SWISS, layer=month)
    assert [row["eta"] for row in read("a.gpkg", "eta")] == [600.5, 60] * 2
    assert_same_trips("a.gpkg", fixes_frame())
    save(trips_frame(secs=[5, 6]), "a.gpkg", layer="plans")
    with pytest.raises(
        ValueError, match="layers 'april', 'may', 'plans' could each hold the trips"
    ):
        read("a.gpkg", "eta")
    assert read("a.gpkg", "eta", fields="eta=secs") == [{"eta": 5}, {"eta": 6}]


def test_gpx_gives_its_track_points_and_not_its_waypoints():
    fixes = fixes_frame()
    points = "".join(
        f'<trkpt lat="{at.y}" lon="{at.x}"><ele>4</ele><time>{time.isoformat()}</time><extensions>'
        "<g:TrackPointExtension><g:hr>99</g:hr></g:TrackPointExtension></extensions></trkpt>"
        for time, at in zip(fixes.recorded_at, fixes.geometry, strict=True)
    )
    Path("ride.gpx").write_text(
        '<?xml version="1.0"?>\n<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" '
        'xmlns:g="urn:g"><wpt lat="1" lon="2"><time>2021-04-12T06:05:00Z</time><name>Home</name>'
        f"</wpt><trk><name>Ride</name><trkseg>{points}</trkseg></trk></gpx>"
    )
    assert_same_trips("ride.gpx", fixes)


def test_a_kml_track_gives_fixes():
    fixes = fixes_frame()
    track = "".join(f"<when>{time.isoformat()}</when>" for time in fixes.recorded_at)
    track += "".join(f"<gx:coord>{at.x} {at.y} 0</gx:coord>" for at in fixes.geometry)
    with zipfile.ZipFile("ride.kmz", "w") as archive:
        archive.writestr(
            "doc.kml",
            '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2">'
            f"<Document><Placemark><gx:Track>{track}</gx:Track></Placemark></Document></kml>",
        )
    assert_same_trips("ride.kmz", fixes)


@pytest.mark.parametrize("kind", ["gpx", "kml"])
def test_each_of_several_tracks_is_a_vehicle(kind):
    fixes = fixes_frame()

    def spell(north):
        steps = [(t.isoformat(), at.x, at.y + north) for t, at in fixes.to_numpy()[:, 1:]]
        if kind == "gpx":
            points = (f'<trkpt lat="{y}" lon="{x}"><time>{t}</time></trkpt>' for t, x, y in steps)
            return f"<trk><trkseg>{''.join(points)}</trkseg></trk>"
        points = (f"<when>{t}</when><coord>{x} {y} 0</coord>" for t, x, y in steps)
        return f"<Placemark><Track>{''.join(points)}</Track></Placemark>"

    for name, norths in (("a", [0, 1]), ("b", [2, 3]), ("c", [4])):
        tracks = "".join(map(spell, norths))
        Path(f"{name}.{kind}").write_text(f'<{kind} version="1.1">{tracks}</{kind}>')
    rows = rows_of(f"trips a.{kind} b.{kind} c.{kind}")
    names = [f"a.{kind}#1", f"a.{kind}#2", f"b.{kind}#1", f"b.{kind}#2", f"c.{kind}"]
    assert {row["vehicle"]: (int(row["track"][0][1]), row["eta"]) for row in rows} == {
        name: (46 + north, 1170) for north, name in enumerate(names)
    }


@pytest.mark.parametrize("point", ["{}, {}, 0 ", "{} ,{}\n", "{}, {} ", "\n\t{},{},5", "{},{},0, "])
def test_kml_may_have_spaces_beside_its_commas(point):
    line = "".join(point.format(*at) for at in LINE)
    Path("a.kml").write_text(
        f"<kml><Placemark><LineString><coordinates>{line}</coordinates></LineString>"
        "</Placemark></kml>"
    )
    assert read("a.kml", "track") == [{"track": LINE}]


def test_geoarrows_own_layouts_are_read_in_degrees():
    layout = {"geometry_encoding": "geoarrow"}
    lines = trips_frame()
    for shapes in (lines.geometry, lines.force_3d(5), lines.extract_unique_points()):
        frame = lines.set_geometry(shapes)
        for source in (save(frame, "a.parquet", **layout), pa.table(frame.to_arrow(**layout))):
            assert read(source, "track")[0] == {"track": LINE}
    assert_same_trips(save(fixes_frame(), "a.parquet", **layout), fixes_frame())
    assert read(save_row(ENDS, "a.parquet", **layout), "origin_lon") == [{"origin_lon": 7.1}]
    with pytest.raises(ValueError, match="only as points and lines in WGS 84"):
        read(save(lines, "a.parquet", SWISS, **layout), "track")


def test_an_arrow_table_is_projected_by_its_metadata():
    frame = trips_frame().to_crs(SWISS)
    frame.to_parquet("a.parquet")
    for table in (pq.read_table("a.parquet"), pa.table(frame.to_arrow())):
        assert np.array(read(table, "track")[0]["track"]) == near(LINE)


class Shapes(pa.ExtensionType):
    def __init__(self, crs):
        self.crs = crs
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps({"crs": self.crs}).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, _, facts):
        return cls(json.loads(facts)["crs"])


@pytest.mark.parametrize("is_spelt_out", [False, True])
def test_parquets_own_type_names_the_projection(is_spelt_out):
    lines = trips_frame().to_crs(SWISS).geometry
    kind = Shapes(lines.crs.to_json_dict() if is_spelt_out else SWISS)
    table = pa.table({"way": pa.ExtensionArray.from_storage(kind, pa.array(lines.to_wkb()))})
    pq.write_table(table, "a.parquet", store_schema=False)
    convert("a.parquet", "a.jsonl")
    for path in ("a.parquet", "a.jsonl"):
        assert np.array(read(path, "track")[0]["track"]) == near(LINE)


def test_only_projected_geoparquet_loads_gdal():
    for crs in (None, SWISS):
        save(fixes_frame(), "a.parquet", crs)
        loaded = command("trips a.parquet", env={"LD_DEBUG": "files"}).stderr
        assert ("libgdal" in loaded) == bool(crs)
    fixes = fixes_frame()
    save(fixes.assign(lat=fixes.geometry.y, lon=fixes.geometry.x), "a.parquet", SWISS)
    assert "libgdal" not in command("trips a.parquet", env={"LD_DEBUG": "files"}).stderr
    assert_same_trips("a.parquet", fixes)


def test_gdal_never_gets_a_requests_body():
    if not (BUILD / "pipelines/serve/odmatch-serve").exists():
        pytest.skip("this build has no service")
    with serving.serving(f"--model {serving.train('town.model', count=300)}") as service:
        for name, crs in FILES:
            status, reply = service.ask("/trips", Path(save(trips_frame(), name, crs)).read_bytes())
            assert status == (200 if (name, crs) == ("a.parquet", None) else 400), reply
        assert "libgdal" not in Path(f"/proc/{service.process.pid}/maps").read_text()


# ---- Workbooks ----

HEADER = ["origin", "destination", "Start Time", "eta", "note"]


@pytest.mark.parametrize("counts_from_1904", [False, True])
@pytest.mark.parametrize("shown", ["yyyy-mm-dd h:mm:ss", "m/d/yy h:mm", "dd/mm/yyyy", "h:mm AM/PM"])
def test_a_workbooks_times_are_whole_however_they_are_shown(shown, counts_from_1904):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904 if counts_from_1904 else book.epoch
    book.active.append(["Notes; not trips"])
    for month in ("April", "May"):
        sheet = book.create_sheet(month)
        for row in ([f"Trips in {month}"], [], HEADER):
            sheet.append(row)
        sheet.append([1, 2, START, timedelta(hours=25, seconds=7), 'a, "b"\n& c'])
        sheet.append([])
        sheet.append([3, 4, START, timedelta(seconds=605), "00501"])
        sheet["C4"].number_format, sheet["D6"].number_format = shown, "mm:ss"
    book.save("a.xlsx")
    assert read("a.xlsx", "origin,depart,eta,note") == 2 * [
        {"origin": 1, "depart": SECONDS, "eta": 90007, "note": 'a, "b"\n& c'},
        {"origin": 3, "depart": SECONDS, "eta": 605, "note": "00501"},
    ]


def test_unlike_sheets_of_trips_are_named():
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    book.create_sheet("Plans").append(HEADER[:2])
    book.save("a.xlsx")
    with pytest.raises(ValueError, match="sheets 'Sheet', 'Plans' could each hold the trips"):
        read("a.xlsx", "eta")


def save_sheets(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


ROW = [1, 2, START, 600, "fine"]


def test_notes_beside_a_table_are_ignored():
    rows = [["Links"], HEADER, ROW, [*ROW, None, 'check, "this"\nrow'], [None] * 6 + ["sum"], ROW]
    assert read(save_sheets(April=rows), "eta,note") == [{"eta": 600, "note": "fine"}] * 3


@pytest.mark.parametrize(("margin", "other_margin"), [(0, 0), (2, 0), (0, 1)])
def test_a_sheet_that_goes_on_without_a_header_is_named(margin, other_margin):
    april = [[None] * margin + row for row in (HEADER, ROW)]
    with pytest.raises(ValueError, match="sheet 'More' has rows like those of 'April'"):
        read(save_sheets(April=april, More=[[None] * other_margin + ROW[:4]]), "eta")
    sums = [["day", "count", "minutes"], [START, 1, 10]]
    assert read(save_sheets(April=april, Sums=sums), "eta") == [{"eta": 600}]


# ---- Writing ----

MAPS = ["out.geojson", "out.gpkg"]


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("has_tracks", [False, True])
def test_what_is_written_reads_back_the_same(name, has_tracks):
    given = towns.invent(5000, seed=1)
    for trip in given:
        trip |= {"depart": trip["depart"] + 0.125, "fid": "Zoë", "link_id": [BIG, 2, 3]}
        if has_tracks:
            trip["track"] = [[trip.pop(f"{e}_lon"), trip.pop(f"{e}_lat")] for e in towns.ENDS]
            trip["track"].insert(1, [-73.98, 40.75])
    given[0]["order_id"] = 2**64 - 2
    write_lines("given.jsonl", given)
    convert("given.jsonl", name, "keep=fid")
    for source, output in (("given.jsonl", "one.csv"), (name, "other.csv")):
        convert(source, output, "keep=fid")
    assert Path("one.csv").read_text().splitlines() == Path("other.csv").read_text().splitlines()


@pytest.mark.parametrize("name", MAPS)
def test_answers_get_their_lines_whatever_the_columns(name):
    ends = dict(zip(towns.COORDINATES, (46.94, 7.43, 46.97, 7.47), strict=True))
    write_lines("history.jsonl", [ends | {"eta": 600, "order_id": 9}])
    write_lines("queries.jsonl", [{"track": LINE}, {"order_id": 5}, ends])
    command(f"match queries.jsonl --history history.jsonl --columns order_id,matches -o {name}")
    frame = gpd.read_file(name)
    assert frame.crs == "EPSG:4326"
    assert frame.drop(columns="geometry").to_dict("list") == {
        "order_id": [0, 5, 2],
        "matches": [1, 0, 1],
    }
    assert list(frame.geometry) == [shapely.LineString(LINE), None, shapely.LineString(LINE[::3])]


@pytest.mark.parametrize("name", MAPS)
def test_no_rows_make_an_empty_map(name):
    Path("none.jsonl").touch()
    convert("none.jsonl", name)
    assert len(gpd.read_file(name)) == 0


@pytest.mark.parametrize("name", MAPS)
def test_a_matrix_refuses_a_map_before_any_work(name):
    outcome = command(f"matrix none.csv --model none.model --depart now -o {name}", status=2)
    assert "a matrix is not written as a map; write a .csv" in outcome.stderr
