"""An element that holds its input lets its sink preroll, so that a tee's other branches go on."""

import json
from pathlib import Path

import pytest

import towns
from launching import succeed

TRIPS = "msgpacksrc location=history.msgpack batch-size=1"
FIXES = "msgpacksrc location=gps.csv batch-size=1"
FEATURES = "odfeatures ages=1h device=cpu"


@pytest.mark.parametrize(
    "sink", ["tripenc ! filesink", "tripenc ! identity ! filesink sync=true", "msgpacksink"]
)
@pytest.mark.parametrize(
    ("source", "holder"),
    [
        (TRIPS, FEATURES),
        (TRIPS, f"{FEATURES} ! odmatchgpu learn=true device=cpu ! etareduce ! etascore"),
        (FIXES, "tripcut reorder=-1"),
        (FIXES, f"tripcut reorder=-1 ! {FEATURES}"),
        ("filesrc location=columns.json blocksize=16", "tripparse"),
    ],
)
def test_a_branch_gives_what_it_gives_alone(source, holder, sink, history):
    towns.write_csv("gps.csv", towns.invent_fixes(2, 1))
    columns = {name: [trip[name] for trip in history] for name in ("link_id", "eta")}
    Path("columns.json").write_text(json.dumps(columns))
    succeed(f"{source} ! {holder} ! {sink} location=alone")
    succeed(f"{source} ! tee name=t ! queue ! {holder} ! {sink} location=out t. ! queue ! fakesink")
    assert Path("out").read_bytes() == Path("alone").read_bytes() != b""


def test_a_model_is_trained_behind_a_tee():
    towns.write_csv("gps.csv", towns.invent_fixes(12, 1))
    succeed(f"{FIXES} ! tee name=t ! queue ! tripcut ! etatrain location=out t. ! queue ! fakesink")
    assert Path("out").stat().st_size > 0


@pytest.mark.usefixtures("history")
def test_an_encoder_holds_a_row_group(build_folder):
    if not (build_folder / "common/modules/libodmatch-arrow.so").exists():
        pytest.skip("this build has no Arrow module")
    branch = "tripenc format=parquet ! filesink location=out"
    succeed(f"{TRIPS} ! tee name=t ! queue ! {branch} t. ! queue ! fakesink")
    assert Path("out").read_bytes().endswith(b"PAR1")
