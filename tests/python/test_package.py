"""The package installs into a new environment, and then needs no checkout and no GStreamer."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import expected
from launching import BUILD, BUILD_TIMEOUT, ROOT

JOB = """
import json, odmatch, pathlib, sys
columns = "order_id,estimate,basis,matches,eta_z,trajlen,spread"
rows = odmatch.History("history.msgpack").match("query.msgpack", columns=columns).to_pylist()
assert odmatch.__file__.startswith(sys.prefix), odmatch.__file__
assert "libgst" not in pathlib.Path("/proc/self/maps").read_text()
assert not {"pandas", "polars", "torch", "pyspark", "matplotlib"} & set(sys.modules)
print(json.dumps(rows))
"""

GPX = """<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{}</trkseg></trk>
</gpx>""".format(
    "".join(
        f'<trkpt lat="47.{minute:03}" lon="8"><time>2021-04-12T08:{minute:02}:00Z</time></trkpt>'
        for minute in range(11)
    )
)
GPX_JOB = "import odmatch; print(odmatch.cut_trips('walk.gpx')['eta'].to_pylist())"
HAS_GDAL = (BUILD / "common/modules/libodmatch-gdal.so").exists()

# The CUDA back end takes minutes to compile, so only where a GPU will run it.
CUDA = "enabled" if os.environ.get("ODM_REQUIRE_GPU") else "disabled"
SETTINGS = [f"--config-settings=setup-args=-D{each}" for each in (f"cuda={CUDA}", "optimization=0")]


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command,
        env=environment,
        capture_output=True,
        text=True,
        timeout=BUILD_TIMEOUT,
        check=False,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_all_files():
    """To a new repository, as they are now, committed or not."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--bare", repository := Path("odmatch.git").resolve())
    for command in (["add", "--all"], ["commit", "--no-gpg-sign", "--message=All files"]):
        run(*git, f"--git-dir={repository}", f"--work-tree={ROOT}", *command)
    return f"git+file://{repository}"


@pytest.mark.builds
def test_a_wheel_from_git_runs_the_job(history, queries):
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", *SETTINGS, commit_all_files() if shutil.which("git") else ROOT)
    (wheel,) = Path().glob("odmatch-*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    sources = {f"odmatch/{path.name}" for path in (ROOT / "pipelines/python/odmatch").glob("*.*")}
    modules = ["_core.abi3.so"] + ["libodmatch-gdal.so"] * HAS_GDAL
    assert packed - sources == {f"odmatch/{name}" for name in modules}
    assert sources - packed == {"odmatch/meson.build"}

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(*pip, "--python", "venv/bin/python", "install", "--no-compile", wheel)
    expected.assert_answers(json.loads(run("venv/bin/python", "-c", JOB)), queries, history)
    if HAS_GDAL:
        Path("walk.gpx").write_text(GPX)
        assert json.loads(run("venv/bin/python", "-c", GPX_JOB)) == [600]
    shutil.rmtree("venv")
