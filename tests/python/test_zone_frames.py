"""Training takes the zones' shapes from a path or a GeoDataFrame, and the model answers points."""

import pickle
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest

import districts
import odmatch
from districts import DEPART, between, by_ids, point_in, write_zones

HISTORY = by_ids(districts.invent(300, 1))


def train(zones, **options):
    odmatch.train(HISTORY, "m.model", zones=zones, **options)
    return Path("m.model").read_bytes()


def test_a_frame_gives_the_model_that_its_file_does():
    wanted = train(Path(write_zones("zones.geojson")))
    frame = gpd.read_file("zones.geojson").to_crs(2263)
    assert train(frame) == train(frame.set_index("code")) == wanted
    assert train(frame.assign(other=frame["code"][::-1].to_numpy()), zone_id="code") == wanted
    assert train(frame, zone_name="borough") != wanted


def test_geoparquet_gives_the_model_that_geojson_does():
    wanted = train(write_zones("zones.geojson"))
    frame = gpd.read_file("zones.geojson").rename_geometry("outline")
    frame.to_parquet("z.parquet", row_group_size=7, write_covering_bbox=True)
    frame.to_crs(2263).astype({"code": float}).to_feather("z.feather")
    assert train("z.parquet") == train("z.feather") == wanted
    frame.to_parquet("z.parquet", geometry_encoding="geoarrow")
    with pytest.raises(ValueError, match="a shape is not WKB"):
        train("z.parquet")
    frame[["code"]].to_parquet("z.parquet")
    with pytest.raises(ValueError, match="no column of shapes"):
        train("z.parquet")


def test_one_of_several_layers_is_found():
    wanted = train(write_zones("zones.geojson"))
    frame = gpd.read_file("zones.geojson").to_crs(2263)
    frame.dissolve("borough", as_index=False)[["code", "geometry"]].to_file("z.gpkg", layer="large")
    frame.to_file("z.gpkg", layer="small")
    assert train("z.gpkg") == wanted


def test_points_are_answered_in_every_form():
    model = pickle.loads(pickle.dumps(odmatch.train(HISTORY, zones=write_zones("zones"))))
    points = [point_in(1), point_in(1, 0.9), point_in(30)]
    asked = between(points[0], points[2])
    (wanted,) = model.estimate([asked])["estimate"].to_pylist()
    assert model.estimate({k: np.array([v]) for k, v in asked.items()})["estimate"] == [wanted]
    same, near, far = model.matrix(points, DEPART, column="estimate", array=True)[0]
    assert same == 0 < near < far == pytest.approx(wanted)
    assert model.matrix([1, 30], DEPART, column="estimate", array=True)[0, 1] == pytest.approx(
        wanted, rel=0.03
    )


@pytest.mark.filterwarnings("ignore:.*distrusted")
def test_a_backtest_takes_shapes():
    with pytest.warns(odmatch.OdmatchWarning, match=r"no shape by code \(1\)"):
        odmatch.backtest(HISTORY, zones=write_zones("zones", zones=districts.ZONES[1:]))


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="a path or a GeoDataFrame"):
        train(7)
    with pytest.raises(ValueError, match="set zone_id to one of"):
        train(write_zones("zones"), zone_id="nope")
    with pytest.raises(ValueError, match="save to another"):
        odmatch.train(HISTORY, "zones", zones="zones")
