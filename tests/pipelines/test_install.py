"""What meson install gives is enough to run pipelines and to build against."""

import re
import shlex
from pathlib import Path

import pytest

import trips
from expected import COLUMNS, assert_answers
from launching import ROOT, job, run_program, succeed


def printed_by(*command, env=None):
    outcome = run_program(command, env=env)
    assert outcome.status == 0, outcome.stdout.decode() + outcome.stderr
    return outcome.stdout.decode()


@pytest.fixture
def installed(build_folder, tmp_path):
    """Installs under the test's folder, and gives a function that finds a file there."""
    printed_by(
        "meson", "install", "-C", build_folder, "--no-rebuild", "--destdir", tmp_path / "root"
    )

    def find(name):
        (path,) = (tmp_path / "root").rglob(name)
        return path

    return find


def exports_of(library):
    return set(printed_by("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())


def test_the_plugin_runs(installed, queries, history):
    plugin = installed("gstreamer-1.0/libgstodmatch.so")
    env = {"GST_PLUGIN_PATH": str(plugin.parent), "GST_REGISTRY": str(Path("registry").resolve())}
    assert str(plugin) in printed_by("gst-inspect-1.0", "odmatch", env=env | {"G_DEBUG": ""})
    succeed(job(sink=COLUMNS), env=env)
    assert_answers(trips.read(), queries, history)


def test_the_plugin_loads_without_cuda_and_shows_only_its_entry_points(installed):
    plugin = installed("libgstodmatch.so")
    assert "libcuda" not in printed_by("readelf", "--dynamic", plugin)
    assert exports_of(plugin) == {"gst_plugin_odmatch_get_desc", "gst_plugin_odmatch_register"}


def test_the_library_exports_exactly_what_the_one_header_declares(installed):
    header = installed("*.h")
    assert header.name == "odmatch.h"
    declared = set(re.findall(r"^ODM_API [^(]*?(\w+) \(", header.read_text(), re.MULTILINE))
    assert "odm_batch_new" in declared
    assert exports_of(installed("libodmatch.so")) == declared


def test_a_program_builds_with_pkg_config_alone(installed):
    if run_program(["pkg-config", "gstreamer-app-1.0"]).status != 0:
        pytest.skip("gstreamer-app-1.0 is not installed")
    description = installed("odmatch.pc")
    prefix = installed("include/odmatch.h").parents[1]
    # The files lie under DESTDIR, not at the prefix that was configured.
    description.write_text(re.sub(r"^prefix=.*", f"prefix={prefix}", description.read_text()))
    own = printed_by("pkg-config", "--cflags", "--libs", description)
    app = printed_by("pkg-config", "--cflags", "--libs", "gstreamer-app-1.0")
    printed_by("cc", ROOT / "pipelines/examples/embed.c", "-o", "embed", *shlex.split(own + app))
    trips.write("history", [{"link_id": [1, 2], "eta": 30}] * 2)
    env = {"LD_LIBRARY_PATH": str(installed("libodmatch.so").parent)}
    assert printed_by("./embed", "history", "1", "2", "9", env=env).startswith("30.0 seconds")
