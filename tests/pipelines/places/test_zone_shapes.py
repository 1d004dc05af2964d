"""With `zones`, a model knows where its zones lie and what they are called, and answers points."""

import contextlib
import itertools
import json
import math
import os
import shutil
import zipfile
from pathlib import Path

import pytest

import districts
import towns
import trips
from asking import answers, mape, share_inside
from cities import SHARED
from districts import DEPART, UNUSED, ZONES, between, by_ids, by_points, point_in, write_zones
from launching import BUILD, odmatch, refuse
from serving import serving

pytestmark = pytest.mark.skipif(
    not (BUILD / "common/modules/libodmatch-gdal.so").exists(), reason="built without GDAL"
)

COLUMNS = "estimate,p10,p90,basis"
SHAPELESS = [
    trip | {"origin": 99, "eta": 7000 + trip["eta"] / 9} for trip in by_ids(districts.invent(60, 9))
]
FEW = by_ids(districts.invent(90, 1))


def train(zones, options="", history=FEW, status=0):
    trips.write("history", history)
    return odmatch(f"train history --zones {zones} {options} -o m.model", status=status).stderr


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    with contextlib.chdir(folder):
        history = by_ids(districts.invent(4000, 1)) + SHAPELESS
        said = train(write_zones("zones.geojson"), history=history)
        assert said.count("warning") == 1
        assert "1 of the trips' 36 zones have no shape by code (99)" in said
        odmatch("train history -o bare.model")
        Path("zones.geojson").unlink()
    return folder / "m.model"


def explain(model, start, end):
    trips.write("asked", [between(start, end) | {"order_id": 1}])
    return odmatch(f"explain asked --id 1 --model {model}").stdout.decode()


def matrix(model, places):
    trips.write("stops", places)
    odmatch(f"matrix stops --model {model} --depart {DEPART} -o times.json")
    return json.loads(Path("times.json").read_text())["durations"]


def stops(*points):
    return [{"lat": lat, "lon": lon} for lat, lon in points]


# ---- Answers ----


def test_an_unused_zone_is_known_by_its_neighbours(model):
    later = districts.invent(6000, 2, ZONES)
    asked = by_ids(trip for trip in later if UNUSED in (trip["origin"], trip["destination"]))
    rows = answers(model, asked, columns=COLUMNS)
    assert {row["basis"] for row in rows} == {"extrapolated"}
    assert mape(rows, asked) < 20 < 27 < mape(answers(model.with_name("bare.model"), asked), asked)
    assert 0.75 < share_inside(rows, asked) < 0.97


def test_a_zone_without_a_shape_is_learnt(model):
    asked = [{"origin": origin, "destination": 3, "depart": DEPART} for origin in (99, 98)]
    learnt, unknown = answers(model, asked, columns=COLUMNS)
    assert (learnt["basis"], unknown["basis"]) == ("model", "extrapolated")
    assert learnt["estimate"] == pytest.approx(7070, rel=0.15)


def test_points_tell_more_than_their_zones(model):
    later = districts.invent(2000, 2)
    rows = answers(model, by_points(later), columns=COLUMNS)
    assert {row["basis"] for row in rows} == {"model"}
    assert mape(rows, later) < mape(answers(model, by_ids(later)), later) - 2
    assert answers(model, later, columns=COLUMNS) == rows


def test_a_point_beside_the_zones_takes_the_nearest_and_a_far_one_is_extrapolated(model):
    ends = [point_in(1, 0.5, east) for east in (0.01, -0.3, -5, -50)]
    inside, pier, far, further = rows = answers(
        model, [between(point_in(3), end) for end in ends], columns=f"{COLUMNS},metres"
    )
    assert [row["basis"] for row in rows] == ["model"] * 2 + ["extrapolated"] * 2
    assert inside["estimate"] < pier["estimate"] < far["estimate"] < further["estimate"] / 3
    assert far["p90"] / far["p10"] > 1.5 * pier["p90"] / pier["p10"]
    assert far["metres"] == pytest.approx(7.5 * 843, rel=0.01)


def test_points_that_say_nothing_yield_to_the_zones(model):
    ids = {"origin": 8, "destination": 8, "depart": DEPART}
    centres, astray = between(point_in(8), point_in(8)), between(point_in(8), (10, 10))
    wanted, *rows = answers(model, [ids, centres, ids | astray], columns=COLUMNS)
    assert rows == [wanted] * 2


