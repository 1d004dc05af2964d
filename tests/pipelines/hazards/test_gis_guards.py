"""A GIS file is read whole or refused, and nothing that it points to is followed."""

import gzip
import json
import resource
import shutil
import socket
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import trips
from launching import BUILD, launch, refuse, run_program, succeed

LINE = [[7.43, 46.94], [7.44, 46.96], [7.47, 46.97]]
KML = '<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{}</Document></kml>'
PLACEMARK = (
    "<Placemark><name>{}</name>{}<LineString><coordinates>7,46 7.1,46.1 7.2,46</coordinates>"
    "</LineString></Placemark>"
)


@pytest.fixture(autouse=True)
def _module():
    if not (BUILD / "common/modules/libodmatch-gdal.so").exists():
        pytest.skip("this build has no GDAL module")


@pytest.fixture
def url():
    """Of a listener that fails the test if anything calls."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/a"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def reading(name, source=""):
    return f"msgpacksrc location={name} {source} ! msgpacksink location=out.msgpack"


def write_geojson(name, count=300, **members):
    shape = {"type": "LineString", "coordinates": LINE}
    features = [
        {"type": "Feature", "properties": {"eta": 600 + number}, "geometry": shape}
        for number in range(count)
    ]
    Path(name).write_text(
        json.dumps({"type": "FeatureCollection", **members, "features": features})
    )


def make(name):
    if not shutil.which("ogr2ogr"):
        pytest.skip("this needs ogr2ogr; run ./bootstrap --test")
    write_geojson("source.json")
    options = ["-dsco", "GPX_USE_EXTENSIONS=YES"] if name.endswith(".gpx") else []
    assert run_program(["ogr2ogr", name, "source.json", *options]).status == 0


@pytest.mark.parametrize("lost", [0.5, 0.02])
@pytest.mark.parametrize(
    "name",
    ["a.geojson", "a.gpkg", "a.shp", "a.dbf", "a.shx", "a.shp.zip", "a.kml", "a.kmz", "a.gpx"],
)
def test_a_truncated_file_is_an_error(name, lost):
    main = name.replace(".dbf", ".shp").replace(".shx", ".shp")
    make(main)
    succeed(reading(main))
    assert len(trips.read()) == 300
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: -int(len(whole) * lost)])
    assert refuse(reading(main)).startswith(f"{main}: ")


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.shp.zip", "a.kml", "a.gpx"])
def test_a_pipe_or_gzip_is_refused_with_the_way_out(name):
    make(name)
    Path("packed").write_bytes(gzip.compress(Path(name).read_bytes()))
    assert "name the plain file" in refuse(reading("packed"))
    assert "name the plain file" in refuse(reading("-"), stdin=Path(name).read_bytes())


def test_a_shapefile_is_named_with_or_without_its_other_files():
    make("a.shp")
    for location in ("a.shp", "a.*", "{a.dbf,a.prj,a.shp,a.shx}"):
        succeed(reading(location))
        assert len(trips.read()) == 300
    Path("a.shx").unlink()
    assert "a.shp's .shx file is missing" in refuse(reading("a.shp"))


def test_an_empty_collection_has_no_fixes():
    write_geojson("a.geojson", count=0)
    succeed("msgpacksrc location=a.geojson ! tripcut ! msgpacksink location=out.msgpack")
    assert trips.read() == []


def test_kml_gives_its_lines_in_order_with_all_their_values():
    values = (
        '<ExtendedData><Data name="zip"><value>00501</value></Data><SchemaData schemaUrl="#none">'
        '<SimpleData name="trip_id">9007199254740993</SimpleData></SchemaData></ExtendedData>'
        "<TimeSpan><begin>1970-01-12T13:46:40Z</begin><end>1970-01-12T13:56:40Z</end></TimeSpan>"
    )
    pin = "<Placemark><Point><coordinates>7,46</coordinates></Point></Placemark>"
    first, second = PLACEMARK.format("a", values), PLACEMARK.format("b", "")
    Path("a.kml").write_text(KML.format(f"<Folder>{first}{pin}</Folder>{second}"))
    succeed(reading("a.kml", "keep=name,zip") + " columns=name,zip,order_id,depart,eta")
    assert [list(trip.values()) for trip in trips.read()] == [
        ["a", "00501", 2**53 + 1, 1e6, 600],
        ["b", None, 1, None, None],
    ]


def test_a_trip_that_holds_a_collection_is_still_json():
    route = {"type": "FeatureCollection", "features": []}
    Path("a").write_text(json.dumps({"drawn": route, "features": [1], "link_id": [1, 2, 3]}))
    succeed(reading("-"), stdin=Path("a").read_bytes())
    assert trips.read()[0]["link_id"] == [1, 2, 3]


def test_gdal_is_loaded_only_when_it_is_needed():
    write_geojson("a.geojson")
    Path("a.jsonl").write_text(json.dumps({"track": LINE}))
    for name, is_loaded in (("a.geojson", True), ("a.jsonl", False)):
        pipeline = f"msgpacksrc location={name} ! msgpacksink location=out.geojson"
        assert ("libgdal" in succeed(pipeline, env={"LD_DEBUG": "files"}).stderr) == is_loaded


def test_without_the_module_the_error_says_how_to_get_it():
    write_geojson("a.geojson")
    Path("alone").mkdir()
    shutil.copy(BUILD / "plugins/libgstodmatch.so", "alone")
    outcome = launch(reading("a.geojson"), env={"GST_PLUGIN_PATH": "alone", "GST_REGISTRY": "list"})
    assert "libgdal-dev" in outcome.errors[0]


# ---- What is not followed ----


@pytest.mark.parametrize("kind", ["link", "url"])
def test_a_link_to_a_coordinate_system(url, kind):
    write_geojson("a.geojson", crs={"type": kind, "properties": {"href": url, "url": url}})
    assert "is not followed" in refuse(reading("a.geojson"))


def test_a_coordinate_system_that_is_named_by_a_url_or_a_file(url):
    Path("system").write_text("EPSG:3857")
    for name in (url, f"/vsicurl/{url}", "system"):
        write_geojson("a.geojson", crs={"type": "name", "properties": {"name": name}})
        outcome = launch(reading("a.geojson"))
        assert outcome.errors or trips.read()[0]["track"] == LINE


def test_a_grid_on_the_network(url):
    system = f"+proj=longlat +ellps=bessel +nadgrids={url}.tif +type=crs"
    write_geojson("a.geojson", crs={"type": "name", "properties": {"name": system}})
    launch(reading("a.geojson"), env={"PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": url})


def test_a_virtual_source(url):
    write_geojson("other.geojson")
    for source in ("other.geojson", url):
        Path("a.kml").write_text(
            '<OGRVRTDataSource><!-- <kml> --><OGRVRTLayer name="other">'
            f"<SrcDataSource>{source}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
        )
        refuse(reading("a.kml"))


def test_kml_links_and_styles(url):
    Path("other.kml").write_text(KML.format(PLACEMARK.format("other", "")))
    links = "".join(
        f"<NetworkLink><Link><href>{to}</href></Link></NetworkLink>" for to in (url, "other.kml")
    )
    Path("a.kml").write_text(KML.format(links))
    assert "links" in refuse(reading("a.kml"))
    own = PLACEMARK.format("own", f"<styleUrl>{url}#style</styleUrl>")
    Path("a.kml").write_text(KML.format(links + own))
    succeed(reading("a.kml", "keep=name"), env={"LIBKML_RESOLVE_STYLE": "YES"})
    assert [trip["name"] for trip in trips.read()] == ["own"]


@pytest.mark.parametrize(
    "body",
    [
        KML.format(PLACEMARK.format("&a;&b;", "")),
        '<gpx version="1.1"><rte><name>&a;&b;</name><rtept lat="1" lon="2"/>'
        '<rtept lat="2" lon="2"/></rte></gpx>',
    ],
)
def test_xml_entities(url, body):
    Path("other").write_text("private")
    entities = f'<!ENTITY a SYSTEM "file://{Path("other").resolve()}"><!ENTITY b SYSTEM "{url}">'
    Path("a").write_text(f'<?xml version="1.0"?><!DOCTYPE x [{entities}]>{body}')
    outcome = launch("msgpacksrc location=a keep=* ! msgpacksink location=- format=jsonl")
    assert "private" not in outcome.stdout.decode() + outcome.stderr


@pytest.mark.parametrize(
    ("kind", "definition"),
    [
        ("table", "VIRTUAL TABLE source USING VirtualText('other.csv', UTF8, 1, POINT, NONE, ',')"),
        ("table", "VIRTUAL TABLE source USING VirtualOGR('other.csv')"),
        ("view", "VIEW source AS WITH RECURSIVE n(origin, destination) AS "
                 "(SELECT 1, 2 UNION ALL SELECT 1, 2 FROM n) SELECT * FROM n"),
    ],
)  # fmt: skip
def test_a_geopackages_views_and_virtual_tables(kind, definition):
    make("a.gpkg")
    Path("other.csv").write_text("origin,destination\n1,2\n")
    with closing(sqlite3.connect("a.gpkg", isolation_level=None)) as database:
        database.execute("PRAGMA writable_schema = ON")
        database.execute("UPDATE gpkg_contents SET data_type = 'attributes'")
        database.execute(
            "UPDATE sqlite_master SET type = ?, rootpage = 0, sql = ? WHERE name = 'source'",
            (kind, f"CREATE {definition}"),
        )
        database.execute("DELETE FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'source'")
    assert "are not followed" in refuse(reading("a.gpkg"))


@pytest.mark.parametrize("prefix", ["", "GeoJSON:", "vsicurl/"])
def test_a_files_name_is_only_a_name(url, prefix):
    path = Path(prefix + url)
    path.parent.mkdir(parents=True)
    write_geojson(path)
    succeed(reading(prefix + url))
    assert len(trips.read()) == 300


# ---- Limits ----


def pack(name, members, size, filler):
    """The last member gets so many MiB of the filler."""
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, text in members.items():
            with archive.open(path, "w") as member:
                member.write(text.encode())
                for _ in range(size if path == list(members)[-1] else 0):
                    member.write(filler * (2**20 // len(filler)))


def test_too_much_kml_is_refused():
    pack("a.kmz", {"doc.kml": KML[:-17]}, 65, b" ")
    assert "more than 64 MiB" in refuse(reading("a.kmz"))


def test_a_workbook_that_swells_is_refused():
    members = {
        "xl/_rels/workbook.xml.rels": '<a><Relationship Id="1" Target="one"/>'
        '<Relationship Id="2" Type="x/sharedStrings" Target="texts"/></a>',
        "xl/workbook.xml": '<a><sheet name="One" r:id="1"/></a>',
        "xl/texts": f"<a><si><t>{'x' * 30000}</t></si></a>",
        "xl/one": "<a>",
    }
    pack("a.xlsx", members, 4, b'<row><c t="s"><v>0</v></c></row>')
    assert "more than 512 MiB" in refuse(reading("a.xlsx"))


# ---- Writing ----


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**18, 2**18))


@pytest.mark.parametrize("format_", ["geojson", "gpkg"])
@pytest.mark.parametrize(
    ("last", "options", "cause"),
    [
        ("{", {}, "truncated"),
        ("", {"preexec_fn": limit_files}, "cannot be written"),
    ],
)
def test_a_failure_leaves_the_old_map(format_, last, options, cause):
    Path("a").write_text((json.dumps({"track": LINE}) + "\n") * 50000 + last)
    assert cause in refuse(f"{reading('a')} format={format_}", **options)


@pytest.mark.parametrize("format_", ["geojson", "gpkg"])
def test_rows_without_any_place_make_no_map(format_):
    Path("a").write_text("origin,destination\n1,2\n")
    assert "nothing to put on a map" in refuse(f"{reading('a')} format={format_}")


def test_a_geopackage_refuses_an_id_of_another_type_than_the_first():
    Path("a").write_text(json.dumps({"order_id": 1, "track": LINE}))
    Path("b").write_text(json.dumps({"order_id": "x", "track": LINE}))
    assert "order_id in row 1 does not fit" in refuse(f"{reading('{a,b}')} format=gpkg")


def test_only_geojson_can_be_streamed():
    Path("a").write_text(json.dumps({"track": LINE}))
    for sink in ("msgpacksink location=- format={}", "tripenc format={} ! fdsink"):
        written = succeed(f"-q msgpacksrc location=a ! {sink.format('geojson')}").stdout
        assert json.loads(written)["features"][0]["geometry"]["coordinates"] == LINE
        assert "cannot be streamed" in refuse(f"msgpacksrc location=a ! {sink.format('gpkg')}")
