"""What meson install gives is enough to run pipelines and to build against."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import trips
from expected import COLUMNS, assert_answers
from launching import ROOT, TIMEOUT, job, odmatch, run_program, succeed

MATCH = ["match", "query.msgpack", "--history", "history.msgpack"]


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


def test_the_command_runs_wherever_its_tree_is_put(installed, queries, history):
    command, plugin = installed("bin/odmatch"), installed("libgstodmatch.so")
    assert str(plugin) in printed_by(command, "info")
    assert printed_by(command, *MATCH) == odmatch("", *MATCH).stdout.decode()
    assert ".TH ODMATCH 1" in installed("man/man1/odmatch.1").read_text()


# ---- With the sources and the build folder gone ----


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Only what is installed gets built, and without optimising, to save time."""
    if not shutil.which("meson"):
        pytest.skip("this needs Meson; run ./bootstrap")
    folder = tmp_path_factory.mktemp("install")
    source, build, prefix = folder / "source", folder / "source" / "build", folder / "prefix"
    shutil.copytree(ROOT, source, ignore=lambda at, names: leftovers(Path(at), names))
    options = ["--libdir=lib", "-Dcuda=disabled", "-Doptimization=0", "-Ddebug=false"]
    printed_by("meson", "setup", build, source, "--prefix", prefix, *options)
    targets = json.loads(printed_by("meson", "introspect", "--targets", build))
    files = [Path(name) for each in targets if each["installed"] for name in each["filename"]]
    printed_by("ninja", "-C", build, *(file.relative_to(build) for file in files))
    printed_by("meson", "install", "-C", build, "--no-rebuild")
    shutil.rmtree(source)
    return prefix


def leftovers(folder, names):
    is_top = folder == ROOT
    return [n for n in names if n[0] == "." or (is_top and n.partition("-")[0] == "build")]


@pytest.fixture
def _bare_environment(monkeypatch):
    for name in ("GST_PLUGIN_PATH", "LD_LIBRARY_PATH", "G_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GST_REGISTRY", str(Path("registry").resolve()))


@pytest.mark.usefixtures("_bare_environment")
def test_the_command_and_its_printed_line_need_no_settings(prefix, queries, history):
    Path("link").symlink_to(prefix / "bin" / "odmatch")
    command = ["./link", *MATCH, f"--{COLUMNS}", "-o", "out.msgpack"]
    printed_by(*command)
    assert_answers(trips.read(), queries, history)
    Path("out.msgpack").rename("first")
    line = printed_by(*command, "--print-pipeline")
    assert str(prefix / "lib" / "gstreamer-1.0") in line
    printed_by("sh", "-c", line)
    assert Path("out.msgpack").read_bytes() == Path("first").read_bytes()


def test_the_command_says_so_if_its_plugin_is_gone(prefix):
    plugin = prefix / "lib" / "gstreamer-1.0" / "libgstodmatch.so"
    hidden = plugin.rename(prefix / "hidden")
    outcome = run_program([prefix / "bin" / "odmatch", "info"])
    hidden.rename(plugin)
    assert outcome.status == 1
    assert str(plugin) in outcome.stderr


@pytest.mark.usefixtures("_bare_environment")
def test_a_program_builds_with_pkg_config_alone(prefix):
    if run_program(["pkg-config", "gstreamer-app-1.0"]).status != 0:
        pytest.skip("gstreamer-app-1.0 is not installed")
    env = {
        "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig"),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "GST_PLUGIN_PATH": str(prefix / "lib" / "gstreamer-1.0"),
    }
    flags = printed_by("pkg-config", "--cflags", "--libs", "odmatch", "gstreamer-app-1.0", env=env)
    printed_by("cc", ROOT / "pipelines/examples/embed.c", "-o", "embed", *shlex.split(flags))
    trips.write("history", [{"link_id": [1, 2], "eta": 30}] * 2)
    assert printed_by("./embed", "history", "1", "2", "9", env=env).startswith("30.0 seconds")


# ---- Other processors ----


def test_the_core_passes_its_tests_on_aarch64():
    """The quick ones. The script alone runs them all."""
    names = ["batch", "matching", "placement", "runs", "saved", "scanners"]
    outcome = run_program([ROOT / "tests/cross/run", *names], timeout=3 * TIMEOUT)
    if outcome.status == 77:
        pytest.skip(outcome.stderr.splitlines()[-1])
    assert outcome.status == 0, outcome.stdout.decode() + outcome.stderr
    assert re.search(rf"^Ok: +{len(names)}\b", outcome.stdout.decode(), re.MULTILINE)
    log = ROOT / "build-aarch64" / "meson-logs" / "testlog.txt"
    assert re.search(r"^ok \d+ .*neon(?!.*SKIP)", log.read_text(), re.MULTILINE | re.IGNORECASE)