def test_within_a_zone_nearer_places_take_less_time(model):
    places = [point_in(8, 0.1, 0.1 + step) for step in (0, 0.001, 0.05, 0.3, 0.85)]
    row = matrix(model, stops(*places))[0]
    assert row[0] == 0
    assert all(nearer < further for nearer, further in itertools.pairwise(row))
    assert row[-1] == pytest.approx(1.1 * towns.usual_seconds(places[0], places[-1], 12), rel=0.3)


def test_a_places_id_is_its_zone_only_without_a_point(model):
    named = [place | {"id": 36} for place in stops(point_in(1), point_in(30))]
    by_point = matrix(model, named)
    assert by_point == matrix(model, stops(point_in(1), point_in(30)))
    for places in ([{"id": 1}, {"id": 30}], [{"id": 1}, named[1]]):
        assert matrix(model, places)[0][1] == pytest.approx(by_point[0][1], rel=0.03)


def test_info_and_explain_speak_of_the_shapes(model):
    assert "shapes       36\n" in odmatch(f"info {model}").stdout.decode()
    said = explain(model, point_in(1), point_in(UNUSED))
    assert "It starts in zone 1, Café 1.\nIt ends in zone 15, Café 15.\n" in said


def test_a_model_without_shapes_says_how_to_answer_points(model):
    trips.write("asked", [between(point_in(1), point_in(2))])
    said = odmatch(f"match asked --model {model.with_name('bare.model')}", status=1).stderr
    assert "with a file of the zones' shapes" in said


@pytest.mark.parametrize("options", ["", "--adapt --learn", "--history {}/history"])
def test_the_service_takes_points_and_ids(model, options):
    points = [point_in(1), point_in(1, 0.9), point_in(UNUSED)]
    path = ";".join(f"{lon},{lat}" for lat, lon in points)
    asked = between(*points[:2])
    with serving(f"--model {model} {options.format(model.parent)}") as service:
        _, table = service.ask(f"/table/v1/car/{path}?depart={DEPART}")
        assert table["durations"] == matrix(model, stops(*points))
        assert [place["name"] for place in table["sources"]] == ["Café 1", "Café 1", "Café 15"]
        _, table = service.ask(f"/table/v1/car/1;99?depart={DEPART}")
        assert table["durations"] == matrix(model, [{"id": 1}, {"id": 99}])
        status, refusal = service.ask("/table/v1/car/40.71,-73.99;40.72,-73.99")
        assert (status, refusal["code"]) == (400, "NoSegment")
        assert "the longitude comes first" in refusal["message"]
        status, rows = service.ask("/trips", [asked, *by_ids(districts.invent(1, 3))])
        assert (status, [row["basis"] for row in rows]) == (200, ["model"] * 2)
        assert rows[0]["estimate"] == answers(model, [asked])[0]["estimate"]
        assert len(service.ask("/map/places")[1]["places"]) == 37
        assert service.ask(f"/map/week?from=1&to={UNUSED}")[0] == 200


def test_a_model_without_shapes_does_not_replace_one_with_them(model):
    shutil.copy(model, "live.model")
    with serving("--model live.model") as service:
        shutil.copy(model.with_name("bare.model"), "live.model")
        service.reload("it has no shapes")
        assert service.ask("/trips", [between(point_in(1), point_in(2))])[1][0]["basis"] == "model"


def test_a_place_belongs_to_the_nearest_station_whose_rounds_do_not_count():
    def seconds(start, end):
        return 1800 if start == end else towns.usual_seconds(point_in(start), point_in(end), 12)

    pairs = [*itertools.product(ZONES, repeat=2), *zip(ZONES, ZONES, strict=True)]
    history = [{"origin": a, "destination": b, "eta": seconds(a, b)} for a, b in pairs]
    write_zones(
        "docks", geometry=lambda zone: {"type": "Point", "coordinates": point_in(zone)[::-1]}
    )
    train("docks", history=history)
    assert "It ends in zone 9," in explain("m.model", point_in(1), point_in(9, 0.9, 0.1))
    _, near, further, across = matrix(
        "m.model", stops(point_in(8), point_in(8, 0.6), point_in(8, 0.9), point_in(11))
    )[0]
    assert 0 < near < further < 250
    assert across == pytest.approx(seconds(8, 11), rel=0.15)


def test_a_backtest_takes_shapes():
    trips.write("history", districts.invent(300, 1))
    line = f"backtest history --zones {write_zones('zones', zones=ZONES[1:])}"
    assert odmatch(line).stderr.count("no shape by code (1)") == 1


# ---- Files ----


def write_kml(path):
    def placemark(zone):
        ring = " ".join(f"{lon},{lat}" for lon, lat in districts.outline(zone))
        return f"""<Placemark><name>Café {zone}</name>
            <ExtendedData><Data name="code"><value>{zone}</value></Data></ExtendedData>
            <Polygon><outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing>
            </outerBoundaryIs></Polygon></Placemark>"""

    folders = "".join(
        f"<Folder>{''.join(map(placemark, zones))}</Folder>" for zones in (ZONES[:9], ZONES[9:])
    )
    Path(path).write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    )


def write_wkt(path):
    def spell(zone):
        return f"MULTIPOLYGON ((({', '.join(f'{x} {y}' for x, y in districts.outline(zone))})))"

    towns.write_csv(path, [{"the_geom": spell(z)} | districts.usual_columns(z) for z in ZONES])


def write_mercator(path):
    def project(zone):
        ring = [
            [6378137 * math.radians(lon), 6378137 * math.asinh(math.tan(math.radians(lat)))]
            for lon, lat in districts.outline(zone)
        ]
        return {"type": "Polygon", "coordinates": [ring]}

    crs = {"crs": {"type": "name", "properties": {"name": "EPSG:3857"}}}
    Path(path).write_text(
        json.dumps(crs | json.loads(Path(write_zones(path, geometry=project)).read_text()))
    )


@pytest.mark.parametrize(
    ("path", "write"), [("z.kml", write_kml), ("z.csv", write_wkt), ("z.json", write_mercator)]
)
def test_other_formats_and_projections_give_the_same_model(path, write):
    train(write_zones("plain.geojson"))
    wanted = Path("m.model").read_bytes()
    write(path)
    train(path)
    assert Path("m.model").read_bytes() == wanted


@pytest.mark.parametrize("path", ["docks.csv", "stops.txt"])
def test_stations_may_be_a_table(path):
    rows = [
        {"station_id": zone, "name": f"Dock {zone}"} | stops(point_in(zone))[0] for zone in ZONES
    ]
    towns.write_csv(path, rows)
    train(path)
    assert "It ends in zone 9, Dock 9." in explain("m.model", point_in(1), point_in(9, 0.8))


def swapped(zone):
    return {1: 2, 2: 1}.get(zone, zone)


@pytest.mark.parametrize(
    ("columns", "options", "wanted"),
    [
        (lambda z: {"a": float(z)}, "", "1."),
        (lambda z: {"a": f"{z}.0", "b": f"{z:03}", "c": z, "area": z / 7}, "", "1."),
        (lambda z: {"OBJECTID": swapped(z), "Location ID": z}, "", "1."),
        (lambda z: {"a": swapped(z), "b": z}, "--zone-id A", "2."),
        (lambda z: {"a": z, "b": f"b{z}", "ZONE_NAME": f"n{z}"}, "", "1, n1."),
        (lambda z: {"a": z, "b": f"b{z}", "c": f"c{z}"}, "--zone-name c", "1, c1."),
    ],
)
def test_the_columns_are_chosen(columns, options, wanted):
    train(write_zones("zones", columns), options)
    assert f"It starts in zone {wanted}\n" in explain("m.model", point_in(1), point_in(9))


@pytest.mark.parametrize("spell", [lambda z: f"Z-{z}", lambda z: z + 0.03])
def test_ids_need_not_be_whole_numbers(spell):
    history = [trip | {end: spell(trip[end]) for end in ("origin", "destination")} for trip in FEW]
    assert "warning" not in train(write_zones("zones", lambda z: {"a": spell(z)}), history=history)
    assert f"It starts in zone {spell(1)}.\n" in explain("m.model", point_in(1), point_in(9))


def line(zone):
    return {"type": "LineString", "coordinates": districts.outline(zone)}


def in_feet(zone):
    return {"type": "Point", "coordinates": [980000 + zone, 190000]}


@pytest.mark.parametrize(
    ("how", "options", "words"),
    [
        (
            {"columns": lambda z: {"a": swapped(z), "b": z}},
            "",
            "set zone-id to one of a (2), b (1)",
        ),
        ({"columns": lambda z: {"a": z, "b": f"b{z}", "c": f"c{z}"}}, "", "zone-name to one of b"),
        ({"columns": lambda z: {"a": z + 100}}, "", "has none of the trips' 35 zones (1, 2, 3"),
        ({"columns": lambda z: {"a": z + 100, "b": z % 3}}, "", "has only 2 of the trips' 35"),
        ({}, "zone-id=label", "label has none of the trips'"),
        ({}, "zone-id=nope", "no column nope; set zone-id to one of code (1), label (Café 1)"),
        ({}, "zone-name=nope", "no column nope; set zone-name"),
        ({}, "ends=points", "zones is for a model of zones, not of points"),
        ({"geometry": line}, "", "no polygons and no points"),
        ({"geometry": in_feet}, "", "not a longitude and a latitude"),
    ],
)
def test_what_is_not_plain_is_refused(how, options, words):
    trips.write("history", FEW)
    sink = f"etatrain location=out.msgpack zones={write_zones('z', **how)} {options}"
    assert words in refuse(f"msgpacksrc location=history ! {sink}")


def test_a_bad_file_or_job_is_refused():
    whole = Path(write_zones("zones")).read_text()
    Path("cut").write_text(whole[: len(whole) // 2])
    os.mkfifo("pipe")
    assert "cut: " in train("cut", status=1)
    Path("z.xlsx").write_bytes(b"PK\x03\x04")
    assert "save its sheet as CSV" in train("z.xlsx", status=1)
    assert "absent: cannot be opened" in train("absent", status=2)
    assert "pipe: it is not a plain file" in train("pipe", status=2)
    assert "history: this is not GeoJSON" in train("history", status=1)
    points = by_points(districts.invent(9, 1))
    assert "the trips have points and no zones" in train("zones", history=points, status=1)
    assert "name that with zones" in odmatch("train history --zone-id a -o m", status=2).stderr
    sink = "etatrain location=zones zones=zones"
    assert "zones" in refuse(f"msgpacksrc location=history ! {sink}")
    assert Path("zones").read_text() == whole


def test_the_shapes_of_other_zones_get_a_warning():
    write_zones("zones", lambda zone: {"a": zone * 16 % 37})
    said = train("zones", history=by_ids(districts.invent(600, 1, ZONES)))
    assert "hardly grow with the distance between their zones" in said


def test_new_york():
    shapes, history = SHARED / "data/nyc-zone-shapes", SHARED / "data/nyc-zones/history"
    if not shapes.exists():
        pytest.skip(f"New York's zones are not in {SHARED}; set ODM_SHARED")
    said = odmatch(
        f"train {history} --zones {shapes} --timezone {towns.NEW_YORK} -o nyc.model"
    ).stderr
    assert "no shape by LocationID (57, 264, 265)" in said
    times_square, kennedy, liberty = (40.758, -73.9855), (40.6446, -73.7797), (40.6899, -74.0452)
    said = explain("nyc.model", times_square, kennedy)
    assert "zone 230, Times Sq/Theatre District.\nIt ends in zone 132, JFK Airport." in said
    assert "It ends in zone 103," in explain("nyc.model", kennedy, liberty)
    trip = between(times_square, kennedy) | {"depart": "2023-03-07 12:00"}
    assert 25 * 60 < answers("nyc.model", [trip])[0]["p50"] < 70 * 60

    with zipfile.ZipFile("zones.zip", "w") as archive:
        for part in shapes.iterdir():
            archive.write(part, part.name)
    models = set()
    for path in (shapes, shapes / "taxi_zones.shp", "zones.zip"):
        train(path)
        models.add(Path("m.model").read_bytes())
    assert len(models) == 1
    shutil.copytree(shapes, "bare", ignore=shutil.ignore_patterns("*.prj"))
    assert "projection" in train("bare", status=1)
